"""Between the frames, Blender plays the keys as the same scene moves when it is baked with `samples`."""

import math
from collections.abc import Sequence
from contextlib import closing

import numpy as np
import pytest
from check_keys import MODES, parent_in_place
from motion_blur import assert_blurs
from stage import assign, bake, body, constraint, empty, exported, key
from tumble_blender.api import Matrix, Object, Scene, bpy
from tumble_blender.program import Options, Run

SAMPLES = 13
RELEASE = 3  # The frame in which `thrown` lets go.


@pytest.fixture(autouse=True)
def _short(scene: Scene) -> None:
    scene.rigidbody_world.point_cache.frame_end = 14


def thrown(name: str, place: int, spin: tuple[float, float, float], size: tuple[float, ...] = (1, 0.2, 0.05)) -> Object:
    """A plank that collides with no other. It turns by `spin` in the frame before its release, and flies on."""
    obj = body(name, (3 * place, 0, 0), kinematic=True, collision_collections=[False] * 20)
    obj.data.transform(Matrix.Diagonal((*size, 1)))
    key(obj, "delta_rotation_euler", {RELEASE - 1: (0, 0, 0), RELEASE: spin})
    key(obj.rigid_body, "kinematic", {RELEASE: True, RELEASE + 1: False})
    return obj


def assert_blurs_as_solved(
    scene: Scene, size: float, middle: tuple[float, float, float] = (0, 0, 0), warnings: Sequence[str] = ()
) -> None:
    described = exported()
    described["settings"]["samples"] = SAMPLES
    with closing(Run(described, 0, Options())) as run:
        assert run.has_ended(60)
        flat = np.load(run._output)
    ids = bake(*warnings)["ids"]
    truth = flat.reshape(len(flat), -1, 4, 4).swapaxes(2, 3)[(RELEASE - 1) * SAMPLES :]
    played = np.empty_like(truth)
    for sample in range(len(truth)):
        scene.frame_set(RELEASE + sample // SAMPLES, subframe=sample % SAMPLES / SAMPLES)
        played[sample] = [np.array(bpy.data.objects[name].matrix_world) for name in ids]
    assert np.abs(played - truth)[::SAMPLES].max() < 1e-4
    for index, name in enumerate(ids):
        assert_blurs(played[:, index], truth[:, index], size, middle, name)


@pytest.mark.parametrize("spin", [(0.4, 0.5, 0.3), (1.5, 2, 1), (0.01, math.radians(40), 0.02)])
def test_every_rotation_mode(scene: Scene, spin: tuple[float, float, float]) -> None:
    """The last spin passes near gimbal lock."""
    for place, mode in enumerate(MODES):
        plank = thrown(mode, place, spin)
        if len(mode) != 3:  # These modes have no delta in Euler angles.
            turned = Matrix.Rotation(math.hypot(*spin), 3, spin).to_quaternion()
            assign(plank.constraints.new("COPY_ROTATION"), target=empty("hand", rotation_mode="QUATERNION"))
            key(bpy.context.object, "rotation_quaternion", {RELEASE - 1: (1, 0, 0, 0), RELEASE: turned})
        plank.rotation_mode = mode
    assert_blurs_as_solved(scene, 0.2)


def test_a_wheel_that_turns_more_than_half_a_turn_in_each_frame(scene: Scene) -> None:
    wheel = body("wheel", mesh="cylinder", collision_shape="CYLINDER", angular_damping=0)
    wheel.data.transform(Matrix.Diagonal((1, 1, 0.05, 1)))
    post = body("post", (0, 0, 9), type="PASSIVE")
    for kind, settings in (("HINGE", {}), ("MOTOR", {"use_motor_ang": True, "motor_ang_target_velocity": 120})):
        axle = constraint(kind, post, wheel, motor_ang_max_impulse=1e3, **settings)
        axle.rotation_euler.y = math.pi / 2 * (kind == "MOTOR")
    assert_blurs_as_solved(scene, 1)
    angles = wheel.animation_data.action.fcurves.find("rotation_euler", index=2)
    assert abs(angles.evaluate(11) - angles.evaluate(10)) == pytest.approx(120 / 24, rel=0.01)


def test_a_shard_far_from_its_origin(scene: Scene) -> None:
    for place, mode in enumerate(["XYZ", "ZXY"]):
        shard = assign(thrown(mode, place, (0.2, 0.3, 0.1), (0.3, 0.2, 0.05)), rotation_mode=mode)
        shard.data.transform(Matrix.Translation((6, 0, 8)))
    assert_blurs_as_solved(scene, 0.2, (6, 0, 8))


def test_small_debris_stays_on_its_parabola(scene: Scene) -> None:
    thrown("crumb", 0, (0, 0, 0), (0.01,) * 3)
    assert_blurs_as_solved(scene, 0.01)


def test_under_parents_that_move(scene: Scene) -> None:
    root, child, rider, scaled = (thrown(name, at, (0.4, 0.5, 0.3)) for at, name in enumerate(["a", "b", "c", "d"]))
    carousel = empty("carousel", (0, 4, 0))
    key(carousel, "rotation_euler", {1: (0, 0, 0), RELEASE: (0, 0, 0), 14: (1, 2, 3)})
    scene.frame_set(1)
    parent_in_place(rider, carousel)
    parent_in_place(scaled, empty("stretcher", rotation_euler=(1, 2, 3), scale=(1, 2, 3)))
    parent_in_place(child, root)
    assert_blurs_as_solved(scene, 0.2, warnings=["has a simulated parent"])


def test_glued_pieces(scene: Scene) -> None:
    plank = thrown("plank", 0, (0.8, 1, 0.5), (2, 0.4, 0.3))
    assign(plank.tumble_fracture, enabled=True, pieces=5, strength=1e5)
    assert_blurs_as_solved(scene, 0.4)


def test_a_slow_body_has_keys_only_on_frames() -> None:
    crate = thrown("crate", 0, (0.02, 0.03, 0.01), (1, 1, 1))
    bake()
    frames = {point.co.x for curve in crate.animation_data.action.fcurves for point in curve.keyframe_points}
    assert frames == set(range(1, 15))
