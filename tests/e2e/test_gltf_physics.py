"""KHR_physics_rigid_bodies and KHR_implicit_shapes, checked by how the imported bodies move."""

import json
from pathlib import Path

import numpy as np
import pytest

from gltf_files import CUBE_POINTS, Baked, Gltf, turn
from harness import run

G = 9.81
WEIGHTLESS = {"gravityFactor": 0}


def locked(linear=(0, 1, 2), angular=(0, 1, 2)):
    axes = {"linearAxes": linear, "angularAxes": angular}
    return [{kind: [*listed], "min": 0, "max": 0} for kind, listed in axes.items() if listed]


def test_each_collider_rests_at_its_height(tmp_path):
    gltf = Gltf()
    gltf.node("ground", collider=gltf.collider("plane"))
    stone = gltf.add("nodes", {"mesh": gltf.mesh(CUBE_POINTS * 3)})
    heights = [
        (gltf.collider("sphere", radius=0.3), 0.3),
        (gltf.collider("box", size=[1, 0.4, 1]), 0.2),
        (gltf.collider("capsule", height=1, radiusTop=0.4, radiusBottom=0.4), 0.9),
        (gltf.collider("cylinder", height=1.2, radiusTop=0.5, radiusBottom=0.5), 0.6),
        (gltf.collider("cylinder", height=1.4, radiusTop=0, radiusBottom=0.5), 0.7),
        ({"geometry": {"node": stone, "convexHull": True}}, 1.5),
        ({"geometry": {"node": stone}}, 1.5),
        ({"geometry": {"mesh": 0}}, 1.5),
    ]
    for i, (collider, height) in enumerate(heights):
        gltf.node(f"body{i}", [4 * i, height + 0.1, 0], motion={}, collider=collider)
    baked = Baked(gltf, tmp_path, "--to", 1)
    assert baked.warnings == []
    assert baked.matrices[-1, 1:, 1, 3] == pytest.approx([height for _, height in heights], abs=1e-3)


@pytest.mark.parametrize("scale", [[1, -1, 1], [-2, -3, 1], [1, 0, 1], [1e-3, 1e-3, 1e-3]])
@pytest.mark.parametrize("on_parent", [False, True])
def test_an_implicit_shape_takes_the_size_of_its_scale(tmp_path, scale, on_parent):
    gltf = Gltf()
    parent = gltf.node("set", scale=scale if on_parent else [1, 1, 1])
    gltf.node("ground", None, parent, collider=gltf.collider("plane"), scale=[1, 1, 1] if on_parent else scale)
    gltf.node("gone", [0, 1, 0], collider=gltf.collider("box"), scale=[0, 0, 0])
    gltf.node("crate", [0, 3, 0], motion={}, collider=gltf.collider("box"))
    gltf.node("far", [50, 3, 0], motion={}, collider=gltf.collider("box"), scale=[1, -2, 1])
    cone = gltf.collider("cylinder", height=1, radiusTop=0, radiusBottom=0.5)
    gltf.node("cone", [5, 0.6, 0], motion={"linearVelocity": [0.2, 0, 0]}, collider=cone, scale=[1, -1, 1])
    baked = Baked(gltf, tmp_path)
    assert [baked.path(name)[-1, 1] for name in ("crate", "far", "cone")] == pytest.approx([0.5, 1, 0.5], abs=2e-3)


def test_colliders_below_a_motion_are_one_body(tmp_path):
    gltf = Gltf()
    gltf.floor()
    table = gltf.node("table", [0, 3, 0], motion={"mass": 5}, scale=[2, 2, 2])
    legs = gltf.node("legs", [0, -0.5, 0], table)
    for x in (-1, 1):
        gltf.node("leg", [x, 0, 0], legs, collider=gltf.collider("box", size=[0.2, 1, 1]))
    gltf.node("vase", [3, 0, 0], table, motion={}, collider=gltf.collider("sphere", radius=0.1))
    baked = Baked(gltf, tmp_path)
    assert baked.ids == ["floor", "table", "vase"]
    assert baked.matrices[-1, 1:, 1, 3] == pytest.approx([2, 0.2], abs=1e-3)


def test_velocities_are_in_the_nodes_space_and_a_kinematic_body_keeps_its_own(tmp_path):
    gltf, moving = Gltf(), {"linearVelocity": [1, 0, 0], "angularVelocity": [0, 0, 1]}
    for y, (name, motion) in enumerate({"free": WEIGHTLESS, "kinematic": {"isKinematic": True}}.items()):
        sphere = gltf.collider("sphere")
        gltf.node(name, [0, 3 * y, 0], motion=moving | motion, collider=sphere, rotation=turn([0, 1, 0], np.pi / 2))
    gltf.node("light", [9, 0, 0], motion={"gravityFactor": 0.5})
    baked = Baked(gltf, tmp_path, "--to", 1)
    for name in ("free", "kinematic"):
        assert baked.path(name)[-1] - baked.path(name)[0] == pytest.approx([0, 0, -1], abs=1e-9)
        assert baked[name][-1, :3, 1] == pytest.approx([0, np.cos(1), np.sin(1)], abs=1e-4)
    assert baked.path("light")[-1, 1] == pytest.approx(-G / 4, abs=0.01)


def test_a_mass_or_an_inertia_of_zero_is_infinite(tmp_path):
    gltf = Gltf()
    gltf.floor()
    tilted = {"collider": gltf.collider("box"), "rotation": turn([0, 0, 1], 0.5)}
    gltf.node("unturning", [0, 2, 0], motion={"mass": 1, "inertiaDiagonal": [0, 0, 0]}, **tilted)
    gltf.node("unmoving", [3, 2, 0], motion={"mass": 0}, **tilted)
    gltf.node("lopsided", [6, 0.5, 0], motion={"centerOfMass": [0.8, 0, 0]}, collider=gltf.collider("box"))
    baked = Baked(gltf, tmp_path)
    assert np.ptp(baked["unturning"][:, :3, :3], axis=0).max() < 1e-9
    assert baked.path("unturning")[-1, 1] == pytest.approx((np.sin(0.5) + np.cos(0.5)) / 2, abs=1e-3)
    assert np.ptp(baked.path("unmoving"), axis=0).max() < 1e-9
    assert baked["lopsided"][-1, 1, 1] < 0.5


@pytest.mark.parametrize(
    ("mode", "friction"), [(None, 0.5), ("average", 0.5), ("minimum", 0.2), ("maximum", 0.8), ("multiply", 0.16)]
)
def test_materials_combine_as_they_say(tmp_path, mode, friction):
    gltf = Gltf()
    gltf.floor(material={"staticFriction": 0.8, "dynamicFriction": 0.8, "restitution": 0.8})
    own = {"staticFriction": 0.2, "dynamicFriction": 0.2, "restitution": 0.2}
    own |= {"frictionCombine": mode, "restitutionCombine": mode} if mode else {}
    gltf.node(
        "puck", [0, 0.1, 0], motion={"linearVelocity": [3, 0, 0]}, collider=gltf.collider("box", own, size=[1, 0.2, 1])
    )
    gltf.node("ball", [0, 5.5, 5], motion={}, collider=gltf.collider("sphere", own))
    baked = Baked(gltf, tmp_path, "--fps", 120)
    assert baked.path("puck")[-1, 0] == pytest.approx(9 / (2 * friction * G), rel=0.02)
    assert baked.path("ball")[125:, 1].max() - 0.5 == pytest.approx(5 * friction**2, rel=0.05)


@pytest.mark.parametrize(
    ("material", "expected"),
    [
        ({"staticFriction": 0.9, "dynamicFriction": 0.4}, {"friction": 0.4, "static_friction": 0.9}),
        ({"staticFriction": 0, "dynamicFriction": 0.4}, {"friction": 0.4, "static_friction": 0}),
        ({"staticFriction": 0.4, "dynamicFriction": 0.4}, {"friction": 0.4}),
        ({"staticFriction": 3e38}, {"friction": 0.6, "static_friction": 1e6}),
        ({"dynamicFriction": 0.2}, {"friction": 0.2, "static_friction": 0.6}),
        ({"restitution": 0.5}, {"friction": 0.6}),
    ],
)
def test_static_friction_is_kept_where_it_differs(
    tmp_path: Path, material: dict[str, float], expected: dict[str, float]
) -> None:
    gltf = Gltf()
    gltf.node("lone", motion={}, collider=gltf.collider("sphere", material))
    pair = gltf.node("pair", [5, 0, 0], motion={})
    gltf.node("coated", [1, 0, 0], pair, collider=gltf.collider("sphere", material))
    gltf.node("bare", [-1, 0, 0], pair, collider=gltf.collider("sphere"))
    done = run("convert", gltf.save(tmp_path / "a.glb"), "-o", tmp_path / "a.json")
    assert (done.returncode, done.stderr) == (0, "")
    lone, compound = json.loads((tmp_path / "a.json").read_text())["bodies"]
    owners = [lone, compound, *compound["shape"]["compound"]["parts"]]
    frictions = [{key: owner[key] for key in ("friction", "static_friction") if key in owner} for owner in owners]
    assert frictions == [expected, {"friction": 0.6}, expected, {}]


def test_filters_choose_what_collides(tmp_path):
    gltf = Gltf()
    gltf.floor(collision_filter={"collisionSystems": ["ground", "set"], "notCollideWithSystems": ["ghost"]})
    filters = {
        "held": {"collisionSystems": ["prop"], "collideWithSystems": ["set", "prop"]},
        "plain": None,
        "picky": {"collisionSystems": ["prop"], "collideWithSystems": ["prop"]},
        "ghost": {"collisionSystems": ["ghost"]},
    }
    for x, (name, chosen) in enumerate(filters.items()):
        gltf.node(name, [2 * x, 1, 0], motion={}, collider=gltf.collider("sphere", None, chosen))
    baked = Baked(gltf, tmp_path)
    assert [name for name in filters if baked.path(name)[-1, 1] > 0] == ["held", "plain"]


def jointed(tmp_path, limits, drives=(), motion=None, frame=None, collide=False):
    """A 1 kg cube at x = 1, joined at the origin to a fixed post at y = -3."""
    gltf, frame = Gltf(), frame or {}
    post = gltf.node("post", [0, -3, 0], collider=gltf.collider("box", size=[9, 1, 9]))
    cube = gltf.node("cube", [1, 0, 0], motion={"mass": 1, **(motion or {})}, collider=gltf.collider("box"))
    joint = gltf.shared("physicsJoints", {"limits": limits, **({"drives": drives} if drives else {})})
    link = {"connectedNode": gltf.node("end", [-1, 0, 0], cube, **frame), "joint": joint, "enableCollision": collide}
    gltf.node("joint", [0, 3, 0], post, joint=link, **frame)
    baked = Baked(gltf, tmp_path, "--to", 4)
    assert baked.warnings == []
    return baked["cube"], (baked["cube"] @ [-1, 0, 0, 1])[:, :3]


@pytest.mark.parametrize(("free", "swings"), [(0, False), (1, False), (2, True)])
def test_a_hinge_turns_about_its_free_axis_alone(tmp_path, free, swings):
    cube, end = jointed(tmp_path, locked(angular={0, 1, 2} - {free}))
    assert abs(end).max() < 1e-3
    assert cube[:, 1, 3].min() == pytest.approx(-1 if swings else 0, abs=0.01)


@pytest.mark.parametrize("mirror", [1, -1])
def test_a_limit_applies_to_the_connected_node_in_the_joint_nodes_space(tmp_path, mirror):
    frame = {"scale": [1, mirror, 1]}
    _, end = jointed(tmp_path, [*locked(linear=[0, 2]), {"linearAxes": [1], "min": -0.5, "max": 0.2}], frame=frame)
    assert end[-1, 1] == pytest.approx(-0.5 if mirror > 0 else -0.2, abs=1e-3)
    cube, _ = jointed(tmp_path, [*locked(angular=[0, 1]), {"angularAxes": [2], "min": -0.5, "max": 0.2}], frame=frame)
    assert np.arcsin(cube[-1, 1, 3]) == pytest.approx(-0.5 if mirror > 0 else -0.2, abs=1e-3)


@pytest.mark.parametrize(("collide", "height"), [(True, -2), (False, -G * 8)])
def test_joined_bodies_collide_only_with_enable_collision(tmp_path, collide, height):
    assert jointed(tmp_path, locked(linear=[0, 2]), collide=collide)[1][-1, 1] == pytest.approx(height, rel=0.01)


def test_limits_on_several_axes_are_round(tmp_path):
    thrown = WEIGHTLESS | {"linearVelocity": [2, 1, 2]}
    _, end = jointed(tmp_path, [*locked(linear=()), {"linearAxes": [0, 1, 2], "max": 1.5}], motion=thrown)
    assert np.linalg.norm(end, axis=1).max() == pytest.approx(1.5, abs=2e-3)
    _, end = jointed(tmp_path, [*locked(linear=()), {"linearAxes": [0, 2], "max": 2**0.5}], motion=thrown)
    assert np.hypot(end[:, 0], end[:, 2]).max() == pytest.approx(2**0.5, abs=2e-3)
    assert end[-1, 1] == pytest.approx(4, abs=0.01)
    cube, _ = jointed(tmp_path, [*locked(angular=()), {"angularAxes": [1, 2], "max": 0.4}])
    assert np.arccos(cube[-1, 0, 0]) == pytest.approx(0.4, abs=1e-3)


def test_a_soft_limit_stretches_under_load(tmp_path):
    soft = {"linearAxes": [1], "min": -1, "max": 1, "stiffness": 100, "damping": 20}
    assert jointed(tmp_path, [*locked(linear=[0, 2]), soft])[1][-1, 1] == pytest.approx(-1 - G / 100, abs=1e-3)


def test_drives_reach_their_targets_within_their_force(tmp_path):
    lift = {"type": "linear", "mode": "force", "axis": 1, "positionTarget": 2, "stiffness": 100, "damping": 20}
    assert jointed(tmp_path, locked(linear=[0, 2]), [lift])[1][-1, 1] == pytest.approx(2 - G / 100, abs=1e-3)
    weak = lift | {"maxForce": G - 1}
    assert jointed(tmp_path, locked(linear=[0, 2]), [weak])[1][-1, 1] == pytest.approx(-8, rel=0.01)
    spin = {"type": "angular", "mode": "acceleration", "axis": 1, "velocityTarget": 1.5, "damping": 20}
    cube, _ = jointed(tmp_path, locked(angular=[0, 2]), [spin], {"mass": 500})
    assert np.diff(np.unwrap(np.arctan2(-cube[:, 2, 3], cube[:, 0, 3])))[-1] * 30 == pytest.approx(1.5, abs=1e-3)


def test_an_animated_node_pushes_and_a_trigger_does_not(tmp_path):
    gltf = Gltf()
    gltf.floor()
    lift = gltf.node("lift")
    gltf.node("deck", [0, 0.5, 0], lift, collider=gltf.collider("box"))
    gltf.animate(lift, "translation", {0: [0, 0, 0], 4: [0, 2, 0]})
    gltf.node("gate", [5, 1, 0], trigger={"geometry": gltf.collider("box")["geometry"]})
    for name, x in (("rider", 0), ("faller", 5)):
        gltf.node(name, [x, 2, 0], motion={}, collider=gltf.collider("box"))
    baked = Baked(gltf, tmp_path)
    assert baked.times[-1] == 4
    assert [baked.path(name)[-1, 1] for name in ("deck", "rider", "faller")] == pytest.approx([2.5, 3.5, 0.5], abs=1e-3)
    assert baked.warnings == ['node "gate" has a trigger, which is skipped because it does not affect the motion']
