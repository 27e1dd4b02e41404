"""Times the cutting of a mesh, and a glued building as it stands and falls, relative to its pieces loose and awake."""

import json
from argparse import Namespace
from statistics import median

import numpy as np

from bench import report
from bench.engine import Engine
from bench.errors import Motion
from bench.scenes import Scene, body, box, scene, with_settings
from bench.turns import Entry, take_turns

PIECES = 10_000  # At size 1.
SECONDS = 8
BAY, STOREY, SLAB, COLUMN = 3.5, 3.1, 0.3, 0.5  # Metres.


def run(tumble: Engine, options: Namespace) -> None:
    pieces = max(round(PIECES * options.size), 10)
    _time_cutting(tumble, pieces, options)
    whole = building(pieces, options.seed)
    falling = {**json.loads(tumble.expand(whole, ".json")[0]), "settings": whole["settings"]}
    standing: Scene = {**falling, "weaken": []}
    loose = with_settings({**standing, "glue": []}, freeze={"enabled": False})
    scenes = {"loose and awake": loose, "standing": standing, "brought down": falling}
    results = take_turns([Entry(tumble, one, options.threads) for one in scenes.values()], options.runs, _drop)
    report.table(
        f"A building of {len(falling['bodies']):,} pieces, over {SECONDS} s. The time includes finding its bonds.",
        *("building", "seconds in the solver", "relative to loose", "mean drop in m"),
    )
    for name, result in zip(scenes, results, strict=True):
        relative = result.solve_seconds / results[0].solve_seconds
        report.row(name, f"{result.solve_seconds:.3f}", f"{relative:.3f}", f"{result.error:.2f}")


def building(pieces: int, seed: int) -> Scene:
    """Six storeys of slabs on columns, as wide as suits the pieces. Two thirds of the lowest columns go."""
    side = max(round((pieces / 200) ** 0.5), 2)
    places = (np.arange(side) - (side - 1) / 2) * BAY
    half_slab, half_column = places[-1] + COLUMN, (STOREY - SLAB) / 2
    parts = []
    for floor in np.arange(6) * STOREY:
        parts += [
            box([x, y, floor + half_column], [COLUMN / 2, COLUMN / 2, half_column]) for x in places for y in places
        ]
        parts.append(box([0, 0, floor + STOREY - SLAB / 2], [half_slab, half_slab, SLAB / 2]))
    whole = body(
        {"compound": {"parts": parts}}, [0, 0, 0], material="concrete", fracture={"pieces": pieces, "seed": seed}
    )
    charges = [
        {
            "center": [x, places[0], half_column],
            "end": [x, places[-1], half_column],
            "radius": half_column,
            "start": 0.2,
        }
        for x in places[side // 3 :]
    ]
    glue = [{"bodies": ["b0"], "ground": True, "material": "concrete"}]
    return {**scene([whole], SECONDS, freeze=True), "glue": glue, "weaken": charges}


def lumpy_ring(triangles: int) -> dict[str, list[float]]:
    """A closed, concave mesh."""
    across = max(round((triangles / 5) ** 0.5), 4)
    around = round(2.5 * across)
    i, j = np.divmod(np.arange(around * across), across)
    u, v = 2 * np.pi * i / around, 2 * np.pi * j / across
    tube = 0.7 + 0.08 * np.sin(7 * u) * np.cos(3 * v)
    radius = 2 + tube * np.cos(v)
    points = np.stack([radius * np.cos(u), radius * np.sin(u), tube * np.sin(v)], axis=1)
    a, b, c, d = ((i + di) % around * across + (j + dj) % across for di, dj in [(0, 0), (1, 0), (1, 1), (0, 1)])
    return {"points": points.ravel().tolist(), "triangles": np.stack([a, b, c, a, c, d], axis=1).ravel().tolist()}


def _time_cutting(tumble: Engine, pieces: int, options: Namespace) -> None:
    mesh = lumpy_ring(5 * pieces)
    report.table(
        f"`tumble convert --expand` of a mesh with {len(mesh['triangles']) // 3:,} triangles, start-up included.",
        *("pieces", "seconds", "relative to the row above"),
    )
    last = 0.0
    for count in (pieces // 10, pieces, 10 * pieces):
        cut = scene([body({"mesh": mesh}, [0, 0, 1], fracture={"pieces": count, "seed": options.seed})], 1, freeze=True)
        seconds = median(tumble.expand(cut, ".binpb")[1] for _ in range(options.runs))
        report.row(f"{count:,}", f"{seconds:.2f}", report.ratio(seconds / last) if last else "")
        last = seconds


def _drop(motion: Motion) -> float:
    return float(np.mean(motion.matrices[0, :, 14] - motion.matrices[-1, :, 14]))
