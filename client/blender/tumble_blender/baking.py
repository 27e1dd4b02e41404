"""One bake, from reading the scene to writing its keys."""

import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from . import gates, points, program
from .api import Context, Floats, Json, bpy
from .export import shot
from .instances import objects as instance_objects
from .keys import originals, writing
from .pieces import made
from .pieces.glb import Glb
from .pieces.objects import PieceMaker
from .problems import FAILED, BakeError, Warnings
from .program import Options, Run

_MAX_LABEL_LENGTH = 60  # In characters, so that the job's label stays within the server's limit of 256 bytes.
_FIRST_FRAMES = 3  # A constraint that cannot bear its load breaks within these, also if others must break first.


def export_scene(context: Context, options: Options, path: Path) -> list[str]:
    """Writes a scene file, and returns the warnings."""
    warnings = Warnings()
    with closing(shot.read(context, warnings)) as read:
        program.save_scene(read.scene, options, path)
    return warnings.lines()


class Baking:
    """Exports the scene and starts `tumble bake`. It must be closed. Only a successful `finish` changes the scene."""

    def __init__(self, context: Context, options: Options) -> None:
        self._scene = scene = context.scene
        self._warnings = Warnings()
        self._shot = shot.read(context, self._warnings)
        label = bpy.path.basename(bpy.data.filepath) or scene.name
        flags = {"--label": label[:_MAX_LABEL_LENGTH], **gates.flags(scene.tumble)}
        if scene.tumble.use_impacts:
            flags["--min-impact-speed"] = f"{scene.tumble.min_impact_speed:.7g}"
        options = replace(options, flags={**flags, **options.flags})
        try:
            self.run = Run(self._shot.scene, len(self._shot.clock.frames), options, points.wanted(scene))
        except BaseException as error:
            self._shot.close()
            if isinstance(error, OSError):
                raise BakeError(f"Cannot start tumble: {error}", FAILED) from None
            raise

    def close(self) -> None:
        self.run.close()
        self._shot.close()

    def finish(self, writes_keys: bool = True) -> Json:
        """Call once the run has ended. Returns the JSON summary, with the add-on's warnings added."""
        summary, baked = self.run.result()
        try:
            if writes_keys:
                self._write(summary, baked)
        except ReferenceError:
            raise BakeError("An object was deleted during the bake. Bake again.", FAILED) from None
        report = summary.get("report", {})
        for fall in report.get("fallen", []):
            self._warnings.add_by_name(fall["body"], "falls out of the world")
        for gain in report.get("energy_gains", []):
            self._warnings.add_by_name(gain["body"], "gains energy from nowhere. Check its overlaps and constraints")
        for event in summary["breaks"]:
            if event["joint"] and event["frame"] <= self._shot.clock.frames.start + _FIRST_FRAMES:
                message = "breaks in the first frames. If it should bear the weight on it, raise its Threshold"
                self._warnings.add_by_name(event["joint"], message)
        # Each of these two findings has one of tumble's first warnings. They stay first, where the panel shows them.
        position = sum(bool(report.get(finding)) for finding in ("joint_conflicts", "pass_throughs"))
        summary["warnings"][position:position] = self._warnings.lines()
        # The report and the broken bonds are not stored: they may be large, and the panel parses this on every redraw.
        stored = {key: value for key, value in summary.items() if key != "report"}
        stored["breaks"] = [each for each in summary["breaks"] if each["joint"]]
        if writes_keys:
            self._scene.tumble.summary = json.dumps(stored)
        return summary

    def _write(self, summary: Json, baked: Floats) -> None:
        scene, wholes = self._scene, self._shot.wholes
        # Whatever may fail comes before the keys, which replace the previous bake.
        instancers, ids, clock = self._shot.instancers, summary["ids"], self._shot.clock
        for obj in [whole.obj for whole in wholes] + [instancer.obj for instancer in instancers]:
            originals.require_editable(obj)
        in_betweens = self.run.in_betweens()
        maker = PieceMaker(scene, self._shot, summary, baked, in_betweens, Glb(self.run.pieces())) if wholes else None
        writing.write(
            scene, self._shot.world_paths(baked, in_betweens, ids), self._shot.poses(baked, ids), self._warnings
        )
        if maker:
            for whole in wholes:
                maker.replace(whole)
        for instancer in instancers:
            instance_objects.replace(scene, instancer, shot.select(baked, ids, instancer.ids()), clock.frames)
        points.write(scene, self.run.tables, clock)
        if wholes or instancers:
            scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
        made.remove_plain_inside_if_unused(scene)


def headline(summary: Json) -> str:
    ending = f"at rest from frame {summary['settled_frame']}" if summary["settled"] else "still moving at the end"
    bodies = "1 body" if summary["bodies"] == 1 else f"{summary['bodies']} bodies"
    reused = summary.get("reused_frames")  # A file may have been baked before the add-on stored this.
    reuse = f". Reused {reused} of them from an earlier bake" if reused else ""
    return f"Baked {summary['frames']} frames of {bodies}, {ending}{reuse}"
