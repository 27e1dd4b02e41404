"""Builds the programs that are not given by path."""

import subprocess
import sys
from pathlib import Path

from bench.engine import Engine
from bench.failure import BenchError

ROOT = Path(__file__).resolve().parents[2]


def build_tumble() -> str:
    _run_script("build", "use --tumble to time a program that is already built")
    return str(ROOT / "build/bin/tumble")


def beside(tumble: Engine, name: str) -> Path:
    program = Path(tumble.program).with_name(name)
    if not program.exists():
        raise BenchError(f"{program} is missing; scripts/build -DTUMBLE_TESTS=ON builds it")
    return program


def build_peers(threads: int) -> list[Engine]:
    _run_script("build-peers", "use --no-peers to leave out Jolt and Bullet")
    folder = ROOT / "build-peers/bin"
    return [
        Engine("Jolt tuned", str(folder / "jolt"), ("--rate", "240", "--slop", "0.001")),
        Engine("Bullet" if threads == 1 else "Bullet on one thread", str(folder / "bullet")),
    ]


def _run_script(name: str, workaround: str) -> None:
    if subprocess.run([ROOT / "scripts" / name], stdout=sys.stderr).returncode != 0:  # Standard output is the report.
        raise BenchError(f"scripts/{name} failed; {workaround}")
