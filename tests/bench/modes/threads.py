"""Times Tumble on several numbers of threads."""

from argparse import Namespace

from bench import report
from bench.engine import Engine
from bench.scenes import active_count
from bench.turns import Entry, take_turns


def run(tumble: Engine, options: Namespace) -> None:
    counts = options.threads
    report.table(
        f"{report.TIMED} Speed-ups are relative to the first number of threads.",
        "load",
        "bodies",
        *(f"{count} thread{'s' * (count > 1)}" for count in counts),
        *(f"speed-up on {count}" for count in counts[1:]),
    )
    for load in options.loads:
        scene = load.scene(options.size, options.seed)
        results = take_turns([Entry(tumble, scene, count) for count in counts], options.runs, load.error)
        speed_ups = [report.ratio(results[0].solve_seconds / result.solve_seconds) for result in results[1:]]
        report.row(load.name, f"{active_count(scene):,}", *map(report.timed, results), *speed_ups)
