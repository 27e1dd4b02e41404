"""Faults that hit only one server, one object or one answer cost no job, and hold up nothing else."""

import itertools
import signal
import threading
from collections import Counter

import grpc

from farm_servers import LEASE, fetched_checksum, jobs_in, live_objects, local_checksums, shot, wait_for_checkpoint
from faults import faulty
from harness import Received, drop, endless, failure, wait_until
from tcp_relay import LOSE_THE_ANSWER, relay, s3_error


def start_behind_store_relay(daemons, farm, port):
    environment = farm.environment | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}"}
    return daemons.start_server(*farm.flags, "--lease", LEASE, "--checkpoint-interval", 0.2, env=environment)


def test_a_server_whose_keys_expire_leaves_its_bake_to_another(daemons, farm, servers, tmp_path):
    expired, scene = threading.Event(), shot(0, work=2)
    with relay(farm.store.port, lambda _: s3_error(400, "ExpiredToken") if expired.is_set() else None) as port:
        first = start_behind_store_relay(daemons, farm, port)
        job_id = first.submit(scene)
        wait_for_checkpoint(farm, job_id)
        expired.set()
        second = servers.start()
        assert [fetched_checksum(second, job_id)] == local_checksums([scene], tmp_path)
        assert (bool(second.log("^resumed")), first.is_serving(b"alive")) == (True, False)
        expired.clear()
        wait_until(lambda: first.is_serving() and first.is_serving(b"alive"))


def test_a_store_that_asks_for_slowing_down_costs_only_time(daemons, farm, tmp_path):
    requests, scene = itertools.count(), shot(0, work=0.5)

    def judge(data):
        refuses = data.startswith((b"GET ", b"PUT ")) and next(requests) % 3 == 0
        return s3_error(503, "SlowDown") if refuses else None

    with relay(farm.store.port, judge) as port:
        server = start_behind_store_relay(daemons, farm, port)
        assert [fetched_checksum(server, server.submit(scene))] == local_checksums([scene], tmp_path)


def test_an_object_that_the_store_refuses_fails_only_its_own_streams(daemons, farm):
    def judge(data):
        archived = data.startswith(b"GET ") and b"/bakes/1/frames.data" in data
        return s3_error(403, "InvalidObjectState") if archived else None

    with relay(farm.store.port, judge) as port:
        server = start_behind_store_relay(daemons, farm, port)
        code, message = failure(server.stream(server.finish(drop()).id))
        assert (code, "bakes/1/frames.data" in message) == (grpc.StatusCode.FAILED_PRECONDITION, True)
        assert Received(server.call(drop(to=1))).summary.settled
        assert not server.log("^not serving")


def test_a_change_whose_answer_is_lost_is_made_and_logged_once(daemons, farm):
    commits = itertools.count(1)

    def judge(data):
        return LOSE_THE_ANSWER if b"COMMIT\0" in data and next(commits) % 5 == 0 else None

    with relay(farm.postgres.port, judge) as port:
        url = farm.database_url.replace(f":{farm.postgres.port}/", f":{port}/") + "?sslmode=disable"
        server = daemons.start_server("--database", url, *farm.flags[2:], "--workers", 1, env=farm.environment)
        jobs = [server.submit(endless(f"ball{number}-")) for number in range(8)]
        assert server.job_ids() == jobs[::-1]
        for name, job_id in itertools.product(("CancelJob", "DeleteJob"), jobs):
            server.rpc(name, job_id=job_id)
        server.stop()
    for change in ("^accepted", "^cancelled", "^deleted"):
        assert sorted(jobs_in(server.log(change))) == sorted(jobs), change


def test_a_full_disk_leaves_the_bake_to_a_server_with_space(daemons, farm, servers, tmp_path):
    scene, disk, full = shot(0, work=3), tmp_path / "disk", tmp_path / "full"
    flags = (*farm.flags, "--data-dir", disk, "--checkpoint-interval", 0.2)
    first = daemons.start_server(*flags, env=faulty(disk, full=full) | farm.environment)
    second = servers.start()
    wait_until(lambda: first.rpc("GetServerInfo").servers == 2)
    job_id = first.submit(scene)
    wait_for_checkpoint(farm, job_id)
    full.touch()
    assert [fetched_checksum(second, job_id)] == local_checksums([scene], tmp_path)
    assert (bool(first.log("^returned to the queue")), bool(second.log("^resumed"))) == (True, True)


def test_a_bake_that_was_streamed_live_ends_up_in_few_objects(farm, servers):
    server = servers.start(checkpoint_interval=None)
    job_id = server.submit(shot(0, work=3))
    assert server.fetch(job_id).events.count("frames") > 5
    assert max(Counter(live_objects(farm, job_id).values()).values()) <= 2


def test_a_frozen_store_does_not_keep_a_server_from_stopping(farm, servers):
    server = servers.start(drain_seconds=1)
    calls = [server.call(endless(f"ball{number}-")) for number in range(3)]
    server.wait_for_log("^accepted", 3)
    farm.store.process.send_signal(signal.SIGSTOP)
    try:
        server.process.terminate()
        assert server.process.wait(35) == 0  # The time that the shipped unit and containers allow.
    finally:
        farm.store.process.send_signal(signal.SIGCONT)
    assert {failure(call)[0] for call in calls} == {grpc.StatusCode.UNAVAILABLE}
