"""Measures the cost of a frame in which the pyramids are frozen, relative to one in which they are awake."""

from argparse import Namespace

import numpy as np

from bench import report
from bench.engine import Engine
from bench.failure import BenchError
from bench.loads import LOADS
from bench.scenes import Scene, active_count, frame_count, with_settings
from bench.turns import Entry, take_turns

LOAD = LOADS["pyramids"]
SHORT_SECONDS = 2  # Long enough to freeze.
AWAKE_SECONDS = 5


def run(tumble: Engine, options: Namespace) -> None:
    awake = with_settings(LOAD.scene(options.size, options.seed), to=SHORT_SECONDS)
    frozen = with_settings(awake, freeze={"enabled": True})
    _require_frozen(tumble, frozen, options.threads)
    report.table(
        f"The cost of a frame is derived from the difference between a short bake and a long one. {report.TIMED}",
        *("pyramids", "bodies", "short", "long", "extra frames", "ms per frame", "relative to awake"),
    )
    # Frozen frames are so cheap that it takes many to stand out from the noise of the first, awake ones.
    scenes = [awake, with_settings(awake, to=AWAKE_SECONDS)]
    scenes += [frozen, with_settings(frozen, to=SHORT_SECONDS + options.seconds)]
    results = take_turns([Entry(tumble, scene, options.threads) for scene in scenes], options.runs, LOAD.error)
    costs = []
    for state, short, long in [("awake", 0, 1), ("frozen", 2, 3)]:
        frames = frame_count(scenes[long]) - frame_count(scenes[short])
        costs.append((results[long].solve_seconds - results[short].solve_seconds) / frames)
        report.row(
            state,
            f"{active_count(awake):,}",
            report.timed(results[short]),
            report.timed(results[long]),
            f"{frames:,}",
            f"{1000 * costs[-1]:.4f}",
            f"{costs[-1] / costs[0]:.2%}" if min(costs) > 0 else "lost in the noise",
        )


def _require_frozen(tumble: Engine, scene: Scene, threads: int) -> None:
    with tumble.bake(scene, threads) as bake:
        if not np.array_equal(bake.motion.matrices[-1], bake.motion.matrices[-2]):
            raise BenchError(f"the pyramids still move after {SHORT_SECONDS} s, so later frames are not all frozen")
