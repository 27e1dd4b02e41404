"""Turns one quaternion a frame into rotation channels that never jump."""

import numpy as np
from numpy.typing import NDArray

from ..api import Floats

_TURN = 2 * np.pi
# Under this, an axis or angle is rounding noise, and the one before it is as good.
_NOISE = 1e-5


def property_of(mode: str) -> str:
    return {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}.get(mode, "rotation_euler")


def channels(mode: str, start: Floats, quaternions: Floats) -> Floats:
    """Values for the property of a rotation mode. Of all that would do, they begin with the nearest to `start`."""
    if mode == "QUATERNION":
        return _same_side(quaternions, start)
    return _axis_angles(quaternions, start) if mode == "AXIS_ANGLE" else _eulers(quaternions, mode, start)


def _same_side(vectors: Floats, start: Floats) -> Floats:
    """Negates each that points away from the one before."""
    before = np.vstack([start, vectors[:-1]])
    signs = np.cumprod(np.where((vectors * before).sum(axis=1) < 0, -1.0, 1.0))
    aligned: Floats = vectors * signs[:, None]
    return aligned


def _hold(values: Floats, known: NDArray[np.bool_], start: Floats | float) -> Floats:
    """Replaces each value that is not known with the last that was."""
    latest = np.maximum.accumulate(np.where(known, np.arange(1, len(values) + 1), 0))
    held: Floats = np.concatenate([np.array([start]), values])[latest]
    return held


def _distances(angles: Floats, others: Floats) -> Floats:
    """Between rows, with whole turns left out."""
    gaps = angles - others
    distances: Floats = np.abs(gaps - _TURN * np.round(gaps / _TURN)).sum(axis=1)
    return distances


def _unwound(angles: Floats, start: Floats | float) -> Floats:
    """Adds whole turns, to keep each within half a turn of the one before."""
    steps = np.diff(angles, axis=0, prepend=np.array([start]))
    unwound: Floats = angles - _TURN * np.cumsum(np.round(steps / _TURN), axis=0)
    return unwound


def _axis_angles(quaternions: Floats, start: Floats) -> Floats:
    vectors = quaternions[:, 1:]
    lengths = np.linalg.norm(vectors, axis=1)
    turned = lengths > _NOISE
    axes = vectors / np.maximum(lengths, _NOISE)[:, None]
    # With no turn any axis is right, and the first that matters saves a swing to it.
    first = axes[turned.argmax()] if turned.any() else np.array([0.0, 1.0, 0.0])
    axes = _same_side(_hold(axes, turned, first), start[1:])
    angles: Floats = 2.0 * np.arctan2((vectors * axes).sum(axis=1), quaternions[:, 0])
    return np.column_stack([_unwound(angles, start[0]), axes])


def _eulers(quaternions: Floats, order: str, start: Floats) -> Floats:
    """Finds the sum and the difference of the outer angles, since gimbal lock loses only one of the two."""
    axes = ["XYZ".index(letter) for letter in order]
    handedness = np.array([1, 1, 1 if order in "XYZXY" else -1])
    w, (i, j, k) = quaternions[:, 0], (quaternions[:, 1:][:, axes] * handedness).T
    first, _, last = start = start[axes] * handedness
    sum_size, difference_size = np.hypot(w - j, i + k), np.hypot(w + j, k - i)
    half_sum = _hold(np.arctan2(i + k, w - j), sum_size > _NOISE, (last + first) / 2)
    half_difference = _hold(np.arctan2(k - i, w + j), difference_size > _NOISE, (last - first) / 2)
    middle = 2 * np.arctan2(difference_size, sum_size) - np.pi / 2
    angles = np.column_stack([half_sum - half_difference, middle, half_sum + half_difference])

    twins = angles * [1, -1, 1] + np.pi  # The other three angles that give each rotation.
    before = np.vstack([start, angles[:-1]])
    crossings = _distances(twins, before) < _distances(angles, before)
    chosen = np.where((np.cumsum(crossings) % 2 == 1)[:, None], twins, angles)
    by_axis: Floats = (_unwound(chosen, start) * handedness)[:, np.argsort(axes)]
    return by_axis
