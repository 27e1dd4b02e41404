"""Measures a bake's error, in metres, from its matrices alone."""

from dataclasses import dataclass

import numpy as np

from bench import cubes, land
from bench.scenes import Floats, Scene, active_count, length

FRAMES_BEFORE_THE_BALL = 8


@dataclass(frozen=True)
class Motion:
    """A scene and its matrices, of shape (frames, bodies, 16)."""

    scene: Scene
    matrices: Floats

    def positions(self) -> Floats:
        """The active bodies' positions in every frame."""
        return self.matrices[:, : active_count(self.scene), 12:15]

    def last_poses(self) -> tuple[Floats, Floats]:
        """The active bodies' positions and rotation matrices in the last frame."""
        last = self.matrices[-1, : active_count(self.scene)].reshape(-1, 4, 4).swapaxes(1, 2)
        return last[:, :3, 3], last[:, :3, :3]

    def last_hull_points(self) -> Floats:
        """The points of all active bodies in the last frame, for a scene whose hulls have equally many."""
        centres, rotations = self.last_poses()
        hulls = np.array([body["shape"]["hull"]["points"] for body in self.scene["bodies"][: len(centres)]])
        points: Floats = hulls.reshape(len(centres), -1, 3) @ rotations.swapaxes(1, 2) + centres[:, None]
        return points.reshape(-1, 3)

    def shape_size(self, kind: str, field: str) -> float:
        """The size of the first body's shape, for a scene whose cubes or balls are all equal."""
        return float(np.max(self.scene["bodies"][0]["shape"][kind][field]))


def drift(motion: Motion) -> float:
    """The farthest that any body gets from its start."""
    return _farthest(motion.positions())


def drift_before_the_ball(motion: Motion) -> float:
    """The farthest that any brick gets from its start before the ball, which is the last body, arrives."""
    return _farthest(motion.positions()[:FRAMES_BEFORE_THE_BALL, :-1])


def cube_overlap(motion: Motion) -> float:
    """The deepest overlap among equal cubes and the ground, in the last frame."""
    poses, half = motion.last_poses(), motion.shape_size("box", "half")
    return float(np.concatenate([cubes.ground_depths(*poses, half), cubes.pair_depths(*poses, half)]).max(initial=0))


def ball_overlap(motion: Motion) -> float:
    """The deepest overlap among equal balls, in the last frame."""
    centres, _ = motion.last_poses()
    closest = min(float(length(centres[i + 1 :] - centres[i]).min()) for i in range(len(centres) - 1))
    return 2 * motion.shape_size("sphere", "radius") - closest


def hull_sinking(motion: Motion) -> float:
    """The deepest that any hull is in the ground, in the last frame."""
    return -float(motion.last_hull_points()[:, 2].min())


def land_sinking(motion: Motion) -> float:
    """The deepest that any hull is in the land, which is the last body, in the last frame."""
    depths = land.depths(motion.scene["bodies"][-1], motion.last_hull_points())
    return float(depths.max()) if depths.size else 0


def joint_gap(motion: Motion) -> float:
    """The farthest apart that the two ends of any joint get, in any frame."""
    joints = motion.scene["joints"]
    indices = {body["id"]: i for i, body in enumerate(motion.scene["bodies"])}
    world = len(indices)
    ends = np.array([[indices[joint[end]] if end in joint else world for joint in joints] for end in "ab"])

    def placements(frame: Floats) -> Floats:
        """The matrix at each end of each joint. The world counts as one more body, which stays at the origin."""
        matrices: Floats = np.vstack([frame, np.eye(4).ravel()])[ends]
        return matrices.reshape(2, -1, 4, 4).swapaxes(2, 3)

    anchors = np.array([[*joint["anchor"], 1] for joint in joints])
    local_anchors = np.linalg.inv(placements(motion.matrices[0])) @ anchors[..., None]
    widest = 0.0
    for frame in motion.matrices:  # One at a time, since a long bake may not fit in memory.
        on_a, on_b = (placements(frame) @ local_anchors)[..., :3, 0]
        widest = max(widest, float(length(on_a - on_b).max()))
    return widest


def _farthest(positions: Floats) -> float:
    return float(length(positions - positions[0]).max())
