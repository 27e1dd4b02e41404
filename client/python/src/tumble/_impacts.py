"""The blows between bodies. They are kept in arrays, for a bake may have millions."""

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
    """A blow between two bodies."""

    frame: int
    """The number of the first frame at or after `time`."""
    time: float
    a: str
    b: str | None
    """None is the ground."""
    point: tuple[float, float, float]
    impulse: tuple[float, float, float]
    """In N·s: what `a` got. `b` got the opposite."""
    speed: float
    """How fast the surfaces were closing."""


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Impacts:
    """An array for each field of `Impact`, with a row for each impact, in order of time.

    A loop or a number as index gives `Impact`s. A slice, a mask or an array of indices selects, as in NumPy.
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
        for start in range(0, len(self), _BATCH):  # Lists are quicker to read than arrays, but far larger.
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


def join(parts: Sequence[Impacts]) -> Impacts:
    """Takes at least one."""
    return Impacts(*(np.concatenate(pieces) for pieces in zip(*map(_columns, parts), strict=True)))


def _columns(impacts: Impacts) -> list[NDArray[Any]]:
    return [getattr(impacts, column.name) for column in fields(impacts)]
