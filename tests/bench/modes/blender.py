"""Times Blender's own bake beside the add-on's, from reading the scene to the last key."""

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
BRICKS = 1200  # The default size gives a wall of 300.
LOOSE_BRICKS = 4


def run(tumble: Engine, options: Namespace) -> None:
    if shutil.which("blender") is None:
        raise BenchError("blender is not on PATH")
    bricks = max(round(BRICKS * options.size), 1)
    report.table(
        f"{_blender('--version').splitlines()[0]}: {bricks + LOOSE_BRICKS} active bodies over 100 frames. CPU seconds "
        "count every thread and child process. Drift is the most that a brick moves before the ram does.",
        *("shape", "bake", "CPU seconds", "wall seconds", "drift in mm", "bricks knocked out"),
    )
    bakers = {"Blender": [], "Tumble": [os.path.abspath(tumble.program), str(options.threads)]}
    for label, shape in SHAPES.items():
        turns = [[_bake(str(bricks), shape, *words) for words in bakers.values()] for _ in range(options.runs)]
        theirs, ours = ({key: median(run[key] for run in runs) for key in runs[0]} for runs in zip(*turns, strict=True))
        times = ("cpu_seconds", "wall_seconds")
        for name, result in zip(bakers, (theirs, ours), strict=True):
            seconds = (f"{result[key]:.2f}" for key in times)
            report.row(label, name, *seconds, report.millimetres(result["drift"]), f"{result['fallen']:.0f}")
        report.row(label, "Blender over Tumble", *(report.ratio(theirs[key] / ours[key]) for key in times), "", "")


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
