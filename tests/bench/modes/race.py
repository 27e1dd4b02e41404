"""Compares Tumble's time and error with those of Jolt, Bullet and any other engine."""

from argparse import Namespace
from statistics import geometric_mean

from bench import programs, report
from bench.engine import Engine
from bench.scenes import active_count
from bench.turns import Entry, take_turns


def run(tumble: Engine, options: Namespace) -> None:
    peers = [] if options.no_peers else programs.build_peers(options.threads)
    engines = [tumble, *peers, *options.engine]
    report.table(report.TIMED, "load", "bodies", *(engine.name for engine in engines))
    ratios = []
    for load in options.loads:
        scene = load.scene(options.size, options.seed)
        results = take_turns([Entry(engine, scene, options.threads) for engine in engines], options.runs, load.error)
        report.row(load.name, f"{active_count(scene):,}", *map(report.timed, results))
        ratios.append([result.solve_seconds / results[0].solve_seconds for result in results])
    means = map(geometric_mean, zip(*ratios, strict=True))
    report.row("time relative to Tumble (geometric mean)", "", *map(report.ratio, means))
    if flagged := [f"{engine.name} is `{engine.command()}`." for engine in engines if engine.flags]:
        print("\n" + " ".join(flagged))
