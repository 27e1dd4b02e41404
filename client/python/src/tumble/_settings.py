"""The clock and the world. scene.proto documents each field."""

from dataclasses import dataclass
from typing import Literal

from tumble._values import Vector


@dataclass(slots=True, kw_only=True)
class Ground:
    """An endless floor across the up axis."""

    enabled: bool | None = None
    height: float | None = None
    friction: float | None = None
    bounce: float | None = None
    rolling_friction: float | None = None


@dataclass(slots=True, kw_only=True)
class Freeze:
    """When bodies at rest stop being solved."""

    enabled: bool | None = None
    speed: float | None = None
    spin: float | None = None
    frames: int | None = None


@dataclass(slots=True, kw_only=True)
class Settle:
    """When a bake counts as settled."""

    speed: float | None = None
    spin: float | None = None
    hold: float | None = None


@dataclass(slots=True, kw_only=True)
class Record:
    """What a bake keeps of each frame besides its matrices."""

    velocities: bool | None = None
    impacts: bool | None = None
    min_impact_speed: float | None = None


@dataclass(slots=True, kw_only=True)
class Settings:
    """The clock and the world. By default: 30 fps from 0 to 3 s, Z up, with gravity and a ground."""

    fps: float | None = None
    from_time: float | None = None
    to_time: float | None = None
    first_frame: int | None = None
    substeps: int | None = None
    up_axis: Literal["z", "y"] | None = None
    gravity: Vector | None = None
    ground: Ground | None = None
    freeze: Freeze | None = None
    settle: Settle | None = None
    linear_damping: float | None = None
    angular_damping: float | None = None
    max_speed: float | None = None
    max_spin: float | None = None
    until_settled: bool | None = None
    record: Record | None = None
