"""USD output of scenes in other formats, checked with usdchecker and read back with OpenUSD."""

import os
import resource
import signal
import subprocess

import numpy as np
import pytest

from awkward_scene import SHAPES, awkward_scene, place_of
from deforming_scenes import swelling, swelling_points
from gltf_files import CUBE_POINTS, Z_UP_TO_Y_UP, Baked, Written
from harness import ROOT, TUMBLE, bake, ball, drop, heap, needs_openusd, rain, run, weighs_memory
from usd_stages import assert_follows, drawn, openusd, read_usd

pytestmark = needs_openusd


@pytest.mark.parametrize(("up_axis", "offset"), [("Z", 0), ("Y", 1e5)])
def test_every_shape_placement_and_id_reads_back(tmp_path, up_axis, offset):
    scene = awkward_scene(offset, up_axis=up_axis.lower(), first_frame=1001)
    baked = Baked(scene, tmp_path, "-o", tmp_path / "out.usda", "--usd-prims")
    stage = read_usd(tmp_path / "out.usda", range(1001, 1038))
    assert stage["facts"] == [up_axis, 1, 24, 1001, 1037]
    bodies = stage["bodies"]
    assert [*bodies] == baked.ids
    for name, body in bodies.items():
        # OpenUSD finds a quaternion's angle from its cosine, which loses half the digits of a small angle.
        assert abs(np.swapaxes(body["matrices"], 1, 2) - baked[name]).max() < 1e-7, name
    for name, (_, low, high, _) in SHAPES.items():
        assert np.allclose(bodies[name]["bounds"], np.array([low, high]) + place_of(name, offset), rtol=0, atol=1e-5)
    assert [bodies[name]["name"] for name in ("box", "__", "1st")] == ["box", "__", "_1st"]
    assert bodies["still"]["samples"] == []


def test_a_spinning_body_keeps_its_size_between_frames(tmp_path):
    bake(awkward_scene(), tmp_path / "out.usda", "--usd-prims")
    bodies = read_usd(tmp_path / "out.usda", np.arange(0, 10, 0.5))["bodies"]
    for name in ("mirrored", "sheared"):
        assert np.ptp(np.linalg.det(bodies[name]["matrices"])) < 1e-9


def test_a_deforming_mesh_has_its_points_in_every_frame(tmp_path, server):
    assert (
        server.cli("fetch", server.submit(swelling()), "--frames", "7:25", "-o", tmp_path / "out.usda").returncode == 0
    )
    meshes = read_usd(tmp_path / "out.usda", range(7, 26))["bodies"]["blob"]["meshes"]
    for frame, (points, extent) in zip(range(7, 26), meshes, strict=True):
        assert np.allclose(np.multiply(points, [2, 1, 1]) + np.array([0, 0, 1]), swelling_points(frame / 10), atol=1e-6)
        assert extent == [points[0], points[-1]]


def test_a_fetched_range_has_its_own_time_codes_and_the_shapes(tmp_path, server):
    baked = Baked(drop(), tmp_path)
    assert server.cli("fetch", server.submit(drop()), "--frames", "3:8", "-o", tmp_path / "out.usda").returncode == 0
    stage = read_usd(tmp_path / "out.usda", range(3, 9))
    assert stage["facts"][3:] == [3, 8]
    assert np.array_equal(np.swapaxes(stage["bodies"]["ball"]["matrices"], 1, 2), baked["ball"][3:9])
    assert np.ptp(stage["bodies"]["ball"]["bounds"], axis=0) == pytest.approx([0.5] * 3)


@pytest.mark.parametrize("extension", ["usda", "usdc", "usd"])
def test_centimetres_with_y_up_match_the_matrices_as_prims_and_as_instances(tmp_path, extension):
    out = tmp_path / f"out.{extension}"
    baked = Baked(awkward_scene(), tmp_path, "-o", out, "--usd-units", "cm", "--usd-up-axis", "Y")
    stage = assert_follows(out, baked, range(37), Z_UP_TO_Y_UP)
    assert stage["facts"] == ["Y", 0.01, 24, 0, 36]
    assert {"number" in body for body in stage["bodies"].values()} == {True, False}
    assert "number" not in stage["bodies"]["sheared"]
    assert out.read_bytes().startswith(b"#usda" if extension == "usda" else b"PXR-USDC")
    _, low, high, _ = SHAPES["hull"]
    assert np.allclose(np.ptp(stage["bodies"]["hull"]["bounds"], axis=0), np.subtract(high, low)[[0, 2, 1]] * 100)


def test_copies_of_a_shape_are_instances_with_ids_even_if_the_scene_repeats_its_points(tmp_path):
    scene = heap(12, to=1)
    for index, body in enumerate(scene["bodies"]):
        body["shape"] = {"hull": {"points": (CUBE_POINTS * [0.2, 0.3, 0.2 + index % 2 / 10] + 0.1).ravel().tolist()}}
    scene["bodies"].insert(3, ball("Instances", [5, 0, 1]))
    baked = Baked(scene, tmp_path, "-o", tmp_path / "out.usda")
    stage = assert_follows(tmp_path / "out.usda", baked, range(31))
    assert {name: body.get("number") for name, body in stage["bodies"].items()} == {
        name: None if name == "Instances" else index for index, name in enumerate(baked.ids)
    }
    assert sum(prim["type"] == "Mesh" for prim in stage["prims"].values()) == 3
    assert all(mesh["surface"]["diffuseColor"] for mesh in drawn(tmp_path / "out.usda", 0).values())


def test_the_velocities_of_instances_play_a_fast_wheel_about_its_centre_between_the_frames(tmp_path):
    wheel = {"bounds": {"min": [1, -0.5, -0.1], "max": [2, 0.5, 0.1]}}
    bodies = [
        ball(f"wheel{spin}", [0, 0, spin], shape=wheel, velocity=[3, 0, 0], angular_velocity=[0, 0, spin])
        for spin in (5, 120, 60 * np.pi, 2000)
    ]
    settings = {"to": 0.2, "gravity": [0, 0, 0], "ground": {"enabled": False}}
    bake({"settings": settings, "bodies": bodies}, tmp_path / "out.usda")
    truth = Baked({"settings": {**settings, "samples": 4}, "bodies": bodies}, tmp_path)
    played = read_usd(tmp_path / "out.usda", np.arange(25) / 4)["bodies"]
    for name in truth.ids:
        assert "number" in played[name]
        assert abs(np.swapaxes(played[name]["matrices"], 1, 2) - truth[name]).max() < 5e-3


def test_instances_that_start_late_and_come_to_rest_hold_still_around_their_motion(tmp_path):
    bodies = [ball(f"ball{i}", [i, 0, 0.5], release_time=0.5, bounce=0) for i in range(2)]
    baked = Baked({"settings": {"to": 3}, "bodies": bodies}, tmp_path, "-o", tmp_path / "out.usda")
    assert_follows(tmp_path / "out.usda", baked, range(91))
    assert " 80: " not in (tmp_path / "out.usda").read_text()


def test_a_rig_is_a_skeleton_whose_joints_are_where_the_bones_are(tmp_path):
    baked = Baked(
        ROOT / "examples/tentacle.json", tmp_path, "--to", 1, "-o", tmp_path / "out.usdc", "--usd-units", "cm"
    )
    assert_follows(tmp_path / "out.usdc", baked, range(len(baked.times)))
    script = """import sys
from pxr import Usd, UsdGeom, UsdSkel
stage, cache = Usd.Stage.Open(sys.argv[1]), UsdSkel.Cache()
for query in [cache.GetSkelQuery(UsdSkel.Skeleton(prim)) for prim in stage.Traverse() if prim.IsA(UsdSkel.Skeleton)]:
    for joint in query.ComputeJointWorldTransforms(UsdGeom.XformCache(20)):
        print(*joint.ExtractTranslation() / 100)"""
    joints = np.loadtxt(openusd("python", "-c", script, tmp_path / "out.usdc").splitlines())
    bones = np.array([baked.path(name)[20] for name in baked.ids if "/" in name])
    assert len(joints) == len(bones) > 2
    assert np.linalg.norm(joints[:, None] - bones, axis=2).min(axis=0).max() < 1e-6


@pytest.mark.parametrize("flags", [(), ("--usd-prims",)])
def test_a_binary_layer_that_is_made_in_parts_equals_the_text(tmp_path, flags):
    scene = rain(1500, to=2)
    for index, body in enumerate(scene["bodies"]):
        body["angular_velocity"] = [1, index / 1000, 2]
    bake(scene, tmp_path / "out.usda", "-o", tmp_path / "out.usdc", *flags)
    assert (tmp_path / "out.usda").stat().st_size > 9 << 20  # A part has 4 MiB.
    assert openusd("usdcat", tmp_path / "out.usda") == openusd("usdcat", tmp_path / "out.usdc")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.usda", "out.usdc"]


def test_only_binary_output_and_usd_input_need_openusd_and_one_line_says_how_to_get_it(tmp_path):
    (tmp_path / "shot.usda").write_text("#usda 1.0\n")
    bare = {"env": {"PATH": "/usr/bin"}, "cwd": tmp_path}
    assert run("bake", ROOT / "examples/wall.json", "--to", 0.1, "-o", "out.usda", **bare).returncode == 0
    for scene, out in ((ROOT / "examples/wall.json", "out.usdc"), ("shot.usda", "out.npy")):
        done = run("bake", scene, "-o", out, **bare)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert "conda-forge openusd" in done.stderr
    done = run("bake", "shot.usda", "-o", "out.npy", env={"TUMBLE_USD_PYTHON": "/usr/bin/python3"}, cwd=tmp_path)
    assert "TUMBLE_USD_PYTHON is /usr/bin/python3, which is not" in done.stderr
    folders = f"/usr/bin:{os.path.dirname(os.environ['TUMBLE_USD_PYTHON'])}"
    (tmp_path / "json.py").write_text("raise SystemExit('a file beside the shot was run')")
    done = run("bake", ROOT / "examples/wall.json", "--to", 0.1, "-o", "out.usdc", env={"PATH": folders}, cwd=tmp_path)
    assert done.returncode == 0, done.stderr


@weighs_memory
def test_exports_do_not_hold_the_bake_in_memory(tmp_path, server):
    """With three million transforms, the bake alone would take 370 MiB."""
    scene = rain(5000, to=20)
    job = server.submit(scene)
    outputs = [word for kind in ("glb", "usdc", "npy") for word in ("-o", tmp_path / f"out.{kind}")]
    with subprocess.Popen([TUMBLE, "fetch", job, "--server", server.address, *outputs]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    assert usage.ru_maxrss / 1024 < 300
    frames = [0, 39, 40, 41, 333, 600]
    truth = np.load(tmp_path / "out.npy", mmap_mode="r")[frames]
    bodies = read_usd(tmp_path / "out.usdc", frames)["bodies"]
    assert np.allclose(np.reshape([body["matrices"] for body in bodies.values()], (5000, 6, 16)), truth.swapaxes(0, 1))
    _, heights = Written(tmp_path / "out.glb").channels()["drop4999", "translation"]
    assert np.allclose(heights[frames, 2], truth[:, -1, 14])


@pytest.mark.parametrize(
    ("name", "seconds", "cause"), [("out.usda", 20, "temporary data"), ("out.usdc", 0.5, "USD helper")]
)
def test_a_full_disk_is_named_and_leaves_nothing(tmp_path, server, name, seconds, cause):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = server.cli("fetch", server.submit(rain(1000, to=seconds)), "-o", tmp_path / name, preexec_fn=limit_files)
    assert (done.returncode, cause in done.stderr, "File too large" in done.stderr) == (1, True, True), done.stderr
    assert list(tmp_path.iterdir()) == []
