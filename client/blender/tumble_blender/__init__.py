"""The Blender add-on. It exports the rigid bodies (export/), runs `tumble bake`, and writes keys/ and pieces/."""

from . import operators, panel, properties
from .api import bpy

bl_info = {
    "name": "Tumble",
    "description": "Bakes the scene's rigid bodies to keyframes, on this machine or on a Tumble server",
    "blender": (3, 4, 0),
    "location": "Properties > Scene > Tumble",
    "category": "Physics",
}

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    [
        properties.Preferences,
        properties.MadeBlock,
        properties.SceneSettings,
        properties.FractureSettings,
        operators.Bake,
        operators.Clear,
        operators.ClearCache,
        panel.Panel,
        panel.FracturePanel,
    ]
)


def register() -> None:
    _register_classes()
    properties.register()


def unregister() -> None:
    properties.unregister()
    _unregister_classes()
