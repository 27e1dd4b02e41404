"""Takes a scene in any of its forms."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from tumble._decode import decode
from tumble._encode import encode
from tumble._errors import InvalidInputError, ProgramError, warn
from tumble._fields import mismatch
from tumble._programs import find_program
from tumble._scene import Scene
from tumble.v1 import scene_pb2

SceneLike: TypeAlias = Scene | Mapping[str, Any] | scene_pb2.Scene | str | os.PathLike[str]
"""A typed scene, a dict in the JSON form, a message, or a file's path."""

_BAD_INPUT = 2
_WARNING = "tumble: warning: "


def load(scene: SceneLike, *, flags: Sequence[str] = ()) -> Scene:
    """Gives a scene that can be edited. A file is read by `tumble convert`, which gets `flags`."""
    if isinstance(scene, str | os.PathLike):
        return decode(_read_file(scene, flags))
    if flags:
        raise InvalidInputError("flags: only a scene that is read from a file takes them")
    return decode(to_message(scene))


def to_message(scene: SceneLike) -> scene_pb2.Scene:
    if isinstance(scene, scene_pb2.Scene):
        return scene
    if isinstance(scene, str | os.PathLike):
        return _read_file(scene, ())
    if isinstance(scene, Scene | Mapping):
        return encode(scene, scene_pb2.Scene())
    raise InvalidInputError(f"scene: {mismatch('a tumble.Scene, a dict, a message or a path', scene).problem}")


def default_label(scene: SceneLike) -> str:
    """A file's name may be any bytes, but text on the wire must be UTF-8."""
    return Path(scene).name.encode(errors="ignore").decode() if isinstance(scene, str | os.PathLike) else ""


def _read_file(path: str | os.PathLike[str], flags: Sequence[str]) -> scene_pb2.Scene:
    name = os.fspath(path)
    if isinstance(flags, str):
        raise InvalidInputError(f"flags: {mismatch('a list of words', flags).problem}")
    if not os.path.exists(name):
        raise InvalidInputError(f"{name[:200]}: there is no such file")
    program = find_program("tumble", "reading a scene from a file")
    with tempfile.TemporaryDirectory(prefix="tumble-scene-") as folder:
        output = Path(folder, "scene.binpb")
        command = [program, "convert", f"./{name}" if name.startswith("-") else name, "-o", str(output), *flags]
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        except OSError as error:
            raise ProgramError(f"cannot run {program}: {error.strerror}") from None
        lines = done.stderr.decode(errors="replace").splitlines()
        if done.returncode != 0:
            cause = next((line for line in reversed(lines) if line.startswith("tumble: ")), " ".join(lines))
            if done.returncode == _BAD_INPUT:
                raise InvalidInputError(cause.removeprefix("tumble: "))
            raise ProgramError(f"{program} ended with status {done.returncode}: {cause}")
        warn(line.removeprefix(_WARNING) for line in lines if line.startswith(_WARNING))
        scene = scene_pb2.Scene()
        scene.ParseFromString(output.read_bytes())
        return scene
