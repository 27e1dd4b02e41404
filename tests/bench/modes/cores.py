"""Measures the serial share and the critical path of a bake, and projects its speed on more cores."""

import json
import subprocess
import tempfile
from argparse import Namespace
from pathlib import Path
from statistics import median

from bench import programs, report
from bench.engine import Engine
from bench.failure import BenchError
from bench.scenes import active_count


def run(tumble: Engine, options: Namespace) -> None:
    program = programs.beside(tumble, "critical_path")
    report.table(
        "Each thread's share of the work is run in turn and timed. The serial share is the time outside parallel "
        "loops, over that of the bake on one thread. The projection leaves out what threads spend to exchange data.",
        *("load", "bodies", "threads", "one thread, s", "serial share", "critical path, s", "projected speed-up"),
    )
    for load in options.loads:
        scene = load.scene(options.size, options.seed)
        with tempfile.TemporaryDirectory(prefix="tumble-bench-") as folder:
            source = Path(folder, "scene.json")
            source.write_text(json.dumps(scene))
            counts = [1, *options.threads]
            runs = [[_measure(program, source, count) for count in counts] for _ in range(options.runs)]
        alone = median(results[0]["seconds"] for results in runs)
        for index, count in enumerate(options.threads, start=1):
            serial = median(results[index]["serial_seconds"] for results in runs)
            path = median(results[index]["critical_path_seconds"] for results in runs)
            report.row(
                load.name,
                f"{active_count(scene):,}",
                str(count),
                f"{alone:.3f}",
                f"{serial / alone:.1%}",
                f"{path:.3f}",
                report.ratio(alone / path),
            )


def _measure(program: Path, scene: Path, threads: int) -> dict[str, float]:
    done = subprocess.run([program, scene, str(threads)], capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise BenchError(f"{program.name} exited with {done.returncode}: {done.stderr.strip() or 'no message'}")
    times: dict[str, float] = json.loads(done.stdout)
    return times
