"""A farm loses no job and changes no bit when a server, the database or the store goes away."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from farm_servers import (
    LEASE,
    away,
    fetched_checksum,
    frozen,
    jobs_in,
    live_objects,
    local_checksums,
    shot,
    wait_for_checkpoint,
)
from harness import drop, endless, failure, wait_until
from tumble.v1 import job_pb2


class Ordeal:
    """Three servers, and five faults. Each fault begins while the first server is solving `job_id`."""

    def __init__(self, servers):
        self.servers, self.parts = servers, servers.farm
        self.three = [servers.start() for _ in range(3)]

    def kill_and_erase(self, job_id):
        victim = self.three.pop(0)
        victim.kill()
        shutil.rmtree(victim.disk)
        self.three.append(self.servers.start())
        self._wait_for_takeover(job_id, self.three)

    def freeze_and_thaw(self, job_id):
        with frozen(self.three[0]):
            self._wait_for_takeover(job_id, self.three[1:])
        self.three[0].wait_for_log("lost its lease")

    def drain(self, job_id):
        leaving = self.three.pop(0)
        leaving.stop()
        assert job_id in jobs_in(leaving.log("handed over"))
        self.three.append(self.servers.start())
        self._wait_for_takeover(job_id, self.three)

    def restart_postgres(self, _job_id):
        self.parts.postgres.crash()
        self._stay_away(self.parts.postgres)

    def restart_the_store(self, _job_id):
        self._stay_away(self.parts.store)

    def _stay_away(self, part):
        with away(part):
            wait_until(lambda: not any(server.is_serving() for server in self.three))

    @staticmethod
    def _wait_for_takeover(job_id, others):
        wait_until(lambda: any(job_id in jobs_in(server.log("^resumed")) for server in others))


def test_sixty_jobs_come_through_five_faults_with_the_checksums_of_local_bakes(servers, farm, tmp_path, report):
    ordeal, jobs = Ordeal(servers), []
    faults = [ordeal.kill_and_erase, ordeal.freeze_and_thaw, ordeal.drain]
    faults += [ordeal.restart_postgres, ordeal.restart_the_store]
    # Each fault gets twelve jobs. The first three take long enough for it to find every server at work.
    scenes = [shot(1 + k, work=1.5 if k % 12 < 3 else 0.05) for k in range(60)]
    for fault in faults:
        wait_until(lambda: all(server.is_serving() for server in ordeal.three))
        wave = [ordeal.three[k % 3].submit(scene) for k, scene in enumerate(scenes[len(jobs) :][:12])]
        (running,) = wait_until(lambda wave=wave: set(jobs_in(ordeal.three[0].log("^started"))) & set(wave[:3]))
        wait_for_checkpoint(farm, running)
        assert ordeal.three[0].job(running).state == job_pb2.JOB_STATE_RUNNING
        start = time.monotonic()
        fault(running)
        for job_id in wave:
            assert [*ordeal.three[1].rpc("WatchJob", job_id=job_id)][-1].state == job_pb2.JOB_STATE_SUCCEEDED
        report(f"{fault.__name__.replace('_', ' ')}: its 12 jobs had succeeded {time.monotonic() - start:.1f} s later")
        jobs += wave

    assert ordeal.three[0].job_ids(state="JOB_STATE_SUCCEEDED") == ordeal.three[1].job_ids() == jobs[::-1]
    newcomer = servers.start()  # It has nothing in its cache, so every frame comes from the store.
    assert [fetched_checksum(newcomer, job_id) for job_id in jobs] == local_checksums(scenes, tmp_path)
    assert not servers.log("solving the bake again")
    report(f"{len(jobs)} jobs have the checksums of local bakes; none failed; {len(servers.log('^resumed'))} resumed")


def test_at_the_default_lease_a_bake_resumes_elsewhere_within_30_seconds(servers, farm, tmp_path, report):
    victim, scene = servers.start(lease=None), shot(1, work=3)
    job_id = victim.submit(scene)
    victim.wait_for_log("^started")
    heir = servers.start(lease=None, metrics=True)
    with ThreadPoolExecutor(2) as pool:
        stream = pool.submit(fetched_checksum, heir, job_id)
        wait_for_checkpoint(farm, job_id)
        victim.kill()
        start = time.monotonic()
        expected = local_checksums([scene], tmp_path)
        frames = int(heir.wait_for_log(r"resumed after (\d+)")[1])
        seconds = time.monotonic() - start
        assert [stream.result()] == expected
    report(f"another server resumed {seconds:.1f} s after the kill, with {frames} of 301 frames done")
    assert (seconds < 30, frames > 0, heir.metrics()["tumble_leases_expired_total"]) == (True, True, 1)


def test_a_server_that_thaws_after_its_lease_cannot_write_but_works_again(servers, farm, tmp_path):
    sleeper, scene = servers.start(), shot(1, work=2)
    job_id = sleeper.submit(scene)
    wait_for_checkpoint(farm, job_id)

    def stored():
        return {key: farm.store.get(key) for key in live_objects(farm, job_id)}

    with frozen(sleeper):
        heir = servers.start()
        expected = local_checksums([scene], tmp_path)
        job = heir.wait_for_state(job_id, "succeeded")
        heir.stop()
        before = stored()
    sleeper.wait_for_log("lost its lease")
    sleeper.finish(drop())  # Its only worker has therefore let go of the lost bake.
    assert stored() == before
    assert job_id not in jobs_in(sleeper.log("^baked in"))
    assert (sleeper.job(job_id).solve_seconds, sleeper.job(job_id).stored_bytes) == (
        job.solve_seconds,
        job.stored_bytes,
    )
    assert [fetched_checksum(sleeper, job_id)] == expected


@pytest.mark.parametrize(("part", "words"), [("postgres", "database"), ("store", "object store")])
def test_work_waits_out_an_outage_and_health_says_why(servers, farm, tmp_path, part, words):
    two, scenes = [servers.start(metrics=True) for _ in range(2)], [shot(1, work=2), drop()]
    gauges = {"tumble_serving": 0, "tumble_database_up": part != "postgres", "tumble_object_store_up": part != "store"}
    jobs = [two[0].submit(scenes[0])]
    with ThreadPoolExecutor(3) as pool:
        streams = [pool.submit(fetched_checksum, server, jobs[0]) for server in two]
        wait_for_checkpoint(farm, jobs[0])
        with away(getattr(farm, part)):
            leases_over = time.monotonic() + LEASE + 1
            late = pool.submit(two[1].submit, scenes[1])
            for server in two:
                wait_until(lambda server=server: gauges.items() <= server.metrics().items())
                health = server.cli("health")
                assert (health.returncode, words in health.stderr) == (3, True), health.stderr
                assert (server.is_serving(), server.is_serving(b"alive")) == (False, True)
            expected = local_checksums(scenes, tmp_path)
            time.sleep(max(0, leases_over - time.monotonic()))
            assert not any(call.done() for call in [*streams, late])
        assert [stream.result() for stream in streams] == [expected[0]] * 2
        assert fetched_checksum(two[0], late.result()) == expected[1]
    wait_until(lambda: all(server.is_serving() for server in two))
    assert two[0].job_ids() == [late.result(), *jobs]
    assert [server.metrics()["tumble_leases_expired_total"] for server in two] == [0, 0]


def test_a_bake_waits_for_a_server_of_its_revision_and_restarts_when_none_is_left(servers, farm, tmp_path):
    old, scene = servers.start(), shot(1, work=2)
    revision = old.rpc("GetServerInfo").solver_revision
    begun = old.submit(scene)
    wait_for_checkpoint(farm, begun)
    blocker = old.submit(endless(), run={"priority": 1})
    old.wait_for_state(begun, "queued")
    pinned = old.submit(drop() | {"solver_revision": revision})
    # There is only one solver, so the tables are made to say that the server and its queue have the previous one.
    farm.sql(f"""BEGIN;
        UPDATE tumble.servers SET revision = revision - 1;
        UPDATE tumble.bakes SET revision = revision - 1 WHERE number NOT IN
            (SELECT bake FROM tumble.jobs WHERE id = '{blocker}');
        UPDATE tumble.jobs SET pinned_revision = pinned_revision - 1 WHERE id = '{pinned}';
        COMMIT""")

    new = servers.start()
    new.wait_for_state(new.submit(drop(to=1), run={"priority": -1}), "succeeded")  # It has passed over the others.
    assert new.job_ids(state="JOB_STATE_QUEUED") == [pinned, begun]
    new.rpc("CancelJob", job_id=blocker)
    old.stop()
    new.wait_for_log("^restarting, because no server has solver revision")
    header = new.fetch(begun).header
    assert header.solver_revision == revision
    assert f"started under solver revision {revision - 1}" in header.warnings[-1]
    assert not new.log("^resumed")
    assert [fetched_checksum(new, begun)] == local_checksums([scene], tmp_path)
    assert failure(new.stream(pinned))[0] == grpc.StatusCode.FAILED_PRECONDITION
