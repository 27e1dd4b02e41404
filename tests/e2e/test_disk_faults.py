"""Disks that fail, fill up and corrupt files. No accepted job is lost, and no wrong frame is served."""

import contextlib
import itertools
import os
import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

from faults import faulty, trace
from harness import Received, Server, drop, failure, heap, reference, wait_until
from tumble.v1 import job_pb2

Code = grpc.StatusCode
SHORT = heap(10, to=0.1)


def fetch_with_retries(server, job_id):
    def attempt():
        try:
            return server.fetch(job_id)
        except grpc.RpcError as error:
            if error.code() not in (Code.UNAVAILABLE, Code.RESOURCE_EXHAUSTED):
                pytest.fail(error.details())
            return None

    return wait_until(attempt)


def exercise(server, kind, matrices):
    """Submits, fetches and deletes until a call fails. Returns the job ids that the server had confirmed by then."""
    confirmed = {}
    with contextlib.suppress(grpc.RpcError):
        confirmed["kept"] = server.submit(SHORT, request_id="kept")
        got = fetch_with_retries(server, confirmed["kept"]) if kind == "error" else server.fetch(confirmed["kept"])
        assert np.array_equal(got.matrices, matrices)
        to_delete = server.submit(SHORT)
        server.rpc("DeleteJob", job_id=to_delete)
        confirmed["deleted"] = to_delete
    return confirmed


@pytest.mark.parametrize("kind", ["error", "kill"])
def test_a_fault_at_each_write_sync_and_rename(tmp_path, kind):
    matrices, _ = reference(SHORT, tmp_path)

    def fail_at(number):
        """Returns the call that failed, or None if there were not that many."""
        data = tmp_path / f"data{number}"
        flags = ("--data-dir", data, "--checkpoint-interval", 0)
        server = Server(tmp_path, *flags, env=faulty(data, at=number, kind=kind))
        try:
            confirmed = exercise(server, kind, matrices) if server.address else {}
            assert kind == "kill" or server.process.poll() == (None if server.address else 1)
        finally:
            server.kill()
            server.stop()
        server = Server(tmp_path, *flags)
        try:
            assert server.address, (number, server.log_path.read_text())
            assert confirmed.get("deleted") not in server.job_ids()
            if "kept" in confirmed:
                assert np.array_equal(server.fetch(confirmed["kept"]).matrices, matrices), number
            with contextlib.suppress(grpc.RpcError):  # A job that was refused may be there without its scene.
                server.fetch(server.submit(SHORT, request_id="kept"))
            assert np.array_equal(server.fetch(server.submit(SHORT, request_id="kept")).matrices, matrices), number
        finally:
            server.stop()
        return next((line for line in trace(data) if line.endswith("FAULT")), None)

    faults = []
    with ThreadPoolExecutor(4) as pool:
        for first in itertools.count(1, 8):
            faults += pool.map(fail_at, range(first, first + 8))
            if None in faults:
                break
    print(f"{faults.index(None)} faults")
    for call in [
        "write .*-journal",
        "sync .*-journal",
        "write .*sqlite ",
        "write .*data",
        "sync .*index",
        "rename .*scene",
        "rename .*checkpoint",
    ]:
        assert any(re.match(call, fault or "") for fault in faults), call


def test_files_are_synced_before_the_catalog_refers_to_them(start_server, data):
    """A killed process loses nothing that it wrote, but a power cut does, so this checks the order of the syncs."""
    server = start_server("--data-dir", data, "--checkpoint-interval", 0, env=faulty(data))
    server.fetch(server.submit(SHORT))
    unsynced, commits = set(), 0
    for call, path in ((*line.split(), "")[:2] for line in trace(data)):
        if call == "sync":
            unsynced.discard(path)
        elif path == "/jobs.sqlite" and call == "write":
            assert not {name for name in unsynced if name.startswith("/bakes")}
            unsynced.add(path)
            commits += 1
        elif call in ("rename", "mkdir"):
            assert call == "mkdir" or not {name for name in unsynced if "." in name and name.startswith("/bakes")}
            unsynced.add(os.path.dirname(path))
        elif call == "write":
            unsynced.add(path)
    assert commits > 5
    assert not unsynced & {"/jobs.sqlite-journal", "/jobs.sqlite"}


def test_a_disk_filled_by_other_programs_delays_small_jobs_and_loses_none(start_server, data, tmp_path):
    scene, full = heap(10, to=60), tmp_path / "full"
    scene["settings"]["freeze"] = {"enabled": False}
    flags = ("--data-dir", data, "--checkpoint-interval", 0)
    server = start_server(*flags, env=faulty(data, full=full))
    stored = server.submit(drop())
    checksum = server.fetch(stored).summary.checksum
    job_id = server.submit(scene)
    waiting = server.stream(job_id)
    next(waiting)
    full.touch()
    code, message = failure(waiting)
    assert (code, "the job is kept" in message) == (Code.RESOURCE_EXHAUSTED, True)
    assert server.wait_for_state(job_id, "queued").error.code == Code.RESOURCE_EXHAUSTED.value[0]
    assert failure(lambda: server.submit(drop(to=1)))[0] == Code.RESOURCE_EXHAUSTED
    assert list(server.call(drop()))[-1].summary.checksum == checksum
    wait_until(lambda: not server.is_serving())
    server.kill()
    server = start_server(*flags[:2], env=faulty(data, full=full))
    assert server.fetch(stored).summary.checksum == checksum
    full.unlink()
    assert np.array_equal(fetch_with_retries(server, job_id).matrices, reference(scene, tmp_path)[0])
    assert server.job_ids() == [job_id, stored]
    wait_until(server.is_serving)


def test_a_full_disk_evicts_the_bakes_that_have_no_job(start_server, data, tmp_path):
    server = start_server("--data-dir", data, env=faulty(data, full=tmp_path / "full"))
    server.fetch(server.submit(drop()))
    Received(server.call(drop(to=1)))
    (tmp_path / "full").touch()
    assert failure(server.call(drop(to=3)))[0] == Code.RESOURCE_EXHAUSTED
    wait_until(lambda: [folder.name for folder in (data / "bakes").iterdir()] == ["1"])


def test_no_job_depends_on_the_catalogs_journal(start_server, data):
    server = start_server("--data-dir", data)
    job_id = server.submit(drop())
    server.fetch(job_id)
    server.kill()
    (data / "jobs.sqlite-journal").unlink()
    assert start_server("--data-dir", data).job(job_id).state == job_pb2.JOB_STATE_SUCCEEDED


def flip(path, rng):
    content = bytearray(path.read_bytes())
    content[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
    path.write_bytes(content)


@pytest.mark.parametrize("name", ["frames.data", "frames.index", "outline.zst"])
def test_a_damaged_file_is_repaired_without_failing_the_stream(start_server, data, tmp_path, name):
    scene, rng = heap(10, to=2), random.Random(name)
    matrices, summary = reference(scene, tmp_path)
    server = start_server("--data-dir", data)
    job_id, path = server.submit(scene), data / "bakes/1" / name
    server.fetch(job_id)
    for damage in [flip] * 12 + [lambda *_: os.truncate(path, 9), lambda *_: path.unlink()]:
        damage(path, rng)
        with ThreadPoolExecutor(3) as pool:
            for got in pool.map(server.fetch, [job_id] * 3):
                assert np.array_equal(got.matrices, matrices)
                assert got.summary.checksum == summary["checksum"]
    assert 5 <= len(server.log("solving the bake again")) <= 14  # Some bits are unused, so flipping them is harmless.


@pytest.mark.parametrize("name", ["frames.data", "frames.index", "checkpoint.zst"])
def test_damage_to_an_unfinished_bake_only_costs_time(start_server, data, tmp_path, name):
    scene = heap(10, to=100)
    server = start_server("--data-dir", data, "--checkpoint-interval", 0)
    job_id = server.submit(scene)
    server.fetch(job_id, last_frame=20, allow_partial_summary=True)
    server.rpc("CancelJob", job_id=job_id)
    server.stop()
    with (data / "bakes/1" / name).open("r+b") as file:
        file.seek(100)
        file.write(b"damage")
    server = start_server("--data-dir", data)
    assert np.array_equal(server.fetch(server.submit(scene)).matrices, reference(scene, tmp_path)[0])
    assert not server.log("^resumed")


def test_a_bake_that_also_lost_its_scene_says_so_and_a_new_submission_repairs_it(start_server, data):
    server = start_server("--data-dir", data)
    job_id = server.submit(drop())
    checksum = server.fetch(job_id).summary.checksum
    shutil.rmtree(data / "bakes/1")
    for call in (server.rpc("GetScene", job_id=job_id), server.stream(job_id)):
        code, message = failure(call)
        assert (code, "submit the scene again" in message) == (Code.DATA_LOSS, True)
    assert server.job(job_id).error.code == Code.DATA_LOSS.value[0]
    server.submit(drop())
    assert server.fetch(job_id).summary.checksum == checksum
