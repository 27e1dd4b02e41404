"""USD output, checked with usdchecker and read back with OpenUSD."""

import json
import subprocess

import numpy as np
import pytest

from awkward_scene import SHAPES, awkward_scene, place_of
from deforming_scenes import swelling, swelling_points
from gltf_files import Baked
from harness import PATIENCE, ROOT, bake, drop

OPENUSD = ROOT / ".tools/usd/bin"
pytestmark = pytest.mark.skipif(not OPENUSD.exists(), reason="scripts/install-tools gets OpenUSD if it has micromamba")


def read_usd(path, times=()):
    checked = subprocess.run(
        [OPENUSD / "usdchecker", "--strict", path], capture_output=True, timeout=PATIENCE, check=False
    )
    assert checked.returncode == 0, checked.stdout + checked.stderr
    command = [OPENUSD / "python", "-I", ROOT / "tests/e2e/read_usd.py", path, *map(str, times)]
    return json.loads(subprocess.check_output(command, timeout=PATIENCE))


@pytest.mark.parametrize(("up_axis", "offset"), [("Z", 0), ("Y", 1e5)])
def test_every_shape_placement_and_id_reads_back(tmp_path, up_axis, offset):
    scene = awkward_scene(offset, up_axis=up_axis.lower(), first_frame=1001)
    baked = Baked(scene, tmp_path, "-o", tmp_path / "out.usda")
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
    bake(awkward_scene(), tmp_path / "out.usda")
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
