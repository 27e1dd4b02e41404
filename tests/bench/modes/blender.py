"""Compares the add-on's time with Blender's own two kinds of bake, from reading the scene to the last key."""

import json
import os
import shutil
import subprocess
import tempfile
from argparse import Namespace
from pathlib import Path
from statistics import median

from bench import report
from bench.engine import Engine
from bench.failure import BenchError

SHOT = Path(__file__).resolve().parents[1] / "blender_shot.py"
SHAPES = {"Convex Hull, the default": "CONVEX_HULL", "Box": "BOX"}
BAKERS = {"tumble": "Tumble, to keys", "keys": "Blender, Bake to Keyframes", "cache": "Blender, to its cache alone"}
BRICKS = 1200  # The default size gives a wall of 300.
LOOSE_BRICKS = 4


def run(tumble: Engine, options: Namespace) -> None:
    if shutil.which("blender") is None:
        raise BenchError("blender is not on PATH")
    bricks = max(round(BRICKS * options.size), 1)
    report.table(
        f"{_blender('--version').splitlines()[0]}: {bricks + LOOSE_BRICKS} active bodies over 100 frames. CPU seconds "
        "count every thread and child process. Drift is the farthest that a brick moves before the ram starts, "
        "leaving out the wall's ends.",
        *("shape", "bake", "CPU seconds", "relative to Tumble", "wall seconds", "drift in mm", "bricks knocked out"),
    )
    preferences = (os.path.abspath(tumble.program), str(options.threads))
    for label, shape in SHAPES.items():
        turns = [
            {baker: _bake(str(bricks), shape, baker, *preferences) for baker in BAKERS} for _ in range(options.runs)
        ]
        results = {baker: _medians([turn[baker] for turn in turns]) for baker in BAKERS}
        for baker, result in results.items():
            report.row(
                label,
                BAKERS[baker],
                f"{result['cpu_seconds']:.2f}",
                report.ratio(result["cpu_seconds"] / results["tumble"]["cpu_seconds"]),
                f"{result['wall_seconds']:.2f}",
                report.millimetres(result["drift"]),
                f"{result['fallen']:.0f}",
            )


def _medians(runs: list[dict[str, float]]) -> dict[str, float]:
    return {key: median(run[key] for run in runs) for key in runs[0]}


def _bake(*arguments: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory(prefix="tumble-bench-") as folder:
        output = Path(folder, "result.json")
        _blender("--factory-startup", "--python-exit-code", "1", "-P", str(SHOT), "--", str(output), *arguments)
        result: dict[str, float] = json.loads(output.read_text())
    return result


def _blender(*arguments: str) -> str:
    environment = {name: value for name, value in os.environ.items() if name != "TUMBLE_SERVER"}
    done = subprocess.run(["blender", "-b", *arguments], capture_output=True, text=True, env=environment)
    if done.returncode != 0:
        raise BenchError(f"blender exited with {done.returncode}: {done.stderr.strip() or 'no message'}")
    return done.stdout
