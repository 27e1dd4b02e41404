"""Reads tokens and PEM files. No message here quotes what a file holds."""

import os
import re
import ssl
from typing import TypeAlias

from tumble._errors import InvalidInputError

FilePath: TypeAlias = str | os.PathLike[str]

_LARGEST_FILE = 4 << 20


def check_token(token: object, source: str) -> str:
    if not isinstance(token, str) or not re.fullmatch("[!-~]{1,4096}", token):
        raise InvalidInputError(f"{source} is not a token: use 1 to 4096 ASCII characters without spaces")
    return token


def read_token(path: FilePath) -> str:
    for number, line in enumerate(_read("token_file", path).decode("utf-8-sig", "replace").split("\n"), 1):
        if line.strip() and not line.strip().startswith("#"):
            return check_token(line.strip(), f"token_file {path}: line {number}")
    raise InvalidInputError(f"token_file {path}: has no token; put one on each line")


def read_certificates(option: str, path: FilePath) -> bytes:
    certificates = _read(option, path)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=certificates.decode("ascii", "ignore"))
    except (ssl.SSLError, ValueError):
        raise InvalidInputError(f"{option} {path}: has no certificate in PEM") from None
    return certificates


def system_authorities() -> bytes | None:
    """Left to itself, grpcio trusts only a list of its own, which lacks a studio's authority."""
    path = ssl.get_default_verify_paths().cafile
    return _read("tls", path) if path and "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH" not in os.environ else None


def read_identity(certificate_path: FilePath | None, key_path: FilePath | None) -> tuple[bytes, bytes]:
    """The key and the certificates. gRPC would tell of a bad pair as it does of a server that is down."""
    if not certificate_path or not key_path:
        raise InvalidInputError("tls_cert and tls_key go together; give both")
    certificates, key = read_certificates("tls_cert", certificate_path), _read("tls_key", key_path)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(certificate_path, key_path, password="")
    except OSError:
        raise InvalidInputError(f"tls_key {key_path}: is not the unencrypted PEM key of {certificate_path}") from None
    return key, certificates


def _read(option: str, path: FilePath) -> bytes:
    try:
        with open(os.fspath(path), "rb") as file:
            content = file.read(_LARGEST_FILE)
    except OSError as error:
        # Someone may have given the secret itself for a path.
        if not os.path.exists(path) and (option == "token_file" or "-----" in str(path)):
            raise InvalidInputError(f"{option}: there is no such file; give a path, not what the file holds") from None
        raise InvalidInputError(f"{option} {path}: cannot be read: {error.strerror}") from None
    if len(content) == _LARGEST_FILE:
        raise InvalidInputError(f"{option} {path}: is too large to be credentials")
    return content
