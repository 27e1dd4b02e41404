"""Converts the armatures that have spring bones to rigs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .. import matrices
from ..api import Floats, Json, Object, Scene
from ..keys import curves, overrides
from ..keys.curves import Clip
from ..problems import BakeError, Warnings
from .animation import Sampler, matrix_keys, world_matrix
from .clock import Clock
from .order import by_name
from .targets import simulated_ancestor

_ROOT = "Tumble root of"  # Tumble's roots are rigid, so a root that swings gets a parent.


@dataclass(frozen=True, eq=False)
class Rig:
    obj: Object
    clip: Clip
    names: list[str]  # Of the bones that swing, and of all above them.
    keyed: list[str]  # Those that get keys.
    frames: range  # All that get keys.
    placements: Floats  # The armature's world matrix in each of those.
    poses: Floats  # The bones' world matrices as they are animated, by frame and then by bone.

    def ids(self) -> list[str]:
        return [f"{self.obj.name_full}/{name}" for name in self.names]


def settings_of(bone: Any) -> Any:
    """Returns the settings of the bone itself or of the nearest above it that has Tumble Spring, or else None."""
    # Reading the settings of a bone that has none would store them on it.
    chain = (each for each in (bone, *bone.parent_recursive) if each.is_property_set("tumble_spring"))
    return next((each.tumble_spring for each in chain if each.tumble_spring.enabled), None)


def find(scene: Scene) -> list[Object]:
    found = (obj for obj in scene.objects if obj.pose and any(map(settings_of, obj.pose.bones)))
    return by_name(found)


def bone_matrices(obj: Object, names: Sequence[str]) -> Floats:
    worlds: Floats = world_matrix(obj) @ np.array([np.array(obj.pose.bones[name].matrix) for name in names], float)
    return worlds


class Armature:
    def __init__(self, obj: Object, sampler: Sampler) -> None:
        """Call before the sampler plays."""
        self._obj, self._sampler = obj, sampler
        self._swinging = list(filter(settings_of, obj.pose.bones))
        self._names = sorted({each.name for bone in self._swinging for each in (bone, *bone.parent_recursive)})
        self._read = partial(bone_matrices, names=self._names)
        sampler.watch([obj], self._read, lambda _: True)
        sampler.watch([obj], world_matrix, lambda _: True)

    def rig(self, simulated: Collection[Object], clock: Clock, warnings: Warnings) -> Rig:
        obj = self._obj
        if simulated_ancestor(obj, simulated):
            warnings.add(obj, "has a simulated parent, but its bones swing as if its parent were not simulated")
        if overrides.blends_with_strips(obj):
            raise BakeError(f'The action of "{obj.name}" is blended with NLA strips. Push it down to a strip first.')
        for child in obj.children_recursive:
            if child.rigid_body and child not in simulated and self._swings(child):
                warnings.add(child, "follows a spring bone, but collides as if that did not swing")
        poses = self._sampler.values(obj, self._read)
        if not matrices.is_invertible(poses):
            raise BakeError(f'"{obj.name}" has a spring bone, or a bone above one, with a scale of 0 in some frame.')
        # The bake mutes the constraints of the bones that it keys, and these two kinds also pose the bones above.
        reaches_up = any(each.type in ("IK", "SPLINE_IK") for bone in self._swinging for each in bone.constraints)
        keyed = self._names if reaches_up else [bone.name for bone in self._swinging]
        placements = self._sampler.values(obj, world_matrix)
        return Rig(obj, curves.clip_of(obj.animation_data), self._names, keyed, clock.keyed_frames, placements, poses)

    def _swings(self, child: Object) -> bool:
        if child.parent != self._obj:
            return self._swings(child.parent)
        return child.parent_type == "BONE" and any(bone.name == child.parent_bone for bone in self._swinging)


def describe(rig: Rig, clock: Clock) -> Json:
    bones = []
    for name, path in zip(rig.names, rig.poses[clock.lead_in :].swapaxes(0, 1), strict=True):
        bone = rig.obj.pose.bones[name]
        described: Json = {"id": name, "matrix": matrices.flat(path[0]), "keys": matrix_keys(path, clock)}
        settings = settings_of(bone)
        if settings and not bone.parent:
            bones.append(described | {"id": f"{_ROOT} {name}"})
            described["parent"] = bones[-1]["id"]
        elif bone.parent:
            described["parent"] = bone.parent.name
        if not settings:
            bones.append(described | {"rigid": True})
            continue
        if not bone.children:
            described["tip"] = [0, bone.bone.length, 0]
        radius = {"radius": settings.radius} if settings.radius else {}
        bones.append(described | {"spring": settings.spring, "damper": settings.damper, **radius})
    return {"id": rig.obj.name_full, "gravity_scale": rig.obj.tumble_bone_gravity, "bones": bones}
