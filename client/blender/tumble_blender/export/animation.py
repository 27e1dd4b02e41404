"""Finds what is animated, and samples it at every frame."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import matrices
from ..api import Floats, Json, Object, Scene
from ..keys import curves
from ..problems import Warnings
from .clock import Clock


def changing_frames(moves: NDArray[np.bool_]) -> list[int]:
    """Returns the indices of the frames that need a key, given whether each step between two frames moves anything."""
    needed: list[int] = np.flatnonzero(np.append(moves, False) | np.append(False, moves)).tolist()
    return needed


def matrix_keys(path: Floats, clock: Clock) -> list[Json]:
    """Returns at least one key, given a matrix for each simulated frame."""
    needed = changing_frames((path[1:] != path[:-1]).any(axis=(1, 2))) or [0]
    return [{"time": time, "matrix": matrices.flat(path[index])} for time, index in clock.timed(needed).items()]


def animated_paths(owner: Any) -> set[str]:
    animation = owner.animation_data
    if animation is None:
        return set()
    users = [animation, *(strip for track in animation.nla_tracks for strip in track.strips)]
    found = [*animation.drivers, *(curve for user in users for curve in curves.read(curves.clip_of(user)))]
    return {curve.data_path for curve in found if not curve.mute}


def animates(*prefixes: str) -> Callable[[Any], bool]:
    """Returns a test of whether anything of an object or a scene that starts like one of these is animated."""
    return lambda owner: any(path.startswith(prefixes) for path in animated_paths(owner))


def warn_if_animated(owner: Any, prefixes: tuple[str, ...], warnings: Warnings) -> None:
    for path in sorted(animated_paths(owner)):
        if path.startswith(prefixes):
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

    def samples(self, obj: Object, read: Reader) -> list[Any]:
        """Returns one value per sample, or a single one if it cannot change."""
        return self._readers[obj, read]

    def values(self, obj: Object, read: Reader) -> Floats:
        return np.array(self.samples(obj, read), dtype=float)
