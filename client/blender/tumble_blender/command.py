"""The command line that headless.py runs: it bakes the open .blend file and saves it."""

import json
import os
import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import closing
from pathlib import Path

from . import cache
from .api import Json, bpy
from .baking import Baking, headline
from .problems import FAILED, NOT_SETTLED, BakeError
from .program import Options

_POLL_SECONDS = 0.5


def main(arguments: list[str]) -> int:
    """Returns the exit status."""
    flags = _parse(arguments)
    try:
        if not bpy.data.filepath:
            raise BakeError("No .blend file is open. Put its name before -P on the command line.")
        _require_writable(flags.output)
        summary = _bake(flags)
        _save(flags.output)
    except BakeError as error:
        _log(f"error: {error}")
        return error.status
    for warning in summary["warnings"]:
        _log(f"warning: {warning}")
    print(json.dumps(summary) if flags.json else f"{headline(summary)}. Checksum {summary['checksum']}.", flush=True)
    if flags.require_settled and not summary["settled"]:
        _log("error: The bake was saved, but some bodies are still moving in its last frame.")
        return NOT_SETTLED
    return 0


def _parse(arguments: list[str]) -> Namespace:
    parser = ArgumentParser(
        prog="blender -b FILE.blend -P headless.py --",
        description="Bakes the file's rigid bodies to keyframes with Tumble, and saves the result.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("-o", "--output", required=True, type=_blend_file, help="the .blend file to write; it may be the input file")
    add("--server", metavar="HOST:PORT", help="the server to bake on (default: TUMBLE_SERVER, or else this machine)")
    add("--program", default="", metavar="PATH", help="the tumble program (default: the one on PATH)")
    add("--threads", default=0, type=_count, help="the maximum number of solver threads (default: all cores)")
    add("--cache", default="", metavar="DIR", help="where to keep bakes for reuse (default: ~/.cache/tumble)")
    add("--kept-checkpoints", type=_count, metavar="PERCENT", help="what they may add to a bake's size (default: 15)")
    add("--no-cache", action="store_true", help="solve every frame, and keep nothing for reuse")
    add("--require-settled", action="store_true", help="exit with status 4 if anything still moves at the end")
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
    """Checks the output path in advance, so that a long bake is not wasted."""
    if output.is_dir():
        raise BakeError(f"Cannot write {output}: it is a folder.")
    if not (output.parent.is_dir() and os.access(output.parent, os.W_OK)):
        raise BakeError(f"Cannot write {output}: the folder {output.parent} does not exist or is read-only.")


def _bake(flags: Namespace) -> Json:
    # Without these handlers, Blender would ignore the first Ctrl-C, and would leave tumble running after SIGTERM.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    folder = None if flags.no_cache else cache.folder(flags.cache)
    baking = Baking(bpy.context, Options(flags.program, flags.server, flags.threads, folder, flags.kept_checkpoints))
    with closing(baking.run) as run:
        reported, ended = 0, False
        while not (ended or signals):
            ended = run.has_ended(_POLL_SECONDS)
            done, total = run.progress()
            if flags.progress and done > reported:
                _log(f"progress: {done}/{total}")
                reported = done
        summary = {} if signals else baking.finish()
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
