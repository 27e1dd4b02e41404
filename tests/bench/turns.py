"""Interleaves the runs of the bakes that are compared, so that other load on the machine slows them all equally."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

from bench.engine import Engine
from bench.errors import Motion
from bench.scenes import Scene


@dataclass(frozen=True)
class Entry:
    engine: Engine
    scene: Scene
    threads: int


@dataclass(frozen=True)
class Result:
    """Medians over the runs, and the last run's error."""

    solve_seconds: float
    wall_seconds: float
    wall_over_solve: float
    peak_mib: float
    error: float


def take_turns(
    entries: Sequence[Entry],
    runs: int,
    error_of: Callable[[Motion], float],
    vary: Callable[[Scene, int], Scene] = lambda scene, _: scene,
) -> list[Result]:
    samples: list[list[tuple[float, ...]]] = [[] for _ in entries]
    errors = []
    for run in range(runs):
        for entry, taken in zip(entries, samples, strict=True):
            with entry.engine.bake(vary(entry.scene, run), entry.threads) as bake:
                solve, wall = bake.solve_seconds, bake.wall_seconds
                taken.append((solve, wall, wall / solve, bake.peak_mib))
                if run == runs - 1:
                    errors.append(error_of(bake.motion))
    return [_summarise(taken, error) for taken, error in zip(samples, errors, strict=True)]


def _summarise(samples: list[tuple[float, ...]], error: float) -> Result:
    solve, wall, wall_over_solve, peak = (median(column) for column in zip(*samples, strict=True))
    return Result(solve, wall, wall_over_solve, peak, error)
