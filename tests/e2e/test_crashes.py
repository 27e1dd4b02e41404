"""Servers that are killed or stopped, and clients that continue afterwards."""

import contextlib
import json
import os
import random
import shutil
import subprocess

import grpc
import numpy as np
import pytest

from harness import (
    ON_A_FARM,
    PATIENCE,
    SANITIZED,
    TUMBLE,
    Server,
    change_catalog,
    drop,
    endless,
    failure,
    folder_only,
    heap,
    reference,
    run_server,
    wait_until,
)

SEED = int(os.environ.get("KILL_SEED", "0"))
CHECKPOINT_EVERY_FRAME = ("--checkpoint-interval", 0, "--threads", 1)


@contextlib.contextmanager
def in_background(*arguments):
    command = [TUMBLE, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def run_until(server, job_id, frames):
    """Polls without sleeping, so that the caller's next step can land at any point in a frame's work."""
    while server.job(job_id).solved_frames < frames:
        pass


def wait_for_an_upload(farm):
    """A farm's checkpoints trail the solver, and three kills with no stored progress between them would fail a bake."""
    query = "SELECT sum(frames) FROM tumble.bakes"
    before = farm.sql(query)
    wait_until(lambda: farm.sql(query) != before)


@pytest.mark.skipif(SANITIZED, reason="slow there, and the next test takes the same paths")
def test_sigkill_at_twenty_seeded_moments_does_not_change_the_result(start_server, tmp_path):
    scene = heap(60, to=8)
    if ON_A_FARM:  # There it must outlast several uploads.
        scene["settings"] |= {"substeps": 200, "freeze": {"enabled": False}}
    matrices, summary = reference(scene, tmp_path)
    rng, resumed = random.Random(SEED), 0
    for moment in range(20):
        flags = ("--data-dir", tmp_path / f"data{moment}", "--checkpoint-interval", rng.choice([0, 0, 0.01]))
        server = start_server(*flags, "--threads", rng.choice([1, 2]))
        job_id = server.submit(scene)
        run_until(server, job_id, rng.randrange(len(matrices)) if moment else 0)
        if server.farm and moment % 2:
            wait_until(lambda server=server: server.farm.sql("SELECT frames FROM tumble.bakes") != [["0"]])
        server.kill()
        server = start_server(*flags[:2], "--vector-bits", rng.choice([128, 512]))
        got = server.fetch(job_id)
        assert got.summary.checksum == summary["checksum"], moment
        assert np.array_equal(got.matrices, matrices)
        assert [event.frame for event in got.breaks] == [event["frame"] for event in summary["breaks"]]
        assert got.summary.settled_frame == summary.get("settled_frame", 0)
        resumed += len(server.log("^resumed"))
        server.stop()
    print(f"{resumed} resumed")
    assert resumed >= 5  # The rest were killed before their first checkpoint, or after their last frame.


@pytest.mark.parametrize("command", ["fetch", "bake"])
def test_one_client_continues_through_many_kills(start_server, data, tmp_path, command):
    scene = heap(30, to=60)
    if ON_A_FARM:  # There it must outlast several uploads.
        scene["settings"] |= {"substeps": 400, "freeze": {"enabled": False}}
    matrices, summary = reference(scene, tmp_path)
    (tmp_path / "shot.json").write_text(json.dumps(scene))
    server = start_server(
        "--data-dir", data, "--workers", 1, "--metrics-listen", "127.0.0.1:0", *CHECKPOINT_EVERY_FRAME
    )
    blocker = server.submit(endless())
    argument = server.submit(scene) if command == "fetch" else tmp_path / "shot.json"
    with in_background(command, argument, "-o", tmp_path / "out.npy", "--json", "--server", server.address) as client:
        wait_until(lambda: server.metrics()["tumble_open_calls"] == server.rpc("GetServerInfo").queued_bakes == 1)
        server.rpc("CancelJob", job_id=blocker)
        for frames in (20, 40, 60, 80):
            run_until(server, wait_until(lambda server=server: set(server.job_ids()) - {blocker}).pop(), frames)
            if server.farm:
                wait_for_an_upload(server.farm)
            server.kill()
            server = start_server(
                "--data-dir", data, *(CHECKPOINT_EVERY_FRAME if frames < 80 else ()), listen=server.address
            )
            server.wait_for_log("^started")  # By then, a farm has removed the job of the dead server's Bake call.
        output, warnings = client.communicate(timeout=PATIENCE)
    assert "reconnecting after" in warnings
    assert (json.loads(output)["checksum"], json.loads(output)["breaks"]) == (summary["checksum"], summary["breaks"])
    assert np.array_equal(np.load(tmp_path / "out.npy"), matrices)
    assert server.log("^resumed")


@pytest.mark.parametrize("end", [Server.kill, Server.stop])
def test_clients_that_wait_for_a_queued_job_survive_a_restart(start_server, data, tmp_path, end):
    flags = ("--data-dir", data, "--workers", 1, "--metrics-listen", "127.0.0.1:0", "--drain-seconds", 0)
    server = start_server(*flags)
    blocker, job_id = server.submit(endless()), server.submit(drop())
    reach = (job_id, "--server", server.address)
    with (
        in_background("fetch", *reach, "-o", tmp_path / "out.npy") as fetch,
        in_background("status", *reach, "--wait") as status,
    ):
        wait_until(lambda: server.metrics()["tumble_open_calls"] == 1)
        wait_until(lambda: server.metrics()["tumble_watches"] == 1)
        end(server)
        start_server(*flags, listen=server.address).rpc("CancelJob", job_id=blocker)
        assert (fetch.wait(PATIENCE), status.wait(PATIENCE)) == (0, 0)


def test_every_job_state_survives_a_kill(start_server, data):
    server = start_server("--data-dir", data, "--workers", 1)
    done, diverged, deleted = (server.submit(scene) for scene in (drop(), drop(gravity=[0, 0, 1e30]), drop(to=1)))
    server.wait_for_state(deleted, "succeeded")
    running = server.submit(endless())
    cancelled, queued = server.submit(drop(to=4)), server.submit(drop(to=5), request_id="r", run={"priority": -9})
    server.rpc("CancelJob", job_id=cancelled)
    server.rpc("DeleteJob", job_id=deleted)
    server.wait_for_log("^started", 4)
    before = [(job.id, job.state, job.checksum, job.error) for job in server.rpc("ListJobs").jobs]
    assert [job[0] for job in before] == [queued, cancelled, running, diverged, done]
    server.kill()
    # The bake that was running now waits behind the queued one. In a farm it goes first, and needs a worker of its own.
    server = start_server("--data-dir", data, "--workers", 2 if server.farm else 1)
    server.wait_for_state(queued, "succeeded")
    server.wait_for_state(running, "running")
    assert [(job.id, job.state, job.checksum, job.error) for job in server.rpc("ListJobs").jobs][1:] == before[1:]
    assert server.submit(drop(to=5), request_id="r") == queued
    assert server.rpc("SubmitJob", scene=drop()).cached
    assert failure(server.stream(diverged))[0] == grpc.StatusCode.ABORTED


def test_sigterm_leaves_a_checkpoint_so_no_frame_is_solved_twice(start_server, data):
    server = start_server("--data-dir", data, "--checkpoint-interval", "1h")
    job_id = server.submit(heap(10, to=30_000))
    run_until(server, job_id, 10)
    server.stop()
    assert int(start_server("--data-dir", data).wait_for_log(r"resumed after (\d+)")[1]) >= 10


@folder_only("it edits jobs.sqlite; tests/deploy/test_farm_faults.py edits a farm's tables")
def test_a_new_revision_restarts_a_bake_unless_its_scene_is_pinned(start_server, data):
    server = start_server("--data-dir", data, *CHECKPOINT_EVERY_FRAME)
    revision = server.rpc("GetServerInfo").solver_revision
    scene = heap(10, to=30_000)
    free, pinned = server.submit(scene), server.submit({**scene, "solver_revision": revision})
    run_until(server, free, 5)
    server.kill()
    change_catalog(data, "UPDATE bakes SET revision = 1")
    change_catalog(data, "UPDATE jobs SET pinned_revision = 1 WHERE pinned_revision > 0")
    # The solver would refuse a real checkpoint of revision 1. These are of its own revision, so they must be removed.
    for checkpoint in data.glob("bakes/*/checkpoint.zst"):
        checkpoint.unlink()
    server = start_server("--data-dir", data)
    header = server.fetch(free, last_frame=0, allow_partial_summary=True).header
    assert (header.solver_revision, "started under solver revision 1" in header.warnings[-1]) == (revision, True)
    assert failure(server.stream(pinned))[0] == grpc.StatusCode.FAILED_PRECONDITION


@folder_only("a farm's servers share everything")
def test_two_servers_cannot_share_a_data_folder(start_server, data):
    start_server("--data-dir", data)
    done = run_server("--data-dir", data)
    assert (done.returncode, "in use by another server" in done.stderr) == (1, True)


def test_a_temporary_folder_is_removed_by_its_server_or_by_the_next(start_server, data):
    data.mkdir()
    environment = {**os.environ, "TMPDIR": str(data)}
    killed = start_server(env=environment)
    living = start_server(env=environment)
    job_id = living.submit(drop())
    killed.kill()
    assert len(list(data.iterdir())) == 2
    start_server(env=environment).stop()
    assert len(list(data.iterdir())) == 1
    assert living.fetch(job_id).summary.settled
    living.stop()
    assert list(data.iterdir()) == []
    shutil.rmtree(data)
    assert "TMPDIR" in run_server(env=environment).stderr
