"""Routes, server names and health checks. tests/deploy has the tests with a real nginx."""

import json
import re
import signal

import grpc
import pytest

from harness import drop, endless, failure, run, run_server


def test_a_job_id_begins_with_the_route_that_its_scene_was_submitted_with(server):
    assert server.submit(drop(), metadata=[("tumble-route", "0123abcd")]).startswith("0123abcd")
    for route in ("../../..", "0123ABCD", "0123abcd0", "any"):
        job = server.submit(drop(), metadata=[("tumble-route", route)])
        assert re.fullmatch("[0-9a-f]{32}", job)
        assert not job.startswith("0123abcd")
    scenes = [drop(), drop() | {"solver_revision": server.rpc("GetServerInfo").solver_revision}, drop(to=1)]
    first, pinned, other = (server.cli("submit", "-", input=json.dumps(scene)).stdout for scene in scenes)
    assert first[:8] == pinned[:8] != other[:8]
    assert first != pinned


def test_a_named_server_puts_its_name_before_its_job_ids(start_server, data, tmp_path):
    server = start_server("--name", "farm-7", "--data-dir", data)
    job = server.cli("submit", "-", input=json.dumps(drop())).stdout.strip()
    assert re.fullmatch("farm-7-[0-9a-f]{32}", job)
    assert json.loads(server.cli("info", "--json").stdout)["name"] == "farm-7"
    head, row = server.cli("jobs").stdout.splitlines()
    assert head.index("STATE") == len(job) + 2
    assert row.startswith(job)
    server.stop()
    assert start_server("--data-dir", data).cli("fetch", job, "-o", tmp_path / "out.npy").returncode == 0


@pytest.mark.parametrize("name", ["Farm", "-a", "a.b", "a" * 64])
def test_a_name_that_metadata_cannot_carry_is_refused(name):
    for done in (run_server(f"--name={name}"), run("info", "--server", "127.0.0.1:1", f"--route={name}")):
        assert done.returncode == 2
        assert "lower-case letters, digits and hyphens" in done.stderr


def test_a_job_id_that_metadata_cannot_carry_is_not_found(server):
    done = server.cli("status", "é\n-é")
    assert done.returncode == 1
    assert "there is no job" in done.stderr


def test_health_distinguishes_a_serving_draining_hung_and_stopped_server(server):
    done = server.cli("health")
    assert (done.returncode, done.stdout) == (0, "Serving.\n")

    def health_error(*flags):
        done = server.cli("health", *flags)
        assert done.returncode == 3
        return done.stderr

    server.process.send_signal(signal.SIGSTOP)
    try:
        assert "no answer in 0.3 s" in health_error("--timeout", "0.3")
    finally:
        server.process.send_signal(signal.SIGCONT)
    stream = server.call(endless())
    next(stream)
    server.process.terminate()
    server.wait_for_log("^draining")
    assert "draining" in health_error()
    stream.cancel()
    server.process.wait()
    assert "refused" in health_error()


def test_the_health_port_answers_nothing_else(start_server):
    server = start_server("--health-listen", "127.0.0.1:0")
    address = server.log("^serving health checks$")[0]["address"]
    assert run("health", "--server", address).returncode == 0
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        code, message = failure(lambda: server.rpc("ListJobs", channel=channel))
    assert (code, message) == (grpc.StatusCode.UNAUTHENTICATED, "this port answers only health checks")
    taken = run_server("--health-listen", address)
    assert taken.returncode == 1
    assert address in taken.stderr
