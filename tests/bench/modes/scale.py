"""Measures how Tumble's time and peak memory grow with bodies and with frames."""

from argparse import Namespace
from dataclasses import replace

import numpy as np

from bench import cubes, errors, report
from bench.engine import Engine
from bench.loads import Load, packed_pile
from bench.scenes import Scene, active_count, frame_count, with_settings
from bench.turns import Entry, take_turns

GROWTH = 10
TOUCHING = 0.001  # The widest gap that counts as touching, in metres.


def run(tumble: Engine, options: Namespace) -> None:
    tumble = replace(tumble, measure_memory=True)
    for part in options.parts:
        PARTS[part](tumble, options)


def more_bodies(tumble: Engine, options: Namespace) -> None:
    _start_table(f"{GROWTH} times the size.")
    for load in options.loads:
        small, large = (load.scene(size, options.seed) for size in (options.size, GROWTH * options.size))
        _compare(tumble, load, [small, large], options)


def more_frames(tumble: Engine, options: Namespace) -> None:
    _start_table(f"{GROWTH} times the length.")
    for load in options.loads:
        short = load.scene(options.size, options.seed)
        _compare(tumble, load, [short, with_settings(short, to=GROWTH * short["settings"]["to"])], options)


def large_pile(tumble: Engine, options: Namespace) -> None:
    report.table(
        f"One bake of a packed pile. {report.TIMED} The touching pairs at the end show that the boxes form a pile.",
        *("boxes", "frames", "seconds", "peak MiB", "KiB per box", "touching pairs per box"),
    )
    scene = packed_pile(options.count, options.seed)
    with tumble.bake(scene, options.threads) as bake:
        depths = cubes.pair_depths(*bake.motion.last_poses(), bake.motion.shape_size("box", "half"))
        report.row(
            f"{options.count:,}",
            f"{frame_count(scene):,}",
            f"{bake.solve_seconds:.3f} ({report.millimetres(errors.cube_overlap(bake.motion))})",
            f"{bake.peak_mib:.1f}",
            f"{1024 * bake.peak_mib / options.count:.1f}",
            report.ratio(np.count_nonzero(depths > -TOUCHING) / options.count),
        )


def _start_table(subject: str) -> None:
    headings = ("load", "bodies", "frames", "seconds", "peak MiB", "time ratio", "memory ratio")
    report.table(f"{subject} {report.TIMED} Memory is measured for the whole command.", *headings)


def _compare(tumble: Engine, load: Load, scenes: list[Scene], options: Namespace) -> None:
    results = take_turns([Entry(tumble, scene, options.threads) for scene in scenes], options.runs, load.error)
    for scene, result in zip(scenes, results, strict=True):
        report.row(
            load.name,
            f"{active_count(scene):,}",
            f"{frame_count(scene):,}",
            report.timed(result),
            f"{result.peak_mib:.1f}",
            report.ratio(result.solve_seconds / results[0].solve_seconds),
            report.ratio(result.peak_mib / results[0].peak_mib),
        )


PARTS = {"bodies": more_bodies, "frames": more_frames, "pile": large_pile}
