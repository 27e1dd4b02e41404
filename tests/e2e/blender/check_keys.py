"""Playing the keys reproduces Tumble's matrices, whatever parents, constraints or drivers an object has."""

import math
from contextlib import closing

import numpy as np
import pytest
from stage import assign, bake, body, empty, exported, floor, key, play
from tumble_blender import matrices
from tumble_blender.api import Floats, Matrix, Object, Scene, bpy
from tumble_blender.keys import rotations
from tumble_blender.program import Options, Run

MODES = ["QUATERNION", "AXIS_ANGLE", "XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"]


def assert_plays_as_solved(*objects: Object, warnings: tuple[str, ...] = ()) -> Floats:
    with closing(Run(exported(), bpy.context.scene.rigidbody_world.point_cache.frame_end, Options())) as run:
        assert run.has_ended(60)
        summary, baked = run.result()
    solved = baked[:, [summary["ids"].index(obj.name) for obj in objects]]
    assert bake(*warnings)["checksum"] == summary["checksum"]
    played = play(*objects)
    assert np.abs(played - solved).max() < 1e-4
    assert (np.abs(solved[-1] - solved[0])[:, :3, :3].max(axis=(1, 2)) > 0.1).all(), "each body must turn"
    return played


def tipping(name: str, x: float = 0) -> Object:
    return assign(body(name, (x, 0, 1.5)), rotation_euler=(0.5, 0.3, 0.2))


def parent_in_place(child: Object, parent: Object) -> None:
    bpy.context.view_layer.update()
    assign(child, parent=parent, matrix_parent_inverse=parent.matrix_world.inverted())


@pytest.mark.parametrize("spin", [(9, 5, 7), (0, 3 * math.pi, 0), (3 * math.pi, 0, 0), (0, 0, 3 * math.pi)])
def test_no_flips_between_frames(scene: Scene, spin: tuple[float, float, float]) -> None:
    """The spins about a single axis hit gimbal lock exactly, and exceed a whole turn."""
    tops = [assign(body(mode, (3 * at, 0, 0), angular_damping=0), rotation_mode=mode) for at, mode in enumerate(MODES)]
    hand = empty("hand")
    key(hand, "rotation_euler", {1: (0, 0, 0), 25: spin})
    for top in tops:
        assign(top.constraints.new("COPY_ROTATION"), target=hand)
        key(top.rigid_body, "kinematic", {6: True, 7: False})
    played = assert_plays_as_solved(*tops)[..., :3, :3]
    assert [top.rotation_mode for top in tops] == MODES
    for frame in range(1, 25):
        scene.frame_set(frame, subframe=0.5)
        for top, halfway in zip(tops, (played[frame - 1] + played[frame]) / 2, strict=True):
            error = np.abs(np.array(top.matrix_world)[:3, :3] - halfway).max()
            assert error < (0.2 if all(spin) else 0.03), top.name


@pytest.mark.parametrize("mode", MODES[2:])
def test_a_body_on_its_side_keeps_its_angles(mode: str) -> None:
    start = np.array([0.3, 0.3, 0.3]) + 2 * math.pi
    start["XYZ".index(mode[1])] = math.pi / 2
    side = assign(empty("side"), rotation_mode=mode, rotation_euler=start)
    noise = np.random.default_rng(0).normal(scale=1e-7, size=(50, 3, 3))
    turns = matrices.quaternions(np.array(side.matrix_basis)[:3, :3] + noise)
    assert np.abs(rotations.channels(mode, start[None], turns[:, None]) - start).max() < 1e-5


def test_mirroring_deltas_and_an_off_center_origin() -> None:
    floor()
    scales = [(-1, 1, 1), (1, -0.5, 1), (1, 1, -1), (-1, -1, 0.5), (-1, -1, -1)]
    bodies = [assign(tipping(f"mirrored{at}", 3 * at), scale=scale) for at, scale in enumerate(scales)]
    bodies[0].data.transform(Matrix.Translation((0.3, 0.2, 0)))
    shifted = assign(tipping("shifted", -3), delta_location=(0, 1, 1), delta_rotation_euler=(1, 0, 0))
    shifted.delta_scale = (1, -1, 0.5)
    bpy.context.view_layer.update()
    before = np.array([obj.matrix_world for obj in (*bodies, shifted)])
    assert np.abs(assert_plays_as_solved(*bodies, shifted)[0] - before).max() < 1e-5
    assert [obj.scale[:] for obj in bodies] == [pytest.approx(scale) for scale in scales]


def test_still_moving_and_mirrored_parents() -> None:
    floor()
    bodies = [tipping(f"child{at}", 3 * at) for at in range(3)]
    parents = [empty("still", (1, 2, 3), rotation_euler=(1, 2, 3), scale=(1, 2, 3)), empty("moving"), empty("mirror")]
    for child, parent in zip(bodies, parents, strict=True):
        parent_in_place(child, parent)
    key(parents[1], "location", {1: (0, 0, 0), 25: (3, 1, 2)})
    key(parents[1], "rotation_euler", {1: (0, 0, 0), 25: (3, 1, 2)})
    key(parents[1], "scale", {1: (1, 1, 1), 25: (2, 2, 2)})
    parents[2].scale = (-2, 2, 2)
    assert_plays_as_solved(*bodies, warnings=('"child1": has an animated scale',))
    assert [obj.parent for obj in bodies] == parents


def test_simulated_parents_with_non_uniform_scale_and_a_moving_link() -> None:
    floor()
    root = assign(tipping("root"), scale=(2, 1, 0.5))
    child = assign(body("child", (3, 0, 6)), parent=root)
    link, grandchild = empty("link"), tipping("grandchild", -4)
    parent_in_place(link, child)
    parent_in_place(grandchild, link)
    key(link, "location", {1: (0, 0, 0), 25: (1, 2, 3)})
    assert_plays_as_solved(root, child, grandchild)


@pytest.mark.parametrize("kind", ["BONE", "VERTEX_3"])
def test_a_bone_or_vertex_parent(kind: str) -> None:
    floor()
    if kind == "BONE":
        bpy.ops.object.armature_add()
        parent = bpy.context.object
        key(parent.pose.bones[0], "rotation_quaternion", {1: (1, 0, 0, 0), 25: (0.5, 0.5, 0.5, 0.5)})
    else:
        bpy.ops.mesh.primitive_plane_add()
        parent = bpy.context.object
        key(parent, "rotation_euler", {1: (0, 0, 0), 25: (1, 2, 3)})
    crate = assign(tipping("crate"), parent=parent, parent_type=kind, parent_bone="Bone", parent_vertices=(0, 1, 2))
    assign(crate.constraints.new("LIMIT_LOCATION"), use_min_z=True, min_z=2)
    assert_plays_as_solved(crate)


def test_shear_is_dropped_with_a_warning() -> None:
    floor()
    crate = assign(tipping("crate"), parent=empty("stretcher", scale=(2, 1, 1)))
    assert not matrices.is_sheared(assert_plays_as_solved(crate, warnings=('"crate": is sheared',)))


def test_keys_win_over_drivers_strips_and_keyed_constraints() -> None:
    floor()
    driven, layered, held = (tipping(name, 3 * at) for at, name in enumerate(["driven", "layered", "held"]))
    driven.driver_add("location", 1).driver.expression = "frame / 10"
    key(layered, "location", {1: (3, 0, 2), 25: (9, 9, 9)})
    layered.animation_data.nla_tracks.new().strips.new("base", 1, layered.animation_data.action)
    assign(layered.animation_data, action=None, action_blend_type="ADD", action_influence=0.5)
    grip = assign(held.constraints.new("COPY_LOCATION"), target=empty("hand", (6, 0, 2)))
    key(grip, "enabled", {1: True, 25: True})
    assert_plays_as_solved(driven, layered, held)


def test_animation_before_the_simulation_is_kept(scene: Scene) -> None:
    crate = body("crate")
    key(crate, "location", {1: (0, 0, 0), 11: (1, 0, 0)})
    scene.rigidbody_world.point_cache.frame_start = 11
    bake()
    path = play(crate)[:, 0, :3, 3]
    assert path[:11] == pytest.approx(np.outer(np.arange(11) / 10, [1, 0, 0]), abs=1e-6)
    assert path[-1, 2] < -1


def test_objects_that_cannot_play_as_baked_get_warnings() -> None:
    floor()
    leader, follower, squashed = tipping("leader"), tipping("follower", 3), tipping("squashed", 6)
    assign(empty("tracker").constraints.new("COPY_LOCATION"), target=leader)
    parent_in_place(follower, bpy.context.object)
    parent_in_place(squashed, empty("press"))
    key(squashed.parent, "scale", {1: (1, 1, 1), 25: (1, 1, 0.5)})
    parent_in_place(body("rider", (0, 5, 1), type="PASSIVE"), leader)
    squashing = '"squashed": its parent has an animated', '"squashed": has an animated scale'
    bake("does not play as baked", *squashing, '"rider": has a simulated parent')
