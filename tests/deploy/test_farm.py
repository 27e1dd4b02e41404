"""Several servers on one database and one store are one service."""

import contextlib
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

from farm_servers import jobs_in, local_checksums, shot
from harness import PATIENCE, TUMBLE, Received, drop, endless, failure, heap, reference, wait_until

Code = grpc.StatusCode


def test_every_server_lists_every_job_and_counts_the_whole_farm(servers):
    three = [servers.start(workers=count, metrics=True) for count in (1, 1, 2)]
    ids = [three[k % 3].submit(drop(to=1 + k)) for k in range(12)]
    listed, token = [], ""
    for server in three:  # Each page comes from another server.
        page = server.rpc("ListJobs", page_size=5, page_token=token)
        listed, token = listed + [job.id for job in page.jobs], page.next_page_token
    assert (listed, token) == (ids[::-1], "")
    for server in three:
        wait_until(lambda server=server: server.job_ids(state="JOB_STATE_SUCCEEDED") == ids[::-1])
        wait_until(
            lambda server=server: (server.metrics()["tumble_jobs"], server.metrics()["tumble_servers"]) == (12, 3)
        )
        info = server.rpc("GetServerInfo")
        assert (info.farm, info.durable, info.servers, info.farm_workers) == (True, True, 3, 4)


def test_no_job_waits_behind_a_busy_server_while_another_is_idle(servers):
    three = [servers.start() for _ in range(3)]
    jobs = [three[0].submit(endless(name)) for name in "abc"]
    for server in three:
        server.wait_for_log("^started")
    assert sorted(jobs_in(servers.log("^started"))) == sorted(jobs)


def test_another_server_streams_a_running_bake_and_can_cancel_it(servers):
    solver = servers.start(metrics=True)
    job_id = solver.submit(endless())
    solver.wait_for_log("^started")
    other = servers.start()
    first = solver.job(job_id).solved_frames + 1
    frames = {"first_frame": first, "last_frame": first + 1, "allow_partial_summary": True}
    got = other.fetch(job_id, **frames)
    assert got.summary.partial
    assert np.array_equal(got.matrices, solver.fetch(job_id, **frames).matrices)
    stream = solver.stream(job_id)
    next(stream)
    other.rpc("CancelJob", job_id=job_id)
    assert failure(stream)[0] == Code.CANCELLED
    wait_until(lambda: solver.metrics()["tumble_bakes_running"] == 0)
    assert not other.log("^started")


def test_a_request_id_holds_across_servers(servers):
    three = [servers.start() for _ in range(3)]
    with ThreadPoolExecutor(12) as pool:
        ids = set(pool.map(lambda k: three[k % 3].submit(drop(), request_id="sh010/v3"), range(24)))
    assert three[0].job_ids() == list(ids)
    for server in three:
        assert failure(lambda server=server: server.submit(drop(to=1), request_id="sh010/v3"))[0] == Code.ALREADY_EXISTS


def test_a_scene_is_solved_once_in_the_whole_farm(servers, tmp_path):
    three, scene = [servers.start(metrics=True) for _ in range(3)], shot(1, work=0.5)
    with ThreadPoolExecutor(12) as pool:
        summaries = list(pool.map(lambda k: Received(three[k % 3].call(scene)).summary, range(12)))
    assert {summary.checksum for summary in summaries} == set(local_checksums([scene], tmp_path))
    assert [summary.cached for summary in summaries].count(False) == 1
    assert sum(server.metrics()["tumble_bakes_started_total"] for server in three) == 1


def test_an_edit_reuses_frames_that_another_server_solved(servers, tmp_path):
    scene = heap(10, to=2)
    edit = scene | {"impulses": [{"body": "box0", "time": 1.5, "impulse": [0, 0, 5]}]}
    first = servers.start(kept_checkpoints=2000)
    first.finish(scene)
    first.stop()
    got = Received(servers.start().call(edit))
    assert 30 < got.summary.reused_frames <= 46
    assert np.array_equal(got.matrices, reference(edit, tmp_path)[0])


def test_a_server_leaves_once_the_queue_is_empty_and_its_calls_have_ended(servers):
    front = servers.start()
    blocker = front.submit(endless(), run={"priority": 1})
    front.wait_for_log("^started")
    jobs = [front.submit(shot(seed, work=0.5)) for seed in range(1, 5)]
    worker = servers.start(exit_when_idle=1)
    stream = worker.stream(blocker)
    next(stream)
    for job_id in jobs:
        front.wait_for_state(job_id, "succeeded")
    with pytest.raises(subprocess.TimeoutExpired):
        worker.process.wait(2)
    stream.cancel()
    assert worker.process.wait(PATIENCE) == 0
    assert jobs_in(worker.log("^started")) == jobs
    wait_until(lambda: front.rpc("GetServerInfo").servers == 1)


def test_two_hundred_clients_fetch_their_frames_from_any_server(servers, tmp_path, report):
    three, scene = [servers.start(metrics=True) for _ in range(3)], heap(200, to=199 / 30)
    matrices, _ = reference(scene, tmp_path)
    blockers = [three[0].submit(endless(name)) for name in "abc"]  # They hold the bake back until all clients wait.
    job_id = three[0].submit(scene)
    with contextlib.ExitStack() as stack:
        clients = []
        for frame in range(200):
            command = [TUMBLE, "fetch", job_id, f"--frames={frame}", "-o", f"{frame}.npy", "--server"]
            output = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
            clients.append(stack.enter_context(subprocess.Popen([*command, three[frame % 3].address], **output)))
            stack.callback(clients[-1].kill)
        wait_until(lambda: sum(server.metrics()["tumble_open_calls"] for server in three) == 200)
        start = time.monotonic()
        for blocker in blockers:
            three[0].rpc("CancelJob", job_id=blocker)
        for client in clients:
            assert client.wait(PATIENCE) == 0, client.stderr.read()
        seconds = time.monotonic() - start
    assert np.array_equal(np.concatenate([np.load(f"{frame}.npy") for frame in range(200)]), matrices)
    assert jobs_in(servers.log("^started")).count(job_id) == 1
    solving = three[0].job(job_id).solve_seconds
    report(f"200 clients on 3 servers had their frames after {seconds:.1f} s, of which the solver took {solving:.1f} s")
