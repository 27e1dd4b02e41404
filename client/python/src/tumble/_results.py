"""The results of a bake."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tumble._impacts import Impacts
from tumble._report import Break, Report


@dataclass(frozen=True, slots=True, eq=False)
class Header:
    """The facts about a bake that are known before its first frame. `Bake` describes them."""

    ids: tuple[str, ...] = field(repr=False)
    frames: Sequence[int]
    samples: int
    until_settled: bool
    fps: float
    solver_revision: int
    job_id: str
    warnings: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Summary:
    """How the whole bake ended, even if you fetched only some of its frames.

    If everything came to rest, `settled` is True and `settled_frame` says from when. Otherwise `unsettled` has the ids
    of the moving bodies. `checksum` covers the whole bake, and `range_checksum` the frames that you received. `steps`
    counts the substeps, and `cached` says that the server reused a stored or running bake. `reused_frames` counts the
    frames that came from an earlier bake, and were not solved again.
    If `partial` is True, the bake was still running, and only `cached`, `range_checksum` and `breaks` so far are known.
    """

    partial: bool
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
    reused_frames: int = 0


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """One frame of a `Stream`, with its `number` and its `time` in seconds. You can keep it and modify its arrays.

    `matrices` has the shape (bodies, 4, 4), and `velocities` (bodies, 6), with the same meaning as in `Bake`. `impacts`
    has the impacts since the previous frame. The last two are None unless the scene's `settings.record` asks for them.
    With `settings.samples`, each sample is a `Frame` of its own, and `sample` counts them from 0 within each `number`.
    """

    number: int
    time: float
    matrices: NDArray[np.float64] = field(repr=False)
    velocities: NDArray[np.float64] | None = field(repr=False)
    impacts: Impacts | None = field(repr=False)
    sample: int = 0

    @property
    def positions(self) -> NDArray[np.float64]:
        """The translations, as a view of `matrices` with the shape (bodies, 3)."""
        return self.matrices[:, :3, 3]


@dataclass(frozen=True, slots=True, eq=False)
class Bake(Header):
    """The frames of a bake, verified against their checksum.

    matrices    Object-to-world matrices for `matrix @ [x, y, z, 1]`, with the shape (frames, bodies, 4, 4).
    ids         The ids of the bodies and then of the bones ("rig/bone"), in the same order as the matrices.
    frames      The frame numbers. If the scene has `until_settled`, they may stop before the scene's end time.
    samples     The scene's `settings.samples`. Each frame but the last has this many rows, in `frames` and every array.
    times       The time on the scene's clock that each row shows, in seconds.
    velocities  Linear (m/s) and then angular (rad/s) velocities, with the shape (frames, bodies, 6).
    impacts     The `Impacts` in these frames. This and `velocities` are None unless `settings.record` asks for them.
    warnings    The scene's warnings. Each was also issued as a `SceneWarning`.
    """

    summary: Summary
    times: NDArray[np.float64] = field(repr=False)
    matrices: NDArray[np.float64] = field(repr=False)
    velocities: NDArray[np.float64] | None = field(repr=False)
    impacts: Impacts | None = field(repr=False)

    @property
    def report(self) -> Report | None:
        """The problems that Tumble found in the whole bake, or None if `summary.partial` is True."""
        return self.summary.report

    @property
    def positions(self) -> NDArray[np.float64]:
        """The translations, as a view of `matrices` with the shape (frames, bodies, 3)."""
        return self.matrices[:, :, :3, 3]
