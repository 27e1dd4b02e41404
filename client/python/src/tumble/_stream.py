"""`Stream`, and the collection of a stream's frames into a `Bake`."""

import dataclasses
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tumble._errors import CancelledError, warn
from tumble._impacts import Impacts, concatenate
from tumble._reconnect import Events
from tumble._report import Report, report_warnings
from tumble._results import Bake, Frame, Header, Summary


class Stream:
    """An iterator that yields each `Frame` as it is solved, and verifies the checksum after the last one.

    `ids`, `frames`, `samples`, `until_settled`, `fps`, `solver_revision`, `job_id` and `warnings` mean the same as in
    `Bake`. With `until_settled` the bake may end early, so `frames` is only an upper bound until the stream has ended.
    Warnings about the report's findings are issued, and added to `warnings`, when the stream ends.
    """

    def __init__(self, events: Events) -> None:
        self._events = events
        self._summary: Summary | None = None
        self._frame_count = 0
        header = next(events)
        assert isinstance(header, Header)
        self.ids = header.ids
        self.frames = header.frames
        self.samples = header.samples
        self.until_settled = header.until_settled
        self.fps = header.fps
        self.solver_revision = header.solver_revision
        self.job_id = header.job_id
        self.warnings = header.warnings
        try:
            warn(header.warnings)
        except BaseException:  # The caller's warnings filter has turned a warning into an exception.
            self.close()
            raise

    @property
    def summary(self) -> Summary:
        """The bake's `Summary`. Reading it skips any remaining frames, and waits for the end of the stream."""
        while self._summary is None:
            next(self, None)
        return self._summary

    @property
    def report(self) -> Report | None:
        """The same as `summary.report`, so reading it also skips any remaining frames."""
        return self.summary.report

    def close(self) -> None:
        """Ends the stream, as dropping the last reference to it does. This stops a bake, but not a submitted job."""
        self._events.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frame:
        event = next(self._events, self._summary)
        if isinstance(event, Frame):
            self._frame_count += 1
            return event
        if not isinstance(event, Summary):  # StopIteration would make an incomplete bake look complete.
            raise CancelledError("the stream was closed, or failed, before its end")
        late_warnings = report_warnings(event.report) if self._summary is None else ()
        self._summary = event
        self.warnings = late_warnings + self.warnings
        self.frames = self.frames[: self._frame_count]  # With until_settled, the bake may have ended early.
        self.close()
        warn(late_warnings)
        raise StopIteration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _GrowingArray:
    """An array that is resized in place, so that a large bake is never held in memory twice."""

    def __init__(self, capacity: int, *row_shape: int) -> None:
        self._array = np.empty((capacity, *row_shape))
        self._count = 0

    def append(self, row: NDArray[np.float64] | float) -> None:
        if self._count == len(self._array):
            self._resize(self._count + self._count // 8 + 1)
        self._array[self._count] = row
        self._count += 1

    def finish(self) -> NDArray[np.float64]:
        self._resize(self._count)
        return self._array

    def _resize(self, count: int) -> None:
        self._array.resize((count, *self._array.shape[1:]), refcheck=False)  # Safe, since no view of it exists yet.


def collect(stream: Stream) -> Bake:
    with stream:
        # With until_settled, len(stream.frames) is an upper bound that may be far too large to allocate.
        capacity = 1 if stream.until_settled else len(stream.frames)
        times, matrices = _GrowingArray(capacity), _GrowingArray(capacity, len(stream.ids), 4, 4)
        velocities: _GrowingArray | None = None
        impacts: list[Impacts] = []
        for frame in stream:
            times.append(frame.time)
            matrices.append(frame.matrices.swapaxes(1, 2))  # Stored column-major, as they arrive.
            if frame.velocities is not None:
                velocities = velocities or _GrowingArray(capacity, *frame.velocities.shape)
                velocities.append(frame.velocities)
            if frame.impacts is not None and (frame.impacts or not impacts):
                impacts.append(frame.impacts)
    return Bake(
        **{field.name: getattr(stream, field.name) for field in dataclasses.fields(Header)},
        summary=stream.summary,
        times=times.finish(),
        matrices=matrices.finish().swapaxes(2, 3),
        velocities=velocities.finish() if velocities else None,
        impacts=concatenate(impacts) if impacts else None,
    )
