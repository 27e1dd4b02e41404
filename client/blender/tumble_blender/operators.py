"""The operators of bpy.ops.tumble: bake, export, clear and clear_cache."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from . import cache, points, properties
from .api import Context, bpy
from .baking import Baking, export_scene, headline
from .keys import originals
from .pieces import made
from .problems import BakeError
from .program import BAKE_FORMATS, SCENE_FORMATS, Options

_POLL_SECONDS = 0.1
# Only viewport navigation is allowed during a bake. Other events could edit the scene, so that the keys no longer fit.
_VIEW_EVENTS = {"MIDDLEMOUSE", "WHEELUPMOUSE", "WHEELDOWNMOUSE", "TRACKPADPAN", "TRACKPADZOOM", "NDOF_MOTION"}


def _is_idle(operator: Any, context: Context) -> bool:
    if Bake.progress is None and context.mode in ("OBJECT", "POSE"):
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


class _Baker:
    """What the operators that run a bake share. It waits for a script, and runs in the background for a user."""

    writes_keys: ClassVar[bool]
    report: Any

    def bake_options(self, context: Context) -> Options:
        return _options(context)

    def wait(self, context: Context) -> set[str]:
        if not self._start(context):
            return {"CANCELLED"}
        with closing(self._baking):
            while not self._baking.run.has_ended(_POLL_SECONDS):
                pass
            return self._finish()

    def run_in_background(self, context: Context) -> set[str]:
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
        if not hasattr(self, "_timer"):  # Only the file browser was open.
            return
        self._baking.close()
        context.window_manager.event_timer_remove(self._timer)
        _show(context, None)

    def _start(self, context: Context) -> bool:
        try:
            self._baking = Baking(context, self.bake_options(context))
        except BakeError as error:
            self.report({"ERROR"}, str(error))
            return False
        return True

    def _finish(self) -> set[str]:
        try:
            summary = self._baking.finish(self.writes_keys)
        except BakeError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self.report({"INFO"}, headline(summary))
        for warning in [*summary["warnings"], *summary["unmet_gates"]]:
            self.report({"WARNING"}, warning)
        return {"FINISHED"}


class Bake(_Baker, bpy.types.Operator):  # type: ignore[misc]
    """Simulate the scene with Tumble and write the result as keyframes, replacing any earlier bake"""

    bl_idname = "tumble.bake"
    bl_label = "Bake with Tumble"
    bl_options: ClassVar = {"UNDO"}
    poll: ClassVar[Any] = classmethod(_is_idle)

    writes_keys = True
    progress: ClassVar[str | None] = None  # The status text of the running bake, or None if there is none.

    def execute(self, context: Context) -> set[str]:
        return self.wait(context)

    def invoke(self, context: Context, event: Any) -> set[str]:
        return self.run_in_background(context)


class Export(_Baker, bpy.types.Operator):  # type: ignore[misc]
    """Write the scene for the tumble program, or bake it to a file such as USD, glTF or a web page"""

    bl_idname = "tumble.export"
    bl_label = "Export with Tumble"
    poll: ClassVar[Any] = classmethod(_is_idle)

    writes_keys = False
    __annotations__ = {
        "filepath": bpy.props.StringProperty(subtype="FILE_PATH"),
        "check_existing": bpy.props.BoolProperty(default=True, options={"HIDDEN"}),
    }

    def invoke(self, context: Context, event: Any) -> set[str]:
        self._has_window = True
        self.filepath: str = self.filepath or str(Path(bpy.data.filepath or "untitled").with_suffix(".usda"))
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, context: Context) -> None:
        column = self.layout.column(align=True)
        column.label(text="The extension chooses the format.")
        for heading, formats in (("The bake:", BAKE_FORMATS), ("The scene:", SCENE_FORMATS)):
            column.separator()
            column.label(text=heading)
            for first in range(0, len(formats), 3):
                column.label(text="  ".join(formats[first : first + 3]))

    def bake_options(self, context: Context) -> Options:
        return replace(_options(context), outputs=(self._path(),))

    def execute(self, context: Context) -> set[str]:
        if self._path().suffix.lower() not in SCENE_FORMATS:
            return self.run_in_background(context) if hasattr(self, "_has_window") else self.wait(context)
        try:
            warnings = export_scene(context, _options(context), self._path())
        except BakeError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self.report({"INFO"}, f"Wrote {self._path().name}")
        for warning in warnings:
            self.report({"WARNING"}, warning)
        return {"FINISHED"}

    def _path(self) -> Path:
        return Path(bpy.path.abspath(self.filepath)).absolute()


def _show(context: Context, progress: str | None) -> None:
    Bake.progress = progress
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "PROPERTIES":
                area.tag_redraw()
    if context.workspace:
        context.workspace.status_text_set(progress and f"Tumble: {progress}. Press Esc to cancel.")


class Clear(bpy.types.Operator):  # type: ignore[misc]
    """Remove all that Tumble has baked, and restore the original transforms, animation and Rigid Body World"""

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
        points.clear(scene)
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
