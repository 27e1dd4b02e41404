"""The scenes that are timed. `size` multiplies the number of bodies, and a seed makes each scene repeatable."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bench import errors, land
from bench.failure import BenchError
from bench.scenes import (
    Body,
    Floats,
    Joint,
    Scene,
    bin_walls,
    box,
    capsule,
    hull,
    joint,
    length,
    random_rotation,
    random_tilt,
    scene,
    sphere,
    with_joints,
    with_settings,
)


def pyramids(rng: Generator, size: float) -> Scene:
    """Resting contact with nothing frozen: 18 pyramids of 210 cubes."""
    cubes = [
        box([(i + row / 2) * 1.05, 3 * pyramid, row + 0.5], 0.5)
        for pyramid in range(_scaled(18, size))
        for row in range(20)
        for i in range(20 - row)
    ]
    return scene(cubes, 3, freeze=False)


def pile(rng: Generator, size: float) -> Scene:
    return _dropped(lambda at: box(at, 0.25, rotation=random_rotation(rng)), 4096, rng, size)


def balls(rng: Generator, size: float) -> Scene:
    return _dropped(lambda at: sphere(at, 0.35), 9216, rng, size)


def rocks(rng: Generator, size: float) -> Scene:
    return _dropped(_rock_maker(rng), 2304, rng, size)


def wall(rng: Generator, size: float) -> Scene:
    """A ball goes through five brick walls, 20 courses high."""
    width = _scaled(40, size)
    bricks = [
        box([(i - width / 2 + row % 2 / 2) * 0.405, 2 * layer, 0.1 + row * 0.2], [0.2, 0.15, 0.1], mass=5)
        for layer in range(5)
        for row in range(20)
        for i in range(width - row % 2)
    ]
    ball = sphere([rng.uniform(-1, 1), -6, 2.5], 1.5, mass=5000, velocity=[0, 15, 2])
    return scene([*bricks, ball], 5, freeze=True)


def chains(rng: Generator, size: float) -> Scene:
    """128 chains in two facing rows start level and collide. Each has 30 links of 1 kg, and a ball of 20 kg."""
    links, pitch = 30, 0.2
    along_x = [0, math.sin(math.pi / 4), 0, math.cos(math.pi / 4)]
    bodies: list[Body] = []
    joints: list[Joint] = []
    for chain in range(_scaled(128, size)):
        place, row = divmod(chain, 2)
        hook = np.array([3 * row + rng.uniform(-0.1, 0.1), 0.3 * place + 0.1 * row, 7])
        heading = np.array([1 if row else -1, 0, 0])
        for i in range(links + 1):
            index, centre = len(bodies), hook + heading * (pitch * i + pitch / 2)
            bodies.append(capsule(centre, 0.03, 0.06, rotation=along_x) if i < links else sphere(centre, 0.1, mass=20))
            joints.append(joint("ball", index, index - 1 if i else None, hook + heading * pitch * i))
    return with_joints(scene(bodies, 5, freeze=False), joints)


def welded(rng: Generator, size: float) -> Scene:
    """160 slabs drop in stacks of eight. A slab is five by five bricks, with a weld wherever two of them meet."""
    side, pitch = 5, 0.4
    bricks: list[Body] = []
    welds: list[Joint] = []
    for slab in range(_scaled(160, size)):
        stack, level = divmod(slab, 8)
        origin = np.array([4 * stack, 0, 0.5 + 0.6 * level]) + np.append(rng.uniform(-0.7, 0.7, 2), 0)
        for row, column in np.ndindex(side, side):
            index, centre = len(bricks), origin + pitch * np.array([row, column, 0])
            bricks.append(box(centre, [0.19, 0.19, 0.1], mass=30))
            if row:
                welds.append(joint("fixed", index, index - side, centre - [pitch / 2, 0, 0]))
            if column:
                welds.append(joint("fixed", index, index - 1, centre - [0, pitch / 2, 0]))
    return with_joints(scene(bricks, 5, freeze=True), welds)


def terrain(rng: Generator, size: float) -> Scene:
    """About two layers of rocks fall on a mesh of 80,000 triangles. Above size 2.1, the outer ones miss it."""
    count = _scaled(4096, size)
    side = round(math.sqrt(count / 2))
    rock = _rock_maker(rng)
    bodies = []
    for column, row, layer in _cells(count, side):
        x, y = 1.5 * (np.array([column, row]) - side / 2)
        bodies.append(rock(np.array([x, y, _valley(x, y) + 2 + layer])))
    return with_settings(scene([*bodies, land.build(_valley, 50, 200)], 5, freeze=True), ground={"enabled": False})


def packed_pile(count: int, seed: int) -> Scene:
    """Ten close, staggered layers of cubes, which form a pile within a second however many there are."""
    rng = np.random.default_rng(seed)
    spacing, tilt = 0.6, 0.1  # At this tilt, a cube is less than 0.57 m wide.
    side = math.ceil(math.sqrt(count / 10))
    cubes = []
    for x, y, z in _cells(count, side):
        shift = z % 2 / 2 - 0.25 - (side - 1) / 2
        cubes.append(box(np.array([x + shift, y + shift, z + 0.5]) * spacing, 0.25, rotation=random_tilt(rng, tilt)))
    return scene(cubes + bin_walls((side + 0.5) * spacing / 2, 7), 1, freeze=True)


def ten_cubes() -> Scene:
    """A scene so small that start-up takes most of the time."""
    return scene([box([0, 0, 0.3 + 0.55 * i], 0.25) for i in range(10)], 3, freeze=True)


def _scaled(count: int, size: float, minimum: int = 1) -> int:
    scaled = round(count * size)
    if scaled < minimum:
        raise BenchError(
            f"size {size:g} is too small: use {math.ceil(1000 * (minimum - 0.5) / count) / 1000:g} or more"
        )
    return scaled


def _cells(count: int, side: int) -> list[tuple[int, int, int]]:
    return [(i % side, i // side % side, i // side**2) for i in range(count)]


def _rock_maker(rng: Generator) -> Callable[[Floats], Body]:
    """Each rock is one of 32 different hulls of 16 points."""
    radii = np.array([0.42, 0.35, 0.3])
    clouds = [cloud / length(cloud)[:, None] * radii for cloud in rng.normal(size=(32, 16, 3))]
    return lambda at: hull(at, clouds[rng.integers(32)], rotation=random_rotation(rng))


def _valley(x: Floats, y: Floats) -> Floats:
    """The height of a shallow bowl with bumps, in metres."""
    bowl: Floats = 0.004 * (x**2 + y**2)
    bumps: Floats = 0.3 * np.sin(0.7 * x) * np.cos(0.9 * y)
    return bowl + bumps


def _dropped(make: Callable[[Floats], Body], full_count: int, rng: Generator, size: float) -> Scene:
    """About 16 layers of bodies fall into a bin."""
    count = _scaled(full_count, size, minimum=5)
    side = round(math.sqrt(count / 16))
    middle = (side - 1) / 2
    bodies = [
        make(np.array([x - middle, y - middle, z + 1]) * 0.9 + rng.uniform(-0.01, 0.01, 3))
        for x, y, z in _cells(count, side)
    ]
    return scene(bodies + bin_walls(side * 0.45 + 0.1, 18), 5, freeze=True)


@dataclass(frozen=True)
class Load:
    name: str
    build: Callable[[Generator, float], Scene]
    error: Callable[[errors.Motion], float]

    def scene(self, size: float, seed: int) -> Scene:
        try:
            return self.build(np.random.default_rng(seed), size)
        except BenchError as error:
            raise BenchError(f"{self.name}: {error}") from None


LOADS = {
    load.name: load
    for load in [
        Load("pyramids", pyramids, errors.drift),
        Load("pile", pile, errors.cube_overlap),
        Load("balls", balls, errors.ball_overlap),
        Load("rocks", rocks, errors.hull_sinking),
        Load("wall", wall, errors.drift_before_the_ball),
        Load("chains", chains, errors.joint_gap),
        Load("welded", welded, errors.joint_gap),
        Load("terrain", terrain, errors.land_sinking),
    ]
}
