"""What moves: bodies and bones. scene.proto, key.proto and rig.proto document each field."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tumble._settings import Freeze
from tumble._shapes import Placed, Shape, Solid
from tumble._values import Matrix, Triples, Vector


@dataclass(slots=True)
class Key:
    """A placement at one time: `matrix`, or the owner's own with `position` and `rotation` replaced."""

    time: float = 0
    _: KW_ONLY
    matrix: Matrix | None = None
    position: Vector | None = None
    rotation: Vector | None = None


@dataclass(slots=True, kw_only=True)
class Lock:
    """The world axes, as three flags, that a body cannot move along or turn about."""

    position: Sequence[bool] | NDArray[np.bool_] | None = None
    rotation: Sequence[bool] | NDArray[np.bool_] | None = None


@dataclass(slots=True)
class Body(Solid):
    """A rigid body. A passive one stands still or follows its keys, and is never pushed."""

    id: str
    shape: Shape
    _: KW_ONLY
    kind: Literal["active", "passive"] | None = None
    velocity: Vector | None = None
    angular_velocity: Vector | None = None
    keys: list[Key] = field(default_factory=list)
    release_time: float | None = None
    center_of_mass: Vector | None = None
    inertia: Triples | None = None
    gravity_scale: float | None = None
    charge: float | None = None
    linear_damping: float | None = None
    angular_damping: float | None = None
    max_speed: float | None = None
    max_spin: float | None = None
    lock: Lock | None = None
    freeze: Freeze | None = None
    start_frozen: bool = False


@dataclass(slots=True)
class Bone(Placed):
    """A bone of a rig, placed in world space. One without a parent is rigid."""

    id: str
    _: KW_ONLY
    parent: str | None = None
    keys: list[Key] = field(default_factory=list)
    tip: Vector | None = None
    spring: float | None = None
    damper: float | None = None
    rigid: bool = False


@dataclass(slots=True)
class Rig:
    """A keyed skeleton with secondary motion. Its bones follow the bodies in the output, as "rig/bone"."""

    id: str
    bones: list[Bone] = field(default_factory=list)
    _: KW_ONLY
    internal_strength: float | None = None
    gravity_scale: float | None = None
    spring: float | None = None
    damper: float | None = None
    spring_range: Vector | None = None
    damper_range: Vector | None = None
