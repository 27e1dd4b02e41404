"""Assembles the messages of a bake's stream into frames and verifies them. A stream may span several gRPC calls."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import xxhash
from numpy.typing import NDArray

from tumble._errors import DataLossError, RevisionError
from tumble._impacts import Impacts
from tumble._report import Break, to_break, to_report
from tumble._results import Frame, Header, Summary
from tumble.v1 import bake_service_pb2 as wire
from tumble.v1 import report_pb2

_MATRIX_BYTES = 128
_VELOCITY_BYTES = 48
_GROUND = -1  # Indexes the None that follows the ids in _Extras._names.


def _damaged(cause: str) -> DataLossError:
    return DataLossError(f"the stream from the server is damaged: {cause}")


def _frame_of_each_sample(frames: range, samples: int) -> Sequence[int]:
    return frames if samples == 1 else (*(frame for frame in frames[:-1] for _ in range(samples)), *frames[-1:])


class _Extras:
    """Collects the velocities and impacts of the frame that is being received."""

    def __init__(self, header: wire.Header, ids: list[str]) -> None:
        self._has_velocities, self._has_impacts = header.record.velocities, header.record.impacts
        self._names = np.array([*ids, None] if self._has_impacts else [None], object)
        self._velocities, self._pairs, self._numbers = bytearray(), array("q"), array("d")

    def add(self, chunk: wire.FrameChunk) -> None:
        content = chunk.velocity_bytes
        if len(content) != (chunk.body_count * _VELOCITY_BYTES if self._has_velocities else 0):
            raise _damaged("velocities are missing")
        self._velocities += content
        body_count = len(self._names) - 1
        for impact in chunk.impacts:
            a, b, point, impulse = impact.a, impact.b, impact.point[:], impact.impulse[:]
            if a >= body_count or b >= body_count or len(point) != 3 or len(impulse) != 3:
                raise _damaged("an impact is malformed")
            self._pairs.fromlist([a, b if b or impact.HasField("b") else _GROUND])
            self._numbers.fromlist([impact.time, *point, *impulse, impact.speed])

    def end_frame(self, number: int) -> tuple[NDArray[np.float64] | None, Impacts | None]:
        """Returns the frame's velocities and impacts, and starts collecting those of the next frame."""
        velocities = np.frombuffer(self._velocities, "<f8").reshape(-1, 6) if self._has_velocities else None
        impacts = self._impacts(number) if self._has_impacts else None
        self._velocities, self._pairs, self._numbers = bytearray(), array("q"), array("d")
        return velocities, impacts

    def _impacts(self, frame: int) -> Impacts:
        a, b = self._names[np.asarray(self._pairs)].reshape(-1, 2).T
        rows = np.asarray(self._numbers).reshape(-1, 8)
        return Impacts(np.full(len(rows), frame, np.int32), rows[:, 0], a, b, rows[:, 1:4], rows[:, 4:7], rows[:, 7])


@dataclass
class _Call:
    """The state of one gRPC call. It is discarded when the connection drops, along with any incomplete frame."""

    next_index: int = 0  # The sample that must come next, counted from the first that the stream asked for.
    header: wire.Header | None = None
    ids: list[str] = field(default_factory=list)
    extras: _Extras | None = None  # None until all the ids have arrived.
    frame: bytearray = field(default_factory=bytearray)
    checksum: xxhash.xxh64 = field(default_factory=xxhash.xxh64)
    breaks: list[Break] = field(default_factory=list)
    more_report: list[report_pb2.Report] = field(default_factory=list)
    summary: wire.Summary | None = None


class Assembler:
    def __init__(self, options: wire.StreamOptions) -> None:
        self._first = options.first_frame if options.HasField("first_frame") else None
        self._last = options.last_frame if options.HasField("last_frame") else None
        self._header: Header | None = None
        self._checksum = xxhash.xxh64()
        self._call = _Call()
        self.frame_count = 0  # How many `Frame`s were yielded, which is one for each sample.

    def add(self, response: wire.BakeResponse) -> Iterator[Header | Frame]:
        """Yields whatever this message completes. Neither the header nor a frame is yielded twice after a resume."""
        event = response.WhichOneof("event")
        if event == "header":
            self._call.header = response.header
            yield from self._add_ids(response.header.ids)
        elif event == "more_ids":
            yield from self._add_ids(response.more_ids.ids)
        elif event == "frames":
            for chunk in response.frames.chunks:
                yield from self._add_chunk(chunk)
        elif event == "breaks":
            self._call.breaks += map(to_break, response.breaks.breaks)
        elif event == "more_report":
            self._call.more_report.append(response.more_report)
        elif event == "summary":
            self._call.summary = response.summary

    def resume(self, options: wire.StreamOptions) -> None:
        """Prepares for a new call, and changes `options` to ask only for the frames that are still missing."""
        self._call = _Call()
        if self._header:
            frames = self._header.frames
            # The new call must start at a frame that exists, so it may have to repeat the last one. With
            # until_settled, only the frames that have already arrived are known to exist.
            known_count = max(self.frame_count, 1) if self._header.until_settled else len(frames)
            index = min(self.frame_count, known_count - 1)
            self._call.next_index = index - index % self._header.samples
            options.first_frame = frames[self._call.next_index]

    def finish(self) -> Summary:
        call, header, summary = self._call, self._header, self._call.summary
        if not header or not call.header or not summary:
            raise _damaged("it ended early")
        bake_frames = summary.frame_count if header.until_settled and not summary.partial else call.header.frame_count
        last = call.header.first_frame + bake_frames - 1 if self._last is None else self._last
        if self.frame_count != (last - header.frames[0]) * header.samples + 1:
            raise _damaged("it ended early")
        checksum = self._checksum.hexdigest()
        whole = not summary.partial and last - header.frames[0] + 1 == bake_frames
        if call.checksum.hexdigest() != summary.stream_checksum or (whole and checksum != summary.checksum):
            raise _damaged("the frames do not match their checksum")
        if len(call.breaks) != summary.break_count:
            raise _damaged("some broken joints are missing")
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
            reused_frames=summary.reused_frames,
        )

    def _add_ids(self, ids: Iterable[str]) -> Iterator[Header]:
        call, sent = self._call, self._call.header
        call.ids += ids
        if not sent or call.extras or len(call.ids) > sent.body_count:
            raise _damaged("too many ids")
        if len(call.ids) < sent.body_count:
            return
        call.extras = _Extras(sent, call.ids)
        if not self._header:
            first = sent.first_frame if self._first is None else self._first
            end = sent.first_frame + sent.frame_count if self._last is None else self._last + 1
            samples = sent.samples or 1  # A server from before solver revision 5 does not set it.
            self._header = Header(
                ids=tuple(call.ids),
                frames=_frame_of_each_sample(range(first, end), samples),
                samples=samples,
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
            raise _damaged("the ids changed")

    def _add_chunk(self, chunk: wire.FrameChunk) -> Iterator[Frame]:
        call, header, content = self._call, self._header, chunk.matrix_bytes
        if (
            not header
            or not call.extras
            or call.next_index >= len(header.frames)
            or (chunk.frame, chunk.sample) != (header.frames[call.next_index], call.next_index % header.samples)
            or chunk.first_body * _MATRIX_BYTES != len(call.frame)
        ):
            raise _damaged("frames are out of order")
        missing = len(header.ids) - chunk.first_body - chunk.body_count
        if len(content) != chunk.body_count * _MATRIX_BYTES or missing < 0:
            raise _damaged("a frame has the wrong size")
        call.extras.add(chunk)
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
            yield Frame(chunk.frame, chunk.time, matrices, velocities, impacts, chunk.sample)
