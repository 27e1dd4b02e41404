"""`samples` and `retime` in each format."""

import csv
import json
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from deforming_scenes import swelling, swelling_points
from gltf_files import CUBE_POINTS, Z_UP_TO_Y_UP, Baked, Gltf, Written, assert_plays, inspect_gltf, turn
from harness import Server, bake, drop, needs_openusd, run
from usd_stages import read_usd

# Slow motion, a hold, and then fast forward.
RETIME = [{"frame": 4, "time": 0.05}, {"frame": 6, "time": 0.05}, {"frame": 12, "time": 0.9}]
FRAMES = np.arange(12 * 3 + 1) / 3
SHOWN = np.interp(FRAMES, [0, 4, 6, 12], [0, 0.05, 0.05, 0.9])


def retimed(scene: dict[str, Any]) -> dict[str, Any]:
    return scene | {"settings": scene["settings"] | {"samples": 3, "retime": RETIME}}


def rows_of(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_tables_have_each_sample_with_the_time_that_it_shows(tmp_path: Path) -> None:
    outputs = ["-o", tmp_path / "out.jsonl", "-o", tmp_path / "out.csv", "-o", tmp_path / "out.glb"]
    extras = ["--velocities", tmp_path / "speeds.npy", "--impacts", tmp_path / "hits.csv"]
    baked = Baked(retimed(drop()), tmp_path, *outputs, *extras)
    flat, falling = np.load(tmp_path / "baked.npy"), SHOWN < 0.39
    assert (baked.summary["frames"], flat.shape) == (13, (37, 1, 16))
    assert flat[falling, 0, 14] == pytest.approx(1 - 9.80665 / 2 * SHOWN[falling] ** 2, abs=1e-5)
    assert np.load(tmp_path / "speeds.npy")[falling, 0, 2] == pytest.approx(-9.80665 * SHOWN[falling], abs=1e-6)

    lines = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    rows = rows_of(tmp_path / "out.csv")
    for table in (lines, rows):
        assert [(int(row["frame"]), int(row["sample"])) for row in table] == [divmod(i, 3) for i in range(37)]
        assert [float(row["time"]) for row in table] == pytest.approx(SHOWN)
    assert [line["matrices"]["ball"] for line in lines] == flat[:, 0].tolist()
    assert [float(row["m14"]) for row in rows] == flat[:, 0, 14].tolist()

    hit = rows_of(tmp_path / "hits.csv")[0]
    assert int(hit["frame"]) == np.searchsorted(SHOWN[::3], float(hit["time"])) == 9
    assert_plays(tmp_path / "out.glb", baked, Z_UP_TO_Y_UP)


def test_a_fetched_range_and_a_bake_that_settles_have_their_own_number_of_rows(tmp_path: Path, server: Server) -> None:
    scene = drop(samples=4, until_settled=True, to=20)
    frames = bake(scene, tmp_path / "all.npy")["frames"]
    assert server.cli("fetch", server.submit(scene), "--frames", "3:8", "-o", tmp_path / "part.npy").returncode == 0
    whole = np.load(tmp_path / "all.npy")
    assert len(whole) == (frames - 1) * 4 + 1 < 600
    assert np.array_equal(np.load(tmp_path / "part.npy"), whole[12:33])


def test_a_deforming_mesh_follows_the_retime_in_gltf(tmp_path: Path) -> None:
    baked = Baked(retimed(swelling()), tmp_path, "-o", tmp_path / "out.glb")
    for time, seen in zip(SHOWN, inspect_gltf(tmp_path / "out.glb", baked.times)["deformed"], strict=True):
        assert np.allclose(seen["blob deforming 0"], swelling_points(time) @ Z_UP_TO_Y_UP[:3, :3].T, atol=1e-5)


@needs_openusd
def test_a_deforming_mesh_follows_the_retime_in_usd(tmp_path: Path) -> None:
    bake(retimed(swelling()), tmp_path / "out.usda")
    stage = read_usd(tmp_path / "out.usda", FRAMES)
    assert stage["facts"][3:] == [0, 12]
    for time, (points, _) in zip(SHOWN, stage["bodies"]["blob"]["meshes"], strict=True):
        assert np.allclose(np.multiply(points, [2, 1, 1]) + np.array([0, 0, 1]), swelling_points(time), atol=1e-6)


@needs_openusd
def test_pieces_crack_at_the_first_sample_that_shows_the_break(tmp_path: Path) -> None:
    pane = {"id": "pane", "shape": {"box": {"half": [0.3, 0.3, 0.01]}}, "position": [0, 0, 1], "material": "glass"}
    scene = retimed(
        {
            "settings": {},
            "bodies": [pane | {"fracture": {"pieces": 8, "strength": 10}, "rotation": turn([1, 1, 0], 0.5)}],
        }
    )
    flags = ["-o", tmp_path / "out.usda", "--breaks", tmp_path / "breaks.csv"]
    bake(scene, tmp_path / "out.glb", *flags)
    first = rows_of(tmp_path / "breaks.csv")[0]
    sample = np.searchsorted(SHOWN, float(first["time"]))
    assert int(first["frame"]) == np.ceil(sample / 3)
    inside = read_usd(tmp_path / "out.usda", FRAMES)["bodies"][first["a"]]["looks"][-1]
    assert inside["visible"].index(True) == sample
    times, scales = Written(tmp_path / "out.glb").channels()[f"{first['a']} inside", "scale"]
    assert times[scales[:, 0].argmax()] == pytest.approx(sample / 90)


def test_the_animation_of_a_source_file_follows_the_retime(tmp_path: Path) -> None:
    gltf = Gltf()
    cube, face = gltf.mesh(), gltf.mesh()
    gltf.node("rock", [0, 9, 0], mesh=cube)
    gltf.animate(gltf.node("pusher", mesh=cube), "translation", {0: [5, 0, 0], 1: [7, 0, 0]})
    camera = gltf.node("camera")
    gltf.animate(camera, "translation", {0: [0, 0, 0], 0.51: [0, 0, 5.1], 1: [0, 0, 0.2]})
    gltf.animate(camera, "rotation", {0: turn([0, 0, 1], 0), 1: turn([0, 0, 1], 3)})
    gltf.animate(gltf.node("lamp"), "translation", {0: [0, 0, 0], 0.3: [1, 0, 0]}, "STEP")
    still = [0, 0, 0]
    gltf.animate(gltf.node("eased"), "translation", {0: (still,) * 3, 1: (still, [1, 0, 0], still)}, "CUBICSPLINE")
    gltf.morph(face, np.tile([1, 0, 0], (8, 1)), np.tile([0, 1, 0], (8, 1)))
    gltf.animate(gltf.node("face", [0, 0, 9], mesh=face), "weights", {0: [0, 1], 1: [1, 0]})
    source = gltf.save(tmp_path / "set.glb")
    assert (
        run("convert", source, "--active", "rock", "--passive", "pusher", "-o", tmp_path / "set.json").returncode == 0
    )
    scene = retimed(json.loads((tmp_path / "set.json").read_text()))
    baked = Baked(scene, tmp_path, "-o", tmp_path / "out.glb", "--source", source)
    seen = assert_plays(tmp_path / "out.glb", baked)
    for time, nodes, deformed in zip(SHOWN, seen["frames"], seen["deformed"], strict=True):
        assert nodes["pusher"][12] == pytest.approx(5 + 2 * time, abs=1e-5)
        assert nodes["camera"][14] == pytest.approx(5.1 - 10 * abs(time - 0.51), abs=1e-5)
        assert nodes["camera"][:2] == pytest.approx([np.cos(3 * time), np.sin(3 * time)], abs=1e-5)
        assert nodes["lamp"][12] == (time >= 0.3)
        assert nodes["eased"][12] == pytest.approx(time**2 * (3 - 2 * time), abs=1e-5)
        assert np.allclose(deformed["face"], CUBE_POINTS + np.array([time, 1 - time, 9]), atol=1e-5)
    (turning,) = inspect_gltf(tmp_path / "out.glb", [(6 + 6 * 0.46 / 0.85) / 30])["frames"]
    assert turning["camera"][14] == pytest.approx(5.1, abs=1e-4)  # Its own key lies between two samples.


def test_to_is_refused_with_a_retime(tmp_path: Path) -> None:
    done = run("bake", "-", "--to", 1, "-o", tmp_path / "out.npy", input=json.dumps(retimed(drop())))
    assert (done.returncode, "--to does not apply, because settings.retime ends" in done.stderr) == (2, True)
