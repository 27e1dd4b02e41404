"""Finished bakes survive downtime, a catalog restored from a backup, and repairs that fail."""

import datetime
import json
import os
import re
import shutil
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

from faults import faulty, trace
from harness import ROOT, Server, change_catalog, drop, endless, failure, folder_only, heap, run, wait_until
from tumble.v1 import job_pb2

Code = grpc.StatusCode
STORED = ROOT / "tests/stored/version-1"
edits_the_folder = folder_only("it changes the files of a data folder")


@folder_only("a farm has no data folder")
def test_only_its_owner_can_access_a_new_data_folder(start_server, data):
    start_server("--data-dir", data, umask=0o022)
    assert stat.S_IMODE(data.stat().st_mode) == 0o700


def test_the_error_for_a_removed_job_says_when_and_why(start_server, data, tmp_path):
    server = start_server("--data-dir", data, "--retention", "1s")
    deleted, expired = server.submit(endless()), server.submit(drop())
    server.rpc("DeleteJob", job_id=deleted)
    wait_until(lambda: not server.job_ids())
    server.kill()
    server = start_server("--data-dir", data)
    for job_id, words in [
        (deleted, r"was deleted at (\S+Z)"),
        (expired, r"expired at (\S+Z), after 1 s .*--retention"),
    ]:
        done = server.cli("fetch", job_id, "-o", tmp_path / "out.npy")
        match = re.search(words, done.stderr)
        assert (done.returncode, bool(match)) == (1, True), done.stderr
        assert datetime.datetime.fromisoformat(match[1]).timestamp() == pytest.approx(time.time(), abs=120)


@pytest.mark.parametrize("end", [Server.kill, Server.stop])
def test_downtime_does_not_count_towards_retention(start_server, data, end):
    server = start_server("--data-dir", data)
    job = server.finish(drop())
    end(server)
    time.sleep(6 if server.farm else 4)  # A farm's clock runs on for 2 s after its last server has gone.
    server = start_server("--data-dir", data, "--retention", "4s")
    expires_at = server.job(job.id).expire_time.ToMilliseconds() / 1000
    assert expires_at > job.create_time.ToMilliseconds() / 1000 + 7.9
    wait_until(lambda: not server.job_ids())
    assert time.time() > expires_at - 0.05


def test_uptime_before_a_restart_counts_towards_retention(start_server, data):
    server = start_server("--data-dir", data)
    job_id = server.finish(drop()).id
    time.sleep(2)
    server.stop()
    expires = start_server("--data-dir", data, "--retention", "1h").job(job_id).expire_time
    assert expires.ToMilliseconds() / 1000 < time.time() + 3600 - 1.9


@edits_the_folder
def test_a_backup_of_an_earlier_release_keeps_its_bakes_however_old_it_is(start_server, data):
    shutil.copytree(STORED / "data", data)
    change_catalog(data, "UPDATE bakes SET used_at = used_at - 400 * 86400 * 1000")
    server = start_server("--data-dir", data)
    time.sleep(1)
    assert server.job_ids() == [job["id"] for job in json.loads((STORED / "expected.json").read_text())]


@pytest.mark.parametrize("end", [Server.kill, Server.stop])
@edits_the_folder
def test_bakes_that_a_restored_catalog_lacks_are_adopted_or_set_aside(start_server, data, tmp_path, end):
    server = start_server("--data-dir", data, "--workers", 1)
    old, blocker, queued = server.finish(drop()).id, server.submit(endless()), server.submit(drop(to=5))
    shutil.copy(data / "jobs.sqlite", tmp_path)
    server.rpc("DeleteJob", job_id=blocker)
    newer = [server.finish(scene) for scene in (drop(to=5), heap(10, to=1), drop(to=9, until_settled=True))]
    server.finish(drop(to=3))
    running = server.submit(endless("other"))
    wait_until(lambda: running in [line["job"] for line in server.log("^started")])
    end(server)
    shutil.copy(tmp_path / "jobs.sqlite", data)
    (data / "bakes/6/scene.binpb.zst").write_text("damaged")

    for logged in [(3, 1), (0, 0)]:
        server = start_server("--data-dir", data, "--max-solve-time", "0.000001")
        jobs = {job.label or job.id: job for job in server.rpc("ListJobs").jobs}
        assert set(jobs) == {old, blocker, queued, "adopted bake 4", "adopted bake 5", "adopted bake 7"}
        for name, before in zip([queued, "adopted bake 4", "adopted bake 5"], newer, strict=True):
            assert (jobs[name].bake_key, jobs[name].frame_count) == (before.bake_key, before.frame_count)
            assert server.fetch(jobs[name].id).summary.checksum == before.checksum
        assert jobs["adopted bake 7"].state == job_pb2.JOB_STATE_CANCELLED
        assert (data / "set-aside/6/frames.data").exists()
        assert (len(server.log("^adopted")), len(server.log("^set aside"))) == logged
        server.stop()


@edits_the_folder
def test_a_blank_catalog_adopts_the_bakes_of_an_earlier_revision(start_server, data):
    shutil.copytree(STORED / "data", data)
    (data / "jobs.sqlite").unlink()
    change_catalog(data, "VACUUM")
    server = start_server("--data-dir", data)
    expected = next(
        job for job in json.loads((STORED / "expected.json").read_text()) if job["request_id"] == "finished"
    )
    assert server.fetch(server.job_ids()[-1]).summary.checksum == expected["checksum"]


@edits_the_folder
def test_a_bake_whose_deletion_was_interrupted_does_not_come_back(start_server, data, tmp_path):
    server = start_server("--data-dir", data)
    job_id = server.finish(drop()).id
    shutil.copytree(data / "bakes/1", tmp_path / "1.removed")
    server.rpc("DeleteJob", job_id=job_id)
    server.kill()
    shutil.move(tmp_path / "1.removed", data / "bakes")
    assert (start_server("--data-dir", data).job_ids(), list(data.glob("bakes/*"))) == ([], [])


def damage_the_end(data, farm=None):
    if farm:
        query = "SELECT key FROM tumble.objects WHERE name = 'frames.data' AND delete_at IS NULL ORDER BY start"
        key = f"{farm.name}/{farm.sql(query)[-1][0]}"
        content = farm.store.get(key)
        farm.store.put(key, content[:-20] + b"damage" + content[-14:])
        return
    with (data / "bakes/1/frames.data").open("r+b") as file:
        file.seek(-20, os.SEEK_END)
        file.write(b"damage")


def test_a_repair_that_fails_keeps_every_undamaged_frame(start_server, data):
    scene = heap(10, to=3)
    scene["settings"] |= {"substeps": 10_000, "freeze": {"enabled": False}}
    server = start_server("--data-dir", data)
    job_id = server.submit(scene)
    matrices = server.fetch(job_id).matrices
    server.stop()
    damage_the_end(data, server.farm)
    server = start_server("--data-dir", data, "--max-solve-time", "0.01")
    code, message = failure(server.stream(job_id))
    assert np.array_equal(server.fetch(job_id, last_frame=80).matrices, matrices[:81])
    assert (code, "--max-solve-time" in message) == (Code.DATA_LOSS, True)
    assert "--max-solve-time" in server.wait_for_state(job_id, "succeeded").error.message
    server.stop()
    assert np.array_equal(start_server("--data-dir", data).fetch(job_id).matrices, matrices)


def test_undamaged_frames_are_served_while_a_repair_waits(start_server, data):
    server = start_server("--data-dir", data, "--workers", 1)
    job_id = server.submit(heap(10, to=1))
    matrices = server.fetch(job_id).matrices
    if server.farm:  # The server's cache would hide the damage.
        server.stop()
        server = start_server("--data-dir", data, "--workers", 1)
    blocker = server.submit(endless(), run={"priority": 1})
    damage_the_end(data, server.farm)
    with ThreadPoolExecutor(1) as pool:
        whole = pool.submit(server.fetch, job_id)
        server.wait_for_log("solving the bake again")
        assert np.array_equal(server.fetch(job_id, last_frame=10).matrices, matrices[:11])
        server.rpc("CancelJob", job_id=blocker)
        assert np.array_equal(whole.result().matrices, matrices)


def test_a_diverged_bake_is_repaired_too(start_server, data):
    server = start_server("--data-dir", data)
    scene = {**drop(), "forces": [{"body": "ball", "force": [0, 0, 1e30], "start": 0.5}]}
    job = server.wait_for_state(server.submit(scene), "failed")
    if server.farm:  # The server's cache would hide the damage.
        server.stop()
        server = start_server("--data-dir", data)
    damage_the_end(data, server.farm)
    frames = []
    code, _ = failure(frames.extend(message.frames.chunks) for message in server.stream(job.id))
    assert (code, len(frames)) == (Code.ABORTED, job.solved_frames)


@edits_the_folder
def test_a_temporary_read_error_loses_nothing(start_server, data, tmp_path):
    unreadable = tmp_path / "unreadable"
    server = start_server("--data-dir", data)
    job = server.finish(heap(10, to=1))
    server.stop()
    unreadable.touch()
    (data / "bakes/1/scene.binpb.zst").write_text("so that no repair can succeed")
    server = start_server("--data-dir", data, env=faulty(data, unreadable=unreadable))
    assert failure(server.stream(job.id))[0] == Code.DATA_LOSS
    unreadable.unlink()
    assert server.fetch(job.id).summary.checksum == job.checksum


@edits_the_folder
def test_a_kill_at_each_step_of_swapping_in_a_repair_keeps_the_undamaged_frames(start_server, tmp_path):
    damaged, whole = tmp_path / "damaged", tmp_path / "whole"
    server = start_server("--data-dir", damaged)
    job_id = server.submit(heap(10, to=0.5))
    matrices = server.fetch(job_id).matrices
    server.stop()
    damage_the_end(damaged)
    shutil.copytree(damaged, whole)
    start_server("--data-dir", whole, env=faulty(whole)).fetch(job_id)
    renames = [number for number, line in enumerate(trace(whole), 1) if line.startswith("rename")]
    assert len(renames) >= 4
    for number in renames:
        data = shutil.copytree(damaged, tmp_path / f"data{number}")
        server = start_server("--data-dir", data, env=faulty(data, at=number, kind="kill"))
        server.killed = True
        failure(server.stream(job_id))
        server = start_server("--data-dir", data)
        assert np.array_equal(server.fetch(job_id, last_frame=10).matrices, matrices[:11])
        assert not server.log("solving the bake again")
        assert np.array_equal(server.fetch(job_id).matrices, matrices)


def test_the_client_syncs_the_folder_of_its_output_after_the_rename(data):
    data.mkdir()
    done = run("bake", "-", "-o", data / "out.npy", input=json.dumps(drop()), env=faulty(data))
    assert (done.returncode, trace(data)[-2:]) == (0, ["rename /out.npy", "sync "])
