"""The command line that headless.py runs: it bakes the open .blend file, and saves or exports it."""

import json
import os
import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import closing
from functools import partial
from pathlib import Path

from . import cache, gates
from .api import Json, bpy
from .baking import Baking, export_scene, headline
from .problems import FAILED, GATE_FAILED, BakeError
from .program import BAKE_FORMATS, SCENE_FORMATS, Options

_POLL_SECONDS = 0.5
# Flags that `tumble bake` gets as they are, each with the name of its value, if it has one.
_PASSED_ON: dict[str, str | None] = {
    **dict.fromkeys(("--velocities", "--impacts", "--breaks", "--in-betweens"), "FILE"),
    **{"--min-impact-speed": "M/S", "--usd-units": "UNIT", "--usd-up-axis": "AXIS", "--usd-prims": None},
    **{gate.flag: "LIMIT" for gate in gates.LIMITS},
    gates.SETTLED.flag: None,
}
_SWITCH: Json = {"action": "store_const", "const": True}


def main(arguments: list[str]) -> int:
    """Returns the exit status."""
    flags = _parse(arguments)
    blends = [path for path in flags.output if path.suffix == ".blend"]
    try:
        if not bpy.data.filepath:
            raise BakeError("No .blend file is open. Put its name before -P on the command line.")
        for path in [*flags.output, *filter(None, [flags.export_scene])]:
            _require_writable(path)
        _set_scene(flags)
        warnings = export_scene(bpy.context, _options(flags), flags.export_scene) if flags.export_scene else []
        summary = _bake(flags, bool(blends)) if flags.output else {"warnings": warnings}
        for path in blends:
            _save(path)
    except BakeError as error:
        _log(f"error: {error}")
        return error.status
    for warning in summary["warnings"]:
        _log(f"warning: {warning}")
    if not flags.output:
        return 0
    print(json.dumps(summary) if flags.json else f"{headline(summary)}. Checksum {summary['checksum']}.", flush=True)
    for gate in summary["unmet_gates"]:
        _log(f"error: {gate}")
    return GATE_FAILED if summary["unmet_gates"] else 0


def _parse(arguments: list[str]) -> Namespace:
    parser = ArgumentParser(
        prog="blender -b FILE.blend -P headless.py --",
        description="Bakes the file with Tumble, and saves or exports the result.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    outputs, scenes = partial(_file, (".blend", *BAKE_FORMATS)), partial(_file, SCENE_FORMATS)
    add("-o", "--output", action="append", default=[], type=outputs, help="a .blend file, or any output of tumble bake")
    add("--export-scene", type=scenes, metavar="FILE", help="write the scene for tumble; without -o, nothing is baked")
    add("--seed", type=_seed, help="another number gives another take (default: the scene's Seed)")
    add("--impact-points", action="store_true", help="add a mesh with a vertex for each impact")
    add("--break-points", action="store_true", help="add a mesh with a vertex for each break")
    for flag, value in _PASSED_ON.items():
        add(flag, dest=flag, help="as for tumble bake", **({"metavar": value} if value else _SWITCH))
    add("--server", metavar="HOST:PORT", help="the server to bake on (default: TUMBLE_SERVER, or else this machine)")
    add("--program", default="", metavar="PATH", help="the tumble program (default: the one on PATH)")
    add("--threads", default=0, type=_count, help="the maximum number of solver threads (default: all cores)")
    add("--cache", default="", metavar="DIR", help="where to keep bakes for reuse (default: ~/.cache/tumble)")
    add("--kept-checkpoints", type=_count, metavar="PERCENT", help="what they may add to a bake's size (default: 15)")
    add("--no-cache", action="store_true", help="solve every frame, and keep nothing for reuse")
    add("--progress", action="store_true", help="print progress on standard error")
    add("--json", action="store_true", help="print the summary as one line of JSON")
    flags = parser.parse_args(arguments)
    if not (flags.output or flags.export_scene):
        parser.error("give -o, --export-scene or both")
    return flags


def _file(extensions: tuple[str, ...], text: str) -> Path:
    path = Path(text).absolute()
    if path.suffix not in extensions:
        raise ArgumentTypeError(f"{text!r} does not end in one of {', '.join(extensions)}")
    return path


def _seed(text: str) -> int:
    if not text.removeprefix("-").isdecimal() or abs(int(text)) >= 2**31:
        raise ArgumentTypeError(f"{text!r} is not a whole number of 32 bits")
    return int(text)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def _require_writable(output: Path) -> None:
    """Checks the output path in advance, so that a long bake is not wasted."""
    if output.is_dir():
        raise BakeError(f"Cannot write {output}: it is a folder.")
    if not (output.parent.is_dir() and os.access(output.parent, os.W_OK)):
        raise BakeError(f"Cannot write {output}: the folder {output.parent} does not exist or is read-only.")


def _set_scene(flags: Namespace) -> None:
    """These are saved with the file, so that Bake Again gives the same."""
    settings = bpy.context.scene.tumble
    settings.seed = settings.seed if flags.seed is None else flags.seed
    settings.use_impacts |= flags.impact_points
    settings.use_breaks |= flags.break_points


def _options(flags: Namespace) -> Options:
    folder = None if flags.no_cache else cache.folder(flags.cache)
    outputs = tuple(path for path in flags.output if path.suffix != ".blend")
    given = {flag: getattr(flags, flag) for flag in _PASSED_ON}
    passed = {flag: None if value is True else value for flag, value in given.items() if value is not None}
    return Options(flags.program, flags.server, flags.threads, folder, flags.kept_checkpoints, outputs, passed)


def _bake(flags: Namespace, writes_keys: bool) -> Json:
    # Without these handlers, Blender would ignore the first Ctrl-C, and would leave tumble running after SIGTERM.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    with closing(Baking(bpy.context, _options(flags))) as baking:
        run = baking.run
        reported, ended = 0, False
        while not (ended or signals):
            ended = run.has_ended(_POLL_SECONDS)
            done, total = run.progress()
            if flags.progress and done > reported:
                _log(f"progress: {done}/{total}")
                reported = done
        summary = {} if signals else baking.finish(writes_keys)
    if signals:
        raise BakeError("Interrupted. Nothing was saved.", FAILED)
    return summary


def _save(output: Path) -> None:
    try:
        bpy.ops.wm.save_as_mainfile(filepath=str(output))
    except RuntimeError as error:
        raise BakeError(f"Cannot write {output}: {str(error).removeprefix('Error: ').strip()}", FAILED) from None


def _log(message: str) -> None:
    print(f"tumble: {message}", file=sys.stderr, flush=True)
