"""What a bake gives."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tumble._impacts import Impacts
from tumble._report import Break, Report


@dataclass(frozen=True, slots=True, eq=False)
class Header:
    """What is known before the first frame."""

    ids: tuple[str, ...] = field(repr=False)
    """In the order of the matrices: the bodies', then the bones' as "rig/bone"."""
    frames: range
    """The numbers of the frames that were asked for."""
    until_settled: bool
    """The bake may end early, so until a stream has ended, `frames` is only the most that may come."""
    fps: float
    solver_revision: int
    job_id: str
    warnings: tuple[str, ...]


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
    frame_count: int | None
    report: Report | None = field(repr=False)


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """Every body's placement at one time."""

    number: int
    time: float
    matrices: NDArray[np.float64] = field(repr=False)
    """Shape (bodies, 4, 4), object to world, for `matrix @ [x, y, z, 1]`."""
    velocities: NDArray[np.float64] | None = field(repr=False)
    """Shape (bodies, 6): linear, then angular. None unless the scene's `settings.record` asks for them."""
    impacts: Impacts | None = field(repr=False)
    """Those since the frame before. None unless the scene's `settings.record` asks for them."""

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
    velocities: NDArray[np.float64] | None = field(repr=False)
    """Shape (frames, bodies, 6): linear, then angular. None unless the scene's `settings.record` asks for them."""
    impacts: Impacts | None = field(repr=False)
    """Those of these frames. None unless the scene's `settings.record` asks for them."""

    @property
    def report(self) -> Report | None:
        """The summary's. None if that is partial."""
        return self.summary.report

    @property
    def positions(self) -> NDArray[np.float64]:
        """Shape (frames, bodies, 3): a view of the translations."""
        return self.matrices[:, :, :3, 3]
