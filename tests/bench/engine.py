"""Runs an engine: any program that accepts `bake SCENE.json -o OUT.npy --json --threads N` as Tumble does."""

import json
import math
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.errors import Motion
from bench.failure import BenchError
from bench.scenes import Floats, Scene, frame_count


@dataclass(frozen=True)
class Bake:
    motion: Motion
    solve_seconds: float
    wall_seconds: float
    peak_mib: float  # NaN unless the engine has `measure_memory` set.


@dataclass(frozen=True)
class Engine:
    name: str
    program: str
    flags: tuple[str, ...] = ()
    measure_memory: bool = False

    @contextmanager
    def bake(self, scene: Scene, threads: int) -> Iterator[Bake]:
        """The matrices are memory-mapped from a temporary file, so they are only valid inside the context."""
        with tempfile.TemporaryDirectory(prefix="tumble-bench-") as folder:
            source, output, memory = (Path(folder, name) for name in ("scene.json", "out.npy", "memory.txt"))
            source.write_text(json.dumps(scene))
            # Measured through `time`, because the kernel's peak for a direct child is at least this process's own.
            wrapper = ["time", "--format=%M", f"--output={memory}"] if self.measure_memory else []
            arguments = ["bake", str(source), "-o", str(output), "--json", *self.flags, "--threads", str(threads)]
            start = time.perf_counter()
            summary = self._run([*wrapper, self.program, *arguments])
            wall_seconds = time.perf_counter() - start
            solve_seconds = self._solve_seconds(summary)
            peak_mib = int(memory.read_text()) / 1024 if self.measure_memory else math.nan
            yield Bake(Motion(scene, self._matrices(output, scene)), solve_seconds, wall_seconds, peak_mib)

    def expand(self, scene: Scene, suffix: str) -> tuple[bytes, float]:
        """Returns the file with the scene's pieces, and the seconds that the command took."""
        with tempfile.TemporaryDirectory(prefix="tumble-bench-") as folder:
            source, output = Path(folder, "scene.json"), Path(folder, "pieces" + suffix)
            source.write_text(json.dumps(scene))
            start = time.perf_counter()
            self._run([self.program, "convert", str(source), "--expand", "-o", str(output)])
            seconds = time.perf_counter() - start
            return output.read_bytes(), seconds

    def version(self) -> str:
        return self._run([self.program, "--version"]).strip()

    def command(self) -> str:
        return shlex.join([Path(self.program).name, *self.flags])

    def _run(self, command: list[str]) -> str:
        environment = {name: value for name, value in os.environ.items() if name != "TUMBLE_SERVER"}
        try:
            done = subprocess.run(command, capture_output=True, text=True, errors="replace", env=environment)
        except OSError as error:
            raise BenchError(f"{self.name}: cannot run {command[0]}: {error.strerror}") from None
        if done.returncode != 0:
            raise BenchError(f"{self.name} exited with {done.returncode}: {done.stderr.strip() or 'no message'}")
        return done.stdout

    def _solve_seconds(self, summary: str) -> float:
        try:
            seconds = float(json.loads(summary)["solve_seconds"])
        except (KeyError, TypeError, ValueError):
            seconds = math.nan
        if not 0 < seconds < math.inf:
            raise BenchError(f"{self.name} printed no JSON with a positive solve_seconds. It printed {summary[:200]!r}")
        return seconds

    def _matrices(self, path: Path, scene: Scene) -> Floats:
        try:
            matrices: Floats = np.load(path, mmap_mode="r")
        except (EOFError, OSError, ValueError) as error:
            raise BenchError(f"{self.name} wrote no readable .npy file: {error}") from None
        expected = (frame_count(scene), len(scene["bodies"]), 16)
        if matrices.shape != expected:
            raise BenchError(f"{self.name} wrote matrices of shape {matrices.shape}, not {expected}")
        if not all(np.isfinite(frame).all() for frame in matrices):
            raise BenchError(f"{self.name} wrote matrices that are not finite")
        return np.asarray(matrices)
