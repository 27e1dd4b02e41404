"""Measures how long a render node waits for one frame of a stored bake."""

import json
import subprocess
import tempfile
import time
from argparse import Namespace
from pathlib import Path
from statistics import median

import numpy as np

from bench import report, scenes
from bench.engine import Engine
from bench.failure import BenchError
from bench.server import serve

SECONDS = 2


def run(tumble: Engine, options: Namespace) -> None:
    rng = np.random.default_rng(options.seed)
    boxes = [
        scenes.box([i % 100, i // 100, rng.uniform(1, 20)], [0.2] * 3, angular_velocity=rng.normal(size=3).tolist())
        for i in range(options.count)
    ]
    with tempfile.TemporaryDirectory(prefix="tumble-bench-") as name:
        folder = Path(name)
        (folder / "scene.json").write_text(json.dumps(scenes.scene(boxes, SECONDS, freeze=True)))
        with serve(tumble, options.threads, "--data-dir", str(folder / "data")) as server:

            def command(*arguments: object) -> tuple[str, float]:
                start = time.perf_counter()
                done = subprocess.run(
                    [tumble.program, *map(str, arguments), "--server", server.address], capture_output=True, text=True
                )
                if done.returncode != 0:
                    raise BenchError(f"tumble {arguments[0]} failed: {done.stderr.strip()}")
                return done.stdout.strip(), 1000 * (time.perf_counter() - start)

            job = command("submit", folder / "scene.json")[0]
            command("fetch", job, "-o", folder / "whole.npy")
            whole = np.load(folder / "whole.npy", mmap_mode="r")
            fetches, statuses = [], []
            for frame in rng.integers(len(whole), size=options.fetches):
                fetches.append(command("fetch", job, "-o", folder / "one.npy", "--frames", frame)[1])
                if not np.array_equal(np.load(folder / "one.npy")[0], whole[frame]):
                    raise BenchError(f"frame {frame}, fetched alone, differs from the same frame of the whole bake")
                statuses.append(command("status", job)[1])
            stored = json.loads(command("status", job, "--json")[0])["stored_bytes"]
    report.table(
        f"Milliseconds from start to exit, over loopback, for a stored bake of {options.count:,} tumbling boxes. "
        f"On disk it takes {stored / whole.nbytes:.0%} of the size of its matrices.",
        *("command", "median", "slowest"),
    )
    for label, times in [("fetch one frame to a file", fetches), ("status, which transfers no frames", statuses)]:
        report.row(label, f"{median(times):.1f}", f"{max(times):.1f}")
