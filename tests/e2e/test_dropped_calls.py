"""Behind a balancer, both clients repeat the calls that an exiting server drops."""

# ruff: noqa: F811 (the fixtures are imported)

import json
import time

import pytest
from faulty_balancer import HANG_UP, LOSE_ANSWER, balancer
from test_access import TLS, keys  # noqa: F401

from harness import drop, heap, run
from python_package import programs, tumble  # noqa: F401
from python_relay import change, cut, relay_address


class Command:
    """Some methods of tumble.Client, done with the command."""

    def __init__(self, address, folder, **options):
        self.flags = ["--server", address, *(f"--{name.replace('_', '-')}={value}" for name, value in options.items())]
        self.folder = folder

    def run(self, *arguments, scene=None):
        done = run(*arguments, *self.flags, input=json.dumps(scene))
        if done.returncode:
            raise {1: tumble.TumbleError, 3: tumble.UnavailableError}[done.returncode](done.stderr)

    def submit(self, scene):
        self.run("submit", "-", scene=scene)

    def bake(self, scene):
        self.run("bake", "-", "-o", self.folder / "out.npy", scene=scene)

    def scene(self, job):
        self.run("fetch", job, "-o", self.folder / "out.glb")  # This format needs the job's scene first.

    def wait(self, job):
        self.run("status", job, "--wait")

    def delete(self, job):
        self.run("delete", job)


@pytest.fixture(params=["command", "python"])
def connect(request, tmp_path):
    if request.param == "python":
        return tumble.Client
    return lambda address, **options: Command(address, tmp_path, **options)


def test_a_submission_whose_answer_is_lost_makes_one_job(server, connect):
    with balancer(server.address, HANG_UP, LOSE_ANSWER) as front:
        client = connect(front.address)
        client.submit(drop())
        assert (len(server.job_ids()), len(front.connections)) == (1, 3)
        client.submit(drop())
    assert len(server.job_ids()) == 2


def test_a_stream_that_was_not_yet_accepted_is_repeated(server, connect):
    job = server.finish(drop()).id
    for method, argument in [("bake", drop()), ("scene", job), ("wait", job)]:
        with balancer(server.address, LOSE_ANSWER) as front:
            getattr(connect(front.address), method)(argument)
            assert len(front.connections) == 2


def test_a_deletion_whose_answer_is_lost_has_succeeded(server, connect):
    job = server.finish(drop()).id
    with balancer(server.address, LOSE_ANSWER) as front:
        connect(front.address).delete(job)
    assert server.job_ids() == []
    with balancer(server.address, HANG_UP) as front, pytest.raises(tumble.TumbleError, match="deleted"):
        connect(front.address).delete(job)  # The first try was never sent, so it cannot have deleted the job.


@pytest.mark.parametrize("fault", [HANG_UP, LOSE_ANSWER])
def test_nothing_is_repeated_without_retry_seconds(server, connect, fault):
    with balancer(server.address, fault) as front, pytest.raises(tumble.UnavailableError):
        connect(front.address, retry_seconds=0).submit(drop())


def test_a_hang_up_is_repeated_with_tls_too_but_a_mismatch_is_reported_promptly(start_server, keys, connect):
    server = start_server(*TLS, cwd=keys)
    with balancer(server.address, HANG_UP, HANG_UP) as front:
        connect(front.address, tls_ca=keys / "ca.pem").submit(drop())
        start = time.monotonic()
        with pytest.raises(tumble.TumbleError, match="TLS failed"):
            connect(front.address, tls_ca=keys / "stranger.pem").submit(drop())
        with pytest.raises(tumble.UnavailableError, match="if the server uses TLS"):
            connect(front.address).submit(drop())
        assert time.monotonic() - start < 5


def test_a_stream_does_not_resume_on_another_solver_revision(server, connect):
    with (
        relay_address(server, cut(2), change(0, "header", solver_revision=9999)) as address,
        pytest.raises(tumble.TumbleError, match="to 9999 during the stream"),
    ):
        connect(address).bake(heap(2, 0.5))
