"""Converts the baked world matrices of bones to values for their transform properties."""

from typing import Any

import numpy as np

from ..api import Floats, Matrix
from ..export.rigs import Rig
from ..paths import Path
from . import channels, overrides, rotations


def keyed(rig: Rig) -> list[Any]:
    return [rig.obj.pose.bones[name] for name in rig.keyed]


def fit(rig: Rig, worlds: Floats) -> dict[str, channels.Keys]:
    """Returns the keys of each bone, by its owner. `worlds` is as `Rig.poses`."""
    poses = dict(zip(rig.names, (np.linalg.inv(rig.placements)[:, None] @ worlds).swapaxes(0, 1), strict=True))
    requests = []
    for bone in keyed(rig):
        rotation = np.array(getattr(bone, rotations.property_of(bone.rotation_mode))[:])
        path = Path(np.array(rig.frames, float), _in_own_space(bone.bone, poses))
        requests.append(channels.Request(path, bone.rotation_mode, rotation, np.ones(3)))
    return dict(zip(map(overrides.owner_of, keyed(rig)), channels.fit(requests), strict=True))


def _in_own_space(bone: Any, poses: dict[str, Floats]) -> Floats:
    """Blender does this, since it depends on what the bone inherits from its parent."""
    parent, own = bone.parent, []
    for frame, pose in enumerate(poses[bone.name]):
        above = {}
        if parent:
            above = {"parent_matrix": Matrix(poses[parent.name][frame]), "parent_matrix_local": parent.matrix_local}
        own.append(np.array(bone.convert_local_to_pose(Matrix(pose), bone.matrix_local, invert=True, **above), float))
    return np.array(own)
