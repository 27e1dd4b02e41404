"""The data folder: its format, its size and what expires in it."""

import json
import shutil
import struct

import grpc
import numpy as np
import pytest
import xxhash
import zstandard

from harness import ROOT, ball, drop, endless, failure, rain, run_server, to_message, wait_until
from tumble.v1 import scene_pb2

Code = grpc.StatusCode
STORED = ROOT / "tests/stored/version-1"


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def test_the_stored_folder_of_version_1_opens_with_nothing_lost(start_server, data):
    """Never change that folder or its expectations, because it represents the folders that users already have."""
    shutil.copytree(STORED / "data", data)
    expected = json.loads((STORED / "expected.json").read_text())
    server = start_server("--data-dir", data, "--retention", 0)
    revision = server.rpc("GetServerInfo").solver_revision
    assert server.job_ids() == [job["id"] for job in expected]
    for job in expected:
        scene = scene_pb2.Scene.FromString(b"".join(part.data for part in server.rpc("GetScene", job_id=job["id"])))
        assert scene == to_message(job["scene"])
        assert server.submit(job["scene"], request_id=job["request_id"]) == job["id"]
        if "code" in job:
            assert failure(server.stream(job["id"]))[0] == Code[job["code"]]
            continue
        got = server.fetch(job["id"])
        assert got.ids == [body["id"] for body in job["scene"]["bodies"]]
        if job["finished"] or revision == job["solver_revision"]:
            assert got.summary.checksum == xxhash.xxh64(got.matrices.tobytes()).hexdigest() == job["checksum"]
            assert [event.frame for event in got.breaks] == job["break_frames"]
            assert job["finished"] or server.log("^resumed")
    assert not server.log("solving the bake again")


def test_the_manual_is_enough_to_read_a_frame():
    """Follows docs/internals/store.md."""
    job = next(job for job in json.loads((STORED / "expected.json").read_text()) if job["request_id"] == "finished")
    folder, count, frames = STORED / "data/bakes/1", len(job["scene"]["bodies"]), []
    records = (folder / "frames.data").read_bytes()
    for base, changes, base_size, changes_size, _ in struct.iter_unpack(
        "<qqIIQ", (folder / "frames.index").read_bytes()
    ):
        frames.append(np.zeros((count, 128), np.uint8))
        for packed in filter(None, [records[base : base + base_size], records[changes : changes + changes_size]]):
            mask, planes = np.split(np.frombuffer(zstandard.decompress(packed), np.uint8), [(count + 7) // 8])
            frames[-1][np.unpackbits(mask, count=count, bitorder="little") == 1] = planes.reshape(128, -1).T
    assert xxhash.xxh64(np.array(frames).tobytes()).hexdigest() == job["checksum"]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("FORMAT", b"tumble data folder 2\nmore\n", "has format version 2, and this release reads up to 1"),
        ("FORMAT", b"ext4\n", "not Tumble's"),
        ("FORMAT", None, "no FORMAT file"),
        ("jobs.sqlite", None, "jobs.sqlite is missing"),
        ("jobs.sqlite", b"", "jobs.sqlite is missing or empty"),
        ("jobs.sqlite", b"x" * 8192, "not a database"),
    ],
    ids=range(6),
)
def test_a_folder_that_cannot_be_read_is_refused_untouched(data, name, content, words):
    shutil.copytree(STORED / "data", data)
    (data / name).unlink() if content is None else (data / name).write_bytes(content)
    before = contents(data)
    done = run_server("--data-dir", data)
    assert (done.returncode, words in done.stderr) == (1, True)
    assert contents(data) == before


def test_frozen_and_passive_bodies_take_next_to_no_space(server):
    def bytes_per_frame(bodies):
        sizes = []
        for to in (3, 13):
            job_id = server.submit({"settings": {"to": to, "substeps": 4}, "bodies": bodies})
            sizes.append(server.wait_for_state(job_id, "succeeded").stored_bytes)
        return (sizes[1] - sizes[0]) / 300

    moving = ball("moving", [0, 0, 9], velocity=[1, 0, 0], gravity_scale=0)
    passive = [ball(f"passive{i}", [i * 0.77, 5, 1 + i / 7], kind="KIND_PASSIVE") for i in range(1000)]
    landing = [ball(f"landing{i}", [i * 0.77, 9, 0.25 + i / 300]) for i in range(100)]
    assert bytes_per_frame(passive + landing) < 33  # Only the 32-byte index entry.
    assert bytes_per_frame([*passive, *landing, moving]) < bytes_per_frame([moving]) + 50


def test_a_bake_does_not_expire_while_it_is_queued_running_or_being_read(start_server, data):
    server = start_server("--data-dir", data, "--workers", 1, "--retention", "2s")
    read = server.submit(rain(2000, to=5))  # More than the connection's buffers hold.
    stalled = server.stream(read, channel=server.connect())
    next(stalled)
    idle, running, queued = (server.submit(scene) for scene in (drop(), endless(), drop(to=1)))
    wait_until(lambda: idle not in server.job_ids())
    assert server.job_ids() == [queued, running, read]
    assert sum(len(message.frames.chunks) for message in stalled) == 151
    wait_until(lambda: len(list((data / "bakes").iterdir())) == 2)


def test_a_scene_larger_than_the_free_quota_is_refused_and_leaves_no_files(start_server, data):
    server = start_server("--data-dir", data, "--quota", "20K")
    noisy = np.random.default_rng(0).uniform(0, 1e4, (2000, 3)).tolist()
    code, message = failure(lambda: server.submit({"bodies": [ball(f"{i}", at) for i, at in enumerate(noisy)]}))
    assert (code, "--quota" in message, list(data.glob("bakes/*"))) == (Code.RESOURCE_EXHAUSTED, True, [])
    server.finish(drop())
