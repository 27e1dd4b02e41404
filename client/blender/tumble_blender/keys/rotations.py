"""Converts quaternions to rotation channels without flips. Arrays are indexed by key, object and component."""

import numpy as np
from numpy.typing import NDArray

from ..api import Floats

_TURN = 2 * np.pi
# A vector shorter than this has no reliable direction, so the previous frame's axis or angle is used in its place.
_NOISE = 1e-5


def property_of(mode: str) -> str:
    return {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}.get(mode, "rotation_euler")


def channels(mode: str, start: Floats, quaternions: Floats) -> Floats:
    """Returns the values for a rotation mode's property. Of all equivalent values, the first are nearest to `start`."""
    if mode == "QUATERNION":
        return _same_side(quaternions, start)
    return _axis_angles(quaternions, start) if mode == "AXIS_ANGLE" else _eulers(quaternions, mode, start)


def to_quaternions(mode: str, values: Floats) -> Floats:
    """Returns the unit quaternions that Blender makes of a list of values for a rotation mode's property."""
    if mode == "QUATERNION":
        return _unit(values)
    if mode == "AXIS_ANGLE":
        return np.hstack([np.cos(values[:, :1] / 2), np.sin(values[:, :1] / 2) * _unit(values[:, 1:])])
    axes, handedness = _axes_of(mode)
    halves = (values[:, axes] * handedness).T / 2
    (ci, cj, ck), (si, sj, sk) = np.cos(halves), np.sin(halves)
    vectors = np.transpose([si * cj * ck - ci * sj * sk, ci * sj * ck + si * cj * sk, ci * cj * sk - si * sj * ck])
    return np.column_stack([ci * cj * ck + si * sj * sk, (vectors * handedness)[:, np.argsort(axes)]])


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return unit


def _axes_of(order: str) -> tuple[list[int], Floats]:
    """Returns the axes of an Euler order, and the signs that make them right-handed."""
    return ["XYZ".index(letter) for letter in order], np.array([1, 1, 1 if order in "XYZXY" else -1], float)


def _previous(values: Floats, start: Floats) -> Floats:
    return np.concatenate([start[None], values[:-1]])


def _same_side(vectors: Floats, start: Floats) -> Floats:
    """Negates each vector that points away from the previous frame's."""
    flips = (vectors * _previous(vectors, start)).sum(axis=-1, keepdims=True) < 0
    aligned: Floats = vectors * np.cumprod(np.where(flips, -1.0, 1.0), axis=0)
    return aligned


def _forward_fill(values: Floats, known: NDArray[np.bool_], start: Floats) -> Floats:
    """Replaces each value that is not `known` with the most recent one that is."""
    latest = np.maximum.accumulate(np.where(known, np.arange(1, len(values) + 1)[:, None], 0))
    filled: Floats = np.concatenate([start[None], values])[latest, np.arange(len(start))]
    return filled


def _distances(angles: Floats, others: Floats) -> Floats:
    """Returns the sum of the differences between two sets of Euler angles, ignoring whole turns."""
    gaps = angles - others
    distances: Floats = np.abs(gaps - _TURN * np.round(gaps / _TURN)).sum(axis=-1)
    return distances


def _unwrapped(angles: Floats, start: Floats) -> Floats:
    """Adds whole turns, to keep each angle within half a turn of the previous frame's."""
    steps = angles - _previous(angles, start)
    unwrapped: Floats = angles - _TURN * np.cumsum(np.round(steps / _TURN), axis=0)
    return unwrapped


def _axis_angles(quaternions: Floats, start: Floats) -> Floats:
    vectors = quaternions[..., 1:]
    lengths = np.linalg.norm(vectors, axis=-1)
    turned = lengths > _NOISE
    axes = vectors / np.maximum(lengths, _NOISE)[..., None]
    # A rotation of zero has no axis. Use the first real axis from the start, so that the axis does not jump to it.
    first = np.where(turned.any(axis=0)[:, None], axes[turned.argmax(axis=0), np.arange(len(start))], [0.0, 1.0, 0.0])
    axes = _same_side(_forward_fill(axes, turned, first), start[:, 1:])
    angles: Floats = 2.0 * np.arctan2((vectors * axes).sum(axis=-1), quaternions[..., 0])
    return np.dstack([_unwrapped(angles, start[:, 0]), axes])


def _eulers(quaternions: Floats, order: str, start: Floats) -> Floats:
    """Solves for the sum and the difference of the outer angles, because gimbal lock loses only one of the two."""
    axes, handedness = _axes_of(order)
    w, (i, j, k) = quaternions[..., 0], np.moveaxis(quaternions[..., 1:][..., axes] * handedness, -1, 0)
    start = start[:, axes] * handedness
    first, _, last = start.T
    sum_size, difference_size = np.hypot(w - j, i + k), np.hypot(w + j, k - i)
    half_sum = _forward_fill(np.arctan2(i + k, w - j), sum_size > _NOISE, (last + first) / 2)
    half_difference = _forward_fill(np.arctan2(k - i, w + j), difference_size > _NOISE, (last - first) / 2)
    middle = 2 * np.arctan2(difference_size, sum_size) - np.pi / 2
    angles = np.dstack([half_sum - half_difference, middle, half_sum + half_difference])

    alternatives = angles * [1, -1, 1] + np.pi  # The second set of Euler angles that gives the same rotation.
    before = _previous(angles, start)
    crossings = _distances(alternatives, before) < _distances(angles, before)
    chosen = np.where((np.cumsum(crossings, axis=0) % 2 == 1)[..., None], alternatives, angles)
    by_axis: Floats = (_unwrapped(chosen, start) * handedness)[..., np.argsort(axes)]
    return by_axis
