"""The operators bpy.ops.tumble.bake, bpy.ops.tumble.clear and bpy.ops.tumble.clear_cache."""

from contextlib import closing
from pathlib import Path
from typing import Any, ClassVar

from . import cache, properties
from .api import Context, bpy
from .baking import Baking, headline
from .keys import originals
from .pieces import made
from .problems import BakeError
from .program import Options

_POLL_SECONDS = 0.1
# Only viewport navigation is allowed during a bake. Other events could edit the scene, so that the keys no longer fit.
_VIEW_EVENTS = {"MIDDLEMOUSE", "WHEELUPMOUSE", "WHEELDOWNMOUSE", "TRACKPADPAN", "TRACKPADZOOM", "NDOF_MOTION"}


def _is_idle(operator: Any, context: Context) -> bool:
    if Bake.progress is None and context.mode == "OBJECT":
        return True
    operator.poll_message_set("Switch to Object Mode" if Bake.progress is None else "A bake is already running")
    return False


def _cache_folder(context: Context) -> Path:
    chosen = properties.preferences(context)
    return cache.folder(bpy.path.abspath(chosen.cache_folder) if chosen else "")


def _options(context: Context) -> Options:
    chosen = properties.preferences(context)
    if chosen is None:
        return Options(cache=_cache_folder(context))
    folder = _cache_folder(context) if chosen.use_cache else None
    program, server = bpy.path.abspath(chosen.program), chosen.server.strip() or None
    return Options(program, server, chosen.threads, folder, chosen.kept_checkpoints)


class Bake(bpy.types.Operator):  # type: ignore[misc]
    """Simulate the rigid bodies with Tumble and write the result as keyframes, replacing any earlier bake"""

    bl_idname = "tumble.bake"
    bl_label = "Bake with Tumble"
    bl_options: ClassVar = {"UNDO"}
    poll: ClassVar[Any] = classmethod(_is_idle)

    progress: ClassVar[str | None] = None  # The status text of the running bake, or None if there is none.

    def execute(self, context: Context) -> set[str]:
        if not self._start(context):
            return {"CANCELLED"}
        with closing(self._baking.run) as run:
            while not run.has_ended(_POLL_SECONDS):
                pass
            return self._finish()

    def invoke(self, context: Context, event: Any) -> set[str]:
        if not self._start(context):
            return {"CANCELLED"}
        self._timer = context.window_manager.event_timer_add(_POLL_SECONDS, window=context.window)
        context.window_manager.modal_handler_add(self)
        _show(context, "Starting")
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Any) -> set[str]:
        if event.type == "ESC":
            self.cancel(context)
            self.report({"INFO"}, "The bake was cancelled. The scene is unchanged")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"} if event.type in _VIEW_EVENTS else {"RUNNING_MODAL"}
        if not self._baking.run.has_ended():
            done, total = self._baking.run.progress()
            _show(context, f"Frame {done} of {total} ({done / total:.0%})" if done else "Waiting for the first frame")
            return {"RUNNING_MODAL"}
        try:
            return self._finish()
        finally:
            self.cancel(context)

    def cancel(self, context: Context) -> None:
        """Stops the bake and cleans up. Blender also calls this when it quits or opens another file."""
        self._baking.run.close()
        context.window_manager.event_timer_remove(self._timer)
        _show(context, None)

    def _start(self, context: Context) -> bool:
        try:
            self._baking = Baking(context, _options(context))
        except BakeError as error:
            self.report({"ERROR"}, str(error))
            return False
        return True

    def _finish(self) -> set[str]:
        try:
            summary = self._baking.finish()
        except BakeError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self.report({"INFO"}, headline(summary))
        for warning in summary["warnings"]:
            self.report({"WARNING"}, warning)
        return {"FINISHED"}


def _show(context: Context, progress: str | None) -> None:
    Bake.progress = progress
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "PROPERTIES":
                area.tag_redraw()
    if context.workspace:
        context.workspace.status_text_set(progress and f"Tumble: {progress}. Press Esc to cancel.")


class Clear(bpy.types.Operator):  # type: ignore[misc]
    """Remove Tumble's keyframes and pieces, and restore the original transforms, animation and Rigid Body World"""

    bl_idname = "tumble.clear"
    bl_label = "Clear Tumble Bake"
    bl_options: ClassVar = {"UNDO"}
    poll: ClassVar[Any] = classmethod(_is_idle)

    def execute(self, context: Context) -> set[str]:
        scene = context.scene
        try:
            originals.clear(scene)
        except BakeError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        made.remove_plain_inside_if_unused(scene)
        scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
        return {"FINISHED"}


class ClearCache(bpy.types.Operator):  # type: ignore[misc]
    """Delete the bakes that Tumble keeps on disk for reuse. Baked keyframes are not affected"""

    bl_idname = "tumble.clear_cache"
    bl_label = "Clear Cache"

    def execute(self, context: Context) -> set[str]:
        try:
            cache.clear(_cache_folder(context))
        except BakeError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self.report({"INFO"}, "The cache is empty")
        return {"FINISHED"}
