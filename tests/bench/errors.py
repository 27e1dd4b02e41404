"""Measures a bake's error, in metres, from its matrices alone."""

from dataclasses import dataclass

import numpy as np

from bench import cubes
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
    centres, rotations = motion.last_poses()
    points = np.array([body["shape"]["hull"]["points"] for body in motion.scene["bodies"][: len(centres)]])
    heights = np.einsum("bpk,bk->bp", points.reshape(len(centres), -1, 3), rotations[:, 2]) + centres[:, 2:]
    return -float(heights.min())


def _farthest(positions: Floats) -> float:
    return float(length(positions - positions[0]).max())
