"""The files that name a server's callers: their form, and changing them while the server runs."""

# ruff: noqa: F811 (the fixtures are imported)

import json

import grpc
import pytest
from owners import PEOPLE, Studio, replace_file, write_tokens
from test_access import MUTUAL, bearer, keys  # noqa: F401

from harness import drop, endless, failure, run_server, wait_until

Code = grpc.StatusCode
RELOADED = "^reloaded the credentials"


def caller(server, keys, certificate, *flags):
    """Returns the name, role and project that the server knows the caller by, or else the command's exit status."""
    identity = ["--tls-ca", "ca.pem", "--tls-cert", f"{certificate}.pem", "--tls-key", f"{certificate}.key"]
    done = server.cli("info", "--json", *identity, *flags, cwd=keys)
    return done.returncode or tuple(json.loads(done.stdout)[key] for key in ("owner", "role", "project"))


def test_a_token_file_may_come_from_any_editor(start_server, tmp_path):
    long_name = "a" * 64
    lines = [
        "\ufeff# People",
        "  one-s3cret\tname=ana.b_c@studio-1   role=reader\tproject=alpha  # Left in März",
        "",
        f"two#s3cret== project=beta role=submitter name={long_name}",
        "three-s3cret # The old one",
    ]
    (tmp_path / "tokens").write_bytes("\r\n".join(lines).encode())
    server = start_server("--token-file", tmp_path / "tokens")
    infos = [server.rpc("GetServerInfo", metadata=bearer(token)) for token in ("one-s3cret", "two#s3cret==")]
    infos.append(server.rpc("GetServerInfo", metadata=bearer("three-s3cret")))
    expected = [("ana.b_c@studio-1", "reader", "alpha"), (long_name, "submitter", "beta"), ("", "admin", "")]
    assert [(info.owner, info.role, info.project) for info in infos] == expected
    assert json.loads(server.cli("info", "--json", "--token-file", tmp_path / "tokens").stdout)["role"] == "reader"


@pytest.mark.parametrize(
    "line",
    [
        "Bearer s3cret",
        "s3cret other-s3cret",
        "ana s3cret role=reader",
        "name=ana role=reader s3cret",
        "name=ana role=reader",
        "s3cret name=ana role=s3cret",
        "s3cret name=ana role=",
        "s3cret name=ana rol=reader",
        "s3cret name=ana role=reader role=admin",
        "s3cret name = ana role = reader",
        "s3cret, name=ana, role=reader",
        "s3cret name=Ana Lima role=reader",
        "s3cret name=\u201cana\u201d role=reader",
        "s3cret\u00a0name=ana\u00a0role=reader",
        "s3cret name=ana role=reader project=",
        "s3cret name=ana role=reader project=s3cret/2",
        f"s3cret name={'a' * 65} role=reader",
        "s3cret role=submitter",
        "first-s3cret name=bo role=reader",
    ],
)
def test_a_mistake_in_a_token_file_is_located_but_not_quoted(tmp_path, line):
    (tmp_path / "tokens").write_text(f"first-s3cret name=al role=admin\n{line}\n")
    done = run_server("--token-file", "tokens", "--data-dir", "tokens/data", cwd=tmp_path)
    assert (done.returncode, "line 2" in done.stderr, "s3cret" in done.stderr) == (2, True, False), done.stderr


def test_a_token_file_in_utf_16_is_explained(tmp_path):
    (tmp_path / "tokens").write_text("s3cret name=ana role=reader\r\n", "utf-16")
    done = run_server("--token-file", "tokens", "--data-dir", "tokens/data", cwd=tmp_path)
    assert (done.returncode, "UTF-8" in done.stderr) == (2, True), done.stderr


def test_tokens_change_without_a_restart(start_server, tmp_path):
    studio = Studio(start_server, tmp_path)
    job = studio.ana.submit(endless())
    removed = [studio.ana.stream(job), studio.ana.rpc("WatchJob", job_id=job)]
    kept = studio.al.rpc("WatchJob", job_id=job)
    assert all(next(stream) for stream in (*removed, kept))

    write_tokens(studio.tokens, {"new": "name=new role=s3cret"})
    studio.server.wait_for_log("^cannot reload the credentials")
    assert studio.server.log("^cannot reload")[0]["level"] == "error"
    assert studio.ana.job_ids() == [job]

    write_tokens(studio.tokens, {"al": PEOPLE["al"], "bo": "name=bo role=reader", "new": "name=new role=admin"})
    studio.server.wait_for_log(RELOADED)
    assert [failure(call)[0] for call in (*removed, studio.ana.job_ids)] == [Code.UNAUTHENTICATED] * 3
    assert failure(lambda: studio.bo.submit(drop()))[0] == Code.PERMISSION_DENIED
    cancelled = studio.server.rpc("CancelJob", job_id=job, metadata=bearer("new-s3cret"))
    assert list(kept)[-1].state == cancelled.state
    assert "s3cret" not in studio.server.log_path.read_text()


def test_without_a_list_a_certificate_is_an_admin_unless_a_named_token_decides(start_server, keys, tmp_path):
    write_tokens(tmp_path / "tokens", PEOPLE)
    server = start_server(*MUTUAL, "--token-file", tmp_path / "tokens", cwd=keys)
    for name, expected in [("nameless", ("client", "admin", "")), ("viewer", ("viewer", "reader", "alpha"))]:
        write_tokens(tmp_path / "mine", {name: ""})
        assert caller(server, keys, "client", "--token-file", tmp_path / "mine") == expected


def test_a_list_gives_certificates_their_roles_and_changes_without_a_restart(start_server, keys, tmp_path):
    listed = tmp_path / "certificates"
    replace_file(listed, "# Machines\nRender Node 7 role=reader name=node7 project=alpha\n")
    server = start_server(*MUTUAL, "--certificate-file", listed, cwd=keys)
    assert [caller(server, keys, name) for name in ("node", "client")] == [("node7", "reader", "alpha"), 1]
    replace_file(listed, "client role=submitter\n")
    server.wait_for_log(RELOADED)
    assert [caller(server, keys, name) for name in ("node", "client")] == [1, ("client", "submitter", "")]
    done = run_server("--certificate-file", listed, "--data-dir", listed / "data")
    assert (done.returncode, "--tls-client-ca" in done.stderr) == (2, True)


def test_the_servers_certificate_changes_without_a_restart(start_server, keys, tmp_path):
    def install(name, kind):
        replace_file(tmp_path / f"live.{kind}", (keys / f"{name}.{kind}").read_text())

    def is_trusted(*flags):
        return server.cli("jobs", *flags, cwd=keys).returncode == 0

    old, new = ["--tls-ca", "ca.pem"], ["--tls-ca", "stranger.pem", "--tls-name", "stranger"]
    for kind in ("pem", "key"):
        install("server", kind)
    server = start_server("--tls-cert", "live.pem", "--tls-key", "live.key", cwd=tmp_path)
    install("stranger", "pem")  # Its key has not arrived yet.
    server.wait_for_log("^cannot reload the credentials")
    assert (is_trusted(*old), is_trusted(*new)) == (True, False)
    install("stranger", "key")
    server.wait_for_log(RELOADED)
    wait_until(lambda: is_trusted(*new))
    assert not is_trusted(*old)
