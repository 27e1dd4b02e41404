"""What the panel offers besides keys: exports, gates, seeds and points for dust."""

import json
import subprocess

import numpy as np
import pytest
from stage import assign, bake, body, floor, key, last_position, reopen, snapshot
from tumble_blender.api import bpy


@pytest.fixture
def crate():
    floor()
    return body("crate", (1, 2, 2.5), linear_damping=0, mass=3)


def attribute(obj, name):
    values = obj.data.attributes[name].data
    return np.array([each.value if hasattr(each, "value") else each.vector[:] for each in values])


def test_an_exported_scene_bakes_to_the_same_bits(crate, tmp_path):
    before = snapshot()
    assert bpy.ops.tumble.export(filepath=str(tmp_path / "shot.binpb")) == {"FINISHED"}
    assert snapshot() == before
    command = ["tumble", "bake", tmp_path / "shot.binpb", "-o", tmp_path / "shot.npy", "--json"]
    assert json.loads(subprocess.check_output(command))["checksum"] == bake()["checksum"]


def test_an_export_to_an_unknown_format_says_so(crate, tmp_path):
    with pytest.raises(RuntimeError, match=r"shot\.abc"):
        bpy.ops.tumble.export(filepath=str(tmp_path / "shot.abc"))


def test_a_gate_that_is_not_met_is_kept_with_the_bake(scene, crate):
    body("lost", (30, 0, 0))
    assert bake()["unmet_gates"] == []
    assign(scene.tumble, use_max_fallen=True, require_settled=True, use_max_overlap=True)
    assert len(bake()["unmet_gates"]) == 2
    assert last_position(crate)[2] == pytest.approx(0.5, abs=1e-3)


def test_a_seed_gives_another_take(scene, crate):
    checksums = []
    for scene.tumble.seed in (0, 1, 1):
        checksums.append(bake()["checksum"])
    assert checksums[0] != checksums[1] == checksums[2]


def test_impacts_become_points_that_outlive_another_bake(scene, crate, tmp_path):
    before = snapshot()
    scene.tumble.use_impacts = True
    bake()
    points = bpy.data.objects["Tumble Impacts"]
    speed = np.sqrt(2 * 9.81 * 2)
    assert [each.co[:] for each in points.data.vertices] == [pytest.approx((1, 2, 0), abs=0.01)]
    assert attribute(points, "frame") == pytest.approx([1 + 24 * speed / 9.81], abs=0.1)
    assert attribute(points, "speed") == pytest.approx([speed], rel=0.01)
    assert abs(attribute(points, "impulse")[0]) == pytest.approx([0, 0, 3 * speed], abs=0.3)

    dust = points.modifiers.new("dust", "PARTICLE_SYSTEM").name
    reopen(tmp_path)
    bake()
    points = bpy.data.objects["Tumble Impacts"]
    assert (len(points.data.vertices), points.modifiers.keys()) == (1, [dust])
    points.modifiers.clear()
    bpy.ops.tumble.clear()
    assert snapshot() == before


def test_breaks_become_points(scene, crate):
    assign(crate.tumble_fracture, enabled=True, pieces=12, strength=1e-4)
    scene.tumble.use_breaks = True
    bake()
    points = bpy.data.objects["Tumble Breaks"]
    assert len(points.data.vertices) > 10
    assert attribute(points, "frame").min() == pytest.approx(16.3, abs=0.2)
    assert attribute(points, "area").min() > 0
    assert np.linalg.norm(attribute(points, "direction"), axis=1) == pytest.approx(1, abs=1e-5)


def test_a_baked_gltf_file_opens_with_the_bake_playing(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(np, "bool", bool, raising=False)  # Blender 3.4's importer needs it, and NumPy 1.24 has none.
    bpy.ops.mesh.primitive_cube_add()
    crate = assign(bpy.context.object, name="crate")
    key(crate, "location", {0: (0, 0, 0), 6: (1, 0, 0)})
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "shot.glb"))
    command = ["tumble", "bake", tmp_path / "shot.glb", "--active", "crate", "-o", tmp_path / "baked.glb"]
    subprocess.run(command, check=True)
    bpy.data.objects.remove(crate)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "baked.glb"))
    scene.frame_set(30)
    assert bpy.data.objects["crate"].matrix_world.translation[:] == pytest.approx((5, 0, -4.9), abs=0.02)
