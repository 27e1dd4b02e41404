"""A bake, a frame at a time."""

from typing import Self

from tumble._errors import CancelledError, warn
from tumble._follow import Events
from tumble._report import Report
from tumble._results import Frame, Header, Summary


class Stream:
    """Gives each `Frame` once, as it is solved. The checksum is checked after the last.

    Closing or dropping a stream ends its call. That stops a bake, but leaves a submitted job alone.
    """

    def __init__(self, events: Events) -> None:
        self._events = events
        self._summary: Summary | None = None
        self._frame_count = 0
        header = next(events)
        assert isinstance(header, Header)
        self.ids = header.ids
        self.frames = header.frames
        self.until_settled = header.until_settled
        self.fps = header.fps
        self.solver_revision = header.solver_revision
        self.job_id = header.job_id
        self.warnings = header.warnings
        try:
            warn(header.warnings)
        except BaseException:  # The caller's filter makes it an error.
            self.close()
            raise

    @property
    def summary(self) -> Summary:
        """Skips the frames that are left, and so waits for the stream's end."""
        while self._summary is None:
            next(self, None)
        return self._summary

    @property
    def report(self) -> Report | None:
        """The summary's, so it skips the frames that are left too. None if the summary is partial."""
        return self.summary.report

    def close(self) -> None:
        self._events.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frame:
        event = next(self._events, self._summary)
        if isinstance(event, Frame):
            self._frame_count += 1
            return event
        if not isinstance(event, Summary):  # A loop must not take this for the whole bake.
            raise CancelledError("the stream was closed, or failed, before its end")
        self._summary = event
        self.frames = self.frames[: self._frame_count]  # Fewer if the bake ended at rest.
        self.close()
        raise StopIteration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
