"""Each constraint moves its bodies as it does in Blender's own simulation."""

from typing import Any

import pytest
from stage import assert_moves_as_in_blender, assign, bake, body, constraint, last_position, play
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


def test_breaking() -> None:
    post = body("post", (0, 0, 5), type="PASSIVE")
    weight = 9.81 / 24 / 10  # The impulse that gravity applies in one substep.
    weak, strong = body("weak"), body("strong", (3, 0, 0))
    constraint("FIXED", post, weak, weak.location, use_breaking=True, breaking_threshold=0.8 * weight).name = "thread"
    constraint("FIXED", post, strong, strong.location, use_breaking=True, breaking_threshold=1.3 * weight)
    theirs = play(weak, strong)[-1, :, 2, 3]
    assert [each["joint"] for each in bake()["breaks"]] == ["thread"]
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
