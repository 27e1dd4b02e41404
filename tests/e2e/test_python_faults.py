"""The Python package when servers stop and streams are damaged."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from harness import PATIENCE, Server, drop, endless, free_address, heap, rain, reference, wait_until
from python_package import as_npy, programs, tumble  # noqa: F401
from python_relay import change, cut, relayed
from tumble.v1.bake_service_pb2 import BakeResponse

StartServer = Callable[..., Server]


def test_a_stream_resumes_wherever_it_is_cut(server: Server, tmp_path: Path, caplog: pytest.LogCaptureFixture) -> None:
    scene = rain(9000, 0.1)  # Each frame takes two messages.
    with relayed(
        server, cut(0), cut(1), cut(4), cut(-1), lambda messages: messages.insert(1, BakeResponse())
    ) as client:
        assert np.array_equal(as_npy(client.bake(scene).matrices), reference(scene, tmp_path)[0])
    assert "reconnecting after 4 frames: the connection was lost" in caplog.text


@pytest.mark.parametrize(
    ("edits", "kind", "words"),
    [
        ([change(1, "chunk", matrix_bytes=bytes(256))], tumble.DataLossError, "do not match their checksum"),
        ([change(-1, "summary", checksum="0" * 16)], tumble.DataLossError, "do not match their checksum"),
        ([change(1, "chunk", matrix_bytes=bytes(8))], tumble.DataLossError, "wrong size"),
        ([change(1, "chunk", frame=5)], tumble.DataLossError, "out of order"),
        ([change(0, "header", ids=["extra"])], tumble.DataLossError, "too many ids"),
        ([change(-1, "summary", break_count=9)], tumble.DataLossError, "broken joints are missing"),
        ([cut(-1)], tumble.DataLossError, "ended early"),
        ([cut(0)], tumble.DataLossError, "ended early"),
        ([cut(1), lambda messages: messages[0].header.ids.reverse()], tumble.DataLossError, "the ids changed"),
        ([cut(1), change(0, "header", solver_revision=9999)], tumble.RevisionError, "to 9999 during the stream"),
    ],
)
def test_a_damaged_stream_is_refused(server: Server, edits: list[Callable], kind: type[Exception], words: str) -> None:
    with relayed(server, *edits) as client, pytest.raises(kind, match=words):
        client.bake(heap(2, 0.5))


def test_waiting_and_streaming_outlast_a_killed_server(start_server: StartServer, data: Path, tmp_path: Path) -> None:
    flags = ["--data-dir", data, "--workers", 1]
    server = start_server(*flags)
    blocker = server.submit(endless())
    with tumble.Client(server.address) as client, ThreadPoolExecutor() as pool:
        job = client.submit(heap(5, 1))
        calls = [pool.submit(call, job) for call in (client.wait, client.fetch)]
        with pytest.raises(TimeoutError):
            calls[0].result(1)
        server.kill()
        start_server(*flags, listen=server.address).rpc("CancelJob", job_id=blocker)
        done, bake = (call.result(PATIENCE) for call in calls)
    assert done.state == "succeeded"
    assert np.array_equal(as_npy(bake.matrices), reference(heap(5, 1), tmp_path)[0])


def test_retries_stop_if_the_server_stays_down(server: Server, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TUMBLE_RETRY_SECONDS", "0.3")
    with tumble.Client(server.address) as client:
        stream = client.stream(endless())
        server.kill()
        with pytest.raises(tumble.UnavailableError, match=server.address):
            list(stream)
        with pytest.raises(tumble.CancelledError, match="before its end"):
            next(stream)
    with tumble.Client(server.address, retry_seconds=10 * PATIENCE) as client, ThreadPoolExecutor() as pool:
        for call in [pool.submit(client.bake, drop()), pool.submit(client.wait, "0" * 32)]:
            with pytest.raises(tumble.UnavailableError, match="refused"):
                call.result(PATIENCE)


@pytest.mark.parametrize("call", ["submit", "bake"])
def test_a_server_that_is_starting_is_waited_for(start_server: StartServer, call: str) -> None:
    address = free_address()
    with ThreadPoolExecutor(1) as pool, tumble.Client(address) as client:
        answer = pool.submit(getattr(client, call), drop())
        time.sleep(1)
        start_server(listen=address)
        assert answer.exception(PATIENCE) is None


def test_a_full_server_raises_unavailable_error(start_server: StartServer) -> None:
    server = start_server("--workers", 1, "--queue", 0)
    with tumble.Client(server.address) as client:
        job = client.submit(endless())
        wait_until(lambda: client.status(job).state == "running")
        with pytest.raises(tumble.UnavailableError) as caught:
            client.bake(drop())
    assert caught.value.code == "RESOURCE_EXHAUSTED"
