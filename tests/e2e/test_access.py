"""TLS, client certificates and tokens."""

import json
import os
import subprocess

import grpc
import pytest

from harness import METHODS, PATIENCE, drop, failure, run, run_server

Code = grpc.StatusCode
TOKENS = ["first-s3cret", "second/s3cret=="]


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")

    def certify(name, *flags, common_name=None):
        subject = f"/CN={common_name or name}"
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        command = ["openssl", "req", "-x509", *key, "-out", f"{name}.pem", "-subj", subject, *flags]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    certify("ca")
    certify("stranger")
    certify("server", "-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=DNS:farm,IP:127.0.0.1")
    certify("client", "-CA", "ca.pem", "-CAkey", "ca.key")
    certify("node", "-CA", "ca.pem", "-CAkey", "ca.key", common_name="Render Node 7")
    (folder / "tokens").write_bytes(f"\ufeff# The farm\r\n{TOKENS[0]}\r\n\r\n  {TOKENS[1]}".encode())
    (folder / "wrong").write_text("wrong-s3cret\n")
    (folder / "spaced").write_text("Bearer spaced-s3cret\n")
    (folder / "empty").write_text("# None yet\n")
    return folder


TLS = ["--tls-cert", "server.pem", "--tls-key", "server.key"]
TOKEN = ["--token-file", "tokens"]
MUTUAL = [*TLS, "--tls-client-ca", "ca.pem"]
AS_CLIENT = ["--tls-ca", "ca.pem", "--tls-cert", "client.pem", "--tls-key", "client.key"]


def connect(server, keys, tls, name=None):
    identity = [(keys / f"{name}.{kind}").read_bytes() for kind in ("key", "pem")] if name else []
    return server.connect(grpc.ssl_channel_credentials((keys / "ca.pem").read_bytes(), *identity) if tls else None)


def bearer(token):
    return [("authorization", f"Bearer {token}")]


def reflect(channel, metadata):
    method = channel.stream_stream("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
    return method(iter([b"\x3a\x00"]), timeout=PATIENCE, metadata=metadata)


@pytest.mark.parametrize(
    ("flags", "refused"),
    [
        (TOKEN, [(None, None), (None, bearer("wrong-s3cret")), (None, [("authorization", TOKENS[0])])]),
        (
            [*TLS, *TOKEN],
            [(None, None), (None, bearer("")), (None, bearer(TOKENS[0][:-1])), (None, bearer("# The farm"))],
        ),
        (MUTUAL, [(None, None), (None, bearer(TOKENS[0]))]),
        ([*MUTUAL, *TOKEN], [("client", None), (None, bearer(TOKENS[0]))]),
    ],
    ids=["token", "tls-token", "mutual", "mutual-token"],
)
def test_every_call_but_health_needs_credentials(start_server, keys, flags, refused):
    noisy = {**os.environ, "GRPC_TRACE": "all", "GRPC_VERBOSITY": "debug"} if TOKEN[0] in flags else os.environ
    server = start_server(*flags, "--log-level", "debug", "--metrics-listen", "127.0.0.1:0", cwd=keys, env=noisy)
    tls = TLS[0] in flags
    good = {"channel": connect(server, keys, tls, "client"), "metadata": bearer(TOKENS[1])}
    job_id = server.submit(drop(), **good)

    def call(name, **access):
        fields = {"scene": drop(), "job_id": job_id}
        wanted = {key: value for key, value in fields.items() if key in METHODS[name].input_type.fields_by_name}
        return server.rpc(name, **access, **wanted)

    for identity, metadata in refused:
        server.channel = channel = connect(server, keys, tls, identity)
        assert server.is_serving()
        for name in METHODS:
            assert failure(lambda n=name, m=metadata: call(n, metadata=m))[0] == Code.UNAUTHENTICATED, name
        assert failure(reflect(channel, metadata))[0] == Code.UNAUTHENTICATED
    assert server.metrics()["tumble_calls_unauthenticated_total"] == len(refused) * (len(METHODS) + 1)
    assert server.job_ids(**good) == [job_id]

    assert b"BakeService" in next(reflect(**good))
    for name in sorted(METHODS, key=lambda name: (name == "DeleteJob", name == "CancelJob")):
        answer = call(name, **good)
        assert not isinstance(answer, grpc.Call) or list(answer)
    server.stop()
    assert "s3cret" not in server.log_path.read_text()


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ([*AS_CLIENT, *TOKEN], 0, ""),
        ([*AS_CLIENT, *TOKEN, "--tls-name", "farm"], 0, ""),
        (AS_CLIENT, 1, "needs a bearer token; give --token-file"),
        ([*AS_CLIENT, "--token-file", "wrong"], 1, "not one of this server's"),
        ([*AS_CLIENT[:2], *TOKEN], 1, "needs a client certificate; give --tls-cert"),
        ([*AS_CLIENT, *TOKEN, "--tls-name", "elsewhere"], 1, "TLS failed"),
        (["--tls-ca", "stranger.pem", *TOKEN], 1, "TLS failed"),
        ([*AS_CLIENT[:2], "--tls-cert", "stranger.pem", "--tls-key", "stranger.key", *TOKEN], 3, "--tls-cert"),
        (TOKEN, 3, "if the server uses TLS, add --tls-ca"),
        ([*AS_CLIENT[:4], *TOKEN], 2, "go together"),
        ([*AS_CLIENT, "--token-file", TOKENS[0]], 2, "give a path"),
    ],
)
def test_the_command_authenticates_or_says_what_is_missing(start_server, keys, tmp_path, flags, status, words):
    server = start_server(*MUTUAL, *TOKEN, cwd=keys)
    done = server.cli("bake", "-", "-o", tmp_path / "out.npy", *flags, cwd=keys, input=json.dumps(drop()))
    assert (done.returncode, words in done.stderr) == (status, True), done.stderr
    assert "s3cret" not in done.stderr


def test_credentials_may_come_from_the_environment(start_server, keys):
    def variables(prefix, flags):
        names = [prefix + flag[2:].upper().replace("-", "_") for flag in flags[::2]]
        return {**os.environ, **dict(zip(names, flags[1::2], strict=True))}

    server = start_server(cwd=keys, env=variables("TUMBLE_SERVER_", [*MUTUAL, *TOKEN]))
    assert server.cli("jobs", *AS_CLIENT, cwd=keys).returncode == 1
    assert server.cli("jobs", cwd=keys, env=variables("TUMBLE_", [*AS_CLIENT, *TOKEN])).returncode == 0


def test_a_token_is_not_sent_off_the_machine_without_tls(keys):
    done = run("jobs", "--server", "0.0.0.0:1", *TOKEN, cwd=keys)
    assert (done.returncode, "in the clear" in done.stderr) == (2, True)


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]"])
@pytest.mark.parametrize(
    ("flags", "allowed"),
    [([], False), (TLS, False), (TOKEN, False), ([*TLS, *TOKEN], True), (MUTUAL, True), (["--allow-insecure"], True)],
)
def test_a_non_loopback_address_needs_credentials_or_a_flag(keys, host, flags, allowed):
    """The data folder cannot be created, so even an allowed server exits before it listens."""
    done = run_server("--listen", f"{host}:0", "--data-dir", "tokens/data", *flags, cwd=keys)
    assert (done.returncode, "--allow-insecure" in done.stderr) == ((1, False) if allowed else (2, True))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--token-file", "a.b/s3cret"], "no such file"),
        (["--token-file", "empty"], "has no token"),
        (["--token-file", "spaced"], "line 1 is not a token"),
        (TLS[:2], "go together"),
        (["--tls-cert", "server.key", "--tls-key", "server.pem"], "has no PEM certificate"),
        (["--tls-cert", "server.pem", "--tls-key", "client.key"], "is not the key of server.pem"),
        (MUTUAL[4:], "needs --tls-cert"),
        (["--metrics-listen", "0.0.0.0:0"], "--public-metrics"),
    ],
)
def test_a_server_with_bad_credentials_does_not_start(keys, flags, words):
    done = run_server(*flags, cwd=keys)
    assert (done.returncode, words in done.stderr, "s3cret" in done.stderr) == (2, True, False)
