"""The frames of a bake, and the simulated time that each shows. A step leads from one frame to the next."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import Generic, TypeVar

from ..api import Json, Scene
from ..problems import BakeError

Value = TypeVar("Value")

_JUMP_SECONDS = 1e-6  # Between the two keys of a sudden change.


@dataclass(frozen=True)
class Run(Generic[Value]):
    """Consecutive steps in which a value stays the same."""

    value: Value
    steps: range
    start: float
    end: float | None  # None if it lasts to the end, so that a later End can reuse the frames.

    def timing(self) -> Json:
        return {"start": self.start} if self.end is None else {"start": self.start, "duration": self.end - self.start}


def keyed_frames(scene: Scene) -> range:
    """The frames that get keys. They start with the scene, which preserves any earlier animation."""
    cache, render = scene.rigidbody_world.point_cache, scene.render
    first, last = cache.frame_start, cache.frame_end
    if last <= first:
        raise BakeError(f"The simulation must end after it starts, but its Start is {first} and its End is {last}.")
    return range(min(first, math.floor(scene.frame_start * render.frame_map_old / render.frame_map_new)), last + 1)


def speed(scene: Scene) -> float:
    return float(scene.rigidbody_world.time_scale)


class Clock:
    def __init__(self, scene: Scene, keyed: range, speeds: Sequence[float]) -> None:
        """`speeds` has the world's Speed at each keyed frame, or once if it is constant."""
        self.keyed_frames = keyed
        self.frames = range(scene.rigidbody_world.point_cache.frame_start, keyed.stop)  # Those that are simulated.
        self.lead_in = self.frames.start - keyed.start  # The number of keyed frames before the first simulated one.
        speeds = self.world_per_step(speeds)
        top = max(speeds)
        if top <= 0:
            raise BakeError("The Rigid Body World's Speed is 0, so nothing would move.")
        # The solver's frames per simulated second. Slower steps are slow motion of the same simulation.
        self.rate: float = scene.render.fps / scene.render.fps_base / top
        self._speeds = speeds
        self._times = [frames / self.rate for frames in accumulate((each / top for each in speeds), initial=0.0)]

    def seconds(self, index: int) -> float:
        """The time of a simulated frame, which is counted from 0."""
        return self._times[index]

    def times(self) -> list[float]:
        return self._times

    def range_settings(self) -> Json:
        settings = {"fps": self.rate, "first_frame": self.frames.start}
        ends = list(accumulate(len(list(steps)) for _, steps in groupby(self._speeds)))
        if len(ends) == 1:
            return settings | {"to": self._times[-1]}
        return settings | {"retime": [{"frame": self.frames[end], "time": self._times[end]} for end in ends]}

    def per_step(self, samples: Sequence[Value]) -> Sequence[Value]:
        """In Blender, an object's settings in a frame apply to the step that ends at it. `samples` is as `speeds`."""
        return samples[self.lead_in + 1 :] if len(samples) > 1 else [samples[0]] * (len(self.frames) - 1)

    def world_per_step(self, samples: Sequence[Value]) -> Sequence[Value]:
        """But those of the scene and its world apply to the step that starts at it."""
        return samples[self.lead_in : -1] if len(samples) > 1 else self.per_step(samples)

    def timed(self, indices: Iterable[int]) -> dict[float, int]:
        """Returns frames by their time. Of those that share one, because the Speed is 0, it keeps the last."""
        return {self._times[index]: index for index in indices}

    def runs(self, values: Sequence[Value], within: range | None = None) -> list[Run[Value]]:
        """`values` has one for each step. Steps that take no time are passed over."""
        moving = (step for step in within or range(len(values)) if self._speeds[step] > 0)
        runs = []
        for value, group in groupby(moving, values.__getitem__):
            steps = list(group)
            start, end = self._times[steps[0]], self._times[steps[-1] + 1]
            runs.append(Run(value, range(steps[0], steps[-1] + 1), start, end if end < self._times[-1] else None))
        return runs

    def step_keys(self, values: Sequence[Json], within: range | None = None) -> list[Json]:
        """Returns keys that hold each step's value, for something that Tumble interpolates linearly."""
        keys: list[Json] = []
        runs = self.runs(values, within)
        for run in runs:
            delay = min(_JUMP_SECONDS, (self._times[run.steps.start + 1] - run.start) / 2) if keys else 0
            keys.append({"time": run.start + delay, **run.value})
            if run is not runs[-1]:
                keys.append({"time": run.end, **run.value})
        return keys
