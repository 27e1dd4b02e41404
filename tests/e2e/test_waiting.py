"""WatchJob, and the two clients' ways to wait for a job with it."""

# ruff: noqa: F811 (the fixtures are imported)

import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from faulty_balancer import balancer

from harness import METRICS, PATIENCE, drop, endless, failure, run, wait_until
from python_package import client, programs, tumble  # noqa: F401
from tumble.v1 import job_pb2

Code = grpc.StatusCode


@pytest.fixture
def server(start_server):
    return start_server("--workers", 1, "--threads", 1, *METRICS)


@contextlib.contextmanager
def both_waiting(address, job):
    """Yields the futures of the finished command and of Python's result."""
    with ThreadPoolExecutor(2) as pool, tumble.Client(address) as client:
        yield pool.submit(run, "status", job, "--wait", "--json", "--server", address), pool.submit(client.wait, job)


def wait_for_watches(server, count):
    wait_until(lambda: server.metrics()["tumble_watches"] == count)


def calls_of(server, method):
    return server.metrics().get(f'tumble_call_seconds_count{{method="{method}"}}', 0)


def test_a_watch_gives_the_state_at_once_and_then_progress_until_the_job_ends(server):
    blocker = server.submit(endless("blocker"))
    job = server.submit(endless())
    watch = server.rpc("WatchJob", job_id=job)
    assert next(watch).state == job_pb2.JOB_STATE_QUEUED
    assert server.metrics()["tumble_open_calls"] == 0
    server.rpc("CancelJob", job_id=blocker)
    first = next(state for state in watch if state.state == job_pb2.JOB_STATE_RUNNING)
    later = next(state for state in watch if state.solved_frames > first.solved_frames)
    assert (later.id, later.state) == (job, job_pb2.JOB_STATE_RUNNING)
    server.rpc("CancelJob", job_id=job)
    assert list(watch)[-1].state == job_pb2.JOB_STATE_CANCELLED
    assert [state.state for state in server.rpc("WatchJob", job_id=job)] == [job_pb2.JOB_STATE_CANCELLED]
    assert failure(server.rpc("WatchJob", job_id="typo"))[0] == Code.NOT_FOUND


def test_a_wait_is_one_call_on_one_connection_however_the_job_ends(server):
    for scene, action, status, state, error in [
        (drop(), None, 0, "succeeded", type(None)),
        (drop(gravity=[0, 0, 1e30]), None, 1, "failed", tumble.DivergedError),
        (drop(to=1), "CancelJob", 1, "cancelled", tumble.CancelledError),
        (drop(to=3), "DeleteJob", 1, None, tumble.JobNotFoundError),
    ]:
        blocker, job = server.submit(endless()), server.submit(scene)
        with balancer(server.address) as front, both_waiting(front.address, job) as (command, python):
            wait_for_watches(server, 2)
            server.rpc(action or "CancelJob", job_id=job if action else blocker)
            done = command.result(PATIENCE)
            assert (done.returncode, json.loads(done.stdout or "{}").get("state")) == (status, state), done.stderr
            assert type(python.exception(PATIENCE)) is error
        assert len(front.connections) == 2
        wait_for_watches(server, 0)
    assert (calls_of(server, "WatchJob"), calls_of(server, "GetJob")) == (8, 0)


def test_a_wait_outlasts_a_lost_connection_and_does_not_delay_a_drain(start_server, data):
    flags = ["--data-dir", data, "--workers", 1, "--threads", 1, "--drain-seconds", 10 * PATIENCE, *METRICS]
    server = start_server(*flags)
    blocker, job = server.submit(endless()), server.submit(drop())
    with balancer(server.address) as front, both_waiting(front.address, job) as (command, python):
        wait_for_watches(server, 2)
        front.cut_connections()
        wait_until(lambda: calls_of(server, "WatchJob") == 2)
        wait_for_watches(server, 2)
        server.stop()
        successor = start_server(*flags)
        front.backend = successor.address
        successor.rpc("CancelJob", job_id=blocker)
        assert (command.result(PATIENCE).returncode, python.result(PATIENCE).state) == (0, "succeeded")


def test_a_wait_gives_up_after_retry_seconds(server):
    job = server.submit(endless())
    with ThreadPoolExecutor(2) as pool, tumble.Client(server.address, retry_seconds=0.3) as client:
        command = pool.submit(server.cli, "status", job, "--wait", "--retry-seconds", 0.3)
        python = pool.submit(client.wait, job)
        wait_for_watches(server, 2)
        server.kill()
        assert (command.result(PATIENCE).returncode, type(python.exception(PATIENCE))) == (3, tumble.UnavailableError)


def test_a_wait_outlasts_a_full_server():
    refusals = []

    def watch(_, context):
        if len(refusals) < 4:
            refusals.append(context.peer())
            context.abort(Code.RESOURCE_EXHAUSTED, "too many open calls")
        yield job_pb2.Job(state=job_pb2.JOB_STATE_SUCCEEDED).SerializeToString()

    methods = {"WatchJob": grpc.unary_stream_rpc_method_handler(watch)}
    full = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("tumble.v1.BakeService", methods)])
    address = f"127.0.0.1:{full.add_insecure_port('127.0.0.1:0')}"
    full.start()
    try:
        with both_waiting(address, "job") as (command, python):
            assert (command.result(PATIENCE).returncode, python.result(PATIENCE).state) == (0, "succeeded")
        refusals.clear()
        assert run("status", "job", "--wait", "--server", address).returncode == 0
    finally:
        full.stop(0).wait()


def test_a_timeout_ends_the_wait_but_always_allows_one_answer(server, client):
    finished = server.finish(drop()).id
    assert [client.wait(finished, timeout=timeout).id for timeout in (0, float("inf"))] == [finished] * 2
    with pytest.raises(tumble.JobNotFoundError):
        client.wait("typo", timeout=0)
    server.submit(endless())
    queued = server.submit(drop(to=1))
    for timeout in (0, 0.3):
        start = time.monotonic()
        with pytest.raises(TimeoutError):
            client.wait(queued, timeout=timeout)
        assert timeout <= time.monotonic() - start < 4
    wait_for_watches(server, 0)
