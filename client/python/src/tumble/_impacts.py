"""The recorded impacts of a bake. They are kept in arrays, because a bake may have millions."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

_Index: TypeAlias = int | np.integer[Any]
_Selection: TypeAlias = slice | list[int] | NDArray[Any]
_BATCH = 4096


@dataclass(frozen=True, slots=True)
class Impact:
    """A collision between the bodies with the ids `a` and `b`. If `b` is None, it is the ground.

    It happened at `point` in world space, at `time` in seconds, and `frame` is the first frame at or after that time.
    `a` received `impulse`, in N·s, and `b` received the opposite. `speed` is how fast the surfaces approached, in m/s.
    """

    frame: int
    time: float
    a: str
    b: str | None
    point: tuple[float, float, float]
    impulse: tuple[float, float, float]
    speed: float


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Impacts:
    """A table of impacts in order of time, with one NumPy array for each field of `Impact` and one row per impact.

    Select rows with a boolean mask, a slice or an array of indices. A loop or a single index gives `Impact` records.
    """

    frame: NDArray[np.int32]
    time: NDArray[np.float64]
    a: NDArray[np.object_]
    b: NDArray[np.object_]
    point: NDArray[np.float64]
    impulse: NDArray[np.float64]
    speed: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.time)

    def __iter__(self) -> Iterator[Impact]:
        for start in range(0, len(self), _BATCH):  # Lists are faster to read than arrays, but much larger.
            lists = (column[start : start + _BATCH].tolist() for column in _columns(self))
            for frame, time, a, b, (x, y, z), (jx, jy, jz), speed in zip(*lists, strict=True):
                yield Impact(frame, time, a, b, (x, y, z), (jx, jy, jz), speed)

    @overload
    def __getitem__(self, rows: _Selection) -> "Impacts": ...
    @overload
    def __getitem__(self, rows: _Index) -> Impact: ...
    def __getitem__(self, rows: _Selection | _Index) -> "Impacts | Impact":
        if isinstance(rows, slice | list | np.ndarray):
            return Impacts(*(column[rows] for column in _columns(self)))
        return next(iter(self[[operator.index(rows)]]))

    def __repr__(self) -> str:
        return f"<Impacts: {len(self)}>"


def concatenate(parts: Sequence[Impacts]) -> Impacts:
    return Impacts(*(np.concatenate(arrays) for arrays in zip(*map(_columns, parts), strict=True)))


def _columns(impacts: Impacts) -> list[NDArray[Any]]:
    return [getattr(impacts, column.name) for column in fields(impacts)]
