"""The properties that the add-on stores in Blender's preferences and in the .blend file."""

from .api import Context, bpy

_props = bpy.props


class Preferences(bpy.types.AddonPreferences):  # type: ignore[misc]
    """These are not in the .blend file, so that a stranger's file cannot choose the program or where a token goes."""

    bl_idname = __package__

    __annotations__ = {
        "program": _props.StringProperty(
            name="Program",
            description="The path of the tumble program. If empty, the add-on looks for it on PATH",
            subtype="FILE_PATH",
        ),
        "server": _props.StringProperty(
            name="Server",
            description="The server to bake on, as HOST:PORT. If empty, TUMBLE_SERVER is used, or else this machine",
        ),
        "threads": _props.IntProperty(name="Threads", description="Maximum solver threads. 0 uses all cores", min=0),
    }

    def draw(self, context: Context) -> None:
        for name in ("program", "server", "threads"):
            self.layout.prop(self, name)


class SceneSettings(bpy.types.PropertyGroup):  # type: ignore[misc]
    __annotations__ = {
        "center_of_mass": _props.EnumProperty(
            name="Center of Mass",
            description="Where to put each body's center of mass",
            items=[
                ("SHAPE", "Shape", "At the center of the collision shape, wherever the object's origin is"),
                ("ORIGIN", "Origin", "At the object's origin, as in Blender's own simulation"),
            ],
            options=set(),
        ),
        "summary": _props.StringProperty(description="The bake's summary as JSON, or empty if there is no bake"),
        "world_was_enabled": _props.BoolProperty(description="Whether the Rigid Body World was on before the bake"),
        "detached_collection": _props.PointerProperty(
            type=bpy.types.Collection, description="The Rigid Body World's collection, if the bake has removed it"
        ),
    }


def preferences(context: Context) -> Preferences | None:
    """Returns None if a script has registered the add-on without enabling it, as headless.py does."""
    addon = context.preferences.addons.get(__package__)
    return addon.preferences if addon else None


def register() -> None:
    bpy.types.Scene.tumble = _props.PointerProperty(type=SceneSettings)
    bpy.types.Object.tumble_original_action = _props.PointerProperty(type=bpy.types.Action)
    bpy.types.Object.tumble_original_state = _props.StringProperty(description="The replaced settings, as JSON")
    bpy.types.Action.tumble_copied_curves = _props.StringProperty(
        description="Set only on baked actions: a hash of each curve that was copied from the original action, as JSON"
    )


def unregister() -> None:
    del bpy.types.Action.tumble_copied_curves
    del bpy.types.Object.tumble_original_state
    del bpy.types.Object.tumble_original_action
    del bpy.types.Scene.tumble
