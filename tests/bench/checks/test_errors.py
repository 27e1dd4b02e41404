"""The error measures, against answers worked out from the geometry."""

import itertools
import math

import numpy as np
import pytest

from bench import cubes, errors, land
from bench.errors import Motion
from bench.loads import LOADS, packed_pile
from bench.scenes import Body, Floats, Joint, box, hull, joint, scene, sphere, with_joints

DIAGONAL = math.sqrt(0.5)  # From the centre of a unit cube to the middle of an edge.
SPIKE = np.array([[0.4, 0, 0], [0, 0.1, 0], [0, 0, 0.1], [-0.1, -0.1, -0.1]])


def turn(axis: int, degrees: float) -> list[float]:
    half = math.radians(degrees) / 2
    return [*(np.eye(3)[axis] * math.sin(half)), math.cos(half)]


def matrix(body: Body) -> Floats:
    x, y, z, w = body.get("rotation", [0, 0, 0, 1])
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    placement = np.eye(4)
    placement[:3, :3] += 2 * w * cross + 2 * cross @ cross
    placement[:3, 3] = body["position"]
    return placement.T.ravel()


def still(*bodies: Body) -> Motion:
    return Motion(scene(bodies, 0.3, freeze=False), np.tile([matrix(body) for body in bodies], (10, 1, 1)))


def joined(motion: Motion, *joints: Joint) -> Motion:
    return Motion(with_joints(motion.scene, joints), motion.matrices)


@pytest.mark.parametrize(
    ("bodies", "expected"),
    [
        pytest.param([box([0, 0, 1], 0.5), box([1.1, 0, 1], 0.5)], 0, id="apart"),
        pytest.param([box([0, 0, 1], 0.5), box([0.97, 0.2, 1.3], 0.5)], 0.03, id="face to face"),
        pytest.param([box([0, 0, 0.48], 0.5)], 0.02, id="face in the ground"),
        pytest.param([box([0, 0, DIAGONAL - 0.04], 0.5, rotation=turn(0, 45))], 0.04, id="edge in the ground"),
        pytest.param(
            [box([0, 0, 1], 0.5, rotation=turn(0, 45)), box([0, 0, 0.99 + 2 * DIAGONAL], 0.5, rotation=turn(1, 45))],
            0.01,
            id="crossed edges",
        ),
        pytest.param([box([0, 0, 1], 0.5), box([0, 0, 0], 3, kind="passive")], 0, id="passive"),
    ],
)
def test_cube_overlap(bodies: list[Body], expected: float) -> None:
    assert errors.cube_overlap(still(*bodies)) == pytest.approx(expected)


def test_the_sweep_finds_every_near_pair() -> None:
    centres = np.random.default_rng(0).uniform(0, 4, (100, 3))
    expected = [[a, b] for a, b in itertools.combinations(range(100), 2) if math.dist(centres[a], centres[b]) < 1]
    assert sorted(cubes.near_pairs(centres, 1).tolist()) == expected


def test_every_batch_of_pairs_is_measured(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(cubes, "PAIRS_AT_ONCE", 2)
    row = still(*(box([x, 0, 1], 0.5) for x in (0, 0.99, 1.97, 2.94)))
    assert sorted(cubes.pair_depths(*row.last_poses(), 0.5)) == pytest.approx([0.01, 0.02, 0.03])


def test_ball_overlap_uses_the_closest_pair_in_the_last_frame() -> None:
    motion = still(sphere([0, 0, 1], 0.3), sphere([5, 0, 1], 0.3), sphere([0.3, 0.4, 1], 0.3))
    motion.matrices[-2, 1, 12] = 0
    assert errors.ball_overlap(motion) == pytest.approx(0.1)


def test_hull_sinking_follows_the_rotation() -> None:
    motion = still(hull([0, 0, 0.35], SPIKE), hull([2, 0, 0.35], SPIKE, rotation=turn(1, 90)))
    assert errors.hull_sinking(motion) == pytest.approx(0.05)


def test_the_lands_depths_follow_its_triangles() -> None:
    bumpy = land.build(lambda x, y: np.sin(3 * x + y**2), 3, 4)
    mesh = bumpy["shape"]["mesh"]
    corners = np.reshape(mesh["points"], (-1, 3))[np.reshape(mesh["triangles"], (-1, 3))]
    assert (np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 2] > 0).all()
    for weights in ([0.2, 0.3, 0.5], [0.7, 0.2, 0.1], [0, 1, 0], [0, 0, 1]):
        points = np.array(weights) @ corners - [0, 0, 0.02]
        assert land.depths(bumpy, points) == pytest.approx([0.02] * 32)


def test_land_sinking_uses_the_last_frame_and_ignores_hulls_beyond_the_rim() -> None:
    slope = land.build(lambda x, y: x / 2, 4, 2)
    motion = still(hull([2, 1, 1.35], SPIKE, rotation=turn(1, 90)), hull([5, 0, -9], SPIKE), slope)
    motion.matrices[-2, 0, 14] -= 1
    assert errors.land_sinking(motion) == pytest.approx(0.05)
    assert errors.land_sinking(still(hull([5, 0, -9], SPIKE), slope)) == 0


def test_joint_gap_counts_a_joint_that_closes_again() -> None:
    row = still(*(box([x, 0, 1], 0.5) for x in range(3)))
    motion = joined(row, joint("fixed", 1, 0, [0.5, 0, 1]), joint("fixed", 2, 1, [1.5, 0, 1]))
    motion.matrices[2:, :, 13] += 7
    motion.matrices[4, 2, 12:15] += [0.003, 0, -0.004]
    assert errors.joint_gap(motion) == pytest.approx(0.005)


@pytest.mark.parametrize(
    ("position", "expected"),
    [pytest.param([2, 1, 5], 0, id="about the anchor"), pytest.param([3, 0, 5], math.sqrt(2), id="about its centre")],
)
def test_joint_gap_follows_a_body_that_turns_on_a_joint_to_the_world(position: list[float], expected: float) -> None:
    motion = joined(still(box([3, 0, 5], 0.5, rotation=turn(2, 30))), joint("ball", 0, None, [2, 0, 5]))
    motion.matrices[5, 0] = matrix(box(position, 0.5, rotation=turn(2, 120)))
    assert errors.joint_gap(motion) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "count", "reach"), [("chains", 124, 0.1), ("welded", 200, 0.2)])
def test_each_joint_lies_midway_between_neighbours(name: str, count: int, reach: float) -> None:
    load = LOADS[name].scene(0.03, seed=0)
    positions = {body["id"]: body["position"] for body in load["bodies"]}
    distances = [math.dist(j["anchor"], positions[j[end]]) for j in load["joints"] for end in "ab" if end in j]
    assert len(load["joints"]) == count
    assert distances == pytest.approx([reach] * len(distances))


def test_drift_counts_a_body_that_comes_back() -> None:
    motion = still(box([0, 0, 1], 0.5), box([2, 0, 1], 0.5))
    motion.matrices[4, 1, 12:15] += [0.003, 0, -0.004]
    assert errors.drift(motion) == pytest.approx(0.005)


def test_the_walls_drift_ignores_the_ball_and_its_impact() -> None:
    motion = still(box([0, 0, 1], 0.5), sphere([0, -6, 1], 1))
    motion.matrices[1:, 1, 13] += 1
    motion.matrices[7, 0, 14] -= 0.002
    motion.matrices[8:, 0, 13] += 1
    assert errors.drift_before_the_ball(motion) == pytest.approx(0.002)


def test_the_packed_pile_starts_without_overlap() -> None:
    assert errors.cube_overlap(still(*packed_pile(250, seed=0)["bodies"])) == 0
