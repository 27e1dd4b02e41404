"""Collects what a frame's chunks carry besides matrices."""

from array import array

import numpy as np
from numpy.typing import NDArray

from tumble._errors import broken_stream
from tumble._impacts import Impacts
from tumble.v1 import bake_service_pb2 as wire

_VELOCITY_BYTES = 48
_GROUND = -1


class Extras:
    """It lasts for one call, so a frame that a drop cuts short leaves nothing behind."""

    def __init__(self, header: wire.Header, ids: list[str]) -> None:
        self._has_velocities, self._has_impacts = header.record.velocities, header.record.impacts
        self._names = np.array([*ids, None] if self._has_impacts else [None], object)  # The last is the ground's.
        self._velocities = bytearray()
        self._pairs, self._numbers = array("q"), array("d")

    def take(self, chunk: wire.FrameChunk) -> None:
        content = chunk.velocity_bytes
        if len(content) != (chunk.body_count * _VELOCITY_BYTES if self._has_velocities else 0):
            raise broken_stream("velocities are missing")
        self._velocities += content
        body_count = len(self._names) - 1
        for impact in chunk.impacts:
            a, b, point, impulse = impact.a, impact.b, impact.point[:], impact.impulse[:]
            if a >= body_count or b >= body_count or len(point) != 3 or len(impulse) != 3:
                raise broken_stream("an impact is malformed")
            self._pairs.fromlist([a, b if b or impact.HasField("b") else _GROUND])
            self._numbers.fromlist([impact.time, *point, *impulse, impact.speed])

    def end_frame(self, number: int) -> tuple[NDArray[np.float64] | None, Impacts | None]:
        """Gives its velocities and its impacts, and starts on the next."""
        velocities = np.frombuffer(self._velocities, "<f8").reshape(-1, 6) if self._has_velocities else None
        impacts = self._impacts(number) if self._has_impacts else None
        self._velocities, self._pairs, self._numbers = bytearray(), array("q"), array("d")
        return velocities, impacts

    def _impacts(self, frame: int) -> Impacts:
        a, b = self._names[np.asarray(self._pairs)].reshape(-1, 2).T
        rows = np.asarray(self._numbers).reshape(-1, 8)
        return Impacts(np.full(len(rows), frame, np.int32), rows[:, 0], a, b, rows[:, 1:4], rows[:, 4:7], rows[:, 7])
