"""Each constraint moves its bodies as it does in Blender's own simulation."""

import math
from typing import Any

import numpy as np
import pytest
from stage import assert_moves_as_in_blender, assign, bake, body, constraint, key, last_position, play
from tumble_blender.api import Object, Scene, bpy


def limits(**ranges: tuple[float, float]) -> dict[str, Any]:
    return {
        name: value
        for axis, (low, high) in ranges.items()
        for name, value in [(f"use_limit_{axis}", True), (f"limit_{axis}_lower", low), (f"limit_{axis}_upper", high)]
    }


def springs(**stiffnesses: float) -> dict[str, Any]:
    return {
        name: value
        for axis, stiffness in stiffnesses.items()
        for name, value in [(f"use_spring_{axis}", True), (f"spring_stiffness_{axis}", stiffness)]
    }


def locked(*but: str) -> dict[str, Any]:
    return limits(**{axis: (0, 0) for axis in AXES if axis not in but})


AXES = ["lin_x", "lin_y", "lin_z", "ang_x", "ang_y", "ang_z"]
ASYMMETRIC = (-0.2, 0.4)  # Limits that reveal a wrong sign.
CASES = {
    "point": ("POINT", {}),
    "hinge": ("HINGE", {}),
    "hinge with limits": ("HINGE", limits(ang_z=ASYMMETRIC)),
    "slider": ("SLIDER", limits(lin_x=ASYMMETRIC)),
    "piston": ("PISTON", limits(lin_x=ASYMMETRIC, ang_x=ASYMMETRIC)),
    **{f"generic {axis}": ("GENERIC", locked(axis) | limits(**{axis: ASYMMETRIC})) for axis in AXES},
    "crossed limits": ("GENERIC", locked("lin_z") | limits(lin_z=(1, -1))),
    "linear springs": ("GENERIC_SPRING", locked("lin_x", "lin_z") | springs(x=20, z=40)),
    "angular spring": ("GENERIC_SPRING", locked("ang_y") | springs(ang_y=20)),
}


@pytest.fixture
def pair(scene: Scene) -> tuple[Object, Object]:
    scene.gravity = (2, -3, -3)
    post = assign(body("post", (0, 0, 5), type="PASSIVE"), rotation_euler=(1, 2, 3))
    scene.rigidbody_world.solver_iterations = 200  # With the default of 10, Blender's constraints sag.
    return post, assign(body("bob", (1, 0.5, -0.5)), rotation_euler=(0.3, 0.2, 0.1))


@pytest.mark.parametrize("case", CASES)
def test_a_constraint(pair: tuple[Object, Object], case: str) -> None:
    kind, settings = CASES[case]
    constraint(kind, *pair, **settings).rotation_euler = (0.1, -0.2, 0.3)
    assert_moves_as_in_blender(pair[1], within=0.03)


def test_a_spring_of_the_type_2_7(scene: Scene, pair: tuple[Object, Object]) -> None:
    scene.rigidbody_world.solver_iterations = 10  # Its damping depends on them.
    constraint("GENERIC_SPRING", *pair, pair[1].location, spring_type="SPRING1", **locked("lin_z"), **springs(z=20))
    assert_moves_as_in_blender(pair[1])


def test_the_bodies_may_come_in_either_order(pair: tuple[Object, Object]) -> None:
    constraint("HINGE", *reversed(pair), **limits(ang_z=ASYMMETRIC))
    assert_moves_as_in_blender(pair[1], within=0.03)


def test_mirroring_a_body_leaves_its_hinge_alone(pair: tuple[Object, Object]) -> None:
    constraint("HINGE", *pair, **limits(ang_z=ASYMMETRIC))
    bake()
    plain = last_position(pair[1])
    bpy.ops.tumble.clear()
    for obj in pair:
        obj.scale.x *= -1
    bake()
    assert last_position(pair[1]) == pytest.approx(plain, abs=1e-3)


@pytest.mark.parametrize("strength", [0.3, 100])
@pytest.mark.parametrize("kind", ["lin", "ang"])
def test_a_motor(scene: Scene, pair: tuple[Object, Object], kind: str, strength: float) -> None:
    scene.use_gravity = False
    at = pair[1].location
    constraint("PISTON", *pair, at)
    constraint("MOTOR", *pair, at, **{f"use_motor_{kind}": True, f"motor_{kind}_max_impulse": strength})
    assert_moves_as_in_blender(pair[1], within=0.03)


def test_a_hinge_that_is_limited_to_a_full_turn_is_free(scene: Scene, pair: tuple[Object, Object]) -> None:
    scene.use_gravity = False
    at = pair[1].location
    constraint("HINGE", *pair, at, **limits(ang_z=(-math.pi, math.pi))).rotation_euler = (0, math.pi / 2, 0)
    constraint("MOTOR", *pair, at, use_motor_ang=True, motor_ang_target_velocity=5, motor_ang_max_impulse=100)
    assert_moves_as_in_blender(pair[1], within=0.03)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("enabled", {9: True, 10: False}),
        ("use_breaking", {9: False, 10: True}),
        ("breaking_threshold", {9: 10, 10: 0.001}),
    ],
)
def test_keys_let_a_constraint_go(pair: tuple[Object, Object], name: str, values: dict[int, Any]) -> None:
    weld = constraint("FIXED", *pair, use_breaking=name != "enabled", breaking_threshold=0.001)
    key(weld.rigid_body_constraint, name, values)
    assert_moves_as_in_blender(pair[1], within=0.03)


def test_a_constraint_that_is_enabled_later_holds_from_then_on(pair: tuple[Object, Object]) -> None:
    key(constraint("FIXED", *pair).rigid_body_constraint, "enabled", {9: False, 10: True})
    bake()
    path = play(pair[1])[:, 0]
    assert np.abs(path[8] - path[0]).max() > 0.1
    assert np.abs(path[8:] - path[8]).max() < 1e-3


def test_keys_on_a_motor(scene: Scene, pair: tuple[Object, Object]) -> None:
    scene.use_gravity = False
    constraint("PISTON", *pair, pair[1].location)
    motor = constraint("MOTOR", *pair, pair[1].location, use_motor_lin=True, motor_lin_max_impulse=100)
    key(motor.rigid_body_constraint, "motor_lin_target_velocity", {5: 1, 15: -2})
    key(motor.rigid_body_constraint, "use_motor_ang", {9: False, 10: True})
    assert_moves_as_in_blender(pair[1], within=0.03)


@pytest.mark.parametrize("threshold", [10, 2, 0.5])
@pytest.mark.parametrize("kind", ["FIXED", "HINGE"])
@pytest.mark.parametrize(("share", "breaks"), [(0.7, False), (1.6, True)])
def test_a_blow_breaks_it_as_in_blender(scene: Scene, kind: str, threshold: float, share: float, breaks: bool) -> None:
    """`share` is the momentum of the blow over the Threshold."""
    scene.use_gravity = False
    post, target = body("post", (0, 0, 5), type="PASSIVE"), body("target")
    constraint(kind, post, target, use_breaking=True, breaking_threshold=threshold)
    step = share * threshold / 24
    ball = body("ball", collision_shape="SPHERE", linear_damping=0)
    key(ball, "location", {1: (-1 - 6.37 * step, 0, 0), 5: (-1 - 2.37 * step, 0, 0)})
    key(ball.rigid_body, "kinematic", {4: True, 5: False})
    assert (last_position(target)[0] > 1e-3) == breaks
    assert bool(bake()["breaks"]) == breaks


def test_breaking() -> None:
    post = body("post", (0, 0, 5), type="PASSIVE")
    weight = 9.81 / 24 / 10  # The impulse that gravity applies in one substep.
    weak, strong = body("weak"), body("strong", (3, 0, 0))
    constraint("FIXED", post, weak, weak.location, use_breaking=True, breaking_threshold=0.8 * weight).name = "thread"
    constraint("FIXED", post, strong, strong.location, use_breaking=True, breaking_threshold=1.3 * weight)
    theirs = play(weak, strong)[-1, :, 2, 3]
    assert [each["joint"] for each in bake('"thread": breaks in the first frames')["breaks"]] == ["thread"]
    assert play(weak, strong)[-1, :, 2, 3] == pytest.approx(theirs, abs=0.1)


@pytest.mark.parametrize(("disabled", "height"), [(False, 1), (True, -1)])
def test_disable_collisions(disabled: bool, height: float) -> None:
    post, bob = body("post", type="PASSIVE"), body("bob", (0, 0, 1.5))
    constraint("GENERIC", post, bob, disable_collisions=disabled, **limits(lin_z=(-2.5, 0)))
    bake()
    assert last_position(bob)[2] == pytest.approx(height, abs=0.01)


def test_disabled_and_incomplete_constraints_are_left_out(pair: tuple[Object, Object]) -> None:
    constraint("FIXED", *pair, enabled=False)
    constraint("POINT", pair[1], None)
    assert_moves_as_in_blender(pair[1], warnings=['"point": the constraint is left out'])
