"""A Deforming mesh is exported with mesh keys."""

from typing import Any

import numpy as np
import pytest
from stage import assign, bake, body, exported, floor, key, last_position, snapshot
from tumble_blender.api import Json, Object, Scene, bpy
from tumble_blender.export import deformation
from tumble_blender.problems import BakeError


def lift(**settings: Any) -> Object:
    """A cube whose top a shape key raises by 1 m from frame 5 to frame 15, with a crate on it."""
    settings = {"type": "PASSIVE", "collision_shape": "MESH", "use_deform": True, **settings}
    obj = body("lift", **settings)
    obj.shape_key_add()
    raised = obj.shape_key_add()
    for point in raised.data:
        point.co.z += point.co.z > 0
    key(raised, "value", {5: 0, 15: 1})
    assign(body("crate", (0, 0, 0.75)), scale=(0.5, 0.5, 0.5))
    return obj


def shape_of(name: str) -> Json:
    scene = exported()
    shape: Json = next(each["shape"] for each in scene["bodies"] if each["id"] == name)
    return scene["shapes"][shape["ref"]] if "ref" in shape else shape


def tops(mesh: Json) -> list[float]:
    return [float(each["points"][2::3].max()) for each in mesh["keys"]]


@pytest.mark.parametrize("source", ["BASE", "DEFORM", "FINAL"])
def test_only_the_frames_that_move_get_keys(source: str) -> None:
    assign(lift(mesh_source=source), location=(0, 0, -3), scale=(2, 2, 2))
    before = snapshot()
    mesh = shape_of("lift")["mesh"]
    assert [each["time"] for each in mesh["keys"]] == pytest.approx(np.arange(4, 15) / 24)
    assert tops(mesh) == pytest.approx(np.linspace(0.5, 1.5, 11))
    assert (len(mesh["points"]), len(mesh["triangles"])) == (24, 36)
    assert snapshot() == before


def test_blender_itself_deforms_a_mesh_whose_source_is_base() -> None:
    lift(mesh_source="BASE")
    assert last_position(bpy.data.objects["crate"])[2] > 1.5


def test_keys_follow_the_start_and_speed_of_the_simulation(scene: Scene) -> None:
    lift()
    scene.rigidbody_world.point_cache.frame_start = 10
    scene.rigidbody_world.time_scale = 2
    mesh = shape_of("lift")["mesh"]
    assert [each["time"] for each in mesh["keys"]] == pytest.approx(np.arange(6) / 12)
    assert mesh["points"][2::3].max() == tops(mesh)[0] == 1


def test_an_armature_moves_the_points() -> None:
    bpy.ops.object.armature_add()
    rig = bpy.context.object
    key(rig.pose.bones[0], "location", {1: (0, 0, 0), 25: (0, 2.4, 0)})  # A bone's Y axis points up.
    skin = body("skin", type="PASSIVE", collision_shape="MESH", use_deform=True)
    skin.vertex_groups.new(name="Bone").add(range(8), 1, "REPLACE")
    skin.modifiers.new("rig", "ARMATURE").object = rig
    body("crate", (5, 0, 0))
    assert tops(shape_of("skin")["mesh"]) == pytest.approx(0.5 + np.arange(25) / 10, abs=1e-6)


def test_points_that_stay_together_are_merged() -> None:
    lift(mesh_source="FINAL").modifiers.new("seams", "EDGE_SPLIT")
    mesh = shape_of("lift")["mesh"]
    corners = mesh["keys"][-1]["points"].reshape(-1, 3)[mesh["triangles"]].reshape(-1, 3, 3)
    assert (len(mesh["points"]), np.linalg.det(corners).sum() / 6) == (24, pytest.approx(2))


def test_a_mesh_that_stays_still_or_is_not_deforming_has_no_keys(scene: Scene) -> None:
    obj = lift(use_deform=False)
    assert "keys" not in shape_of("lift")["mesh"]
    obj.rigid_body.use_deform = True
    scene.rigidbody_world.point_cache.frame_end = 5
    assert "keys" not in shape_of("lift")["mesh"]


def test_a_change_of_topology_is_refused_unless_the_source_leaves_it_out() -> None:
    obj = lift(mesh_source="FINAL")
    key(obj.modifiers.new("copies", "ARRAY"), "count", {7: 1, 8: 2})
    before = snapshot()
    with pytest.raises(BakeError, match='"lift" is Deforming, but its vertices or faces at frame 8 are not those'):
        exported()
    assert snapshot() == before
    obj.rigid_body.mesh_source = "DEFORM"
    assert len(shape_of("lift")["mesh"]["keys"]) == 11


def test_too_many_points_are_refused(monkeypatch: pytest.MonkeyPatch) -> None:
    lift()
    monkeypatch.setattr(deformation, "_MAX_KEY_POINTS", 3 * 8)
    with pytest.raises(BakeError, match="by frame 8 the mesh keys are over the limit"):
        exported()


def test_a_simulated_body_keeps_its_first_shape() -> None:
    assign(floor(), location=(0, 0, -1))
    lift(type="ACTIVE")
    bake('"lift": the mesh is Deforming, but a simulated body keeps')
    assert last_position(bpy.data.objects["crate"])[2] == pytest.approx(0.75, abs=0.005)


def test_a_deforming_mesh_lifts_what_lies_on_it(scene: Scene) -> None:
    lift()
    scene.rigidbody_world.point_cache.frame_end = 60
    bake()
    assert last_position(bpy.data.objects["crate"])[2] == pytest.approx(1.75, abs=0.005)
