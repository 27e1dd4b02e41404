"""What a farm keeps in its object store, and how data folders get there."""

import json
import re
import shutil

import grpc
import numpy as np
import pytest

from farm_servers import fetched_checksum, live_objects, local_checksums, shot, wait_for_checkpoint
from harness import ROOT, drop, endless, failure, heap, reference, run_server, to_message, wait_until
from tumble.v1 import scene_pb2

STORED = ROOT / "tests/stored/version-1"


def lose(store, key):
    store.delete(key)


def flip(store, key):
    content = bytearray(store.get(key))
    middle = slice(len(content) // 2, len(content) // 2 + 32)  # An index has bytes that nothing reads.
    content[middle] = bytes(byte ^ 4 for byte in content[middle])
    store.put(key, bytes(content))


def cut(store, key):
    store.put(key, store.get(key)[:9])


def last_key(farm, job_id, name):
    return [key for key, file in live_objects(farm, job_id).items() if file == name][-1]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("frames.data", lose),
        ("frames.data", flip),
        ("frames.data", cut),
        ("frames.index", flip),
        ("extras.data", flip),
        ("outline.zst", lose),
    ],
)
def test_a_lost_or_damaged_object_is_repaired_for_every_server(servers, farm, name, damage):
    solver, scene = servers.start(), heap(10, to=2)
    scene["settings"]["record"] = {"velocities": True}
    job_id = solver.submit(scene)
    whole = solver.fetch(job_id)
    solver.stop()
    damage(farm.store, last_key(farm, job_id, name))
    for _ in range(2):
        reader = servers.start()
        got = reader.fetch(job_id)
        assert (got.chunks, got.breaks, got.summary.checksum) == (whole.chunks, whole.breaks, whole.summary.checksum)
        reader.stop()
        assert len(servers.log("solving the bake again")) == 1


@pytest.mark.parametrize(("name", "damage"), [("checkpoint.zst", lose), ("frames.data", flip)])
def test_damage_to_an_unfinished_bake_costs_only_time(servers, farm, tmp_path, name, damage):
    first, scene = servers.start(), shot(1)
    job_id = first.submit(scene)
    wait_for_checkpoint(farm, job_id)
    first.stop()
    damage(farm.store, last_key(farm, job_id, name))
    second = servers.start()
    second.wait_for_state(job_id, "succeeded")
    assert [fetched_checksum(second, job_id)] == local_checksums([scene], tmp_path)


def test_deleted_jobs_leave_no_objects(servers, farm):
    first = servers.start(kept_checkpoints=2000)
    kept, finished = first.finish(drop()).id, first.finish(heap(10, to=2)).id
    running, queued = first.submit(endless()), first.submit(drop(to=1))
    wait_for_checkpoint(farm, running)
    second, own = servers.start(), {f"{farm.name}/FORMAT", f"{farm.name}/probe"}
    for job_id in (queued, running, finished):
        second.rpc("DeleteJob", job_id=job_id)
    wait_until(lambda: set(farm.keys()) == {*own, *live_objects(farm, kept)})
    assert second.fetch(kept).summary.settled
    second.rpc("DeleteJob", job_id=kept)
    wait_until(lambda: set(farm.keys()) == own and not farm.sql("SELECT key FROM tumble.objects"))
    wait_until(lambda: first.rpc("GetServerInfo").stored_bytes == 0)


def test_a_bake_larger_than_the_cache_is_served_and_the_cache_shrinks_again(servers, tmp_path):
    solver, scene = servers.start(), heap(200, to=4)
    job = solver.finish(scene)
    reader = servers.start(cache_size=job.stored_bytes // 4)
    assert np.array_equal(reader.fetch(job.id).matrices, reference(scene, tmp_path)[0])

    def cached_bytes():
        try:
            return sum(path.stat().st_size for path in reader.disk.rglob("*") if path.is_file())
        except FileNotFoundError:
            return job.stored_bytes

    wait_until(lambda: cached_bytes() <= job.stored_bytes // 4)


def import_folder(farm, folder, *flags):
    """Returns the number of jobs that the command says it imported."""
    done = run_server(*farm.flags, "--import", folder, *flags, env=farm.environment)
    assert done.returncode == 0, done.stderr
    return int(re.search(r"imported (\d+) job", done.stderr)[1])


def test_a_folder_of_version_1_is_imported_with_its_ids_and_only_once(servers, farm, tmp_path):
    folder = shutil.copytree(STORED / "data", tmp_path / "data")
    expected = json.loads((STORED / "expected.json").read_text())
    assert import_folder(farm, folder) == len(expected)
    assert import_folder(farm, folder) == 0
    shutil.rmtree(folder)
    server = servers.start()
    assert server.job_ids() == [job["id"] for job in expected]
    for job in expected:
        scene = scene_pb2.Scene.FromString(b"".join(part.data for part in server.rpc("GetScene", job_id=job["id"])))
        assert scene == to_message(job["scene"])
        assert server.submit(job["scene"], request_id=job["request_id"]) == job["id"]
        if "code" in job:
            assert failure(server.stream(job["id"]))[0] == grpc.StatusCode[job["code"]]
        elif job["finished"]:
            assert fetched_checksum(server, job["id"]) == job["checksum"]
        else:
            assert [fetched_checksum(server, job["id"])] == local_checksums([job["scene"]], tmp_path)
    assert not server.log("solving the bake again")


def test_two_folders_with_the_same_scene_join_a_running_farm_under_a_project(servers, daemons, farm, tmp_path):
    server, jobs = servers.start(), []
    for name in ("a", "b"):
        alone = daemons.start_server("--data-dir", tmp_path / name)
        jobs += [alone.finish(drop()), alone.finish(heap(10, to=1 + len(jobs)))]
        alone.stop()
        assert import_folder(farm, tmp_path / name, "--import-project", "alpha") == 2
    for job in jobs:
        assert (fetched_checksum(server, job.id), server.job(job.id).project) == (job.checksum, "alpha")
    assert not server.log("^started")
