"""Samples what a stage animates, as keys on the scene's clock."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from pxr import Gf, Usd, UsdGeom

from tumble_usd.errors import BadInputError
from tumble_usd.stage import Json, Stage, carriers, is_degenerate, rotation_of

ALWAYS = (-math.inf, math.inf)  # The time samples of what may move at any time, as a spline does.

_DEFAULT_SECONDS = 3
_MAX_FRAME_RATE = 240  # More time codes a second are ticks, not frames.
_MAX_ANIMATED_FRAMES = 100_000
_MAX_HALVINGS = 6
_CHECKED_FRACTION = 0.382  # At a half or a third, whole turns between two keys could go unseen.
_MAX_ANGLE_ERROR = 1e-3  # Radians.
_MAX_STRAY = 0.01  # Of the distance between two keys.


class Clock:
    """The frames of the bake. Its arguments are in seconds, and all else is in time codes."""

    def __init__(self, stage: Stage, fps: float | None, to: float | None) -> None:
        usd = stage.usd
        follows_rate = not usd.HasAuthoredMetadata("framesPerSecond") and stage.rate <= _MAX_FRAME_RATE
        self.fps: float = fps or (stage.rate if follows_rate else usd.GetFramesPerSecond())
        if not 0 < self.fps < math.inf:
            raise BadInputError(f"framesPerSecond: must be above 0, but is {self.fps:g}")
        self._stage = stage
        self._step = stage.rate / self.fps
        has_range = usd.HasAuthoredMetadata("endTimeCode") and usd.GetEndTimeCode() > stage.start
        self._end: float | None = to * stage.rate if to is not None else usd.GetEndTimeCode() if has_range else None
        self._latest = stage.start + _DEFAULT_SECONDS * stage.rate

    def settings(self) -> Json:
        """Without a time range, the bake lasts until the last key that has been asked for."""
        start, rate = self._stage.start, self._stage.rate
        end = self._latest if self._end is None else self._end
        return {"fps": self.fps, "from": start / rate, "to": end / rate, "first_frame": round(start / self._step)}

    def times(self, prim: Usd.Prim, samples: Iterable[float]) -> list[float]:
        """The start, these time samples, and each frame between them. With ALWAYS among them, that is every frame."""
        start = self._stage.start
        whole = {-math.inf: start, math.inf: self._latest if self._end is None else self._end + self._step}
        authored = sorted(whole.get(time, time) for time in samples) or [start]
        last = authored[-1] if self._end is None else min(authored[-1], self._end + self._step)
        frames = range(max(0, math.ceil((authored[0] - start) / self._step)), int((last - start) / self._step) + 1)
        if len(frames) > _MAX_ANIMATED_FRAMES:
            raise BadInputError(f"{prim.GetPath()}: is animated for over {_MAX_ANIMATED_FRAMES} frames; use --to")
        self._latest = max(self._latest, last)
        wanted = [start, *(start + frame * self._step for frame in frames), *authored]
        return sorted({round(time, 6): time for time in wanted if start <= time <= max(start, last)}.values())

    def transform_keys(self, prim: Usd.Prim) -> list[Json]:
        """Keys that follow the prim's world transform, between the frames too. There are none if it stands still."""
        if not self._stage.moves(prim):
            return []
        times = self.times(prim, transform_samples(carriers(prim)))
        path = [(time, matrix) for time in times if not is_degenerate(matrix := self._stage.world(prim, time))]
        refined = path[:1]
        for first, last in pairwise(path):
            refined += [*self._between(prim, first, last, _MAX_HALVINGS), last]
        return self.matrix_keys(refined)

    def matrix_keys(self, path: Sequence[tuple[float, Gf.Matrix4d]]) -> list[Json]:
        stage = self._stage
        return [{"time": time / stage.rate, "matrix": stage.in_metres(matrix)} for time, matrix in changes(path)]

    def release_time(self, prim: Usd.Prim, keys: list[Json]) -> float:
        """When an active body's animation ends, in seconds."""
        if self._end is None or keys[-1]["time"] < self._end / self._stage.rate:
            return float(keys[-1]["time"])
        self._stage.warn(prim, "it is animated until the bake ends, so it is never released")
        return self._end / self._stage.rate

    def periods(self, attribute: Usd.Attribute) -> list[tuple[float, float]]:
        """When an attribute is true: each start and end, in seconds. The last may end at infinity."""
        start, rate = self._stage.start, self._stage.rate
        switches: list[float] = []
        for time in [start, *(time for time in attribute.GetTimeSamples() if time > start)]:
            if bool(attribute.Get(time)) == (len(switches) % 2 == 0):
                switches.append(time / rate)
        return list(zip(switches[::2], [*switches[1::2], math.inf], strict=False))

    def _between(
        self, prim: Usd.Prim, first: tuple[float, Gf.Matrix4d], last: tuple[float, Gf.Matrix4d], halvings: int
    ) -> Iterator[tuple[float, Gf.Matrix4d]]:
        """The keys that keep a straight line and the shortest arc near to the animation."""
        truth = self._stage.world(prim, first[0] + _CHECKED_FRACTION * (last[0] - first[0]))
        if halvings == 0 or _is_on_the_way(first[1], truth, last[1]):
            return
        time = (first[0] + last[0]) / 2
        middle = (time, self._stage.world(prim, time))
        if not is_degenerate(middle[1]):
            yield from self._between(prim, first, middle, halvings - 1)
            yield middle
            yield from self._between(prim, middle, last, halvings - 1)


def _is_on_the_way(first: Gf.Matrix4d, truth: Gf.Matrix4d, last: Gf.Matrix4d) -> bool:
    if first == truth == last or is_degenerate(truth):
        return True
    start, end = first.ExtractTranslation(), last.ExtractTranslation()
    stray = (start + (end - start) * _CHECKED_FRACTION - truth.ExtractTranslation()).GetLength()
    error = Gf.Slerp(_CHECKED_FRACTION, rotation_of(first), rotation_of(last)) * rotation_of(truth).GetConjugate()
    rounding = 1e-6 * start.GetLength()
    return bool(
        stray <= _MAX_STRAY * (end - start).GetLength() + rounding
        and 2 * error.GetImaginary().GetLength() <= _MAX_ANGLE_ERROR
    )


def transform_samples(prims: Iterable[Usd.Prim]) -> list[float]:
    """Those of the prims' own transforms."""
    xformables = [UsdGeom.Xformable(prim) for prim in prims if prim.IsA(UsdGeom.Xformable)]
    return [time for one in xformables for op in one.GetOrderedXformOps() for time in samples_of(op.GetAttr())]


def samples_of(attribute: Usd.Attribute) -> Sequence[float]:
    if not attribute or not attribute.ValueMightBeTimeVarying():
        return ()
    return list(attribute.GetTimeSamples()) or ALWAYS


def changes(path: Sequence[tuple[float, Any]]) -> list[tuple[float, Any]]:
    """The keys that differ from the one before or after. There are none if the value is constant."""
    differs = [False, *(first[1] != last[1] for first, last in pairwise(path)), False]
    return [key for index, key in enumerate(path) if differs[index] or differs[index + 1]]
