"""The headless command."""

import json
import os
import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import closing
from pathlib import Path

from .api import Json, bpy
from .baking import Baking, headline
from .problems import FAILED, NOT_SETTLED, BakeError
from .program import Options

_SECONDS_BETWEEN_LOOKS = 0.5


def main(arguments: list[str]) -> int:
    """Returns the exit status."""
    flags = _parse(arguments)
    try:
        if not bpy.data.filepath:
            raise BakeError("No .blend file is open. Name one before -P.")
        _require_writable(flags.output)
        summary = _bake(flags)
        _save(flags.output)
    except BakeError as error:
        _tell(f"error: {error}")
        return error.status
    for warning in summary["warnings"]:
        _tell(f"warning: {warning}")
    print(json.dumps(summary) if flags.json else f"{headline(summary)}. Checksum {summary['checksum']}.", flush=True)
    if flags.require_settled and not summary["settled"]:
        _tell("error: The bake is saved, but is not at rest at its end.")
        return NOT_SETTLED
    return 0


def _parse(arguments: list[str]) -> Namespace:
    parser = ArgumentParser(
        prog="blender -b FILE.blend -P headless.py --",
        description="Bakes the file's rigid bodies to keys with Tumble, and saves it.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("-o", "--output", required=True, type=_blend_file, help="the .blend file to write, which may be the one read")
    add("--server", metavar="HOST:PORT", help="where to bake (default: TUMBLE_SERVER, or else this machine)")
    add("--program", default="", metavar="PATH", help="the tumble program (default: the one on PATH)")
    add("--threads", default=0, type=_count, help="the most solver threads (default: all)")
    add("--require-settled", action="store_true", help="exit with 4 unless everything has come to rest")
    add("--progress", action="store_true", help="print progress on standard error")
    add("--json", action="store_true", help="print the summary as one line of JSON")
    return parser.parse_args(arguments)


def _blend_file(text: str) -> Path:
    if not text.endswith(".blend"):
        raise ArgumentTypeError(f"{text!r} does not end in .blend")
    return Path(text).absolute()


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def _require_writable(output: Path) -> None:
    """Before the bake, which may take an hour."""
    if output.is_dir():
        raise BakeError(f"Cannot write {output}: it is a folder.")
    if not (output.parent.is_dir() and os.access(output.parent, os.W_OK)):
        raise BakeError(f"Cannot write {output}: {output.parent} is not a folder that can be written to.")


def _bake(flags: Namespace) -> Json:
    # Blender takes no notice of a first Ctrl-C, and on SIGTERM would leave tumble running.
    stops: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: stops.append(number))
    baking = Baking(bpy.context, Options(flags.program, flags.server, flags.threads))
    with closing(baking.run) as run:
        told, ended = 0, False
        while not (ended or stops):
            ended = run.has_ended(_SECONDS_BETWEEN_LOOKS)
            done, total = run.progress()
            if flags.progress and done > told:
                _tell(f"progress: {done}/{total}")
                told = done
        summary = {} if stops else baking.finish()
    if stops:
        raise BakeError("Interrupted. Nothing is saved.", FAILED)
    return summary


def _save(output: Path) -> None:
    try:
        bpy.ops.wm.save_as_mainfile(filepath=str(output))
    except RuntimeError as error:
        raise BakeError(f"Cannot write {output}: {str(error).removeprefix('Error: ').strip()}", FAILED) from None


def _tell(message: str) -> None:
    print(f"tumble: {message}", file=sys.stderr, flush=True)
