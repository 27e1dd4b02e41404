"""The Python package's bakes and jobs."""

# ruff: noqa: F811 (the fixtures are imported)

import dataclasses
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from harness import Server, ball, drop, endless, heap, rain, reference, wait_until
from python_package import as_npy, client, programs, tumble  # noqa: F401
from tumble.v1 import job_pb2, server_info_pb2


def test_a_bake_matches_the_command_lines(client: tumble.Client, tmp_path: Path) -> None:
    scene = heap(12, 1)
    scene["settings"] |= {"fps": 24, "first_frame": 1001, "from": 0.25}
    matrices, expected = reference(scene, tmp_path)
    bake = client.bake(scene)
    assert np.array_equal(as_npy(bake.matrices), matrices)
    assert np.shares_memory(as_npy(bake.matrices), bake.matrices)
    assert np.array_equal(bake.positions, matrices[..., 12:15])
    assert bake.times == pytest.approx(0.25 + np.arange(19) / 24)
    assert (bake.frames, bake.fps, list(bake.ids)) == (range(1001, 1020), 24, expected["ids"])
    assert bake.solver_revision == expected["solver_revision"]
    summary = dataclasses.asdict(bake.summary)
    assert (len(summary["breaks"]), summary["settled"], summary["settled_frame"]) == (1, False, None)
    for event in summary["breaks"]:
        event |= {key: list(event[key]) for key in ("position", "normal")}  # JSON has no tuples.
    assert [list(summary[key]) for key in ("breaks", "unsettled")] == [expected["breaks"], expected["unsettled"]]
    assert [summary[key] for key in ("checksum", "steps")] == [expected["checksum"], expected["steps"]]


def test_a_matrix_comes_back_as_it_went_in(client: tumble.Client) -> None:
    matrix = np.array([[0, -2, 0, 1], [1, 0, 0, 2], [0, 0, 3, 9], [0, 0, 0, 1]])
    frame = next(client.stream(tumble.Scene([tumble.Body("a", tumble.Box([1, 1, 1]), matrix=matrix)])))
    assert frame.matrices[0] == pytest.approx(matrix)
    assert frame.positions.tolist() == [[1, 2, 9]]


def test_large_frames_and_long_ids_are_joined(client: tumble.Client, tmp_path: Path) -> None:
    scene = rain(9000, 0.05, prefix="x" * 300)
    matrices, expected = reference(scene, tmp_path)
    stream = client.stream(scene)
    assert list(stream.ids) == expected["ids"]
    frames = list(stream)
    assert [frame.number for frame in frames] == list(stream.frames)
    assert np.array_equal([as_npy(frame.matrices) for frame in frames], matrices)
    assert (list(stream), len(stream.summary.unsettled)) == ([], 9000)
    assert client.scene(client.submit(scene)) == tumble.load(scene)


def test_an_empty_scene_has_frames_and_a_warning_at_the_callers_line(client: tumble.Client) -> None:
    with pytest.warns(tumble.SceneWarning) as caught:
        bake = client.bake({})
    assert bake.matrices.shape == (91, 0, 4, 4)
    assert [(str(warning.message), warning.filename) for warning in caught] == [(bake.warnings[0], __file__)]
    assert client.validate({}).warnings == bake.warnings


@pytest.mark.parametrize("how", ["drop", "close", "close the client"])
def test_leaving_a_stream_stops_its_bake(server: Server, client: tumble.Client, how: str) -> None:
    stream = client.stream(endless(), label="mine", priority=3)
    assert next(stream).number == 0
    assert [(job.id, job.label, job.priority) for job in client.jobs()] == [(stream.job_id, "mine", 3)]
    if how == "drop":
        del stream
    else:
        (stream if how == "close" else client).close()
        with pytest.raises(tumble.CancelledError, match="closed"):
            list(stream)
    wait_until(lambda: not server.job_ids())


def test_a_job_can_be_submitted_fetched_and_deleted(client: tumble.Client) -> None:
    scene = drop(first_frame=10)
    job = client.submit(scene, label="shot", request_id="once")
    assert (job.label, job.frame_count, job.error) == ("shot", 61, None)
    assert abs(datetime.now(UTC) - job.create_time).total_seconds() < 60
    assert client.submit(scene, request_id="once").id == job.id
    done, whole = client.wait(job.id), client.fetch(job)
    assert (done.state, done.checksum) == ("succeeded", whole.summary.checksum)
    assert (whole.summary.settled, whole.summary.settled_frame) == (True, done.settled_frame)
    assert client.stream_job(job).summary.checksum == done.checksum
    for first, last, rows in [(20, 29, slice(10, 20)), (70, None, slice(60, None)), (None, 10, slice(1))]:
        part = client.fetch(job, first_frame=first, last_frame=last)
        assert (part.frames, part.summary.checksum) == (whole.frames[rows], done.checksum)
        assert np.array_equal(part.matrices, whole.matrices[rows])
    assert client.validate(scene) == tumble.Validation(1, 61, (), job.bake_key, cached=True)
    assert client.cancel(job).state == "succeeded"
    client.delete(job)
    with pytest.raises(tumble.JobNotFoundError):
        client.status(job)


def test_an_unfinished_job_gives_its_first_frames_and_can_be_cancelled(client: tumble.Client) -> None:
    job = client.submit(endless())
    summary = client.fetch(job, last_frame=0).summary
    assert (summary.partial, summary.settled, summary.checksum) == (True, None, None)
    client.stream_job(job).close()
    with pytest.raises(TimeoutError):
        client.wait(job, timeout=0.1)
    assert [listed.id for listed in client.jobs("running")] == [job.id]
    stream = client.stream_job(job)
    assert client.cancel(job).state == "cancelled"
    for call in (lambda: list(stream), lambda: client.wait(job)):
        with pytest.raises(tumble.CancelledError):
            call()


def test_threads_share_a_client_and_jobs_are_listed_across_pages(client: tumble.Client) -> None:
    with ThreadPoolExecutor(4) as pool:
        ids = list(pool.map(lambda _: client.submit(drop()).id, range(105)))
    assert sorted(job.id for job in client.jobs()) == sorted(ids)
    assert list(client.jobs("failed")) == []


def test_each_status_has_its_exception(client: tumble.Client) -> None:
    job = client.submit(drop(), request_id="taken")
    diverged = client.submit(drop(gravity=[0, 0, 1e30]))
    bad_mass = {"bodies": [ball("b", [0, 0, 1], mass=-1)]}
    invalid = tumble.InvalidInputError
    for call, kind, code, words in [
        (lambda: client.stream(bad_mass), invalid, "INVALID_ARGUMENT", r'bodies\[0\].mass \(body "b"\)'),
        (lambda: client.bake(drop(), threads=-1), invalid, "INVALID_ARGUMENT", "^threads: must be a whole number"),
        (lambda: client.status(7), invalid, "INVALID_ARGUMENT", "^job_id: must be Unicode text"),
        (lambda: next(client.jobs("done")), invalid, "INVALID_ARGUMENT", "^state: must be 'queued' or"),
        (lambda: client.fetch(job, first_frame=99), invalid, "OUT_OF_RANGE", "99"),
        (lambda: client.submit(drop(to=1), request_id="taken"), invalid, "ALREADY_EXISTS", "request_id"),
        (lambda: client.validate({"solver_revision": 9999}), tumble.RevisionError, "FAILED_PRECONDITION", "9999"),
        (lambda: client.scene("0" * 32), tumble.JobNotFoundError, "NOT_FOUND", "job"),
        (lambda: client.fetch(diverged), tumble.DivergedError, "ABORTED", "diverged at frame"),
        (lambda: client.wait(diverged), tumble.DivergedError, "ABORTED", "diverged at frame"),
    ]:
        with pytest.raises(kind, match=words) as caught:
            call()
        assert pickle.loads(pickle.dumps(caught.value)).code == code
    assert isinstance(client.status(diverged).error, tumble.DivergedError)


def test_the_package_has_the_servers_version(client: tumble.Client) -> None:
    info = client.info()
    assert (info.version, info.durable, info.limits.bodies) == (tumble.__version__, info.farm, 2_000_000)


@pytest.mark.parametrize("record", [tumble.Job, tumble.ServerInfo, tumble.Limits])
def test_a_record_has_every_field_of_its_message(record: type) -> None:
    message = getattr(job_pb2 if record is tumble.Job else server_info_pb2, record.__name__)
    assert {field.name for field in dataclasses.fields(record)} == set(message.DESCRIPTOR.fields_by_name)
