"""Finds out what is animated, and plays the scene to see how."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np

from ..api import Floats, Object, Scene
from ..problems import Warnings


def animated_paths(owner: Any) -> set[str]:
    animation = owner.animation_data
    if animation is None:
        return set()
    actions = [animation.action, *(strip.action for track in animation.nla_tracks for strip in track.strips)]
    curves = [*animation.drivers, *(curve for action in actions if action for curve in action.fcurves)]
    return {curve.data_path for curve in curves if not curve.mute}


def warn_of_animated(owner: Any, prefixes: tuple[str, ...], warnings: Warnings, but: Collection[str] = ()) -> None:
    for path in sorted(animated_paths(owner)):
        if path.startswith(prefixes) and path not in but:
            warnings.add(owner, f"{path} is animated, but its value at the first frame holds throughout")


def may_change(obj: Object) -> bool:
    animation = obj.animation_data
    if obj.constraints or (animation and (animation.action or animation.drivers or animation.nla_tracks)):
        return True
    return parent_may_move(obj)


def parent_may_move(obj: Object) -> bool:
    if obj.parent is None:
        return False
    return obj.parent_type != "OBJECT" or obj.parent.type == "CURVE" or may_change(obj.parent)


def world_matrix(obj: Object) -> Floats:
    return np.array(obj.matrix_world, dtype=float)


class Recording:
    """Values at every frame, from one pass through the scene. A pass is slow, so what cannot change is read once."""

    def __init__(self, scene: Scene, frames: range) -> None:
        self._scene, self._frames = scene, frames
        self._readers: dict[tuple[Object, Callable[[Object], Any]], list[Any]] = {}
        self._changing: list[tuple[Object, Callable[[Object], Any]]] = []

    def watch(
        self,
        objects: Iterable[Object],
        read: Callable[[Object], Any],
        changes: Callable[[Object], bool] = may_change,
    ) -> None:
        for obj in objects:
            if (obj, read) not in self._readers:
                self._readers[obj, read] = []
                if changes(obj):
                    self._changing.append((obj, read))

    def play(self) -> None:
        if not self._readers:
            return
        for frame in self._frames if self._changing else self._frames[:1]:
            self._scene.frame_set(frame)
            for obj, read in self._readers if frame == self._frames.start else self._changing:
                self._readers[obj, read].append(read(obj))

    def values(self, obj: Object, read: Callable[[Object], Any]) -> Floats:
        """One row for each frame, or a single row if the value cannot change."""
        return np.array(self._readers[obj, read], dtype=float)
