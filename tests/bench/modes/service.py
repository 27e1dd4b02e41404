"""Measures what the command and the server add to the solver's time."""

import tempfile
from argparse import Namespace
from dataclasses import replace

from bench import errors, report
from bench.engine import Engine
from bench.loads import LOADS, ten_cubes
from bench.scenes import Scene, active_count, with_settings
from bench.server import serve
from bench.turns import Entry, take_turns


def run(tumble: Engine, options: Namespace) -> None:
    scenes = {"pile": LOADS["pile"].scene(options.size, options.seed), "ten cubes": ten_cubes()}
    with (
        tempfile.TemporaryDirectory(prefix="tumble-bench-") as data,
        serve(tumble, options.threads, "--data-dir", data) as server,
    ):
        routes = {"embedded": tumble, "loopback server": replace(tumble, flags=("--server", server.address))}
        report.table(
            f"{report.TIMED} The command is timed from start to exit. The server has a data folder.",
            *("load", "bodies", "route", "solver", "command, seconds", "command relative to solver"),
        )
        for name, scene in scenes.items():
            entries = [Entry(engine, scene, options.threads) for engine in routes.values()]
            results = take_turns(entries, options.runs, errors.cube_overlap, _renumbered)
            for route, result in zip(routes, results, strict=True):
                report.row(
                    name,
                    f"{active_count(scene):,}",
                    route,
                    report.timed(result),
                    f"{result.wall_seconds:.3f}",
                    report.ratio(result.wall_over_solve),
                )


def _renumbered(scene: Scene, run: int) -> Scene:
    """Changes the frame numbers, so that the server solves the same motion again instead of using its stored bake."""
    return with_settings(scene, first_frame=run)
