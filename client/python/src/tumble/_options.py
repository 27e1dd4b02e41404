"""A client's connection options, which come from its arguments or else from environment variables."""

import contextlib
import dataclasses
import ipaddress
import os
import re
from typing import Any

from tumble._credentials import FilePath
from tumble._errors import InvalidInputError

_YES = ("1", "true", "yes", "on", "enable", "t", "y")
_NO = ("0", "false", "no", "off", "disable", "f", "n")


@dataclasses.dataclass(frozen=True)
class Options:
    server: str = ""
    tls: bool = False
    tls_ca: FilePath = ""
    tls_name: str = ""
    tls_cert: FilePath = ""
    tls_key: FilePath = ""
    token_file: FilePath = ""
    allow_insecure: bool = False
    retry_seconds: float = 30

    @property
    def uses_tls(self) -> bool:
        return bool(self.tls or self.tls_ca or self.tls_name or self.tls_cert or self.tls_key)


def resolve_options(**given: object) -> Options:
    """Checks the options. One that is None is read from its environment variable, such as TUMBLE_TLS_CA for tls_ca."""
    values: dict[str, Any] = {}
    for field in dataclasses.fields(Options):
        source, value = field.name, given[field.name]
        if value is None:
            source = f"TUMBLE_{field.name.upper()}"
            value = os.environ.get(source) or field.default
        if field.type is bool:
            value = _read_bool(source, value)
        elif field.type is float:
            value = _read_seconds(source, value)
        values[field.name] = value
    return Options(**values)


def is_loopback(server: str) -> bool:
    """Whether the server is on this machine. Raises InvalidInputError unless the address has the form HOST:PORT."""
    match = re.fullmatch(r"(\[[^/, ]+\]|[^/, :]+):([0-9]{1,5})", str(server))
    if not match or not 0 < int(match[2]) < 65536:
        raise InvalidInputError(f"{server!r} is not a server's address: give HOST:PORT, such as 127.0.0.1:50051")
    with contextlib.suppress(ValueError):
        return ipaddress.IPv4Address(match[1]).is_loopback
    return match[1] in ("localhost", "[::1]")


def _read_bool(source: str, value: object) -> bool:
    word = str(value).lower()
    if word not in _YES + _NO:
        raise InvalidInputError(f"{source}: must be true or false, but is {value!r}")
    return word in _YES


def _read_seconds(source: str, value: Any) -> float:
    with contextlib.suppress(TypeError, ValueError):
        if 0 <= float(value) <= 1e6:
            return float(value)
    raise InvalidInputError(f"{source}: must be from 0 to 1e6 seconds, but is {value!r}")
