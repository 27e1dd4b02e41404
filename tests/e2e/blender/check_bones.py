"""Spring bones swing behind an armature's animation."""

import numpy as np
import pytest
from stage import assign, bake, body, field, key, reopen, snapshot
from tumble_blender.api import bpy

NAMES = ["hips", 'tail "1"', "tail 2"]


@pytest.fixture
def tail(scene):
    """Three bones of 1 m along Y. The last two swing."""
    scene.rigidbody_world.point_cache.frame_end = 100
    bpy.ops.object.armature_add(enter_editmode=True, location=(0, 0, 2))
    obj, parent = assign(bpy.context.object, name="cat"), None
    obj.data.edit_bones.remove(obj.data.edit_bones[0])
    for place, name in enumerate(NAMES):
        bone = assign(obj.data.edit_bones.new(name), head=(0, place, 0), tail=(0, place + 1, 0), roll=0.3 * place)
        parent = assign(bone, parent=parent, use_connect=bool(parent))
    bpy.ops.object.mode_set(mode="OBJECT")
    obj.pose.bones[NAMES[1]].tumble_spring.enabled = True
    return obj


def tips(obj, frame):
    bpy.context.scene.frame_set(frame)
    return np.array([obj.matrix_world @ obj.pose.bones[name].tail for name in NAMES])


@pytest.mark.parametrize("mode", ["QUATERNION", "XZY"])
def test_a_tail_lags_and_settles_and_clear_restores_it(tail, tmp_path, mode):
    for bone in tail.pose.bones:
        bone.rotation_mode = mode
    key(tail, "location", {1: (0, 0, 2), 5: (0, 0, 2), 10: (1, 0, 2)})
    key(tail.pose.bones[NAMES[2]], "scale", {1: (1, 1, 1), 50: (2, 2, 2)})
    before, animated = snapshot(), {frame: tips(tail, frame) for frame in (100, 8, 1)}
    assert bpy.ops.tumble.export(filepath=str(tmp_path / "bake.npy")) == {"FINISHED"}
    ids, baked = bake()["ids"], np.load(tmp_path / "bake.npy")
    reopen(tmp_path)
    tail = bpy.data.objects["cat"]
    lag = (animated[8] - tips(tail, 8))[:, 0]
    assert (abs(lag[0]) < 1e-6, 0.1 < lag[1] < lag[2]) == (True, True)
    for name in NAMES:
        played = np.array(tail.matrix_world @ tail.pose.bones[name].matrix)
        assert played.T.ravel() == pytest.approx(baked[7, ids.index(f"cat/{name}")], abs=1e-4)
    assert tips(tail, 100) == pytest.approx(animated[100], abs=2e-3)
    bpy.ops.tumble.clear()
    assert tips(tail, 8) == pytest.approx(animated[8], abs=1e-6)
    bpy.context.scene.frame_set(1)
    assert snapshot() == before


def test_bones_without_keys_sag_onto_a_passive_body_and_return(tail):
    rest = tips(tail, 1)
    tail.tumble_bone_gravity = 1
    assign(tail.pose.bones[NAMES[1]].tumble_spring, spring=5, damper=5, radius=0.1)
    assign(body("table", (0, 2, 1), type="PASSIVE"), scale=(4, 4, 1))
    bake()
    assert tips(tail, 100)[2, 2] == pytest.approx(1.6, abs=0.02)
    bpy.ops.tumble.clear()
    assert tips(tail, 100) == pytest.approx(rest, abs=1e-6)


def test_a_constraint_on_a_spring_bone_is_followed_and_then_muted(tail):
    target = body("target", (3, 1, 2), type="PASSIVE")
    aim = assign(tail.pose.bones[NAMES[1]].constraints.new("DAMPED_TRACK"), target=target)
    key(target, "location", {1: (3, 1, 2), 5: (-3, 4, 2)})
    animated = [tips(tail, frame) for frame in (5, 100)]
    bake()
    assert np.abs(tips(tail, 5) - animated[0]).max() > 0.3
    assert (tips(tail, 100), aim.mute) == (pytest.approx(animated[1], abs=2e-3), True)
    bpy.ops.tumble.clear()
    assert not aim.mute


def test_wind_blows_bones_in_a_scene_without_a_rigid_body_world(tail):
    bpy.ops.rigidbody.world_remove()
    bpy.context.scene.frame_end = 60
    assign(field("WIND", strength=240), rotation_euler=(0, np.pi / 2, 0))
    assert bake()["frames"] == 60
    assert tips(tail, 60)[2, 0] > 0.1


def test_a_bone_that_is_renamed_after_a_bake_gets_its_own_keys_back(tail):
    bone = tail.pose.bones[NAMES[1]]
    key(bone, "rotation_quaternion", {1: (1, 0, 0, 0), 20: (0.9, 0.4, 0, 0)})
    limit = bone.constraints.new("LIMIT_SCALE")
    bone.name = "tip"
    before = snapshot()
    bone.name = NAMES[1]
    bake()
    swung = tips(tail, 10)
    bone.name = "other"
    bake()
    bone.name = NAMES[1]
    assert tips(tail, 10) == pytest.approx(swung, abs=1e-5)
    bone.name = "tip"
    bpy.ops.tumble.clear()
    assert (snapshot()["actions"], limit.mute) == (before["actions"], False)


def test_an_action_that_adds_to_strips_is_refused(tail):
    key(tail.pose.bones["hips"], "location", {1: (0, 0, 0), 25: (0, 0, 3)})
    animation = tail.animation_data
    animation.nla_tracks.new().strips.new("walk", 1, animation.action)
    animation.action_blend_type = "ADD"
    with pytest.raises(RuntimeError, match="Push it down to a strip"):
        bpy.ops.tumble.bake()


def test_a_collider_on_a_spring_bone_gets_a_warning(tail):
    assign(body("tuft", type="PASSIVE"), parent=tail, parent_type="BONE", parent_bone=NAMES[2])
    bake('"tuft": follows a spring bone')
