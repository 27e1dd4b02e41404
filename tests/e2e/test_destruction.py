"""Fracture and glue through the command line, the server and the Python package: breaks, plain scenes and limits."""

# ruff: noqa: F811 (the fixtures are imported)

import csv
import json
import time

import grpc
import numpy as np
import pytest
from fractured_scenes import BLOW_FRAME, small_wall, struck_wall

from harness import Received, bake, failure, reference, run, wait_until
from python_package import client, programs, tumble  # noqa: F401
from tumble.v1 import scene_pb2

Code = grpc.StatusCode
SCENE_RPCS = ("Bake", "SubmitJob", "ValidateScene", "ExpandScene")
COLUMNS = ["frame", "time", "joint", "a", "b", "x", "y", "z", "normal_x", "normal_y", "normal_z", "area", "force"]


def read_rows(path):
    with path.open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == COLUMNS
    return rows


def numbers_of(event):
    return [*event["position"], *event["normal"], event["area"], event["force"]]


def test_breaks_are_the_same_in_the_table_the_report_the_stream_and_python(tmp_path, server, client):
    scene = struck_wall()
    breaks = bake(scene, tmp_path / "out.npy", "--breaks", tmp_path / "breaks.csv")["breaks"]
    assert breaks
    assert all(event["joint"] == "" and event["area"] > 0 and event["force"] > 0 for event in breaks)
    assert np.allclose(np.linalg.norm([event["normal"] for event in breaks], axis=1), 1)
    expected = [[e["frame"], e["time"], e["a"], e["b"] or "", *numbers_of(e)] for e in breaks]
    rows = read_rows(tmp_path / "breaks.csv")
    assert [[int(row[0]), float(row[1]), row[3], row[4], *map(float, row[5:])] for row in rows] == expected

    got = Received(server.call(scene))
    assert got.summary.break_count == len(breaks)
    for events in (got.breaks, got.report.breaks, client.bake(scene).summary.breaks):
        assert [[e.frame, e.time, e.a, e.b or "", *e.position, *e.normal, e.area, e.force] for e in events] == expected


def test_the_table_keeps_ids_as_text_and_has_only_the_fetched_frames(tmp_path, server):
    job, table = server.submit(small_wall("=a,b")), tmp_path / "breaks.csv"
    assert server.cli("fetch", job, "-o", tmp_path / "out.npy", "--breaks", table).returncode == 0
    rows = read_rows(table)
    assert all(row[3].startswith("'=a,b/") for row in rows)
    assert int(rows[0][0]) == BLOW_FRAME
    early = ("--frames", f"0:{BLOW_FRAME - 1}")
    assert server.cli("fetch", job, "-o", tmp_path / "out.npy", "--breaks", table, *early).returncode == 0
    assert read_rows(table) == []


def test_broken_bonds_are_in_the_verdict_and_count_against_the_gate(tmp_path):
    done = run("bake", "-", "-o", tmp_path / "out.npy", "--max-breaks", 0, input=json.dumps(small_wall()))
    assert done.returncode == 4
    assert "broken bonds" in done.stdout
    assert all(words in done.stderr for words in ("--max-breaks", 'first between "wall/', f"at frame {BLOW_FRAME}"))


def busy_wall():
    """Everything else in a scene that can name a fractured body, and a material without a fracture."""
    scene = struck_wall(to=0.4)
    scene["bodies"][0] |= {"scale": [-1.1, 1, 1], "rotation": [0, 0, 0.1, 1], "friction": 0.5}
    scene["bodies"][1]["material"] = "PRESET_WOOD"
    scene["joints"] = [{"id": "stay", "type": "JOINT_TYPE_BALL", "a": "wall", "anchor": [0.9, 0, 1.1], "duration": 0.3}]
    scene["forces"] = [{"body": "wall", "force": [10, 0, 0]}]
    scene["impulses"] = [{"body": "wall", "time": 0.1, "impulse": [0, 5, 0], "point": [0.5, 0, 0]}]
    scene["weaken"] = [{"bodies": ["wall"], "factor": 0.5, "start": 0.1}]
    return scene


@pytest.mark.parametrize("extension", ["json", "txtpb", "binpb"])
def test_an_expanded_scene_has_the_same_bake(tmp_path, extension):
    plain = tmp_path / f"plain.{extension}"
    done = run("convert", "-", "--expand", "-o", plain, input=json.dumps(busy_wall()))
    assert done.returncode == 0, done.stderr
    assert b"fracture" not in plain.read_bytes()
    expected, got = (bake(scene, tmp_path / "out.npy") for scene in (busy_wall(), plain))
    assert all(got[key] == expected[key] for key in ("ids", "checksum", "breaks"))


def test_the_server_streams_a_large_plain_scene_in_parts(tmp_path, server):
    scene = small_wall(pieces=2000)
    parts = [part.data for part in server.rpc("ExpandScene", scene=scene)]
    assert len(parts) > 1
    assert run("convert", "-", "--expand", "-o", tmp_path / "plain.binpb", input=json.dumps(scene)).returncode == 0
    read = scene_pb2.Scene.FromString
    assert read(b"".join(parts)) == read((tmp_path / "plain.binpb").read_bytes())
    assert server.job_ids() == []
    assert failure(server.rpc("ExpandScene"))[0] == Code.INVALID_ARGUMENT


def test_python_has_the_types_and_expands_a_scene(client):
    wall = tumble.Body(
        id="wall",
        shape={"box": tumble.Box(half=[1, 0.1, 0.6])},
        position=[0, 0, 0.6],
        fracture=tumble.Fracture(pieces=12, pattern="bricks", material="brick"),
    )
    scene = tumble.Scene(
        settings={"to": 0.3},
        bodies=[wall],
        glue=[tumble.Glue(bodies=["wall"], ground=True, strength=1e6)],
        weaken=[tumble.Weaken(bodies=["wall"], start=0.1)],
        solver_revision=client.info().solver_revision,
    )
    baked, plain = client.bake(scene), client.expand(scene)
    assert [body.id for body in plain.bodies] == list(baked.ids)
    assert plain.solver_revision == baked.solver_revision
    assert client.bake(plain).summary.checksum == baked.summary.checksum
    assert any(event.b is None for event in baked.summary.breaks)
    with pytest.raises(tumble.TumbleError, match=r"fracture\.pieces"):
        client.expand(small_wall(pieces=-1))


def test_a_batch_sweeps_the_number_of_pieces(tmp_path):
    (tmp_path / "wall.json").write_text(json.dumps(small_wall()))
    sweep = ("--vary", "bodies[wall].fracture.pieces=8,16", "--format", "glb")
    done = run("batch", "wall.json", "-o", "out", "--json", *sweep, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert len({task["checksum"] for task in json.loads(done.stdout)["tasks"]}) == 2
    assert len(list((tmp_path / "out").rglob("*.glb"))) == 2


@pytest.mark.parametrize(
    ("flag", "limit", "code"),
    [
        ("--max-bodies", 1000, Code.INVALID_ARGUMENT),
        ("--max-joints", 1000, Code.INVALID_ARGUMENT),
        ("--max-memory", "500M", Code.OUT_OF_RANGE),
    ],
)
def test_too_many_pieces_are_refused_before_they_are_cut(start_server, tmp_path, flag, limit, code):
    server, scene, start = start_server(flag, limit), small_wall(pieces=1_500_000), time.monotonic()
    for name in SCENE_RPCS:
        got, message = failure(lambda name=name: server.rpc(name, scene=scene))
        assert (got, flag in message) == (code, True), message
    done = server.cli("bake", "-", "-o", tmp_path / "out.glb", input=json.dumps(scene))
    assert (done.returncode, flag in done.stderr) == (2, True)
    assert time.monotonic() - start < 30  # Cutting them takes minutes.
    server.finish(small_wall())


def test_bonds_count_as_joints(start_server):
    server = start_server("--max-joints", 30)
    for name in SCENE_RPCS:
        code, message = failure(lambda name=name: server.rpc(name, scene=small_wall()))
        assert (code, "--max-joints" in message) == (Code.INVALID_ARGUMENT, True)
    server.finish(small_wall(pieces=5))


def test_a_stored_bake_is_found_again_and_keeps_its_fracture(start_server, data):
    server = start_server("--data-dir", data)
    job = server.finish(small_wall())
    first = server.fetch(job.id)
    server.stop()
    server = start_server("--data-dir", data)
    checked = server.rpc("ValidateScene", scene=small_wall())
    assert (checked.cached, checked.body_count) == (True, len(first.ids))
    again = Received(server.call(small_wall()))
    assert (again.summary.cached, again.summary.checksum, again.breaks) == (True, first.summary.checksum, first.breaks)
    stored = scene_pb2.Scene.FromString(b"".join(part.data for part in server.rpc("GetScene", job_id=job.id)))
    assert stored.bodies[0].fracture.pieces == 24
    assert not server.rpc("ValidateScene", scene=small_wall(pieces=25)).cached


def test_a_bake_that_is_killed_as_it_breaks_resumes_with_the_same_bits(start_server, data, tmp_path):
    scene = struck_wall(to=2)
    matrices, summary = reference(scene, tmp_path)
    flags = ("--data-dir", data, "--checkpoint-interval", 0)
    server = start_server(*flags)
    job = server.submit(scene)
    wait_until(lambda: server.job(job).solved_frames > summary["breaks"][0]["frame"] + 1)
    server.kill()
    got = start_server(*flags).fetch(job)
    assert np.array_equal(got.matrices, matrices)
    assert [(e.time, e.a, e.force) for e in got.breaks] == [(e["time"], e["a"], e["force"]) for e in summary["breaks"]]
