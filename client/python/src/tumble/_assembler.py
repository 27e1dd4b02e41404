"""Joins a bake's messages into whole frames and checks them, across any number of calls."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import xxhash

from tumble._errors import RevisionError, broken_stream
from tumble._extras import Extras
from tumble._report import Break, to_break, to_report
from tumble._results import Frame, Header, Summary
from tumble.v1 import bake_service_pb2 as wire
from tumble.v1 import report_pb2

_MATRIX_BYTES = 128


@dataclass
class _Call:
    """What one call has brought so far."""

    next_index: int = 0
    header: wire.Header | None = None
    ids: list[str] = field(default_factory=list)
    extras: Extras | None = None  # Once all the ids have come.
    frame: bytearray = field(default_factory=bytearray)
    checksum: xxhash.xxh64 = field(default_factory=xxhash.xxh64)
    breaks: list[Break] = field(default_factory=list)
    more_report: list[report_pb2.Report] = field(default_factory=list)
    summary: wire.Summary | None = None


class Assembler:
    def __init__(self, asked: wire.StreamOptions) -> None:
        self._first = asked.first_frame if asked.HasField("first_frame") else None
        self._last = asked.last_frame if asked.HasField("last_frame") else None
        self._header: Header | None = None
        self._checksum = xxhash.xxh64()
        self._call = _Call()
        self.frame_count = 0

    def take(self, response: wire.BakeResponse) -> Iterator[Header | Frame]:
        """Gives the header once, and then each frame once."""
        event = response.WhichOneof("event")
        if event == "header":
            self._call.header = response.header
            yield from self._take_ids(response.header.ids)
        elif event == "more_ids":
            yield from self._take_ids(response.more_ids.ids)
        elif event == "frames":
            for chunk in response.frames.chunks:
                yield from self._take_chunk(chunk)
        elif event == "breaks":
            self._call.breaks += map(to_break, response.breaks.breaks)
        elif event == "more_report":
            self._call.more_report.append(response.more_report)
        elif event == "summary":
            self._call.summary = response.summary

    def resume(self, options: wire.StreamOptions) -> None:
        """Makes `options` ask for what is still missing."""
        self._call = _Call()
        if self._header:
            frames = self._header.frames
            # No range is empty, so the last frame may repeat. Any may be the last of a bake that ends at rest.
            surely_there = max(self.frame_count, 1) if self._header.until_settled else len(frames)
            self._call.next_index = min(self.frame_count, surely_there - 1)
            options.first_frame = frames[self._call.next_index]

    def finish(self) -> Summary:
        call, header, summary = self._call, self._header, self._call.summary
        if not header or not call.header or not summary:
            raise broken_stream("it ended early")
        bake_frames = summary.frame_count if header.until_settled and not summary.partial else call.header.frame_count
        end = call.header.first_frame + bake_frames if self._last is None else header.frames.stop
        if header.frames.start + self.frame_count != end:
            raise broken_stream("it ended early")
        checksum = self._checksum.hexdigest()
        whole = not summary.partial and self.frame_count == bake_frames
        if call.checksum.hexdigest() != summary.stream_checksum or (whole and checksum != summary.checksum):
            raise broken_stream("the frames do not match their checksum")
        if len(call.breaks) != summary.break_count:
            raise broken_stream("breaks are missing")
        moving = np.unpackbits(np.frombuffer(summary.unsettled_mask, np.uint8), bitorder="little")
        return Summary(
            partial=summary.partial,
            settled=None if summary.partial else summary.settled,
            settled_frame=summary.settled_frame if summary.HasField("settled_frame") else None,
            unsettled=tuple(header.ids[body] for body in np.flatnonzero(moving[: len(header.ids)])),
            breaks=tuple(call.breaks),
            steps=summary.steps,
            solve_seconds=summary.solve_seconds,
            checksum=None if summary.partial else summary.checksum,
            range_checksum=checksum,
            cached=summary.cached,
            frame_count=None if summary.partial else bake_frames,
            report=to_report(summary.report, call.more_report) if summary.HasField("report") else None,
        )

    def _take_ids(self, ids: Iterable[str]) -> Iterator[Header]:
        call, sent = self._call, self._call.header
        call.ids += ids
        if not sent or call.extras or len(call.ids) > sent.body_count:
            raise broken_stream("too many ids")
        if len(call.ids) < sent.body_count:
            return
        call.extras = Extras(sent, call.ids)
        if not self._header:
            first = sent.first_frame if self._first is None else self._first
            end = sent.first_frame + sent.frame_count if self._last is None else self._last + 1
            self._header = Header(
                ids=tuple(call.ids),
                frames=range(first, end),
                until_settled=sent.until_settled,
                fps=sent.fps,
                solver_revision=sent.solver_revision,
                job_id=sent.job_id,
                warnings=tuple(sent.warnings),
            )
            yield self._header
        elif sent.solver_revision != self._header.solver_revision:
            raise RevisionError(
                f"the server changed from solver revision {self._header.solver_revision} to {sent.solver_revision} "
                "during the stream; start again"
            )
        elif tuple(call.ids) != self._header.ids:
            raise broken_stream("the ids changed")

    def _take_chunk(self, chunk: wire.FrameChunk) -> Iterator[Frame]:
        call, header, content = self._call, self._header, chunk.matrix_bytes
        if (
            not header
            or not call.extras
            or chunk.frame not in header.frames
            or chunk.frame != header.frames.start + call.next_index
            or chunk.first_body * _MATRIX_BYTES != len(call.frame)
        ):
            raise broken_stream("frames are out of order")
        missing = len(header.ids) - chunk.first_body - chunk.body_count
        if len(content) != chunk.body_count * _MATRIX_BYTES or missing < 0:
            raise broken_stream("a frame has the wrong size")
        call.extras.take(chunk)
        call.checksum.update(content)
        call.frame += content
        if missing:
            return
        whole, call.frame = call.frame, bytearray()
        velocities, impacts = call.extras.end_frame(chunk.frame)
        call.next_index += 1
        if call.next_index > self.frame_count:
            self.frame_count += 1
            self._checksum.update(whole)
            matrices = np.frombuffer(whole, "<f8").reshape(-1, 4, 4).swapaxes(1, 2)
            yield Frame(chunk.frame, chunk.time, matrices, velocities, impacts)
