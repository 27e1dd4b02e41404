"""Turns quaternions into rotation channels that never jump. Arrays are indexed by frame, object and component."""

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


def _earlier(values: Floats, start: Floats) -> Floats:
    return np.concatenate([start[None], values[:-1]])


def _same_side(vectors: Floats, start: Floats) -> Floats:
    """Negates each that points away from the one before."""
    flips = (vectors * _earlier(vectors, start)).sum(axis=-1, keepdims=True) < 0
    aligned: Floats = vectors * np.cumprod(np.where(flips, -1.0, 1.0), axis=0)
    return aligned


def _hold(values: Floats, known: NDArray[np.bool_], start: Floats) -> Floats:
    """Replaces each value that is not known with the last that was."""
    latest = np.maximum.accumulate(np.where(known, np.arange(1, len(values) + 1)[:, None], 0))
    held: Floats = np.concatenate([start[None], values])[latest, np.arange(len(start))]
    return held


def _distances(angles: Floats, others: Floats) -> Floats:
    """Between rows, with whole turns left out."""
    gaps = angles - others
    distances: Floats = np.abs(gaps - _TURN * np.round(gaps / _TURN)).sum(axis=-1)
    return distances


def _unwound(angles: Floats, start: Floats) -> Floats:
    """Adds whole turns, to keep each within half a turn of the one before."""
    steps = angles - _earlier(angles, start)
    unwound: Floats = angles - _TURN * np.cumsum(np.round(steps / _TURN), axis=0)
    return unwound


def _axis_angles(quaternions: Floats, start: Floats) -> Floats:
    vectors = quaternions[..., 1:]
    lengths = np.linalg.norm(vectors, axis=-1)
    turned = lengths > _NOISE
    axes = vectors / np.maximum(lengths, _NOISE)[..., None]
    # With no turn any axis is right, and the first that matters saves a swing to it.
    first = np.where(turned.any(axis=0)[:, None], axes[turned.argmax(axis=0), np.arange(len(start))], [0.0, 1.0, 0.0])
    axes = _same_side(_hold(axes, turned, first), start[:, 1:])
    angles: Floats = 2.0 * np.arctan2((vectors * axes).sum(axis=-1), quaternions[..., 0])
    return np.dstack([_unwound(angles, start[:, 0]), axes])


def _eulers(quaternions: Floats, order: str, start: Floats) -> Floats:
    """Finds the sum and the difference of the outer angles, since gimbal lock loses only one of the two."""
    axes = ["XYZ".index(letter) for letter in order]
    handedness = np.array([1, 1, 1 if order in "XYZXY" else -1])
    w, (i, j, k) = quaternions[..., 0], np.moveaxis(quaternions[..., 1:][..., axes] * handedness, -1, 0)
    start = start[:, axes] * handedness
    first, _, last = start.T
    sum_size, difference_size = np.hypot(w - j, i + k), np.hypot(w + j, k - i)
    half_sum = _hold(np.arctan2(i + k, w - j), sum_size > _NOISE, (last + first) / 2)
    half_difference = _hold(np.arctan2(k - i, w + j), difference_size > _NOISE, (last - first) / 2)
    middle = 2 * np.arctan2(difference_size, sum_size) - np.pi / 2
    angles = np.dstack([half_sum - half_difference, middle, half_sum + half_difference])

    twins = angles * [1, -1, 1] + np.pi  # The other three angles that give each rotation.
    before = _earlier(angles, start)
    crossings = _distances(twins, before) < _distances(angles, before)
    chosen = np.where((np.cumsum(crossings, axis=0) % 2 == 1)[..., None], twins, angles)
    by_axis: Floats = (_unwound(chosen, start) * handedness)[..., np.argsort(axes)]
    return by_axis
