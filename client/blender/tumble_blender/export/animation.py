"""The frame range of a bake, and the sampling of animated values over it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..api import Floats, Object, Scene
from ..problems import BakeError, Warnings


@dataclass(frozen=True)
class Clock:
    frames: range  # The frames that are simulated.
    keyed_frames: range  # The frames that get keys. They start with the scene, which preserves any earlier animation.
    rate: float  # Frames per simulated second: the frame rate divided by the world's Speed.

    @staticmethod
    def of(scene: Scene) -> "Clock":
        world = scene.rigidbody_world
        first, last = world.point_cache.frame_start, world.point_cache.frame_end
        if last <= first:
            raise BakeError(f"The simulation must end after it starts, but its Start is {first} and its End is {last}.")
        if world.time_scale <= 0:
            raise BakeError("The Rigid Body World's Speed is 0, so nothing would move.")
        rate = scene.render.fps / scene.render.fps_base / world.time_scale
        return Clock(range(first, last + 1), range(min(first, scene.frame_start), last + 1), rate)

    @property
    def lead_in(self) -> int:
        """The number of keyed frames before the first simulated one."""
        return self.frames.start - self.keyed_frames.start

    def seconds(self, frame_count: int) -> float:
        return frame_count / self.rate


def changing_frames(moves: NDArray[np.bool_]) -> list[int]:
    """Returns the indices of the frames that need a key, given whether each step between two frames moves anything."""
    needed: list[int] = np.flatnonzero(np.append(moves, False) | np.append(False, moves)).tolist()
    return needed


def animated_paths(owner: Any) -> set[str]:
    animation = owner.animation_data
    if animation is None:
        return set()
    actions = [animation.action, *(strip.action for track in animation.nla_tracks for strip in track.strips)]
    curves = [*animation.drivers, *(curve for action in actions if action for curve in action.fcurves)]
    return {curve.data_path for curve in curves if not curve.mute}


def warn_if_animated(owner: Any, prefixes: tuple[str, ...], warnings: Warnings, skip: Collection[str] = ()) -> None:
    for path in sorted(animated_paths(owner)):
        if path.startswith(prefixes) and path not in skip:
            warnings.add(owner, f"{path} is animated, but the whole bake uses its value at the first frame")


def may_change(obj: Object) -> bool:
    animation = obj.animation_data
    is_animated = animation and (animation.action or animation.drivers or animation.nla_tracks)
    return bool(obj.constraints or is_animated) or parent_may_move(obj)


def parent_may_move(obj: Object) -> bool:
    return obj.parent is not None and (not has_plain_parent(obj) or may_change(obj.parent))


def has_plain_parent(obj: Object) -> bool:
    return bool(obj.parent_type == "OBJECT" and obj.parent.type != "CURVE")  # Not a bone, a vertex or a path.


def world_matrix(obj: Object) -> Floats:
    return np.array(obj.matrix_world, dtype=float)


Reader = Callable[[Object], Any]


class Sampler:
    """Samples values at every frame, in one pass through the scene. That is slow, so constants are read only once."""

    def __init__(self, scene: Scene, frames: range, samples: int = 1) -> None:
        """`samples` is how many times to read in each frame but the last."""
        self._scene, self._frames, self._samples = scene, frames, samples
        self._readers: dict[tuple[Object, Reader], list[Any]] = {}
        self._changing: list[tuple[Object, Reader]] = []

    def watch(self, objects: Iterable[Object], read: Reader, changes: Callable[[Object], bool] = may_change) -> None:
        for obj in objects:
            if (obj, read) not in self._readers:
                self._readers[obj, read] = []
                if changes(obj):
                    self._changing.append((obj, read))

    def play(self) -> None:
        if not self._readers:
            return
        for sample in range((len(self._frames) - 1) * self._samples + 1 if self._changing else 1):
            index, part = divmod(sample, self._samples)
            self._scene.frame_set(self._frames[index], subframe=part / self._samples)
            for obj, read in self._changing if sample else self._readers:
                self._readers[obj, read].append(read(obj))

    def values(self, obj: Object, read: Reader) -> Floats:
        """Returns one row per sample, or a single row if the value cannot change."""
        return np.array(self._readers[obj, read], dtype=float)
