"""One bake, from reading the scene to writing its keys."""

import json

from .api import Context, Json, Scene, bpy
from .export import shot
from .keys import writing
from .problems import FAILED, BakeError, Warnings
from .program import Options, Run

_LONGEST_LABEL = 60
_FIRST_UNSUPPORTED = (5, 0)  # Its actions have no `fcurves`.


class Baking:
    """The scene is as it was until `finish` succeeds."""

    def __init__(self, context: Context, options: Options) -> None:
        if bpy.app.version >= _FIRST_UNSUPPORTED:
            raise BakeError(
                f"The add-on cannot write keys in Blender {bpy.app.version_string}. Use one before 5.0.", FAILED
            )
        self._scene = context.scene
        self._warnings = Warnings()
        self._shot = shot.read(context, self._warnings)
        label = bpy.path.basename(bpy.data.filepath) or self._scene.name
        try:
            self.run = Run(self._shot.scene, options, label[:_LONGEST_LABEL])
        except OSError as error:
            raise BakeError(f"Cannot start tumble: {error}", FAILED) from None

    def finish(self) -> Json:
        """For when the run has ended. Returns the summary of `tumble bake --json`, with the add-on's warnings too."""
        summary, baked = self.run.result()
        try:
            frames = self._shot.clock.keyed_frames
            writing.write(self._scene, frames, self._shot.world_matrices(baked), self._warnings)
        except ReferenceError:
            raise BakeError("An object was deleted during the bake. Bake again.", FAILED) from None
        _warn_of_faults(summary.get("report", {}), self._warnings)  # An older tumble has no report.
        summary["warnings"] = self._warnings.lines() + summary["warnings"]
        # The report may be large, and the panel parses this whenever it is drawn.
        self._scene.tumble.summary = json.dumps({key: value for key, value in summary.items() if key != "report"})
        return summary


def _warn_of_faults(report: Json, warnings: Warnings) -> None:
    for fall in report.get("fallen", []):
        warnings.add_by_name(fall["body"], "falls out of the world")
    for gain in report.get("energy_gains", []):
        warnings.add_by_name(gain["body"], "gains energy from nowhere: look for an overlap or a strained constraint")


def stored_summary(scene: Scene) -> Json | None:
    return json.loads(scene.tumble.summary) if scene.tumble.summary else None


def headline(summary: Json) -> str:
    ending = f"at rest from frame {summary['settled_frame']}" if summary["settled"] else "still moving at the end"
    bodies = "1 body" if summary["bodies"] == 1 else f"{summary['bodies']} bodies"
    return f"Baked {summary['frames']} frames of {bodies}, {ending}"
