"""The drivers of Jolt and Bullet, on tiny scenes whose motion is known."""

import math

import numpy as np
import pytest

from bench import errors, land, programs
from bench.engine import Engine
from bench.errors import Motion
from bench.failure import BenchError
from bench.loads import LOADS
from bench.scenes import Scene, body, box, capsule, hull, joint, scene, sphere, with_joints, with_settings

GRAVITY = 9.80665
ALONG_X = [0, math.sqrt(0.5), 0, math.sqrt(0.5)]
PAIR = scene([box([0, 0, 1], 0.5), box([2, 0, 1], 0.5, kind="passive")], 0.1, freeze=False)
BALL_JOINT = joint("ball", 0, 1, [1, 0, 1])


@pytest.fixture(scope="module")
def peers() -> list[Engine]:
    """Brings the drivers up to date, but leaves the download of Jolt to those who want it."""
    if not (programs.ROOT / "build-peers/bin/jolt").exists():
        pytest.skip("run scripts/build-peers first")
    return programs.build_peers(threads=1)


@pytest.fixture(params=[0, 1], ids=["Jolt", "Bullet"])
def peer(request: pytest.FixtureRequest, peers: list[Engine]) -> Engine:
    index: int = request.param
    return peers[index]


def bake(engine: Engine, of: Scene) -> Motion:
    with engine.bake(of, threads=1) as done:
        return Motion(of, done.motion.matrices.copy())


def one_shape(shape: dict[str, object], kind: str = "passive") -> Scene:
    return scene([body(shape, [0, 0, 0], kind=kind)], 0.1, freeze=False)


def triangle(*corners: int) -> dict[str, object]:
    return {"mesh": {"points": [0, 0, 0, 1, 0, 0, 0, 1, 0], "triangles": corners}}


def test_a_capsules_axis_is_z(peer: Engine) -> None:
    bodies = [capsule([0, 0, 0.45], 0.1, 0.3), capsule([2, 0, 0.15], 0.1, 0.3, rotation=ALONG_X)]
    motion = bake(peer, scene(bodies, 0.3, freeze=False))
    assert motion.positions()[-1, :, 2] == pytest.approx([0.4, 0.1], abs=0.003)
    assert motion.matrices[-1, :, :12] == pytest.approx(motion.matrices[0, :, :12], abs=0.01)


def test_without_ground_a_body_falls_freely(peer: Engine) -> None:
    falling = scene([box([0, 0, 1], 0.5), sphere([2, 0, 1], 0.5)], 1, freeze=False)
    motion = bake(peer, with_settings(falling, ground={"enabled": False}))
    assert motion.positions()[-1, :, 2] == pytest.approx([1 - GRAVITY / 2] * 2, abs=0.03)


def test_a_hull_rests_on_a_mesh(peer: Engine) -> None:
    corners = np.array(list(np.ndindex(2, 2, 2))) * 0.5 - 0.25
    slope = land.build(lambda x, y: 2 + x / 10, 4, 4)
    motion = bake(peer, scene([hull([1.2, 0.3, 2.5], corners), slope], 1, freeze=False))
    assert errors.land_sinking(motion) == pytest.approx(0, abs=0.003)


def test_a_capsule_on_a_ball_joint_swings_as_its_inertia_demands(peer: Engine) -> None:
    radius, half_height, arm, start = 0.5, 0.5, 0.3, 0.1
    heights = np.linspace(-1, 1, 2001)
    squared_radii = radius**2 - np.maximum(np.abs(heights) - half_height, 0) ** 2
    inertia = np.average(squared_radii / 4 + heights**2, weights=squared_radii) + arm**2  # Summed over thin discs.
    tilt = [0, -math.sin(start / 2), 0, math.cos(start / 2)]
    bob = capsule([arm * math.sin(start), 0, 5 - arm * math.cos(start)], radius, half_height, rotation=tilt)
    motion = bake(peer, with_joints(scene([bob], 2, freeze=False), [joint("ball", 0, None, [0, 0, 5])]))
    angles = np.arcsin(motion.positions()[:, 0, 0] / arm)
    assert angles == pytest.approx(start * np.cos(math.sqrt(GRAVITY * arm / inertia) * np.arange(61) / 30), abs=0.003)
    assert errors.joint_gap(motion) < 0.001


def test_welds_hold_a_beam_out_from_the_world(peer: Engine) -> None:
    beam = scene([box([0.5, 0, 3], 0.45), capsule([1.5, 0, 3], 0.4, 0.1, rotation=ALONG_X)], 1, freeze=False)
    motion = bake(peer, with_joints(beam, [joint("fixed", 0, None, [0, 0, 3]), joint("fixed", 1, 0, [1, 0, 3])]))
    assert errors.drift(motion) < 0.01


@pytest.mark.parametrize("kind", ["active", "passive"])
def test_only_bodies_that_share_a_joint_do_not_collide(peer: Engine, kind: str) -> None:
    # The small ball hangs in the large one, on a joint at its centre. The box is joined to another, and lands on top.
    bodies = [sphere([0, 0, 0.7], 0.2), sphere([0, 0, 0.5], 0.5, kind=kind), box([0, 0, 1.15], 0.1)]
    bodies.append(sphere([0, 0, 1.15], 0.05))
    joints = [joint("ball", 0, 1, [0, 0, 0.7]), joint("fixed", 2, 3, [0, 0, 1.15])]
    motion = bake(peer, with_joints(scene(bodies, 0.3, freeze=False), joints))
    assert motion.matrices[-1, :, 14] == pytest.approx([0.7, 0.5, 1.1, 1.1], abs=0.003)


@pytest.mark.parametrize("name", ["chains", "welded", "terrain"])
def test_a_load_holds_together(peer: Engine, name: str) -> None:
    load = LOADS[name]
    assert abs(load.error(bake(peer, with_settings(load.scene(0.01, seed=0), to=1)))) < 0.2


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (with_joints(PAIR, [{**BALL_JOINT, "type": "hinge"}]), "a joint of type hinge is not supported"),
        (with_joints(PAIR, [{**BALL_JOINT, "collide": True}]), "joint.collide is not supported"),
        (with_joints(PAIR, [{"type": "ball", "a": "b0"}]), "a joint without an anchor is not supported"),
        (with_joints(PAIR, [{**BALL_JOINT, "b": "b2"}]), "exactly one body with the id b2"),
        (with_joints(PAIR, [{**BALL_JOINT, "b": "b0"}]), "cannot join a body to itself"),
        (with_joints(PAIR, [joint("ball", 1, None, [0, 0, 0])]), "without an active body is not supported"),
        (with_settings(PAIR, ground={"height": 1}), "settings.ground.height is not supported"),
        (one_shape({"cylinder": {"radius": 1, "half_height": 1}}), "shape.cylinder is not supported"),
        (one_shape({"capsule": {"radius": 0, "half_height": 1}}), "a capsule's sizes must be positive"),
        (one_shape(triangle(0, 1, 2), "active"), "an active mesh is not supported"),
        (one_shape(triangle(0, 1, 3)), "a mesh has no point 3"),
        (one_shape(triangle(0, 1)), "the length of mesh.triangles must be a multiple of 3"),
        (one_shape(triangle()), "a mesh needs one or more triangles"),
    ],
)
def test_unsupported_input_is_named(peer: Engine, bad: Scene, message: str) -> None:
    with pytest.raises(BenchError, match=f"exited with 2: .*{message}"):
        bake(peer, bad)
