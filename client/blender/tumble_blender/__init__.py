"""Bakes a scene's rigid bodies to keys with the `tumble` program."""

from . import operators, panel, properties
from .api import bpy

bl_info = {
    "name": "Tumble",
    "description": "Bakes the scene's rigid bodies to keys, on this machine or on a Tumble server",
    "blender": (3, 4, 0),
    "location": "Properties > Scene > Tumble",
    "category": "Physics",
}

_CLASSES = (operators.Bake, operators.Clear, panel.Panel)


def register() -> None:
    properties.register()
    for kind in _CLASSES:
        bpy.utils.register_class(kind)


def unregister() -> None:
    for kind in reversed(_CLASSES):
        bpy.utils.unregister_class(kind)
    properties.unregister()
