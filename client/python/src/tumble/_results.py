"""What a bake gives."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True, eq=False)
class Header:
    """What is known before the first frame."""

    ids: tuple[str, ...] = field(repr=False)
    """In the order of the matrices: the bodies', then the bones' as "rig/bone"."""
    frames: range
    """The numbers of the frames that were asked for."""
    fps: float
    solver_revision: int
    job_id: str
    warnings: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Break:
    """A joint that gave way, with the time and the number of the first frame at or after it."""

    joint: str
    time: float
    frame: int


@dataclass(frozen=True, slots=True)
class Summary:
    """How the whole bake ended, whatever the range of frames."""

    partial: bool
    """The range ended before the bake did. Only `cached`, `range_checksum` and the `breaks` so far are known."""
    settled: bool | None
    settled_frame: int | None
    unsettled: tuple[str, ...] = field(repr=False)
    breaks: tuple[Break, ...] = field(repr=False)
    steps: int
    solve_seconds: float
    checksum: str | None
    range_checksum: str
    cached: bool


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """Every body's placement at one time."""

    number: int
    time: float
    matrices: NDArray[np.float64] = field(repr=False)
    """Shape (bodies, 4, 4), object to world, for `matrix @ [x, y, z, 1]`."""

    @property
    def positions(self) -> NDArray[np.float64]:
        """Shape (bodies, 3): a view of the translations."""
        return self.matrices[:, :3, 3]


@dataclass(frozen=True, slots=True, eq=False)
class Bake(Header):
    """Frames that have matched their checksum."""

    summary: Summary
    times: NDArray[np.float64] = field(repr=False)
    """Shape (frames,), in seconds."""
    matrices: NDArray[np.float64] = field(repr=False)
    """Shape (frames, bodies, 4, 4), object to world, for `matrix @ [x, y, z, 1]`."""

    @property
    def positions(self) -> NDArray[np.float64]:
        """Shape (frames, bodies, 3): a view of the translations."""
        return self.matrices[:, :, :3, 3]
