"""Who may see and change which jobs, and how much of a server one owner may take."""

import functools
import json
import re

import grpc
import pytest
from owners import PEOPLE, Studio

from harness import METHODS, METRICS, Received, drop, endless, failure, heap, restless, wait_until
from python_package import programs, tumble  # noqa: F401
from tumble.v1 import job_pb2

Code = grpc.StatusCode
ABOUT_A_JOB = [name for name, method in METHODS.items() if "job_id" in method.input_type.fields_by_name]
FOR_READERS = {"GetJob", "WatchJob", "ListJobs", "StreamJob", "GetScene", "GetServerInfo"}
HALF = ("--owner-share", 50)


@pytest.fixture
def start_studio(start_server, tmp_path):
    return functools.partial(Studio, start_server, tmp_path)


@pytest.fixture
def studio(start_studio):
    return start_studio()


def assert_over_its_share(call):
    code, message = failure(call)
    assert (code, "--owner-share" in message) == (Code.RESOURCE_EXHAUSTED, True), message


def test_a_job_belongs_to_its_project_or_else_its_owner(studio):
    jobs = {name: getattr(studio, name).submit(drop()) for name in PEOPLE if name != "viewer"}
    alpha, beta = ["ana", "al"], ["bo", "lead"]
    visible = {"ana": alpha, "al": alpha, "viewer": alpha, "bo": beta, "lead": beta, "cy": ["cy"], "alpha": ["alpha"]}
    for name in PEOPLE:
        assert getattr(studio, name).job_ids()[::-1] == [jobs[owner] for owner in visible.get(name, jobs)], name
    owners = {name: (job.owner, job.project) for name in jobs for job in [studio.boss.job(jobs[name])]}
    assert [owners[name] for name in ("ana", "cy", "nameless")] == [("ana", "alpha"), ("cy", ""), ("", "")]
    page = studio.ana.rpc("ListJobs", page_size=1)
    assert studio.ana.job_ids(page_token=page.next_page_token) == [jobs["ana"]]
    assert studio.cy.job_ids(page_token=page.next_page_token) == []
    for person, owner in [(studio.al, "ana"), (studio.lead, "bo"), (studio.boss, "cy"), (studio.nameless, "alpha")]:
        person.rpc("DeleteJob", job_id=jobs[owner])
        assert jobs[owner] not in studio.boss.job_ids()


def test_to_others_a_job_and_its_tombstone_look_like_a_typo(studio):
    job, typo = studio.ana.submit(endless()), "0" * 32

    def assert_hidden():
        for person in (studio.bo, studio.lead, studio.cy, studio.alpha):
            for name in ABOUT_A_JOB:
                code, message = failure(functools.partial(person.rpc, name, job_id=job))
                assert code == Code.NOT_FOUND, name
                assert message.replace(job, typo) == failure(functools.partial(person.rpc, name, job_id=typo))[1]

    assert_hidden()
    studio.ana.wait_for_state(job, "running")
    studio.ana.rpc("DeleteJob", job_id=job)
    assert_hidden()
    assert "was deleted" in failure(lambda: studio.al.job(job))[1]


def test_only_a_project_shares_its_bakes_frames_and_request_ids(start_studio):
    studio = start_studio("--kept-checkpoints", 2000)
    scene, longer = heap(10, to=2), heap(10, to=2)
    longer["settings"]["to"] = 2.5
    first = studio.ana.wait_for_state(studio.ana.submit(scene, request_id="take 1"), "succeeded")
    assert [person.rpc("ValidateScene", scene=scene).cached for person in (studio.al, studio.bo)] == [True, False]
    assert studio.al.submit(scene, request_id="take 1") == first.id
    assert Received(studio.al.call(scene)).summary.cached
    assert Received(studio.al.call(longer)).summary.reused_frames > 0

    assert Received(studio.cy.call(longer)).summary.reused_frames == 0
    for person in (studio.bo, studio.alpha):
        job = person.rpc("SubmitJob", scene=scene, request_id="take 1")
        summary = person.fetch(job.id).summary
        assert (job.id != first.id, job.cached, summary.cached, summary.reused_frames) == (True, False, False, 0)
        assert summary.checksum == first.checksum
    assert studio.cy.submit(drop(), request_id="take 1") != first.id


def test_a_call_id_does_not_lead_to_anothers_job(studio):
    def submit(name):
        metadata = [("authorization", f"Bearer {name}-s3cret"), ("tumble-call-id", "same")]
        return studio.server.submit(drop(), metadata=metadata)

    assert submit("ana") == submit("ana") != submit("bo")


def test_info_describes_the_caller_and_counts_only_what_it_may_see(start_studio):
    studio = start_studio("--workers", 1)
    studio.ana.finish(drop())
    studio.ana.wait_for_state(studio.ana.submit(endless()), "running")
    studio.ana.submit(drop(to=1))

    def seen_by(person):
        info = person.rpc("GetServerInfo")
        return info.owner, info.role, info.project, info.running_bakes, info.queued_bakes, info.stored_bytes > 0

    assert seen_by(studio.viewer) == ("viewer", "reader", "alpha", 1, 1, True)
    assert seen_by(studio.lead) == ("lead", "admin", "beta", 0, 0, False)
    assert seen_by(studio.cy) == ("cy", "submitter", "", 0, 0, False)
    assert seen_by(studio.nameless) == ("", "admin", "", 1, 1, True)


def test_a_reader_changes_nothing(studio):
    job = studio.ana.finish(drop()).id
    for name, method in METHODS.items():
        fields = {"scene": drop(), "job_id": job}
        wanted = {key: value for key, value in fields.items() if key in method.input_type.fields_by_name}
        call = functools.partial(studio.viewer.rpc, name, **wanted)
        if name in FOR_READERS:
            answer = call()
            assert not isinstance(answer, grpc.Call) or list(answer), name
        else:
            assert failure(call)[0] == Code.PERMISSION_DENIED, name
    done = studio.viewer.cli("delete", job)
    assert (done.returncode, "reader" in done.stderr) == (1, True)
    with (
        tumble.Client(studio.server.address, token_file=studio.viewer.token_file) as client,
        pytest.raises(tumble.PermissionDeniedError, match="reader"),
    ):
        client.bake(drop())
    assert studio.boss.job_ids() == [job]


def test_both_clients_show_owners(studio):
    studio.nameless.submit(drop(), run={"label": "old"})
    job = studio.ana.cli("submit", "-", "--label", "new", input=json.dumps(drop())).stdout.strip()
    assert re.search(r"\nowner +ana\nproject +alpha\n", studio.al.cli("status", job).stdout)
    printed = json.loads(studio.al.cli("status", job, "--json").stdout)
    assert (printed["owner"], printed["project"]) == ("ana", "alpha")
    head, *rows = studio.boss.cli("jobs").stdout.splitlines()
    assert [line[head.index("OWNER") :] for line in (head, *rows)] == ["OWNER  LABEL", "ana    new", "       old"]
    info = studio.ana.cli("info").stdout
    assert re.search(r"\nowner +ana\nrole +submitter\nproject +alpha\n", info)
    assert "s3cret" not in info + studio.ana.cli("info", "--json").stdout
    with tumble.Client(studio.server.address, token_file=studio.al.token_file) as client:
        record, caller = client.status(job), client.info()
    assert (record.owner, record.project) == ("ana", "alpha")
    assert (caller.owner, caller.role, caller.project, caller.limits.owner_percent) == ("al", "submitter", "alpha", 80)


def test_the_log_says_who_made_each_change(start_studio):
    studio = start_studio("--log-level", "debug")
    job = studio.ana.submit(endless())
    studio.al.rpc("CancelJob", job_id=job)
    studio.boss.rpc("DeleteJob", job_id=job)
    studio.server.stop()
    lines = [line for line in studio.server.log("^(accepted|cancelled|deleted)") if line.get("job") == job]
    assert [line["who"] for line in lines] == ["ana", "al", "boss"]
    assert [line["project"] for line in lines[:2]] == ["alpha", "alpha"]
    assert all("127.0.0.1" in line["peer"] for line in lines)
    assert "s3cret" not in studio.server.log_path.read_text()


def test_owners_survive_a_restart(start_studio, data):
    studio = start_studio("--data-dir", data)
    job, deleted = studio.ana.submit(drop(), request_id="take 1"), studio.cy.submit(drop())
    studio.ana.wait_for_state(job, "succeeded")
    studio.cy.rpc("DeleteJob", job_id=deleted)
    studio.server.stop()
    studio = start_studio("--data-dir", data)
    assert [(kept.id, kept.owner, kept.project) for kept in studio.al.rpc("ListJobs").jobs] == [(job, "ana", "alpha")]
    assert studio.bo.job_ids() == []
    assert [person.rpc("ValidateScene", scene=drop()).cached for person in (studio.al, studio.bo)] == [True, False]
    assert studio.al.submit(drop(), request_id="take 1") == job != studio.bo.submit(drop(), request_id="take 1")
    assert "was deleted" not in failure(lambda: studio.bo.job(deleted))[1]


def test_one_owner_cannot_take_all_the_streams(start_studio):
    studio = start_studio("--max-open-calls", 8, "--workers", 1, *HALF, *METRICS)
    jobs = {person: person.submit(endless()) for person in (studio.ana, studio.bo, studio.nameless)}

    def wait_for_open_calls(count):
        wait_until(lambda: studio.server.metrics()["tumble_open_calls"] == count)

    def open_streams(person, count):
        streams = [person.stream(jobs[person]) for _ in range(count)]
        assert all("tumble-accepted" in dict(stream.initial_metadata()) for stream in streams)
        return streams

    wait_for_open_calls(0)
    anas = open_streams(studio.ana, 4)
    assert_over_its_share(studio.al.stream(jobs[studio.ana]))
    others = open_streams(studio.bo, 2)
    assert_over_its_share(studio.bo.stream(jobs[studio.bo]))
    others += open_streams(studio.nameless, 2)
    for stream in anas:
        stream.cancel()
    wait_for_open_calls(len(others))
    open_streams(studio.ana, 2)


def test_one_owner_cannot_take_all_the_queue(start_studio):
    studio = start_studio("--queue", 8, "--workers", 1, *HALF)
    studio.nameless.wait_for_state(studio.nameless.submit(endless(), run={"priority": 1}), "running")
    anas = [studio.ana.submit(drop(seed=seed)) for seed in range(4)]
    assert_over_its_share(lambda: studio.al.submit(drop(seed=9)))
    assert studio.al.rpc("SubmitJob", scene=drop(seed=0)).cached  # Sharing a bake takes no place in the queue.
    studio.ana.rpc("CancelJob", job_id=anas[-1])
    studio.al.submit(drop(seed=9))
    for seed in range(2):
        studio.bo.submit(drop(seed=seed))
    assert_over_its_share(lambda: studio.bo.submit(drop(seed=9)))
    for seed in range(2):
        studio.nameless.submit(drop(seed=seed))
    assert studio.boss.rpc("GetServerInfo").queued_bakes == 8


def test_the_smallest_share_is_one(start_studio):
    studio = start_studio("--max-open-calls", 2, "--queue", 2, "--owner-share", 1)
    assert Received(studio.ana.call(drop())).summary.settled


def test_one_owner_cannot_take_all_the_disk(start_studio, data):
    studio = start_studio("--data-dir", data, "--quota", "8M", *HALF)
    kept = studio.ana.finish(heap(50, to=2))
    hog = studio.ana.wait_for_state(studio.ana.submit(restless()), "failed")
    assert (hog.error.code, "--owner-share" in hog.error.message) == (Code.OUT_OF_RANGE.value[0], True), hog.error
    studio.server.stop()

    studio = start_studio("--data-dir", data, "--quota", int(1.8 * kept.stored_bytes), *HALF)
    assert_over_its_share(lambda: studio.al.submit(drop()))
    studio.bo.finish(drop())
    assert studio.server.is_serving()
    studio.ana.rpc("DeleteJob", job_id=kept.id)
    studio.al.finish(drop())


def test_a_fair_share_of_the_workers_comes_before_priority(start_studio):
    studio = start_studio("--workers", 2)
    anas = [studio.ana.submit(endless(name), run={"priority": priority}) for name, priority in [("a", 9), ("b", 8)]]

    def wait_for_running(*jobs):
        wait_until(lambda: set(studio.boss.job_ids(state=job_pb2.JOB_STATE_RUNNING)) == set(jobs))

    wait_for_running(*anas)
    bos = studio.bo.submit(endless())
    wait_for_running(anas[0], bos)
    studio.bo.rpc("CancelJob", job_id=bos)
    wait_for_running(*anas)


def test_owners_with_the_same_priority_take_turns(start_studio):
    studio = start_studio("--workers", 1)
    blocker = studio.boss.wait_for_state(studio.boss.submit(endless(), run={"priority": 2}), "running").id
    names = {getattr(studio, name).submit(drop(seed=seed)): name for name in ("ana", "bo") for seed in range(3)}
    names[studio.cy.submit(drop(), run={"priority": 1})] = "cy"
    studio.boss.rpc("CancelJob", job_id=blocker)
    studio.server.wait_for_log("^baked", len(names))
    order = [names[line["job"]] for line in studio.server.log("^baked")]
    assert order in (["cy", *["ana", "bo"] * 3], ["cy", *["bo", "ana"] * 3])
