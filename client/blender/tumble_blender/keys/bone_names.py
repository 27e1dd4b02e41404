"""Notices the baked bones that the user renames. Blender updates only the action that plays, not the one put aside."""

from collections.abc import Iterable
from typing import Any

from ..api import Object, bpy


class Renames(dict[str, str]):
    """From the old path of each bone to its new one."""

    def apply(self, path: str) -> str:
        return next((new + path.removeprefix(old) for old, new in self.items() if path.startswith(old)), path)


def remember(bones: Iterable[Any]) -> None:
    for bone in bones:
        bone.tumble_baked_name = bone.name


def forget(obj: Object) -> None:
    for bone in _baked(obj):
        bone.property_unset("tumble_baked_name")


def take_renames(obj: Object) -> Renames:
    """Returns those since the last call. A duplicate of a bone has its baked name too, but was not renamed."""
    kept = {bone.name for bone in _baked(obj) if bone.tumble_baked_name == bone.name}
    renamed = [bone for bone in _baked(obj) if bone.tumble_baked_name not in kept]
    renames = Renames({_path(bone.tumble_baked_name): _path(bone.name) for bone in renamed})
    remember(_baked(obj))
    return renames


def _baked(obj: Object) -> list[Any]:
    return [bone for bone in obj.pose.bones if bone.tumble_baked_name] if obj.pose else []


def _path(name: str) -> str:
    return f'pose.bones["{bpy.utils.escape_identifier(name)}"]'
