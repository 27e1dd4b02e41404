"""Runs `tumble bake` as a child process."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import paths
from .api import Floats, Json
from .problems import FAILED, BakeError

_FRACTURE_FAULT = re.compile(r'bodies\[\d+\]\.fracture \(body (".*")\): (.*)')
_PROGRESS = re.compile(rb"^tumble: progress: (\d+)/(\d+)\n", re.MULTILINE)
_SECONDS_TO_STOP = 5


@dataclass(frozen=True)
class Options:
    program: str = ""
    server: str | None = None  # None uses TUMBLE_SERVER, and "" bakes on this machine.
    threads: int = 0
    cache: Path | None = None  # A server needs none, since it keeps its own bakes.
    kept_checkpoints: int | None = None  # What they may add to a cached bake, in percent. None is tumble's default.

    def command(self, scene: Path, outputs: list[Path], in_betweens: Path, label: str) -> list[str]:
        program = shutil.which(os.path.expanduser(self.program or "tumble"))
        if program is None:
            what = f'"{self.program}" is missing or not executable' if self.program else "tumble is not on PATH"
            raise BakeError(f"{what}. Set its path in the add-on's preferences, or with --program if headless.", FAILED)
        command = [program, "bake", str(scene), "--json", "--progress", "--label", label]
        command += [word for output in outputs for word in ("-o", str(output))]
        command += ["--in-betweens", str(in_betweens)]
        if self.cache and not (os.environ.get("TUMBLE_SERVER") if self.server is None else self.server):
            command += ["--cache", str(self.cache)]
            command += [] if self.kept_checkpoints is None else ["--kept-checkpoints", str(self.kept_checkpoints)]
        if self.server is not None:
            command += ["--server", self.server]
        return [*command, "--threads", str(self.threads)] if self.threads else command


class Run:
    """One `tumble bake` process, which must be closed. It writes to files, since a full pipe would block it."""

    def __init__(self, scene: Json, options: Options, label: str) -> None:
        self._frames = round(scene["settings"]["to"] * scene["settings"]["fps"]) + 1
        self._temporary = tempfile.TemporaryDirectory(prefix="tumble-blender-")
        source, self._output, self._summary, self._log = (
            Path(self._temporary.name, name) for name in ("scene.json", "baked.npy", "summary.json", "log.txt")
        )
        self._pieces, self._in_betweens = source.with_name("pieces.glb"), source.with_name("in_betweens.npy")
        has_pieces = any("fracture" in body for body in scene["bodies"])
        try:
            outputs = [self._output, self._pieces] if has_pieces else [self._output]
            command = options.command(source, outputs, self._in_betweens, label)
            source.write_text(json.dumps(scene, default=np.ndarray.tolist))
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
        if status != 0:
            raise BakeError(self._error_message(), status if status in (2, 3) else FAILED)
        try:
            summary, baked = json.loads(self._summary.read_bytes()), np.load(self._output)
        except (OSError, ValueError, EOFError) as error:
            raise BakeError(f"The program wrote no readable bake. Check that it is tumble. ({error})", FAILED) from None
        shape = (self._frames, len(summary["ids"]), 16)
        if baked.shape != shape:
            raise BakeError(f"tumble wrote matrices of shape {baked.shape} instead of {shape}.", FAILED)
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

    def _error_message(self) -> str:
        lines = self._log.read_text("utf-8", errors="replace").splitlines()
        causes = [line for line in lines if not line.startswith(("tumble: progress: ", "tumble: warning: "))]
        status = self._process.returncode
        ending = f"tumble was killed by signal {-status}." if status < 0 else f"tumble exited with status {status}."
        return "\n".join(map(_in_blenders_terms, causes)) or ending


def _in_blenders_terms(line: str) -> str:
    """The user never sees the scene's JSON, and cannot fracture the hull or the compound that tumble offers instead."""
    if fault := _FRACTURE_FAULT.search(line):
        return f"{fault[1]}: Fracture {fault[2].partition(', or ')[0]}"
    return line.removeprefix("tumble: ").removeprefix("error: ")
