"""The properties that the add-on stores in Blender's preferences and in the .blend file."""

from .api import Context, bpy

_props = bpy.props


def _material_property() -> object:
    items = [
        ("CONCRETE", "Concrete", "Irregular chunks, with a strength of 3 MPa"),
        ("BRICK", "Brick", "Courses of bricks, with mortar of 0.4 MPa"),
        ("GLASS", "Glass", "Radial and concentric cracks, with a strength of 40 MPa"),
        ("WOOD", "Wood", "Splinters along the longest side, with a strength of 20 MPa"),
    ]
    return _props.EnumProperty(name="Material", description="What it breaks like", items=items, options=set())


def _strength_property() -> object:
    description = "The tensile stress that breaks a bond, in megapascals. 0 uses the material's"
    return _props.FloatProperty(name="Strength (MPa)", description=description, min=0, soft_max=100, options=set())


def _use_density_property() -> object:
    description = "Use the material's density in place of the rigid body's Mass"
    return _props.BoolProperty(name="Mass from Material", description=description, default=True, options=set())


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
        "use_cache": _props.BoolProperty(
            name="Reuse Frames",
            description="Keep bakes on disk, and solve only the frames that an edit changes. The result is the same",
            default=True,
        ),
        "kept_checkpoints": _props.IntProperty(
            name="Checkpoint Space",
            description="How much checkpoints may add to a kept bake's size. Raise it if too few frames are reused",
            subtype="PERCENTAGE",
            default=15,
            min=0,
            max=1000,
        ),
        "cache_folder": _props.StringProperty(
            name="Cache Folder", description="Where to keep them. If empty, ~/.cache/tumble", subtype="DIR_PATH"
        ),
    }

    def draw(self, context: Context) -> None:
        for name in ("program", "server", "threads", "use_cache", "kept_checkpoints", "cache_folder"):
            self.layout.prop(self, name)
        self.layout.operator("tumble.clear_cache", icon="TRASH")


class MadeBlock(bpy.types.PropertyGroup):  # type: ignore[misc]
    __annotations__ = {"block": _props.PointerProperty(type=bpy.types.ID)}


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
        "glue_collection": _props.PointerProperty(
            type=bpy.types.Collection,
            name="Glue",
            description="Bond this collection's rigid bodies where they touch, such as the pieces of Cell Fracture",
        ),
        "glue_material": _material_property(),
        "glue_strength": _strength_property(),
        "glue_use_density": _use_density_property(),
        "made": _props.CollectionProperty(type=MadeBlock, description="What the bake made for its pieces"),
        "plain_inside": _props.PointerProperty(
            type=bpy.types.Material, description="The material that the bake made for inner faces"
        ),
        "summary": _props.StringProperty(description="The bake's summary as JSON, or empty if there is no bake"),
        "world_was_enabled": _props.BoolProperty(description="Whether the Rigid Body World was on before the bake"),
        "detached_collection": _props.PointerProperty(
            type=bpy.types.Collection, description="The Rigid Body World's collection, if the bake has removed it"
        ),
    }


class FractureSettings(bpy.types.PropertyGroup):  # type: ignore[misc]
    __annotations__ = {
        "enabled": _props.BoolProperty(
            name="Fracture", description="Cut the object into glued pieces when Tumble bakes", options=set()
        ),
        "pieces": _props.IntProperty(
            name="Pieces", description="About how many", default=100, min=1, max=1_000_000, soft_max=5000, options=set()
        ),
        "seed": _props.IntProperty(name="Seed", description="Another number gives other cracks", options=set()),
        "material": _material_property(),
        "strength": _strength_property(),
        "use_density": _use_density_property(),
        "bend": _props.FloatProperty(
            name="Bend",
            description="How far an overloaded bond bends before it parts, as reinforcement does",
            subtype="ANGLE",
            min=0,
            max=3,
            options=set(),
        ),
        "anchored": _props.BoolProperty(
            name="Anchored", description="Also glue the pieces to the passive bodies that they touch", options=set()
        ),
        "focus": _props.PointerProperty(
            type=bpy.types.Object, name="Focus", description="The pieces are finest around this object's origin"
        ),
        "inside": _props.PointerProperty(
            type=bpy.types.Material, name="Inside", description="The material of the faces that the cracks make"
        ),
    }


def preferences(context: Context) -> Preferences | None:
    """Returns None if a script has registered the add-on without enabling it, as headless.py does."""
    addon = context.preferences.addons.get(__package__)
    return addon.preferences if addon else None


def register() -> None:
    bpy.types.Scene.tumble = _props.PointerProperty(type=SceneSettings)
    bpy.types.Object.tumble_fracture = _props.PointerProperty(type=FractureSettings)
    bpy.types.Object.tumble_cut_from = _props.StringProperty(description="For a piece, the fractured object's name")
    bpy.types.Object.tumble_original_action = _props.PointerProperty(type=bpy.types.Action)
    bpy.types.Object.tumble_original_state = _props.StringProperty(description="The replaced settings, as JSON")
    bpy.types.Action.tumble_copied_curves = _props.StringProperty(
        description="Set only on baked actions: a hash of each curve that was copied from the original action, as JSON"
    )


def unregister() -> None:
    del bpy.types.Action.tumble_copied_curves
    del bpy.types.Object.tumble_original_state
    del bpy.types.Object.tumble_original_action
    del bpy.types.Object.tumble_cut_from
    del bpy.types.Object.tumble_fracture
    del bpy.types.Scene.tumble
