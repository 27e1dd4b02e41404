"""Runs `tumble bake` or `tumble convert` as a child process."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from . import paths
from .api import Floats, Json
from .problems import FAILED, GATE_FAILED, BakeError

_FRACTURE_FAULT = re.compile(r'bodies\[\d+\]\.fracture \(body (".*")\): (.*)')
_PROGRESS = re.compile(rb"^tumble: progress: (\d+)/(\d+)\n", re.MULTILINE)
_SECONDS_TO_STOP = 5

SCENE_FORMATS = (".json", ".txtpb", ".binpb")
BAKE_FORMATS = (".usdc", ".usd", ".usda", ".glb", ".gltf", ".html", ".npy", ".jsonl", ".csv")

Flags = Mapping[str, str | None]  # None is for a flag without a value.


@dataclass(frozen=True)
class Options:
    program: str = ""
    server: str | None = None  # None uses TUMBLE_SERVER, and "" bakes on this machine.
    threads: int = 0
    cache: Path | None = None  # A server needs none, since it keeps its own bakes.
    kept_checkpoints: int | None = None  # What they may add to a cached bake, in percent. None is tumble's default.
    outputs: tuple[Path, ...] = ()  # Files for the user, in any of BAKE_FORMATS.
    flags: Flags = field(default_factory=dict)  # Any other flags of `tumble bake`.

    def found_program(self) -> str:
        program = shutil.which(os.path.expanduser(self.program or "tumble"))
        if program is None:
            what = f'"{self.program}" is missing or not executable' if self.program else "tumble is not on PATH"
            raise BakeError(f"{what}. Set its path in the add-on's preferences, or with --program if headless.", FAILED)
        return program

    def command(self, scene: Path, outputs: list[Path], flags: Flags) -> list[str]:
        command = [self.found_program(), "bake", str(scene), "--json", "--progress"]
        command += [word for output in (*outputs, *self.outputs) for word in ("-o", str(output))]
        command += [word for pair in flags.items() for word in pair if word is not None]
        if self.cache and not (os.environ.get("TUMBLE_SERVER") if self.server is None else self.server):
            command += ["--cache", str(self.cache)]
            command += [] if self.kept_checkpoints is None else ["--kept-checkpoints", str(self.kept_checkpoints)]
        if self.server is not None:
            command += ["--server", self.server]
        return [*command, "--threads", str(self.threads)] if self.threads else command


def _write_scene(scene: Json, path: Path) -> None:
    path.write_text(json.dumps(scene, default=np.ndarray.tolist))


def save_scene(scene: Json, options: Options, path: Path) -> None:
    """Writes a scene file in any of SCENE_FORMATS."""
    with tempfile.TemporaryDirectory(prefix="tumble-blender-") as folder:
        source = Path(folder, "scene.json")
        try:
            _write_scene(scene, source)
            command = [options.found_program(), "convert", str(source), "-o", str(path)]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        except OSError as error:
            raise BakeError(f"Cannot start tumble: {error}", FAILED) from None
    if done.returncode != 0:
        raise _failure(done.returncode, done.stderr)


class Run:
    """One `tumble bake` process, which must be closed. It writes to files, since a full pipe would block it."""

    def __init__(self, scene: Json, frames: int, options: Options, tables: Collection[str] = ()) -> None:
        """`tables` may have "impacts" and "breaks"."""
        self._frames = frames
        self._temporary = tempfile.TemporaryDirectory(prefix="tumble-blender-")
        source, self._output, self._summary, self._log = (
            Path(self._temporary.name, name) for name in ("scene.json", "baked.npy", "summary.json", "log.txt")
        )
        self._pieces = source.with_name("pieces.glb")
        # tumble writes each of these to one file, so the add-on reads the user's if there is one.
        own = {"--in-betweens": "in_betweens.npy"} | {f"--{kind}": f"{kind}.csv" for kind in tables}
        flags: Flags = {**{flag: str(source.with_name(name)) for flag, name in own.items()}, **options.flags}
        self._in_betweens = Path(str(flags["--in-betweens"]))
        self.tables = {kind: Path(str(flags[f"--{kind}"])) for kind in tables}
        has_pieces = any("fracture" in body for body in scene["bodies"])
        try:
            outputs = [self._output, self._pieces] if has_pieces else [self._output]
            command = options.command(source, outputs, flags)
            _write_scene(scene, source)
            with self._summary.open("wb") as summary, self._log.open("wb") as log:
                self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=summary, stderr=log)
        except BaseException:
            self._temporary.cleanup()
            raise

    def has_ended(self, within_seconds: float = 0) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(within_seconds)
        return self._process.returncode is not None

    def progress(self) -> tuple[int, int]:
        """Returns the number of finished frames, and the total number."""
        with self._log.open("rb") as log:
            log.seek(max(self._log.stat().st_size - 200, 0))
            lines = _PROGRESS.findall(log.read())
        return int(lines[-1][0]) if lines else 0, self._frames

    def result(self) -> tuple[Json, Floats]:
        """Returns the JSON summary and the 4 by 4 matrices by frame and body. The run must have ended."""
        status = self._process.returncode
        if status not in (0, GATE_FAILED):
            raise _failure(status, self._log.read_bytes())
        try:
            summary, baked = json.loads(self._summary.read_bytes()), np.load(self._output)
        except (OSError, ValueError, EOFError) as error:
            raise BakeError(f"The program wrote no readable bake. Check that it is tumble. ({error})", FAILED) from None
        shape = (self._frames, len(summary["ids"]), 16)
        if baked.shape != shape:
            raise BakeError(f"tumble wrote matrices of shape {baked.shape} instead of {shape}.", FAILED)
        summary["unmet_gates"] = _errors(self._log.read_bytes()) if status == GATE_FAILED else []
        return summary, baked.reshape(len(baked), -1, 4, 4).swapaxes(2, 3)

    def in_betweens(self) -> dict[int, paths.Path]:
        """Returns the keys between the frames, by the index of each body that needs any."""
        try:
            rows = np.load(self._in_betweens)
        except (OSError, ValueError, EOFError) as error:
            raise BakeError(f"The program wrote no readable keys between the frames. ({error})", FAILED) from None
        bodies, starts = np.unique(rows[:, 0], return_index=True)
        return {
            int(body): paths.Path(own[:, 1], own[:, 2:].reshape(-1, 4, 4).swapaxes(1, 2))
            for body, own in zip(bodies, np.split(rows, starts)[1:], strict=True)
        }

    def pieces(self) -> bytes:
        """Returns a .glb file with the meshes of the pieces, if the scene has a fracture."""
        try:
            return self._pieces.read_bytes()
        except OSError as error:
            raise BakeError(f"The program wrote no readable pieces. ({error})", FAILED) from None

    def close(self) -> None:
        self._process.terminate()  # SIGTERM first, which gives tumble time to cancel its job on a server.
        if not self.has_ended(_SECONDS_TO_STOP):
            self._process.kill()
            self._process.wait()
        self._temporary.cleanup()


def _errors(log: bytes) -> list[str]:
    lines = log.decode("utf-8", errors="replace").splitlines()
    return [
        _in_blenders_terms(line) for line in lines if not line.startswith(("tumble: progress: ", "tumble: warning: "))
    ]


def _failure(status: int, log: bytes) -> BakeError:
    ending = f"tumble was killed by signal {-status}." if status < 0 else f"tumble exited with status {status}."
    return BakeError("\n".join(_errors(log)) or ending, status if status in (2, 3) else FAILED)


def _in_blenders_terms(line: str) -> str:
    """The user never sees the scene's JSON, and cannot fracture the hull or the compound that tumble offers instead."""
    if fault := _FRACTURE_FAULT.search(line):
        return f"{fault[1]}: Fracture {fault[2].partition(', or ')[0]}"
    return line.removeprefix("tumble: ").removeprefix("error: ")
