"""The user's original scene survives a repeated bake, a cleared bake and a failed bake."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from stage import assign, bake, body, constraint, empty, floor, key, last_position, play, reopen, snapshot
from tumble_blender import properties
from tumble_blender.api import Object, Scene, bpy
from tumble_blender.baking import Baking
from tumble_blender.problems import BakeError
from tumble_blender.program import Options

NAMES = ["</script>", "=cmd()", 'a"b,c', "木箱", "back\\slash\n"]


@pytest.fixture
def thrown(scene: Scene) -> Object:
    """Builds a scene with everything that a bake must override, and returns a ball that is thrown by keys."""
    floor()
    ball, twin, driven, stretched, _ = (body(name, (3 * at, 0, 2)) for at, name in enumerate(NAMES))
    key(ball, "location", {1: (0, 0, 2), 10: (0, 1, 2)})
    key(ball.rigid_body, "kinematic", {10: True, 11: False})
    assign(twin, delta_location=(3, 0, 0)).animation_data_create().action = ball.animation_data.action
    driven.driver_add("location", 1).driver.expression = "frame / 10"
    assign(driven.constraints.new("COPY_ROTATION"), target=empty("hand", rotation_euler=(0.5, 0.3, 0)))
    assign(stretched, parent=empty("stretcher", scale=(1, 2, 1)), rotation_mode="QUATERNION")
    constraint("POINT", stretched, body("post", (9, 3, 2), type="PASSIVE"), (9, 2, 2)).name = NAMES[0] + " hook"
    scene.frame_set(1)
    return ball


@pytest.fixture
def preferences() -> Iterator[Any]:
    chosen = properties.preferences(bpy.context)
    yield chosen
    assign(chosen, program="")


@pytest.mark.usefixtures("thrown")
def test_a_second_bake_is_the_same_and_clear_undoes_everything(tmp_path: Path) -> None:
    before = snapshot()
    first = bake()
    assert set(NAMES) < set(first["ids"])
    played, action_names = play(*bpy.data.objects), set(bpy.data.actions.keys())
    bpy.context.scene.frame_set(17)
    assert bake()["checksum"] == first["checksum"]
    assert (bpy.context.scene.frame_current, set(bpy.data.actions.keys())) == (17, action_names)
    reopen(tmp_path)
    assert np.array_equal(play(*bpy.data.objects), played)
    assert bake()["checksum"] == first["checksum"]
    reopen(tmp_path)
    bpy.ops.tumble.clear()
    assert snapshot() == before


def test_the_file_plays_and_keeps_its_originals_without_the_addon(thrown: Object, tmp_path: Path) -> None:
    checksum = bake()["checksum"]
    end = last_position(thrown)
    bpy.ops.preferences.addon_disable(module="tumble_blender")
    try:
        reopen(tmp_path)
        reopen(tmp_path)
        assert last_position(bpy.data.objects[NAMES[0]]) == end
    finally:
        bpy.ops.preferences.addon_enable(module="tumble_blender")
    assert bake()["checksum"] == checksum


def test_blenders_own_cache_is_neither_played_nor_lost(scene: Scene) -> None:
    crate = body("crate")
    bpy.ops.ptcache.bake_all()
    theirs = last_position(crate)
    scene.gravity = (0, 0, 1)
    bake()
    assert last_position(crate)[2] > 0.4
    bpy.ops.tumble.clear()
    assert scene.rigidbody_world.point_cache.is_baked
    assert last_position(crate) == theirs


def test_a_changed_setting_is_used_by_the_next_bake() -> None:
    crate, other = body("crate"), body("other", (3, 0, 0))
    bake()
    key(crate.rigid_body, "kinematic", {20: True, 21: False})
    other.rigid_body.type = "PASSIVE"
    bake()
    assert last_position(crate)[2] == pytest.approx(-9.81 / 2 * (5 / 24) ** 2, abs=0.01)
    assert (last_position(other), other.animation_data) == ([3, 0, 0], None)
    bpy.ops.tumble.clear()
    assert [curve.data_path for curve in crate.animation_data.action.fcurves] == ["rigid_body.kinematic"]


def test_edits_to_either_action_outlive_the_bake(thrown: Object) -> None:
    original = thrown.animation_data.action
    key(thrown, "color", {1: (1, 0, 0, 1)})
    bake()
    original.fcurves.find("color").keyframe_points[0].co.y = 0.5
    curves = thrown.animation_data.action.fcurves
    curves.find("rigid_body.kinematic").keyframe_points[1].co.x = 15
    curves.remove(curves.find("color", index=3))
    bpy.ops.tumble.clear()
    assert thrown.animation_data.action == original
    assert original.fcurves.find("color").keyframe_points[0].co.y == 0.5
    assert [point.co.x for point in original.fcurves.find("rigid_body.kinematic").keyframe_points] == [10, 15]
    assert original.fcurves.find("color", index=3) is None


def test_clear_copes_with_copies_and_deletions(scene: Scene, thrown: Object) -> None:
    original = thrown.animation_data.action
    bake()
    copy = thrown.copy()
    scene.collection.objects.link(copy)
    bpy.data.objects[NAMES[2]].constraints.clear()
    bpy.data.objects[NAMES[2]].animation_data_clear()
    bpy.ops.rigidbody.world_remove()
    bpy.ops.tumble.clear()
    assert copy.animation_data.action == thrown.animation_data.action == original
    assert not any(obj.tumble_original_state for obj in bpy.data.objects)


FAULTS: dict[str, Callable[[Scene, Any], object]] = {
    "is missing or not executable": lambda _, preferences: assign(preferences, program="/no/such/tumble"),
    "exited with status 1": lambda _, preferences: assign(preferences, program="false"),
    "no readable bake": lambda _, preferences: assign(preferences, program="true"),
    "Speed is 0": lambda scene, _: assign(scene.rigidbody_world, time_scale=0),
    "must end after it starts": lambda scene, _: assign(scene.rigidbody_world.point_cache, frame_end=1),
    "checkbox is animated": lambda scene, _: key(scene.rigidbody_world, "enabled", {1: False}),
    '"floor" has a scale of 0': lambda scene, _: assign(scene.objects["floor"], scale=(1, 0, 1)),
    '"木箱" has no vertices': lambda scene, _: scene.objects["木箱"].data.clear_geometry(),
    "friction.*floor|floor.*friction": lambda scene, _: assign(scene.objects["floor"].rigid_body, friction=1e9),
}


@pytest.mark.usefixtures("thrown")
@pytest.mark.parametrize("baked", [False, True])
@pytest.mark.parametrize("message", FAULTS)
def test_a_failure_names_its_cause_and_changes_nothing(
    scene: Scene, preferences: Any, message: str, baked: bool
) -> None:
    if baked:
        bake()
        scene.frame_set(15)
    FAULTS[message](scene, preferences)
    before = snapshot()
    with pytest.raises(RuntimeError, match=message) as failure:
        bpy.ops.tumble.bake()
    assert "Traceback" not in str(failure.value)
    assert snapshot() == before


def test_a_body_deleted_during_the_bake(thrown: Object) -> None:
    baking = Baking(bpy.context, Options())
    with closing(baking.run) as run:
        assert run.has_ended(60)
        bpy.data.objects.remove(bpy.data.objects["木箱"])
        before = snapshot()
        with pytest.raises(BakeError, match="deleted during the bake"):
            baking.finish()
    assert snapshot() == before


def test_nothing_to_bake() -> None:
    with pytest.raises(RuntimeError, match="has no rigid bodies"):
        bpy.ops.tumble.bake()
    floor()
    with pytest.raises(RuntimeError, match="nothing to bake"):
        bpy.ops.tumble.bake()


def test_a_linked_body_is_refused(scene: Scene, tmp_path: Path) -> None:
    bpy.data.libraries.write(str(tmp_path / "props.blend"), {body("crate")})
    with bpy.data.libraries.load(str(tmp_path / "props.blend"), link=True) as (_, linked):
        linked.objects = ["crate"]
    scene.rigidbody_world.collection.objects.link(linked.objects[0])
    with pytest.raises(RuntimeError, match='"crate" is linked from a library'):
        bpy.ops.tumble.bake()


def test_bodies_under_an_active_one_can_be_added_and_removed(scene: Scene, tmp_path: Path) -> None:
    """A bake with a child of an active body takes the collection out of the Rigid Body World."""
    assign(body("child", (3, 0, 0)), parent=body("parent"))
    body("leaver", (6, 0, 0))
    before, checksum = snapshot(), bake()["checksum"]
    reopen(tmp_path)
    assert bake()["checksum"] == checksum
    bpy.ops.tumble.clear()
    assert snapshot() == before

    bake()
    bpy.context.view_layer.objects.active = bpy.data.objects["leaver"]
    bpy.ops.rigidbody.object_remove()
    body("newcomer", (9, 0, 0))
    assert bake()["ids"] == ["child", "newcomer", "parent"]
    bpy.ops.tumble.clear()
    assert sorted(bpy.context.scene.rigidbody_world.collection.objects.keys()) == ["child", "newcomer", "parent"]
