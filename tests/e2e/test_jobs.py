"""Jobs, and the bakes that they share."""

import re
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
import xxhash

from harness import Received, ball, drop, endless, failure, folder_only, heap, rain, reference, to_message, wait_until
from tumble.v1 import job_pb2, scene_pb2

Code = grpc.StatusCode


def test_a_job_describes_its_bake_and_streams_it(server, tmp_path):
    scene = heap(12, to=3)
    scene["settings"]["first_frame"] = 1001
    matrices, summary = reference(scene, tmp_path)
    job_id = server.submit(scene, run={"label": "sh010", "priority": -3})
    got, job = server.fetch(job_id), server.job(job_id)
    assert re.fullmatch("[0-9a-f]{32}", job_id)
    assert np.array_equal(got.matrices, matrices)
    assert (got.header.job_id, got.ids, len(got.breaks)) == (job_id, summary["ids"], 1)
    assert (job.state, job.label, job.priority, job.cached) == (job_pb2.JOB_STATE_SUCCEEDED, "sh010", -3, False)
    assert (job.body_count, job.first_frame, job.frame_count, job.solved_frames) == (12, 1001, 91, 91)
    assert (job.checksum, job.settled) == (summary["checksum"], summary["settled"])
    assert job.expire_time.seconds - job.create_time.seconds == pytest.approx(30 * 86400, abs=200)


@pytest.mark.parametrize(("first", "last"), [(-5, -5), (-3, 2), (7, None), (None, -4), (10, 10)])
def test_any_range_has_its_own_frames_and_the_whole_bakes_summary(server, first, last):
    scene = rain(9000, to=0.5)  # Each frame has two blocks.
    scene["settings"]["first_frame"] = -5
    scene["joints"] = [{"id": "hook", "type": "JOINT_TYPE_BALL", "a": "drop0", "break_force": 50}]
    scene["forces"] = [{"body": "drop0", "force": [0, 0, -100], "start": 0.3}]
    job_id = server.submit(scene)
    part, whole = server.fetch(job_id, first_frame=first, last_frame=last), server.fetch(job_id)
    assert part.frames == range(-5 if first is None else first, (10 if last is None else last) + 1)
    assert np.array_equal(part.matrices, whole.matrices[part.frames.start + 5 : part.frames.stop + 5])
    assert part.summary.stream_checksum == xxhash.xxh64(part.matrices.tobytes()).hexdigest()
    assert (part.summary.checksum, part.breaks, len(part.breaks)) == (whole.summary.checksum, whole.breaks, 1)


def test_a_range_outside_the_bake_is_refused_at_once(server):
    job_id = server.submit(endless())
    for first, last, words in [(-1, 5, "0 to 30000"), (0, 30_001, "no frame 30001"), (9, 8, "backwards")]:
        code, message = failure(server.stream(job_id, first_frame=first, last_frame=last))
        assert (code, words in message) == (Code.OUT_OF_RANGE, True)
    assert failure(server.rpc("Bake", scene=drop(), stream={"last_frame": 61}))[0] == Code.OUT_OF_RANGE
    assert server.job_ids() == [job_id]


def test_a_range_waits_for_its_frames_but_not_for_the_rest(server):
    job_id = server.submit(endless())
    got = server.fetch(job_id, first_frame=1, last_frame=1, allow_partial_summary=True)
    assert (got.frames, got.summary.partial, got.summary.checksum) == (range(1, 2), True, "")
    assert server.job(job_id).state == job_pb2.JOB_STATE_RUNNING


def test_a_request_id_makes_submitting_safe_to_repeat(server):
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda _: server.submit(drop(), request_id="sh010/v3"), range(16)))
    assert server.job_ids() == list(ids)
    code, message = failure(lambda: server.submit(drop(to=1), request_id="sh010/v3"))
    assert (code, min(ids) in message) == (Code.ALREADY_EXISTS, True)
    server.rpc("DeleteJob", job_id=min(ids))
    assert server.submit(drop(to=1), request_id="sh010/v3") not in ids


def test_fifty_nodes_at_once_share_one_run(start_server):
    server = start_server("--workers", 1, "--queue", 1)
    blocker = server.submit(endless())
    streams = [server.call(heap(20, to=1)) for _ in range(50)]
    server.wait_for_log("^accepted", 51)
    server.rpc("CancelJob", job_id=blocker)
    summaries = [Received(stream).summary for stream in streams] + [Received(server.call(heap(20, to=1))).summary]
    assert len({summary.checksum for summary in summaries}) == 1
    assert [summary.cached for summary in summaries].count(False) == 1
    assert len({line["bake"] for line in server.log("^started")}) == 2


def test_the_key_ignores_how_a_scene_is_written_but_not_what_it_says(server):
    def key(scene):
        return server.rpc("ValidateScene", scene=scene).bake_key

    named = {name: {"sphere": {"radius": 1}} for name in "abcdefgh"}
    plain = {**drop(), "shapes": named}
    revision = server.rpc("GetServerInfo").solver_revision
    spelt_out = {**drop(fps=30, substeps=20, gravity=[0, 0, -9.80665]), "solver_revision": revision}
    spelt_out["shapes"] = dict(reversed(named.items()))
    spelt_out["bodies"][0].update(mass=1, friction=0.5, scale=[1, 1, 1])
    assert key(plain) == key(spelt_out)
    others = [
        drop(),
        drop(to=2.5),
        drop(first_frame=1),
        drop(substeps=21),
        {**drop(), "bodies": [ball("b", [0, 0, 1])]},
    ]
    assert len({key(scene) for scene in [plain, *others]}) == 6


def test_a_diverged_bake_is_not_solved_twice(server):
    first = server.submit(drop(gravity=[0, 0, 1e30]))
    job = server.wait_for_state(first, "failed")
    second = server.submit(drop(gravity=[0, 0, 1e30]))
    assert failure(server.stream(second)) == (Code.ABORTED, job.error.message)
    assert len(server.log("^started")) == 1


def test_the_highest_priority_starts_first_and_a_shared_bake_has_the_highest_of_its_jobs(start_server):
    server = start_server("--workers", 1)
    blocker = server.submit(endless(), run={"priority": 9})
    low, old, new, high, shared = (
        server.submit(drop(to=k), run={"priority": p}) for k, p in enumerate([-1, 0, 0, 5, -9])
    )
    server.submit(drop(to=4), run={"priority": 3})
    server.rpc("CancelJob", job_id=blocker)
    server.wait_for_state(low, "succeeded")
    order = [line["job"] for line in server.log("^started") if line["job"] in (low, old, new, high, shared)]
    assert order == [high, shared, old, new, low]


def test_a_shared_run_stops_only_with_its_last_job(server):
    first, second = server.submit(endless()), server.submit(endless())
    stream = server.stream(first)
    next(stream)
    assert server.rpc("CancelJob", job_id=first).state == job_pb2.JOB_STATE_CANCELLED
    assert failure(stream)[0] == failure(server.stream(first))[0] == Code.CANCELLED
    assert server.job(second).state == job_pb2.JOB_STATE_RUNNING
    server.rpc("CancelJob", job_id=second)
    wait_until(lambda: server.rpc("GetServerInfo").running_bakes == 0)


def test_cancelling_a_finished_job_changes_nothing(server):
    job_id = server.submit(drop())
    server.fetch(job_id)
    assert server.rpc("CancelJob", job_id=job_id).state == job_pb2.JOB_STATE_SUCCEEDED


def test_a_bake_call_is_a_job_while_it_lasts(server):
    stream = server.call(endless())
    job_id = next(stream).header.job_id
    assert server.job(job_id).attached
    second_stream = server.stream(job_id)
    next(second_stream)
    second_stream.cancel()
    assert next(stream).HasField("frames")
    server.rpc("CancelJob", job_id=job_id)
    assert failure(stream)[0] == Code.CANCELLED
    assert server.job_ids() == []


@folder_only("tests/deploy/test_farm_storage.py looks at a farm's objects")
def test_a_bakes_files_are_removed_with_its_last_job(start_server, data):
    server = start_server("--data-dir", data)
    first, second = server.submit(endless()), server.submit(endless())
    stream = server.stream(second)
    next(stream)
    server.rpc("DeleteJob", job_id=first)
    assert next(stream).HasField("frames")
    server.rpc("DeleteJob", job_id=second)
    assert failure(stream)[0] == Code.NOT_FOUND
    wait_until(lambda: not any((data / "bakes").iterdir()))


@pytest.mark.parametrize("name", ["StreamJob", "GetJob", "CancelJob", "DeleteJob", "GetScene"])
def test_only_a_real_job_id_finds_a_job(server, name):
    server.fetch(server.submit(drop()))
    for job_id in ["", "1", "../bakes/1", "' OR 1=1 --", "0" * 32]:
        assert failure(lambda job_id=job_id: server.rpc(name, job_id=job_id))[0] == Code.NOT_FOUND


def test_no_client_text_becomes_a_path(start_server, data):
    server = start_server("--data-dir", data)
    text = "../../out/\0'\"\n木"
    job_id = server.submit({"bodies": [ball(text, [0, 0, 1])]}, request_id=text, run={"label": text})
    server.fetch(job_id)
    server.stop()
    names = {str(path.relative_to(data.parent)) for path in data.parent.rglob("*") if path.is_file()}
    stored = [f"bakes/1/{name}" for name in ("scene.binpb.zst", "outline.zst", "frames.data", "frames.index")]
    if server.farm:
        keys = {re.sub(r"\.[0-9a-f]+$", "", key) for key in server.farm.store.keys(server.farm.name)}
        assert (keys, names) == ({f"{server.farm.name}/{name}" for name in ["FORMAT", "probe", *stored]}, set())
    else:
        assert names == {f"data/{name}" for name in ["FORMAT", "jobs.sqlite", "jobs.sqlite-journal", *stored]}
    assert server.log("^accepted")[0]["label"] == text
    job = start_server("--data-dir", data).job(job_id)
    assert (job.label, job.request_id) == (text, text)


def test_pages_list_each_job_once_while_others_come_and_go(server):
    ids = [server.submit(drop()) for _ in range(7)]
    server.wait_for_state(ids[0], "succeeded")
    page = server.rpc("ListJobs", page_size=3)
    server.rpc("DeleteJob", job_id=page.jobs[-1].id)
    running = server.submit(endless())
    listed = [job.id for job in page.jobs]
    while page.next_page_token:
        page = server.rpc("ListJobs", page_size=2, page_token=page.next_page_token)
        listed += [job.id for job in page.jobs]
    assert listed == ids[::-1]
    assert server.job_ids(state="JOB_STATE_RUNNING") == [running]
    assert failure(lambda: server.rpc("ListJobs", page_token="next"))[0] == Code.INVALID_ARGUMENT


def test_a_scene_over_the_default_message_limit_is_returned_with_its_jobs_pin(server):
    scene = rain(5000, to=0, prefix="x" * 1000)
    pinned = {**scene, "solver_revision": server.rpc("GetServerInfo").solver_revision}
    for sent in (pinned, scene):
        parts = [message.data for message in server.rpc("GetScene", job_id=server.submit(sent))]
        assert scene_pb2.Scene.FromString(b"".join(parts)) == to_message(sent)


def test_validating_warns_and_refuses_as_a_bake_would_but_stores_nothing(server):
    sunk = {"bodies": [ball("sunk", [0, 0, 0])]}
    answer = server.rpc("ValidateScene", scene=sunk)
    assert (answer.body_count, answer.frame_count, answer.cached) == (1, 91, False)
    assert server.rpc("GetServerInfo").stored_bytes == 0
    assert answer.warnings == Received(server.call(sunk)).header.warnings != []
    assert server.rpc("ValidateScene", scene=sunk).cached
    bad = {"bodies": [ball("crate", [0, 0, 0], mass=0)]}
    assert failure(lambda: server.rpc("ValidateScene", scene=bad)) == failure(lambda: server.submit(bad))
