"""The Tumble panel in Properties > Scene, and the Tumble Fracture panel in Properties > Physics."""

import json
import os
import textwrap
from typing import Any

from . import properties
from .api import Context, Object, bpy
from .baking import headline
from .operators import Bake, Clear

_MAX_WARNINGS_SHOWN = 8
_PIXELS_PER_LETTER = 6.5
_MARGIN_PIXELS = 75


class Panel(bpy.types.Panel):  # type: ignore[misc]
    bl_idname = "SCENE_PT_tumble"
    bl_label = "Tumble"
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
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
        if summary:
            box = layout.box()
            _paragraph(context, box, f"{headline(summary)}. Press Clear before you move a baked object.", "CHECKMARK")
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


class FracturePanel(bpy.types.Panel):  # type: ignore[misc]
    bl_idname = "PHYSICS_PT_tumble_fracture"
    bl_label = "Tumble Fracture"
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_context = "physics"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(context.object and _subject(context).rigid_body)

    def draw_header(self, context: Context) -> None:
        self.layout.prop(_subject(context).tumble_fracture, "enabled", text="")

    def draw(self, context: Context) -> None:
        settings = _subject(context).tumble_fracture
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        column = self.layout.column()
        column.active = settings.enabled
        for name in ("material", "pieces", "seed", "focus", "strength", "bend", "use_density", "anchored", "inside"):
            row = column.row()
            row.active = name != "focus" or settings.material != "BRICK"
            row.prop(settings, name)


def _subject(context: Context) -> Object:
    """A piece shows the settings of the object that it was cut from, which is hidden and so cannot be clicked."""
    obj = context.object
    return obj if obj.rigid_body else context.scene.objects.get(obj.tumble_cut_from, obj)


def _paragraph(context: Context, layout: Any, text: str, icon: str) -> None:
    """Draws the text as several labels, because Blender's labels do not wrap."""
    pixels = context.region.width / context.preferences.system.ui_scale - _MARGIN_PIXELS
    column = layout.column(align=True)
    for number, line in enumerate(textwrap.wrap(text, max(int(pixels / _PIXELS_PER_LETTER), 20))):
        column.label(text=line, icon="BLANK1" if number else icon, translate=False)
