"""The settings of the world and of the bodies have the same effect as in Blender's own simulation."""

from typing import Any

import numpy as np
import pytest
from stage import assert_moves_as_in_blender, assign, bake, body, empty, field, floor, key, last_position, play
from tumble_blender.api import Scene


@pytest.mark.parametrize(
    ("path", "values"),
    [
        ("render", {"fps": 30, "fps_base": 1.25}),
        ("render", {"fps": 60}),
        ("rigidbody_world", {"time_scale": 0.5}),
        ("rigidbody_world.point_cache", {"frame_start": 10, "frame_end": 20}),
        ("rigidbody_world.effector_weights", {"gravity": 0.5, "all": 0.5}),
        ("unit_settings", {"scale_length": 0.01}),
    ],
)
def test_the_world(scene: Scene, path: str, values: dict[str, Any]) -> None:
    scene.gravity = (1, 2, -4)
    assign(scene.path_resolve(path), **values)
    assert_moves_as_in_blender(body("crate"))


def test_substeps_and_frames(scene: Scene) -> None:
    body("crate")
    scene.rigidbody_world.substeps_per_frame = 3
    assign(scene.rigidbody_world.point_cache, frame_start=1001, frame_end=1011)
    scene.frame_start = 1001
    summary = bake()
    assert (summary["first_frame"], summary["frames"], summary["steps"]) == (1001, 11, 60)


def test_damping_and_locks(scene: Scene) -> None:
    scene.gravity = (3, 0, -3)
    locked = assign(body("locked", (0, 3, 0)), lock_location=(False, False, True))
    assert_moves_as_in_blender(body("damped", linear_damping=0.9), body("stuck", (0, 6, 0), linear_damping=1), locked)


def test_frictions_multiply(scene: Scene) -> None:
    scene.gravity = (4, 0, -9)
    floor(friction=0.5)
    slick, rough = body("slick", (0, 0, 0.5), friction=0.4), body("rough", (0, 3, 0.5), friction=1)
    assert_moves_as_in_blender(slick, rough, within=0.04)


def test_bounces_multiply() -> None:
    floor(restitution=0.8)
    ball = body("ball", (0, 0, 1.5), collision_shape="SPHERE", restitution=0.75, linear_damping=0)
    bake()
    assert play(ball)[13:, 0, 2, 3].max() - 0.5 == pytest.approx(0.6**2, abs=0.01)


def test_mass(scene: Scene) -> None:
    scene.use_gravity = False
    field("WIND", strength=48, flow=0)
    assert_moves_as_in_blender(body("light"), body("heavy", (3, 0, 0), mass=4))


def test_collision_collections() -> None:
    floor(collision_collections=[True, True] + [False] * 18)
    numbers = {"first": [0], "second": [1, 5], "other": [5], "none": []}
    boxes = [
        body(name, (2 * place, 0, 0.5), collision_collections=[number in on for number in range(20)])
        for place, (name, on) in enumerate(numbers.items())
    ]
    assert_moves_as_in_blender(*boxes, within=0.03)


def test_settings_that_hold_a_body_still(scene: Scene) -> None:
    scene.rigidbody_world.point_cache.frame_end = 80
    scene.gravity = (0, 0, -0.15)
    still = [
        body("asleep", (2, 0, 0), use_deactivation=True, use_start_deactivated=True),
        body("not dynamic", (4, 0, 0), enabled=False),
        body("animated", (6, 0, 0), kinematic=True),
    ]
    dozing = body("dozing", (8, 0, 0), use_deactivation=True, linear_damping=0)
    assert_moves_as_in_blender(body("awake", use_start_deactivated=True), *still, dozing, within=0.03)


@pytest.mark.parametrize(("switch", "held"), [("kinematic", True), ("enabled", False)])
def test_keys_on_animated_or_dynamic_release_a_body(switch: str, held: bool) -> None:
    crate = body("crate")
    key(crate.rigid_body, switch, {10: held, 11: not held})
    bake()
    assert play(crate)[[9, 10], 0, 2, 3] == pytest.approx([0, -9.81 / 2 / 24**2], abs=1e-3)


def test_a_throw_from_keys() -> None:
    ball = body("ball", collision_shape="SPHERE")
    key(ball, "location", {1: (0, 0, 0), 10: (1, 0, 1)})
    key(ball, "rotation_euler", {1: (0, 0, 0), 10: (0, 1, 0)})
    key(ball.rigid_body, "kinematic", {10: True, 11: False})
    assert_moves_as_in_blender(ball, within=0.04)


@pytest.mark.parametrize("mover", ["keys", "parent", "constraint", "driver", "strip", "hidden"])
def test_an_animated_passive_pushes(scene: Scene, mover: str) -> None:
    floor(friction=2)
    crate, pusher = body("crate", (1.5, 0, 0.5)), body("pusher", (0, 0, 0.5), type="PASSIVE", kinematic=True)
    leader = empty("leader") if mover in ("parent", "constraint", "driver") else pusher
    key(leader, "location", {1: (0, 0, leader.location.z), 25: (1, 0, leader.location.z)})
    if mover == "parent":
        pusher.parent = leader
    elif mover == "constraint":
        assign(pusher.constraints.new("COPY_LOCATION"), target=leader, use_z=False)
    elif mover == "driver":
        pusher.driver_add("location", 0).driver.expression = "(frame - 1) / 24"
    elif mover == "strip":
        pusher.animation_data.nla_tracks.new().strips.new("push", 1, pusher.animation_data.action)
        pusher.animation_data.action = None
    pusher.hide_viewport = mover == "hidden"
    bake()
    assert last_position(crate) == pytest.approx([2, 0, 0.5], abs=0.02)
    assert not pusher.tumble_original_state


def test_a_body_is_animated_again() -> None:
    crate = body("crate", linear_damping=0)
    key(crate, "location", {1: (0, 0, 0), 25: (2, 0, 0)})
    key(crate.rigid_body, "kinematic", {4: True, 5: False, 12: False, 13: True, 18: True, 19: False})
    assert_moves_as_in_blender(crate, within=0.03)


def test_a_body_that_stops_being_dynamic_stays_where_it_is() -> None:
    crate = body("crate")
    key(crate.rigid_body, "enabled", {12: True, 13: False})
    bake()
    heights = play(crate)[:, 0, 2, 3]
    assert heights[11:] == pytest.approx(-9.81 / 2 * (11 / 24) ** 2, abs=0.02)


@pytest.mark.parametrize(
    ("path", "name", "values"),
    [
        ("rigidbody_world", "time_scale", {5: 1, 10: 0.1, 15: 0.1, 20: 2}),
        ("rigidbody_world", "time_scale", {8: 1, 9: 0, 15: 0, 16: 1}),
        ("", "gravity", {5: (0, 0, -5), 15: (3, 0, 5)}),
        ("", "use_gravity", {9: True, 10: False}),
        ("rigidbody_world.effector_weights", "gravity", {5: 0, 15: 0.5}),
    ],
)
def test_keys_on_the_world(scene: Scene, path: str, name: str, values: dict[int, Any]) -> None:
    key(scene.path_resolve(path) if path else scene, name, values)
    assert_moves_as_in_blender(body("crate"), within=0.05)


def test_keys_on_damping() -> None:
    crate, other = body("crate"), body("other", (3, 0, 0))
    key(crate.rigid_body, "linear_damping", {8: 0, 12: 0.99})
    assert_moves_as_in_blender(crate, other, within=0.03)


@pytest.mark.parametrize("new", [50, 200])
def test_time_stretching(scene: Scene, new: int) -> None:
    scene.gravity = (0, 0, -2)
    crate = body("crate", linear_damping=0)
    key(crate, "location", {1: (0, 0, 0), 25: (2, 0, 0)})
    key(crate.rigid_body, "kinematic", {4: True, 5: False})
    bake()
    plain = play(crate)
    scene.render.frame_map_new = new
    bake()
    assert scene.render.frame_map_new == new
    for frame in (2, 8, 12):
        scene.frame_set(frame)
        assert np.array(crate.matrix_world) == pytest.approx(plain[frame * 100 // new - 1, 0], abs=1e-5)


@pytest.mark.parametrize(
    ("settings", "warns"),
    [
        ({"collision_shape": "MESH", "collision_margin": 0.2}, True),
        ({"collision_shape": "CONE", "collision_margin": 0.2}, True),
        ({"collision_shape": "CONVEX_HULL", "collision_margin": 0.2, "use_margin": True}, True),
        ({"collision_shape": "MESH"}, False),
        ({"collision_shape": "BOX", "collision_margin": 0.2, "use_margin": True}, False),
    ],
)
def test_a_margin_that_would_hold_bodies_apart_gets_a_warning(settings: dict[str, Any], warns: bool) -> None:
    body("crate", **settings)
    bake(*['"crate": the Collision Margin'] * warns)


def test_keys_that_are_not_used_get_a_warning() -> None:
    key(body("crate").rigid_body, "friction", {1: 0, 9: 1})
    bake('"crate": rigid_body.friction is animated')
