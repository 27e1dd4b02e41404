"""Measures what damping, a force and fields cost when they act on every body."""

from argparse import Namespace

from bench import report
from bench.engine import Engine
from bench.scenes import Scene, active_count, with_settings
from bench.turns import Entry, take_turns

FAINT = 1e-9  # So weak that the shot is of the same kind, and only the cost of the loads is measured.
HEADINGS = ("damping", "with a force and wind", "with a vortex too")


def run(tumble: Engine, options: Namespace) -> None:
    report.table(f"{report.TIMED} The other times are relative to that.", "load", "bodies", "gravity only", *HEADINGS)
    for load in options.loads:
        scene = load.scene(options.size, options.seed)
        entries = [Entry(tumble, each, options.threads) for each in (scene, *_with_loads(scene))]
        plain, *loaded = take_turns(entries, options.runs, load.error)
        ratios = [report.ratio(result.solve_seconds / plain.solve_seconds) for result in loaded]
        report.row(load.name, f"{active_count(scene):,}", report.timed(plain), *ratios)


def _with_loads(scene: Scene) -> list[Scene]:
    damped = with_settings(scene, linear_damping=FAINT, angular_damping=FAINT)
    wind = {"wind": {"velocity": [1, 0, 0], "drag": FAINT}}
    blown = {**damped, "forces": [{"acceleration": [0, FAINT, 0]}], "fields": [wind]}
    return [damped, blown, {**blown, "fields": [wind, {"vortex": {"strength": FAINT}}]}]
