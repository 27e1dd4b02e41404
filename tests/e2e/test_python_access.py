"""How the Python package reaches a server: a private one, or another with TLS and tokens."""

# ruff: noqa: F811 (the fixtures are imported)

import os
import re
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest
from test_access import MUTUAL, TLS, TOKEN, TOKENS, keys  # noqa: F401

from harness import PATIENCE, Server, drop, endless, wait_until
from python_package import programs, tumble  # noqa: F401

StartServer = Callable[..., Server]
Patch = pytest.MonkeyPatch


@pytest.fixture
def scratch(tmp_path: Path, monkeypatch: Patch) -> Path:
    """A private server keeps its store here, and removes it only if it stops cleanly."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return tmp_path


@pytest.fixture
def in_keys(keys: Path, monkeypatch: Patch) -> None:
    monkeypatch.chdir(keys)


def test_a_private_server_lasts_as_long_as_it_is_needed(scratch: Path, monkeypatch: Patch) -> None:
    for name in ("TUMBLE_SERVER_DATA_DIR", "TUMBLE_TLS_CA", "TUMBLE_TOKEN_FILE"):  # They are meant for other servers.
        monkeypatch.setenv(name, str(scratch / "other"))
    assert tumble.bake(drop()).summary.settled
    with pytest.raises(tumble.DivergedError):
        tumble.bake(drop(gravity=[0, 0, 1e30]))
    assert not any(scratch.iterdir())
    for make in (lambda: tumble.stream(endless()), tumble.Client, lambda: tumble.Client().stream(endless())):
        holder = make()
        assert any(scratch.iterdir())
        del holder
        assert not any(scratch.iterdir())


def test_a_private_server_refuses_others() -> None:
    with tumble.Client() as owner, tumble.Client(owner._connection.options.server) as other:
        assert owner.info().limits.quota_bytes == 0
        with pytest.raises(tumble.AuthenticationError):
            other.info()


@pytest.mark.parametrize("end", [None, signal.SIGINT, signal.SIGKILL])
def test_a_private_server_ends_with_python(scratch: Path, end: signal.Signals | None) -> None:
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from python_package import tumble\n"
        f"import os; os.environ['TUMBLE_BIN'] = {os.environ['TUMBLE_BIN']!r}\n"
        f"stream = tumble.stream({endless()}); print(next(stream).number, flush=True)\n"
    ) + ("list(stream)" if end else "")
    options = {"cwd": Path(__file__).parent, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-Bc", program], **options) as python:
        assert python.stdout.readline() == "0\n", python.stderr.read()
        if end:
            python.send_signal(end)
        assert python.wait(PATIENCE) == -(end or 0)
        assert "Exception ignored" not in python.stderr.read()
    wait_until(lambda: not any(scratch.iterdir()))


def test_a_missing_or_failing_server_is_explained(scratch: Path, monkeypatch: Patch) -> None:
    monkeypatch.setenv("PATH", os.environ["TUMBLE_BIN"])
    monkeypatch.delenv("TUMBLE_BIN")
    monkeypatch.setenv("TMPDIR", str(scratch / "missing"))
    with pytest.raises(tumble.ProgramError, match="did not start: cannot create a temporary folder"):
        tumble.Client()
    monkeypatch.setenv("PATH", str(scratch))
    with pytest.raises(tumble.ProgramError, match=r"TUMBLE_SERVER.* tumble-server, which is not on PATH.*TUMBLE_BIN"):
        tumble.bake(drop())


def test_the_environment_gives_every_option(start_server: StartServer, in_keys: None, monkeypatch: Patch) -> None:
    server = start_server(*MUTUAL, *TOKEN)
    variables = {"SERVER": server.address, "TLS_CA": "ca.pem", "TLS_CERT": "client.pem", "TLS_KEY": "client.key"}
    for name, value in (variables | {"TLS_NAME": "farm", "TOKEN_FILE": "tokens", "TLS": "1"}).items():
        monkeypatch.setenv(f"TUMBLE_{name}", value)
    assert [tumble.bake(drop()).summary.cached for _ in range(2)] == [False, True]
    assert not tumble.Client("").bake(drop()).summary.cached
    assert tumble.Client(token=TOKENS[1]).validate(drop()).cached
    for options, words in [
        ({"token": "wrong-s3cret"}, "not one of this server's"),
        ({"token_file": ""}, "give token or token_file"),
        ({"tls_cert": "", "tls_key": ""}, "give tls_cert and tls_key"),
        ({"tls_ca": "stranger.pem"}, "TLS failed"),
        ({"tls_ca": ""}, "TLS failed"),
        ({"tls_name": "other"}, "TLS failed"),
    ]:
        with tumble.Client(**options) as client, pytest.raises(tumble.AuthenticationError, match=words):
            client.bake(drop())


def test_tls_trusts_the_systems_authorities(start_server: StartServer, in_keys: None, monkeypatch: Patch) -> None:
    server = start_server(*TLS)
    monkeypatch.delenv("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", raising=False)
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    assert tumble.Client(server.address, tls=True).info().version
    with pytest.raises(tumble.UnavailableError, match="if the server uses TLS, give tls_ca or tls"):
        tumble.Client(server.address).info()


def test_a_token_is_sent_unencrypted_only_if_allowed(
    start_server: StartServer, in_keys: None, monkeypatch: Patch
) -> None:
    address = start_server(*TOKEN).address.replace("127.0.0.1", "[::ffff:127.0.0.1]")  # Not recognised as loopback.
    for name in ("grpc_proxy", "https_proxy", "http_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TUMBLE_ALLOW_INSECURE", "false")
    with pytest.raises(tumble.InvalidInputError, match="unencrypted"):
        tumble.Client(address, token=TOKENS[0])
    monkeypatch.setenv("TUMBLE_ALLOW_INSECURE", "true")
    assert tumble.Client(address, token_file="tokens").info().version


@pytest.mark.parametrize("rest", [" name=ana role=reader project=alpha\r", "\trole=admin  name=ana # hers", " # a b"])
def test_a_token_file_may_be_a_line_of_the_servers(
    start_server: StartServer, in_keys: None, tmp_path: Path, rest: str
) -> None:
    (tmp_path / "mine").write_text(f"# Mine\n{TOKENS[0]}{rest}\n")
    with tumble.Client(start_server(*TOKEN).address, token_file=tmp_path / "mine") as client:
        assert client.info().role == "admin"


def test_loopback_bypasses_the_http_proxy(server: Server, monkeypatch: Patch) -> None:
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{closed_port.getsockname()[1]}")
        for name in ("no_grpc_proxy", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        assert tumble.Client(server.address).info().version


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"server": "127.0.0.1"}, "give HOST:PORT"),
        ({"server": "127.0.0.1:0"}, "give HOST:PORT"),
        ({"retry_seconds": float("nan")}, "retry_seconds: must be from 0"),
        ({"allow_insecure": "maybe"}, "allow_insecure: must be true or false"),
        ({"token": "Bearer s3cret"}, "is not a token"),
        ({"token": "s3cret", "token_file": "tokens"}, "keep only one"),
        ({"token_file": "s3cret"}, "give the file's path, not its content"),
        ({"token_file": "spaced"}, "line 1 is not a token"),
        ({"token_file": "empty"}, "has no token"),
        ({"tls_ca": "tokens"}, "tls_ca tokens: has no certificate"),
        ({"tls_ca": "gone.pem"}, "tls_ca gone.pem: cannot be read"),
        ({"tls_cert": "client.pem"}, "give both"),
        ({"tls_cert": "client.pem", "tls_key": "ca.key"}, "is not the unencrypted PEM key of client.pem"),
    ],
)
def test_errors_name_the_option_but_no_secret(server: Server, in_keys: None, options: dict, words: str) -> None:
    with pytest.raises(tumble.InvalidInputError, match=re.escape(words)) as caught:
        tumble.Client(**{"server": server.address, **options})
    assert "s3cret" not in str(caught.value)
