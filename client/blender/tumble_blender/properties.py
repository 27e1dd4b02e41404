"""The properties that the add-on stores in Blender's preferences and in the .blend file."""

from . import gates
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


def _switch(name: str, description: str) -> object:
    return _props.BoolProperty(name=name, description=description, options=set())


def _amount(name: str, description: str, default: float, **limits: object) -> object:
    limits.setdefault("min", 0)
    return _props.FloatProperty(name=name, description=description, default=default, options=set(), **limits)


def _gate_properties() -> dict[str, object]:
    found = {gates.SETTLED.name: _switch(gates.SETTLED.label, gates.SETTLED.description)}
    for name, label, description, kind in gates.LIMITS:
        found[f"use_{name}"] = _switch(label, description)
        count = _props.IntProperty(name=label, description=description, min=0, options=set())
        found[name] = count if kind is int else _amount(label, description, 0.005, precision=4)
    return found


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
        "seed": _props.IntProperty(name="Seed", description="Another number gives another take", options=set()),
        **_gate_properties(),
        "use_impacts": _switch("Impacts", "Add a mesh with a vertex for each impact, for dust"),
        "min_impact_speed": _amount("Minimum Speed", "Leave out slower impacts", 0.5, unit="VELOCITY"),
        "use_breaks": _switch("Breaks", "Add a mesh with a vertex for each broken bond and constraint, for dust"),
        "impacts": _props.PointerProperty(type=bpy.types.Object, description="The object that has the impacts"),
        "breaks": _props.PointerProperty(type=bpy.types.Object, description="The object that has the breaks"),
        "made": _props.CollectionProperty(type=MadeBlock, description="What the bake made for pieces and instances"),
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


class InstanceSettings(bpy.types.PropertyGroup):  # type: ignore[misc]
    """What it shares with a rigid body has that body's name and default."""

    __annotations__ = {
        "enabled": _switch("Instances", "Make each of the object's instances a rigid body when Tumble bakes"),
        "type": _props.EnumProperty(
            name="Type",
            items=[
                ("ACTIVE", "Active", "They are simulated"),
                ("PASSIVE", "Passive", "They are obstacles that stay put"),
            ],
            options=set(),
        ),
        "collision_shape": _props.EnumProperty(
            name="Shape",
            items=[(name, name.replace("_", " ").title(), "") for name in ("CONVEX_HULL", "BOX", "SPHERE", "MESH")],
            options=set(),
        ),
        "density": _amount("Density", "In kilograms per cubic metre. Water has 1,000, and stone 2,600", 1000, min=1e-3),
        "friction": _amount("Friction", "Resistance to sliding", 0.5, soft_max=1),
        "restitution": _amount("Bounciness", "The share of the speed that an impact gives back", 0, max=1),
        "linear_damping": _amount("Damping Translation", "The share of the speed that is lost per second", 0.04, max=1),
        "angular_damping": _amount("Rotation", "The share of the spin that is lost per second", 0.1, max=1),
        "use_start_deactivated": _switch("Start Deactivated", "Each stays where it is until something hits it"),
        "collision_collections": _props.BoolVectorProperty(
            name="Collections",
            description="They collide with the bodies that share one of these",
            size=20,
            default=[True] + [False] * 19,
            subtype="LAYER_MEMBER",
            options=set(),
        ),
    }


class SpringSettings(bpy.types.PropertyGroup):  # type: ignore[misc]
    __annotations__ = {
        "enabled": _switch("Spring", "This bone and those below it swing behind the animation when Tumble bakes"),
        "spring": _amount("Spring", "Lower it for a looser, slower swing", 100),
        "damper": _amount("Damper", "Raise it to make the swing die out sooner", 10),
        "radius": _amount("Radius", "The bones collide with Passive and Animated bodies. 0 is off", 0, unit="LENGTH"),
    }


def preferences(context: Context) -> Preferences | None:
    """Returns None if a script has registered the add-on without enabling it, as headless.py does."""
    addon = context.preferences.addons.get(__package__)
    return addon.preferences if addon else None


def register() -> None:
    bpy.types.Scene.tumble = _props.PointerProperty(type=SceneSettings)
    bpy.types.Object.tumble_fracture = _props.PointerProperty(type=FractureSettings)
    bpy.types.Object.tumble_instances = _props.PointerProperty(type=InstanceSettings)
    bpy.types.PoseBone.tumble_spring = _props.PointerProperty(type=SpringSettings)
    bpy.types.PoseBone.tumble_baked_name = _props.StringProperty(description="Its name in the bake, if it has keys")
    bpy.types.Object.tumble_bone_gravity = _amount("Gravity", "How much gravity this armature's spring bones feel", 0)
    bpy.types.Object.tumble_cut_from = _props.StringProperty(description="The name of the object that it stands in for")
    bpy.types.Object.tumble_original_action = _props.PointerProperty(type=bpy.types.Action)
    bpy.types.Object.tumble_original_state = _props.StringProperty(description="The replaced settings, as JSON")
    bpy.types.Action.tumble_copied_curves = _props.StringProperty(
        description="Set only on baked actions: a hash of each curve that was copied from the original action, as JSON"
    )
    bpy.types.Action.tumble_keyed_owners = _props.StringProperty(
        description="For a baked action, what it has baked keys for, as JSON", default='[""]'
    )


def unregister() -> None:
    del bpy.types.Action.tumble_keyed_owners
    del bpy.types.Object.tumble_bone_gravity
    del bpy.types.PoseBone.tumble_baked_name
    del bpy.types.PoseBone.tumble_spring
    del bpy.types.Object.tumble_instances
    del bpy.types.Action.tumble_copied_curves
    del bpy.types.Object.tumble_original_state
    del bpy.types.Object.tumble_original_action
    del bpy.types.Object.tumble_cut_from
    del bpy.types.Object.tumble_fracture
    del bpy.types.Scene.tumble
