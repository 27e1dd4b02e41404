"""Makes one `Bake` of a stream's frames."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from tumble._impacts import Impacts, join
from tumble._results import Bake, Header
from tumble._stream import Stream


class _Rows:
    """An array that grows in place."""

    def __init__(self, room: int, *shape: int) -> None:
        self._array = np.empty((room, *shape))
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
        self._array.resize((count, *self._array.shape[1:]), refcheck=False)  # There is no view of it yet.


def gather(stream: Stream) -> Bake:
    with stream:
        room = 1 if stream.until_settled else len(stream.frames)  # The most that there may be need not fit in memory.
        times, matrices = _Rows(room), _Rows(room, len(stream.ids), 4, 4)
        velocities: _Rows | None = None
        impacts: list[Impacts] = []
        for frame in stream:
            times.append(frame.time)
            matrices.append(frame.matrices.swapaxes(1, 2))  # In memory as on the wire.
            if frame.velocities is not None:
                velocities = velocities or _Rows(room, *frame.velocities.shape)
                velocities.append(frame.velocities)
            if frame.impacts is not None and (frame.impacts or not impacts):
                impacts.append(frame.impacts)
    return Bake(
        **{field.name: getattr(stream, field.name) for field in dataclasses.fields(Header)},
        summary=stream.summary,
        times=times.finish(),
        matrices=matrices.finish().swapaxes(2, 3),
        velocities=velocities.finish() if velocities else None,
        impacts=join(impacts) if impacts else None,
    )
