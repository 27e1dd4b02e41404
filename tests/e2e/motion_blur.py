"""Measures how an exported bake plays between its frames, against the same scene baked with `samples`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def errors(played: Floats, truth: Floats, centre: Sequence[float] = (0, 0, 0)) -> tuple[float, float]:
    """Returns the largest angle in degrees between two lists of matrices, and the largest distance at a local point."""
    turns = played[..., :3, :3] @ np.linalg.inv(truth[..., :3, :3])
    chords = np.linalg.norm(turns - np.eye(3), axis=(-2, -1)) / np.sqrt(8)
    strays = np.linalg.norm((played - truth) @ np.array([*centre, 1.0]), axis=-1)
    return float(np.degrees(2 * np.arcsin(min(chords.max(), 1)))), float(strays.max())


def assert_blurs(
    played: Floats, truth: Floats, size: float, centre: Sequence[float] = (0, 0, 0), name: Any = ""
) -> None:
    """Asserts what the manual promises: 1 degree, and 1% of the body's size."""
    degrees, metres = errors(played, truth, centre)
    assert degrees < 1, (name, degrees)
    assert metres < 0.01 * size, (name, metres / size)
