"""What the add-on stores, in the preferences and in the file."""

from .api import Context, bpy

_props = bpy.props


class Preferences(bpy.types.AddonPreferences):  # type: ignore[misc]
    """Not in the file, so that someone else's file can pick neither what runs nor where a token is sent."""

    bl_idname = __package__

    __annotations__ = {
        "program": _props.StringProperty(
            name="Program",
            description="The tumble program. If empty, it is looked for on PATH",
            subtype="FILE_PATH",
        ),
        "server": _props.StringProperty(
            name="Server",
            description="HOST:PORT of a Tumble server. If empty, TUMBLE_SERVER, or else this machine",
        ),
        "threads": _props.IntProperty(name="Threads", description="The most solver threads, or 0 for all", min=0),
    }

    def draw(self, context: Context) -> None:
        for name in ("program", "server", "threads"):
            self.layout.prop(self, name)


class SceneSettings(bpy.types.PropertyGroup):  # type: ignore[misc]
    __annotations__ = {
        "center_of_mass": _props.EnumProperty(
            name="Center of Mass",
            description="Where each body's weight is",
            items=[
                ("SHAPE", "Shape", "In the middle of the collision shape, wherever the origin is"),
                ("ORIGIN", "Origin", "At the object's origin, as in Blender's own simulation"),
            ],
            options=set(),
        ),
        "summary": _props.StringProperty(description="The bake's summary as JSON, or empty if there is no bake"),
        "world_was_enabled": _props.BoolProperty(description="What Clear sets the rigid body world back to"),
        "detached_collection": _props.PointerProperty(
            type=bpy.types.Collection, description="The rigid body world's collection, while the bake keeps it out"
        ),
    }


def preferences(context: Context) -> Preferences | None:
    """None if the add-on was registered by a script, and not enabled."""
    addon = context.preferences.addons.get(__package__)
    return addon.preferences if addon else None


def register() -> None:
    bpy.utils.register_class(Preferences)
    bpy.utils.register_class(SceneSettings)
    bpy.types.Scene.tumble = _props.PointerProperty(type=SceneSettings)
    bpy.types.Object.tumble_original_action = _props.PointerProperty(type=bpy.types.Action)
    bpy.types.Object.tumble_original_state = _props.StringProperty(description="What the bake replaced, as JSON")
    bpy.types.Action.tumble_copied_curves = _props.StringProperty(
        description="Marks a baked action: a fingerprint of each curve that it took from the original, as JSON"
    )


def unregister() -> None:
    del bpy.types.Action.tumble_copied_curves
    del bpy.types.Object.tumble_original_state
    del bpy.types.Object.tumble_original_action
    del bpy.types.Scene.tumble
    bpy.utils.unregister_class(SceneSettings)
    bpy.utils.unregister_class(Preferences)
