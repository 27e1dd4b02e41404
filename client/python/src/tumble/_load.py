"""Converts a scene from any of the forms that the package accepts. Files are read by the `tumble` program."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from tumble._encode import encode
from tumble._errors import InvalidInputError, ProgramError, warn
from tumble._fields import mismatch
from tumble._programs import find_program
from tumble._scene import Scene, decode
from tumble.v1 import scene_pb2

SceneLike: TypeAlias = Scene | Mapping[str, Any] | scene_pb2.Scene | str | os.PathLike[str]
"""A `Scene`, a dict in the JSON form, a protobuf message, or the path of a file."""

_BAD_INPUT = 2  # The exit status of `tumble` for an invalid scene.
_WARNING = "tumble: warning: "


def load(scene: SceneLike, *, flags: Sequence[str] = ()) -> Scene:
    """Converts a file, a dict in the JSON form or a protobuf message to a `Scene` that you can edit.

    A file can have any format that the command line reads. It is read by running `tumble convert`, and `flags` are
    passed to that command: for example, `flags=["--to", "5"]`.
    """
    if isinstance(scene, str | os.PathLike):
        return decode(_read_file(scene, flags))
    if flags:
        raise InvalidInputError("flags: can only be used when the scene is read from a file")
    return decode(to_message(scene))


def to_message(scene: SceneLike) -> scene_pb2.Scene:
    if isinstance(scene, scene_pb2.Scene):
        return scene
    if isinstance(scene, str | os.PathLike):
        return _read_file(scene, ())
    if isinstance(scene, Mapping):
        return encode({key: value for key, value in scene.items() if key != "$schema"}, scene_pb2.Scene())
    if isinstance(scene, Scene):
        return encode(scene, scene_pb2.Scene())
    raise InvalidInputError(f"scene: {mismatch('a tumble.Scene, a dict, a message or a path', scene).problem}")


def default_label(scene: SceneLike) -> str:
    """Returns the file's name, without any bytes that are not UTF-8, which protobuf would reject."""
    return Path(scene).name.encode(errors="ignore").decode() if isinstance(scene, str | os.PathLike) else ""


@contextlib.contextmanager
def errors_with_line_number(scene: SceneLike) -> Iterator[None]:
    """Adds the file and line to a server's error. The server never sees the file, so this runs `tumble validate`."""
    try:
        yield
    except InvalidInputError as error:
        if isinstance(scene, str | os.PathLike) and os.path.isfile(scene):
            with contextlib.suppress(ProgramError):
                cause = _cause(_run("validate", os.fspath(scene), "--server", "")[1])
                if f": {error}" in cause:
                    error.args = (cause,)
        raise


def _run(command: str, name: str, *flags: str) -> tuple[int, list[str]]:
    """Runs `tumble COMMAND NAME FLAGS...`, and returns its exit status and the lines of its standard error."""
    program = find_program("tumble", "reading a scene from a file")
    words = [program, command, f"./{name}" if name.startswith("-") else name, *flags]
    # A USD file needs a Python that has OpenUSD. This one may have it, even if it is not on PATH.
    variables = {**os.environ, "PATH": os.pathsep.join([*os.get_exec_path(), os.path.dirname(sys.executable or "")])}
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, check=False, env=variables)
    except OSError as error:
        raise ProgramError(f"cannot run {program}: {error.strerror}") from None
    return done.returncode, done.stderr.decode(errors="replace").splitlines()


def _cause(lines: list[str]) -> str:
    last = next((line for line in reversed(lines) if line.startswith("tumble: ")), " ".join(lines))
    return last.removeprefix("tumble: ")


def _read_file(path: str | os.PathLike[str], flags: Sequence[str]) -> scene_pb2.Scene:
    name = os.fspath(path)
    if isinstance(flags, str):
        raise InvalidInputError(f"flags: {mismatch('a list of strings', flags).problem}")
    if not os.path.exists(name):
        raise InvalidInputError(f"{name[:200]}: there is no such file")
    with tempfile.TemporaryDirectory(prefix="tumble-scene-") as folder:
        output = Path(folder, "scene.binpb")
        status, lines = _run("convert", name, "-o", str(output), *flags)
        if status == _BAD_INPUT:
            raise InvalidInputError(_cause(lines))
        if status != 0:
            raise ProgramError(f"tumble exited with status {status}: {_cause(lines)}")
        warn(line.removeprefix(_WARNING) for line in lines if line.startswith(_WARNING))
        scene = scene_pb2.Scene()
        scene.ParseFromString(output.read_bytes())
        return scene
