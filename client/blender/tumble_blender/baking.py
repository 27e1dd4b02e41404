"""One bake, from reading the scene to writing its keys."""

import json

from .api import Context, Floats, Json, bpy
from .export import shot
from .keys import originals, writing
from .pieces import made
from .pieces.glb import Glb
from .pieces.objects import PieceMaker
from .problems import FAILED, BakeError, Warnings
from .program import Options, Run

_MAX_LABEL_LENGTH = 60  # In characters, so that the job's label stays within the server's limit of 256 bytes.
_FIRST_UNSUPPORTED = (5, 0)  # From this version of Blender on, actions have no `fcurves`.


class Baking:
    """Exports the scene and starts `tumble bake`. The scene stays unchanged until `finish` succeeds."""

    def __init__(self, context: Context, options: Options) -> None:
        if bpy.app.version >= _FIRST_UNSUPPORTED:
            raise BakeError(f"Blender {bpy.app.version_string} is not supported. Use a version before 5.0.", FAILED)
        self._scene = context.scene
        self._warnings = Warnings()
        self._shot = shot.read(context, self._warnings)
        label = bpy.path.basename(bpy.data.filepath) or self._scene.name
        try:
            self.run = Run(self._shot.scene, options, label[:_MAX_LABEL_LENGTH])
        except OSError as error:
            raise BakeError(f"Cannot start tumble: {error}", FAILED) from None

    def finish(self) -> Json:
        """Writes the keys once the run has ended. Returns the JSON summary, with the add-on's warnings added."""
        summary, baked = self.run.result()
        try:
            self._write(summary, baked)
        except ReferenceError:
            raise BakeError("An object was deleted during the bake. Bake again.", FAILED) from None
        report = summary.get("report", {})
        for fall in report.get("fallen", []):
            self._warnings.add_by_name(fall["body"], "falls out of the world")
        for gain in report.get("energy_gains", []):
            self._warnings.add_by_name(gain["body"], "gains energy from nowhere. Check its overlaps and constraints")
        # Each of these two findings has one of tumble's first warnings. They stay first, where the panel shows them.
        position = sum(bool(report.get(finding)) for finding in ("joint_conflicts", "pass_throughs"))
        summary["warnings"][position:position] = self._warnings.lines()
        # The report and the broken bonds are not stored: they may be large, and the panel parses this on every redraw.
        stored = {key: value for key, value in summary.items() if key != "report"}
        stored["breaks"] = [each for each in summary["breaks"] if each["joint"]]
        self._scene.tumble.summary = json.dumps(stored)
        return summary

    def _write(self, summary: Json, baked: Floats) -> None:
        scene, wholes = self._scene, self._shot.wholes
        # Whatever may fail comes before the keys, which replace the previous bake.
        for whole in wholes:
            originals.require_editable(whole.obj)
        in_betweens = self.run.in_betweens()
        maker = PieceMaker(scene, self._shot, summary, baked, in_betweens, Glb(self.run.pieces())) if wholes else None
        writing.write(scene, self._shot.world_paths(baked, in_betweens, summary["ids"]), self._warnings)
        if maker:
            for whole in wholes:
                maker.replace(whole)
            scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
        made.remove_plain_inside_if_unused(scene)


def headline(summary: Json) -> str:
    ending = f"at rest from frame {summary['settled_frame']}" if summary["settled"] else "still moving at the end"
    bodies = "1 body" if summary["bodies"] == 1 else f"{summary['bodies']} bodies"
    reused = summary.get("reused_frames")  # A file may have been baked before the add-on stored this.
    reuse = f". Reused {reused} of them from an earlier bake" if reused else ""
    return f"Baked {summary['frames']} frames of {bodies}, {ending}{reuse}"
