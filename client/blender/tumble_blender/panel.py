"""The panels in Properties: Tumble in Scene, Tumble Fracture and Instances in Physics, and Tumble Spring in Bone."""

import json
import os
import textwrap
from typing import Any, ClassVar

from . import gates, properties
from .api import Context, Object, bpy
from .baking import headline
from .export import rigs
from .operators import Bake, Clear, Export

_MAX_WARNINGS_SHOWN = 8
_PIXELS_PER_LETTER = 6.5
_MARGIN_PIXELS = 75
_INSTANCERS = ("NODES", "PARTICLE_SYSTEM")


class _InProperties:
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"


class Panel(_InProperties, bpy.types.Panel):  # type: ignore[misc]
    bl_idname = "SCENE_PT_tumble"
    bl_label = "Tumble"
    bl_context = "scene"

    def draw(self, context: Context) -> None:
        layout, scene = self.layout, context.scene
        layout.use_property_split, layout.use_property_decorate = True, False
        self._draw_settings(context)
        if Bake.progress is not None:
            box = layout.box()
            box.label(text=Bake.progress, icon="TIME")
            box.label(text="Cancel", icon="EVENT_ESC")
            return
        summary = json.loads(scene.tumble.summary or "null")
        row = layout.row(align=True)
        row.scale_y = 1.4
        row.operator(Bake.bl_idname, text="Bake Again" if summary else "Bake", icon="PHYSICS")
        row.operator(Clear.bl_idname, text="Clear", icon="X")
        row.operator(Export.bl_idname, text="Export", icon="EXPORT")
        if summary:
            box = layout.box()
            _paragraph(context, box, f"{headline(summary)}. Press Clear before you move a baked object.", "CHECKMARK")
            for gate in summary.get("unmet_gates", []):  # A file may have been baked before the add-on stored this.
                _paragraph(context, box, gate, "CANCEL")
            for warning in summary["warnings"][:_MAX_WARNINGS_SHOWN]:
                _paragraph(context, box, warning, "ERROR")
            if (more := len(summary["warnings"]) - _MAX_WARNINGS_SHOWN) > 0:
                box.label(text=f"The Info editor lists {more} more", icon="BLANK1")

    def _draw_settings(self, context: Context) -> None:
        world, preferences = context.scene.rigidbody_world, properties.preferences(context)
        column = self.layout.column()
        if world:
            frames = column.column(align=True)
            frames.prop(world.point_cache, "frame_start", text="Simulation Start")
            frames.prop(world.point_cache, "frame_end", text="End")
        column.prop(context.scene.tumble, "seed")
        column.prop(context.scene.tumble, "center_of_mass")
        column.prop(context.scene.tumble, "glue_collection")
        if context.scene.tumble.glue_collection:
            column.prop(context.scene.tumble, "glue_material")
            column.prop(context.scene.tumble, "glue_strength")
            column.prop(context.scene.tumble, "glue_use_density")
        if preferences:
            column.prop(preferences, "server")
        server = (preferences and preferences.server.strip()) or os.environ.get("TUMBLE_SERVER")
        column.label(text=f"Bakes on {server or 'this machine'}", icon="URL" if server else "DESKTOP")


class PointsPanel(_InProperties, bpy.types.Panel):  # type: ignore[misc]
    bl_idname = "SCENE_PT_tumble_points"
    bl_parent_id = Panel.bl_idname
    bl_label = "Points for Dust"
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        settings, column = context.scene.tumble, _column(self.layout)
        column.prop(settings, "use_impacts")
        row = column.row()
        row.active = settings.use_impacts
        row.prop(settings, "min_impact_speed")
        column.prop(settings, "use_breaks")


class GatesPanel(_InProperties, bpy.types.Panel):  # type: ignore[misc]
    bl_idname = "SCENE_PT_tumble_gates"
    bl_parent_id = Panel.bl_idname
    bl_label = "Gates"
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        settings, column = context.scene.tumble, _column(self.layout)
        column.prop(settings, gates.SETTLED.name)
        for gate in gates.LIMITS:
            row = column.row(heading=f"Max {gate.label}")
            row.prop(settings, f"use_{gate.name}", text="")
            limit = row.row()
            limit.active = getattr(settings, f"use_{gate.name}")
            limit.prop(settings, gate.name, text="")


class FracturePanel(_InProperties, bpy.types.Panel):  # type: ignore[misc]
    bl_idname = "PHYSICS_PT_tumble_fracture"
    bl_label = "Tumble Fracture"
    bl_context = "physics"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(context.object and _subject(context).rigid_body)

    def draw_header(self, context: Context) -> None:
        self.layout.prop(_subject(context).tumble_fracture, "enabled", text="")

    def draw(self, context: Context) -> None:
        settings = _subject(context).tumble_fracture
        column = _column(self.layout, settings.enabled)
        for name in ("material", "pieces", "seed", "focus", "strength", "bend", "use_density", "anchored", "inside"):
            row = column.row()
            row.active = name != "focus" or settings.material != "BRICK"
            row.prop(settings, name)


class InstancesPanel(_InProperties, bpy.types.Panel):  # type: ignore[misc]
    bl_idname = "PHYSICS_PT_tumble_instances"
    bl_label = "Tumble Instances"
    bl_context = "physics"

    @classmethod
    def poll(cls, context: Context) -> bool:
        obj = context.object and _subject(context)
        may_instance = obj and (obj.instance_type != "NONE" or any(each.type in _INSTANCERS for each in obj.modifiers))
        return bool(may_instance or (obj and obj.is_property_set("tumble_instances") and obj.tumble_instances.enabled))

    def draw_header(self, context: Context) -> None:
        self.layout.prop(_subject(context).tumble_instances, "enabled", text="")

    def draw(self, context: Context) -> None:
        settings = _subject(context).tumble_instances
        column = _column(self.layout, settings.enabled)
        dynamics = ("density", "linear_damping", "angular_damping", "use_start_deactivated")
        for name in (
            "type",
            "collision_shape",
            "friction",
            "restitution",
            *(dynamics if settings.type == "ACTIVE" else ()),
        ):
            column.prop(settings, name)
        column.prop(settings, "collision_collections")


class SpringPanel(_InProperties, bpy.types.Panel):  # type: ignore[misc]
    bl_idname = "BONE_PT_tumble_spring"
    bl_label = "Tumble Spring"
    bl_context = "bone"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(context.bone and context.object and context.object.pose)

    def draw_header(self, context: Context) -> None:
        self.layout.prop(context.object.pose.bones[context.bone.name].tumble_spring, "enabled", text="")

    def draw(self, context: Context) -> None:
        bone = context.object.pose.bones[context.bone.name]
        settings = rigs.settings_of(bone)
        column = _column(self.layout, settings is not None)
        if settings and not bone.tumble_spring.enabled:
            column.label(text="These are the settings of a bone above", icon="INFO")
        for name in ("spring", "damper", "radius"):
            column.prop(settings or bone.tumble_spring, name)
        column.prop(context.object, "tumble_bone_gravity")


def _column(layout: Any, is_active: bool = True) -> Any:
    layout.use_property_split, layout.use_property_decorate = True, False
    column = layout.column()
    column.active = is_active
    return column


def _subject(context: Context) -> Object:
    """A piece shows the settings of the object that it was cut from, which is hidden, and instances their source's."""
    obj = context.object
    return obj if obj.rigid_body else context.scene.objects.get(obj.tumble_cut_from, obj)


def _paragraph(context: Context, layout: Any, text: str, icon: str) -> None:
    """Draws the text as several labels, because Blender's labels do not wrap."""
    pixels = context.region.width / context.preferences.system.ui_scale - _MARGIN_PIXELS
    column = layout.column(align=True)
    for number, line in enumerate(textwrap.wrap(text, max(int(pixels / _PIXELS_PER_LETTER), 20))):
        column.label(text=line, icon="BLANK1" if number else icon, translate=False)
