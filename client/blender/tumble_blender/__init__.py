"""The Blender add-on. It exports the scene (export/), runs `tumble bake`, and writes keys/, pieces/ and instances/."""

from . import operators, panel, properties
from .api import bpy

# From Blender 4.2, blender_manifest.toml takes the place of this.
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
        properties.InstanceSettings,
        properties.SpringSettings,
        operators.Bake,
        operators.Export,
        operators.Clear,
        operators.ClearCache,
        panel.Panel,
        panel.PointsPanel,
        panel.GatesPanel,
        panel.FracturePanel,
        panel.InstancesPanel,
        panel.SpringPanel,
    ]
)


def register() -> None:
    _register_classes()
    properties.register()


def unregister() -> None:
    properties.unregister()
    _unregister_classes()
