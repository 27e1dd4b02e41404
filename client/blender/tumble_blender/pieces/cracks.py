"""Shows an uncut copy of a whole until its first crack, and its pieces from then on."""

from collections.abc import Collection

import numpy as np

from ..api import Floats, Json, Object
from ..keys import curves

_APART = 1e-4  # In metres or radians: more than rounding errors, and too little to see.


def first_frame(ids: Collection[str], baked: Floats, breaks: list[Json], frames: range) -> int | None:
    """Returns the first frame with a crack, if any. `baked` has the matrices of the pieces that `ids` names."""
    broken = [each["frame"] for each in breaks if each["a"] in ids and each["b"] in ids]
    # Pieces also part without a break: when a bond bends, or when the mesh has islands that were never glued.
    relative = np.linalg.inv(baked[:, :1]) @ baked
    moved = np.flatnonzero(np.abs(relative - relative[0]).max(axis=(1, 2, 3)) > _APART)
    return min([*broken, *(frames[index] for index in moved[:1])], default=None)


def swap(intact: Object, pieces: list[Object], frame: int | None) -> None:
    for obj in (intact, *pieces):
        starts_hidden = obj != intact
        for path in ("hide_viewport", "hide_render"):
            keys = curves.add(curves.clip_of(obj.animation_data), path).keyframe_points
            states = {0: starts_hidden} if frame is None else {frame - 1: starts_hidden, frame: not starts_hidden}
            for at, is_hidden in states.items():
                keys.insert(at, is_hidden).interpolation = "CONSTANT"
