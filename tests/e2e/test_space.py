"""Running out of disk space. No job's result is evicted to make space for another."""

import re

import grpc
import numpy as np
import pytest

from faults import faulty
from harness import METRICS, Received, ball, drop, endless, failure, folder_only, heap, rain, restless, wait_until

Code = grpc.StatusCode
MIB = 2**20
limits_the_disk = folder_only("a farm's quota and catalog are not on the server's disk")


def used(server, data):
    if server.farm:
        return int(server.farm.sql("SELECT sum(size) FROM tumble.objects WHERE delete_at IS NULL")[0][0])
    return sum(path.stat().st_size for path in data.glob("bakes/*/*"))


def test_a_bake_over_the_quota_fails_and_evicts_no_jobs_result(start_server, data):
    server = start_server("--data-dir", data, "--quota", "5M")
    results = [server.finish(heap(20, to=2 + k / 1000)) for k in range(10)]
    hog = server.wait_for_state(server.submit(restless()), "failed")
    assert hog.error.code == Code.OUT_OF_RANGE.value[0]
    assert re.search('quota of 5 MiB.* needs about .*"tumble delete".* raise --quota', hog.error.message)
    assert [server.fetch(job.id).summary.checksum for job in results] == [job.checksum for job in results]
    assert used(server, data) == hog.stored_bytes + sum(job.stored_bytes for job in results)
    assert hog.stored_bytes < 10_000
    assert server.is_serving()


def test_a_store_full_of_results_refuses_new_bakes_until_one_is_deleted(start_server, data):
    server = start_server("--data-dir", data)
    jobs = [server.finish(heap(20, to=1 + k / 1000)).id for k in range(3)]
    server.stop()
    server = start_server("--data-dir", data, "--quota", used(server, data) - 1, *METRICS)
    code, message = failure(lambda: server.submit(drop()))
    assert (code, "tumble delete" in message, "--quota" in message) == (Code.RESOURCE_EXHAUSTED, True, True)
    health = server.cli("health")
    assert (health.returncode, "--quota" in health.stderr, server.metrics()["tumble_serving"]) == (3, True, 0)
    assert server.is_serving(b"alive")
    assert server.job_ids() == jobs[::-1]
    assert Received(server.call(heap(20, to=1))).summary.cached
    server.rpc("DeleteJob", job_id=jobs[0])
    server.finish(drop())
    wait_until(server.is_serving)


def test_only_frames_that_no_job_needs_are_evicted_and_the_least_recently_used_first(start_server, data):
    size = start_server().finish(heap(20, to=1)).stored_bytes
    server = start_server("--data-dir", data, "--quota", int(3.5 * size))
    with_job, read, unread, new = (heap(20, to=1 + k / 1000) for k in range(4))
    server.finish(with_job)
    for scene in (read, unread, read, new):
        Received(server.call(scene))
    wait_until(lambda: not server.rpc("ValidateScene", scene=unread).cached)
    assert all(server.rpc("ValidateScene", scene=scene).cached for scene in (with_job, read, new))


def test_a_cancelled_jobs_frames_are_evicted(start_server, data):
    server = start_server("--data-dir", data)
    cancelled = server.submit(restless())
    wait_until(lambda: server.job(cancelled).stored_bytes > MIB)
    server.rpc("CancelJob", job_id=cancelled)
    server.stop()
    server = start_server("--data-dir", data, "--quota", "1M")
    server.finish(drop())
    assert server.job(cancelled).stored_bytes < 10_000


def test_the_bake_that_needs_the_most_space_fails_and_the_other_continues(start_server, data):
    server = start_server("--data-dir", data, "--quota", "3M", "--workers", 2)
    neighbour, hog = server.submit(endless()), server.submit(restless())
    server.wait_for_state(hog, "failed")
    assert not server.wait_for_state(neighbour, "running").HasField("error")


@pytest.mark.parametrize("limit", ["flag", pytest.param("quota", marks=limits_the_disk)])
def test_a_preempted_bake_can_be_the_one_that_fails_for_lack_of_space(start_server, data, limit):
    server = start_server("--data-dir", data, "--workers", 1)
    hog = server.submit(restless())
    wait_until(lambda: server.job(hog).stored_bytes > 2 * MIB)
    blocker = server.submit(endless(), run={"priority": 2})
    server.wait_for_state(hog, "queued")
    urgent = server.submit(heap(200, to=2), run={"priority": 1})
    server.stop()
    quota = used(server, data) + MIB // 2
    limits = {"env": faulty(data, quota=quota)} if limit == "quota" else {}
    server = start_server("--data-dir", data, "--quota", 0 if limits else quota, "--workers", 1, **limits)
    server.rpc("CancelJob", job_id=blocker)
    server.wait_for_state(urgent, "succeeded")
    assert server.job(hog).error.code == Code.OUT_OF_RANGE.value[0]


@limits_the_disk
def test_submitting_to_a_full_disk_evicts_frames_that_no_job_needs(start_server, data):
    server = start_server("--data-dir", data)
    Received(server.call(heap(200, to=2)))
    server.stop()
    server = start_server("--data-dir", data, env=faulty(data, quota=used(server, data) + MIB // 2))
    places = np.random.default_rng(0).uniform(0, 1e4, (20_000, 3)).tolist()
    server.submit({"settings": {"to": 0}, "bodies": [ball(f"{i}", at) for i, at in enumerate(places)]})
    assert server.log("^evicting")


@pytest.mark.parametrize(("limit", "flags"), [("disk", ()), ("disk", ("--quota", "1T")), ("quota", ())])
@limits_the_disk
def test_a_bake_larger_than_the_disk_fails_and_frees_its_space(start_server, data, limit, flags):
    server = start_server("--data-dir", data, *flags, env=faulty(data, **{limit: 4 * MIB}))
    kept = server.finish(drop())
    hog = server.wait_for_state(server.submit(restless()), "failed")
    assert (hog.error.code, "free some disk space" in hog.error.message) == (Code.OUT_OF_RANGE.value[0], True)
    assert used(server, data) < 50_000
    server.finish(rain(100, to=1))
    assert server.fetch(kept.id).summary.checksum == kept.checksum
    assert server.is_serving()


@limits_the_disk
def test_the_default_quota_follows_the_disk(start_server, data):
    server = start_server("--data-dir", data, *METRICS, env=faulty(data, disk=100 * MIB))
    assert server.rpc("GetServerInfo").limits.quota_bytes == pytest.approx(90 * MIB, rel=0.01)
    (data / "other").write_bytes(bytes(50 * MIB))
    wait_until(lambda: server.metrics()["tumble_quota_bytes"] == pytest.approx(45 * MIB, rel=0.01))
    assert server.metrics()["tumble_disk_free_bytes"] == pytest.approx(50 * MIB, rel=0.01)


@pytest.mark.parametrize("limit", ["disk", "quota"])
@limits_the_disk
def test_jobs_can_be_cancelled_and_deleted_on_a_disk_that_is_full_from_the_start(start_server, data, limit):
    server = start_server("--data-dir", data)
    large = server.finish(heap(200, to=2)).id
    kept, sharer, waiting = server.finish(drop()).id, server.submit(drop()), server.submit(endless())
    server.stop()
    size = sum(path.stat().st_size for path in data.rglob("*") if path.is_file())
    server = start_server("--data-dir", data, env=faulty(data, **{limit: size}))
    assert not server.is_serving()
    assert failure(lambda: server.submit(drop(to=1)))[0] == Code.RESOURCE_EXHAUSTED
    for command, job_id in [("cancel", waiting), ("delete", sharer), ("delete", large)]:
        done = server.cli(command, job_id)
        assert done.returncode == 0, done.stderr
    wait_until(server.is_serving)
    assert server.fetch(kept).summary.settled
    server.finish(drop(to=1))


@limits_the_disk
def test_deleting_frees_space_even_if_the_catalog_has_no_reserve(start_server, data):
    server = start_server("--data-dir", data)
    large, kept = server.finish(heap(200, to=2)).id, server.finish(drop()).id
    server.stop()
    (data / "jobs.sqlite-journal").unlink(missing_ok=True)
    size = sum(path.stat().st_size for path in data.rglob("*") if path.is_file())
    server = start_server("--data-dir", data, env=faulty(data, quota=size))
    server.rpc("DeleteJob", job_id=large)
    assert server.job_ids() == [kept]
