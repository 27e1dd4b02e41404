"""Reads tokens and PEM files. Error messages never quote a file's content, since it may be secret."""

import itertools
import os
import re
import ssl
from typing import TypeAlias

from tumble._errors import InvalidInputError

FilePath: TypeAlias = str | os.PathLike[str]

_MAX_FILE_BYTES = 4 << 20
_KEYS = ("name=", "role=", "project=")


def check_token(token: object, source: str) -> str:
    if not isinstance(token, str) or not re.fullmatch("[!-~]{1,4096}", token):
        raise InvalidInputError(f"{source} is not a token: use 1 to 4096 ASCII characters without spaces")
    return token


def read_token(path: FilePath) -> str:
    """Returns the first token. As in a server's file, a name, a role, a project or a comment may follow it."""
    for number, line in enumerate(_read("token_file", path).decode("utf-8-sig", "replace").splitlines(), 1):
        words = list(itertools.takewhile(lambda word: not word.startswith("#"), line.split()))
        if not words:
            continue
        source = f"token_file {path}: line {number}"
        is_setting = [word.lower().startswith(_KEYS) for word in words]
        if is_setting[0] or not all(is_setting[1:]):
            raise InvalidInputError(f"{source} is not a token: write it first, and then only name=, role= or project=")
        return check_token(words[0], source)
    raise InvalidInputError(f"token_file {path}: has no token; write the token on a line of its own")


def read_certificates(option: str, path: FilePath) -> bytes:
    certificates = _read(option, path)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=certificates.decode("ascii", "ignore"))
    except (ssl.SSLError, ValueError):
        raise InvalidInputError(f"{option} {path}: has no certificate in PEM format") from None
    return certificates


def system_authorities() -> bytes | None:
    """Reads the system's CA bundle. By default grpcio trusts only its built-in list, which lacks a studio's CA."""
    path = ssl.get_default_verify_paths().cafile
    return _read("tls", path) if path and "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH" not in os.environ else None


def read_identity(certificate_path: FilePath | None, key_path: FilePath | None) -> tuple[bytes, bytes]:
    """Returns the key and the certificates. They are checked here, since gRPC reports a bad pair as UNAVAILABLE."""
    if not certificate_path or not key_path:
        raise InvalidInputError("tls_cert and tls_key only work together; give both")
    certificates, key = read_certificates("tls_cert", certificate_path), _read("tls_key", key_path)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(certificate_path, key_path, password="")
    except OSError:
        raise InvalidInputError(f"tls_key {key_path}: is not the unencrypted PEM key of {certificate_path}") from None
    return key, certificates


def _read(option: str, path: FilePath) -> bytes:
    try:
        with open(os.fspath(path), "rb") as file:
            content = file.read(_MAX_FILE_BYTES)
    except OSError as error:
        # The caller may have passed the secret itself in place of a path, so do not repeat it.
        if not os.path.exists(path) and (option == "token_file" or "-----" in str(path)):
            raise InvalidInputError(f"{option}: there is no such file; give the file's path, not its content") from None
        raise InvalidInputError(f"{option} {path}: cannot be read: {error.strerror}") from None
    if len(content) == _MAX_FILE_BYTES:
        raise InvalidInputError(f"{option} {path}: is too large to be a credentials file")
    return content
