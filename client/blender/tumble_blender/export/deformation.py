"""Samples the meshes of Deforming rigid bodies at every frame, as mesh keys."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..api import Json, Object, Scene
from ..problems import BakeError
from .animation import changing_frames
from .clock import Clock
from .meshes import Geometry, Meshes, source_of

_MAX_KEY_POINTS = 2**30 // 24  # A scene is at most 1 GiB, and a point is three 64-bit numbers.

Points = NDArray[np.float32]  # Blender's own precision, which halves the memory that the frames take.


@dataclass
class _Samples:
    first: Geometry
    frames: list[Points]  # A frame in which nothing moved holds the same array as the one before.


def sample(scene: Scene, objects: Collection[Object], meshes: Meshes, clock: Clock) -> dict[Object, Json]:
    """Returns the JSON of each mesh that changes. The scene must be at the first frame, and is left there."""
    if not objects:
        return {}
    samples = {obj: _Samples(meshes.read(obj, source_of(obj)), []) for obj in objects}
    room = _MAX_KEY_POINTS
    for frame in clock.frames:
        scene.frame_set(frame)
        for obj, sampled in samples.items():
            room -= _add_frame(obj, frame, meshes.read(obj, source_of(obj)), sampled)
            if room < 0:
                raise BakeError(
                    f'"{obj.name}" is Deforming, and by frame {frame} the mesh keys are over the limit of 1 GiB. '
                    "Use a simpler mesh as the collider, or bake fewer frames."
                )
    scene.frame_set(clock.frames.start)
    return {obj: mesh for obj, sampled in samples.items() if (mesh := _describe(sampled, clock))}


def _add_frame(obj: Object, frame: int, geometry: Geometry, samples: _Samples) -> int:
    """Returns the number of new points."""
    # The triangles are not compared, because Blender splits a face differently as it bends.
    if len(geometry.points) != len(samples.first.points) or not np.array_equal(geometry.corners, samples.first.corners):
        raise BakeError(
            f'"{obj.name}" is Deforming, but its vertices or faces at frame {frame} are not those of the first frame. '
            "They may only move. Set its Source to Deform, or disable the modifier that changes them."
        )
    points = geometry.points.astype(np.float32)
    if samples.frames and np.array_equal(points, samples.frames[-1]):
        samples.frames.append(samples.frames[-1])
        return 0
    samples.frames.append(points)
    return len(points)


def _describe(samples: _Samples, clock: Clock) -> Json | None:
    frames = samples.frames
    needed = changing_frames(np.array([now is not before for before, now in pairwise(frames)]))
    if not needed or not len(samples.first.triangles):
        return None
    kept, new_indices = _weld([frames[index] for index in needed])
    return {
        "points": frames[0][kept].ravel(),
        "triangles": new_indices[samples.first.triangles],
        "keys": [{"time": time, "points": frames[at][kept].ravel()} for time, at in clock.timed(needed).items()],
    }


def _weld(frames: list[Points]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Merges the points that are together in every frame, as those of an imported mesh are along its seams.

    Returns the indices of the points to keep, and each point's index among those.
    """
    seen: dict[bytes, int] = {}
    firsts = [seen.setdefault(path.tobytes(), index) for index, path in enumerate(np.stack(frames, axis=1))]
    return np.unique(firsts, return_inverse=True)
