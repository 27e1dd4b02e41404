"""How the server shares its workers, and how it starts and stops."""

import resource
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from harness import (
    PATIENCE,
    Received,
    drop,
    endless,
    failure,
    folder_only,
    heap,
    rain,
    run_server,
    to_message,
    wait_until,
    weighs_memory,
)
from tumble.v1 import bake_service_pb2


def start_endless(server, **options):
    stream = server.call(endless(), **options)
    assert next(stream).HasField("header")
    return stream


def seconds_to_bake_a_drop(server):
    start = time.monotonic()
    assert Received(server.call(drop())).summary.settled
    return time.monotonic() - start


def test_frames_stream_while_the_bake_runs_and_a_cancel_frees_the_worker(start_server):
    server = start_server("--workers", 1)
    stream = start_endless(server)
    assert [next(stream).frames.chunks[0].frame for _ in range(2)] == [0, 1]
    stream.cancel()
    assert seconds_to_bake_a_drop(server) < 1


def test_a_passed_deadline_frees_the_worker(start_server):
    server = start_server("--workers", 1)
    assert failure(start_endless(server, timeout=2))[0] == grpc.StatusCode.DEADLINE_EXCEEDED
    assert seconds_to_bake_a_drop(server) < 1


def test_a_full_queue_refuses_bakes_until_a_waiting_one_is_cancelled(start_server):
    server = start_server("--workers", 1, "--queue", 1)
    running = start_endless(server)
    waiting = server.call(drop())
    server.wait_for_log("^accepted", 2)
    assert failure(server.call(drop(to=3)))[0] == grpc.StatusCode.RESOURCE_EXHAUSTED
    waiting.cancel()
    server.wait_for_log("its Bake call has ended")
    next_in_line = server.call(drop())
    server.wait_for_log("^accepted", 3)
    running.cancel()
    assert Received(next_in_line).summary.settled


@weighs_memory
def test_a_stalled_reader_costs_little_memory_and_no_worker(start_server):
    server = start_server("--workers", 1)
    before = server.memory_mib()
    stalled = server.call(rain(2000, to=60))  # 440 MiB.
    assert next(stalled).HasField("header")
    assert Received(server.call(drop())).summary.settled
    assert server.memory_mib() - before < 64
    assert sum(len(message.frames.chunks) for message in stalled) == 1801


def test_many_clients_at_once_each_get_their_own_bake(start_server):
    server = start_server("--workers", 3, "--threads", 4)

    def checksum(index):
        server.call(rain(300, to=1)).cancel()
        return Received(server.call(rain(300 + index % 4, to=1))).summary.checksum

    with ThreadPoolExecutor(12) as pool:
        checksums = list(pool.map(checksum, range(48)))
    assert len(set(checksums)) == 4
    assert checksums == checksums[:4] * 12


@weighs_memory
def test_checking_large_scenes_delays_no_other_call(server):
    request = bake_service_pb2.BakeRequest(scene=to_message(rain(1, to=1)))
    request.scene.bodies[0].id = ""  # This error is found only after all the bodies are parsed.
    large = request.SerializeToString() * 1_000_000  # Concatenating protobuf messages merges them.
    calls = [server.channel.unary_stream("/tumble.v1.BakeService/Bake")(large, timeout=PATIENCE) for _ in range(2)]
    wait_until(lambda: server.memory_mib() > 600)
    assert Received(server.call(drop())).summary.settled
    assert not any(call.done() for call in calls)
    assert [failure(call)[0] for call in calls] == [grpc.StatusCode.INVALID_ARGUMENT] * 2


def test_a_full_disk_fails_the_bake_and_not_the_server(start_server):
    server = start_server(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20)))
    code, message = failure(server.call(heap(1000, to=2)))
    assert code == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert ("--data-dir" if server.farm else "TMPDIR") in message
    assert Received(server.call(drop())).summary.settled


@folder_only("a farm's server hands its bakes over, and keeps taking calls")
def test_sigterm_refuses_new_bakes_and_finishes_accepted_ones(start_server):
    server = start_server("--workers", 1)
    running = start_endless(server)
    queued = server.call(drop())
    server.wait_for_log("^accepted", 2)
    server.process.send_signal(signal.SIGTERM)
    wait_until(lambda: not server.is_serving())
    assert failure(server.call(drop()))[0] == grpc.StatusCode.UNAVAILABLE
    assert next(running).HasField("frames")
    running.cancel()
    assert Received(queued).summary.settled
    assert server.process.wait(PATIENCE) == 0


@pytest.mark.parametrize(("seconds", "signals"), [(0.2, 1), (10_000, 2)])
def test_a_drain_ends_at_its_deadline_or_on_a_second_signal(start_server, seconds, signals):
    server = start_server("--drain-seconds", seconds)
    running = start_endless(server)
    for _ in range(signals):
        server.process.send_signal(signal.SIGTERM)
        server.wait_for_log("draining")
    code, message = failure(running)
    assert code == grpc.StatusCode.UNAVAILABLE
    assert "shutting down" in message
    assert server.process.wait(PATIENCE) == 0


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_busy_port_is_an_error(server, host):
    address = server.address.replace("127.0.0.1", host)
    done = run_server("--listen", address)
    assert done.returncode == 1
    assert f"cannot listen on {address}" in done.stderr


@pytest.mark.parametrize(
    "flags",
    [
        ["--listen", "50051"],
        ["--listen", ""],
        ["--queue", ""],
        ["--workers", "0"],
        ["--wrokers", "2"],
        ["--data-dir", ""],
        ["--quota", "lots"],
        ["--quota", "-1"],
        ["--retention", "3 weeks"],
        ["--retention", "1M"],
        ["--max-request-size", "2G"],
        ["--metrics-listen", "9090"],
    ],
)
def test_bad_flags_exit_with_2(flags):
    assert run_server(*flags).returncode == 2
