"""Converts paths to values for the transform properties.

Blender interpolates each number of a rotation on its own, which leaves the shortest arc that a path means. So keys are
added on that arc wherever Blender would stray from it.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .. import matrices
from ..api import Floats
from ..paths import Path
from . import rotations

MAX_ANGLE = math.radians(0.35)  # Tumble's own keys take up to half of the degree that the manual promises.
ROUNDING = 1e-5  # The relative error to expect. Blender keeps seven digits, and loses some with each parent.
CHECKED_FRACTIONS = (0.2113, 0.5, 0.7887)  # Between two keys: the peaks of a quadratic and of a cubic error.

_MAX_KEYS_PER_FRAME = 1024
_MAX_PARTS = 8  # How finely an interval is split at once, since only a part of it may be near gimbal lock.
_BATCH_KEYS = 16_000  # Keys per NumPy call: enough to hide the call's overhead, and few enough for the CPU's cache.

# The columns of an array of poses.
_FRAME, _LOCATION, _SCALE, _QUATERNION = 0, slice(1, 4), slice(4, 7), slice(7, 11)


@dataclass(frozen=True)
class Request:
    path: Path  # In the space of the object's keys.
    mode: str
    rotation: Floats  # This and the next are the object's own values, which the first key stays near.
    scale: Floats
    max_angle: float = MAX_ANGLE  # How far playback may turn from the path, in radians.


@dataclass(frozen=True)
class Keys:
    frames: Floats
    channels: dict[str, Floats]  # For each transform property, a row of values for each of the frames.


def fit(requests: Sequence[Request]) -> list[Keys]:
    keys: dict[int, Keys] = {}
    for mode in dict.fromkeys(request.mode for request in requests):
        paths = {index: request.path.frames for index, request in enumerate(requests) if request.mode == mode}
        poses: dict[int, Floats] = {}
        for batch in _batches(paths):
            poses.update(zip(batch, _poses([requests[index] for index in batch]), strict=True))
        while poses:
            for batch in _batches(poses):
                results = _fit_or_split([requests[index] for index in batch], [poses.pop(index) for index in batch])
                for index, result in zip(batch, results, strict=True):
                    if isinstance(result, Keys):
                        keys[index] = result
                    else:
                        poses[index] = result
    return [keys[index] for index in range(len(requests))]


def _batches(arrays: dict[int, Floats]) -> Iterator[list[int]]:
    """Groups arrays of similar lengths, since each is padded to the longest of its batch."""
    batch: list[int] = []
    for length, index in sorted((len(array), index) for index, array in arrays.items()):
        if batch and length * len(batch) >= _BATCH_KEYS:
            yield batch
            batch = []
        batch.append(index)
    yield batch


def _padded(arrays: list[Floats]) -> Floats:
    """Returns one array that is indexed by key and then by object. The last key of a shorter one is repeated."""
    rows = np.arange(max(map(len, arrays)))
    return np.stack([array.take(rows, axis=0, mode="clip") for array in arrays], axis=1)


def _poses(batch: list[Request]) -> list[Floats]:
    local = _padded([request.path.matrices for request in batch])
    scales, turns = matrices.scale_and_rotation(local, np.array([request.scale for request in batch]))
    is_steady = np.abs(scales / scales[0] - 1).max(axis=(0, 2)) < ROUNDING
    frames = _padded([request.path.frames for request in batch])
    steady = np.where(is_steady[:, None], scales[0], scales)
    table = np.dstack([frames, local[..., :3, 3], steady, matrices.quaternions(turns)])
    return [table[: len(request.path.frames), column] for column, request in enumerate(batch)]


def _fit_or_split(batch: list[Request], poses: list[Floats]) -> Iterator[Keys | Floats]:
    """Yields each object's keys if they play well enough, or else more poses to try."""
    mode, table = batch[0].mode, _padded(poses)
    values = rotations.channels(mode, np.array([request.rotation for request in batch]), table[..., _QUATERNION])
    errors = _errors(mode, values, table[..., _QUATERNION]) / [request.max_angle for request in batch]
    room = np.minimum(np.diff(table[..., _FRAME], axis=0) * _MAX_KEYS_PER_FRAME, _MAX_PARTS)
    parts = np.maximum(np.minimum(np.ceil(np.sqrt(errors)), room), 1).astype(int)
    for column, (own, is_coarse) in enumerate(zip(poses, (parts > 1).any(axis=0), strict=True)):
        if is_coarse:
            yield _split(own, parts[: len(own) - 1, column])
        else:
            turns = {rotations.property_of(mode): values[: len(own), column]}
            yield Keys(own[:, _FRAME], {"location": own[:, _LOCATION], **turns, "scale": own[:, _SCALE]})


def _errors(mode: str, values: Floats, quaternions: Floats) -> Floats:
    """Returns how far Blender turns from the shortest arc after each key but the last, in radians."""
    steps = np.diff(values, axis=0)
    turning = np.abs(steps).max(axis=-1) ** 2 > ROUNDING  # The error is of second order in the step.
    starts, steps, arcs = values[:-1][turning], steps[turning], (quaternions[:-1][turning], quaternions[1:][turning])
    errors = np.zeros(turning.shape)
    errors[turning] = np.max(
        [
            matrices.angles(rotations.to_quaternions(mode, starts + fraction * steps), matrices.slerp(*arcs, fraction))
            for fraction in CHECKED_FRACTIONS
        ],
        axis=0,
    )
    return errors


def _split(poses: Floats, parts: NDArray[np.int_]) -> Floats:
    """Splits the interval after each pose but the last into its number of equal parts."""
    before = np.arange(len(parts)).repeat(parts)
    fractions = (np.arange(len(before)) - (parts.cumsum() - parts)[before]) / parts[before]
    split = poses[before]
    added = fractions > 0
    starts, ends = split[added], poses[before[added] + 1]
    split[added] = starts + (ends - starts) * fractions[added, None]
    split[added, _QUATERNION] = matrices.slerp(starts[:, _QUATERNION], ends[:, _QUATERNION], fractions[added])
    return np.concatenate([split, poses[-1:]])
