"""Measures how long a farm's workers wait to claim a bake from a long queue in PostgreSQL."""

import json
import subprocess
import tempfile
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from bench import programs, report
from bench.engine import Engine
from bench.failure import BenchError
from farm_parts import PartError, Postgres


def run(tumble: Engine, options: Namespace) -> None:
    program = programs.beside(tumble, "queue_load")
    report.table(
        "Milliseconds from the end of a simulated bake to the start of the next. The jobs are of 10 projects and 3 "
        "priorities. PostgreSQL runs on the same cores, and syncs each commit.",
        *("workers", "jobs", "mean bake, ms", "drained in, s", "median claim", "99th percentile", "slowest"),
        "preempted",
    )
    load = [str(number) for number in (options.workers, options.jobs, options.bake_ms)]
    try:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tumble-bench-")))
            folder.chmod(0o711)  # PostgreSQL may run as another user.
            postgres = Postgres(folder / "postgres", max_connections=options.workers + 20)
            stack.callback(postgres.stop)
            postgres.start()
            for number in range(options.runs):
                postgres.sql(f"CREATE DATABASE run{number}")
                done = subprocess.run([program, postgres.url(f"run{number}"), *load], capture_output=True, text=True)
                if done.returncode != 0:
                    raise BenchError(f"{program.name} failed: {done.stderr.strip()}")
                result = json.loads(done.stdout)
                if not result["claim_milliseconds"]:
                    raise BenchError("no worker claimed a second bake; give more --jobs than --workers")
                claims = np.percentile(result["claim_milliseconds"], [50, 99, 100])
                figures = (f"{figure:.1f}" for figure in (result["seconds"], *claims))
                report.row(*load, *figures, str(result["preempted"]))
    except PartError as error:
        raise BenchError(str(error)) from None
