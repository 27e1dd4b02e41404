"""What pushes bodies. scene.proto documents each field."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from tumble._values import Vector


@dataclass(slots=True)
class Force:
    """A steady push on one body, or on every active one: exactly one of force, acceleration and torque."""

    body: str | None = None
    _: KW_ONLY
    force: Vector | None = None
    acceleration: Vector | None = None
    torque: Vector | None = None
    point: Vector | None = None
    start: float | None = None
    duration: float | None = None


@dataclass(slots=True)
class Impulse:
    """A blow: exactly one of impulse and angular_impulse."""

    body: str
    _: KW_ONLY
    time: float | None = None
    impulse: Vector | None = None
    angular_impulse: Vector | None = None
    point: Vector | None = None


@dataclass(slots=True)
class Wind:
    """A drag towards one velocity."""

    velocity: Vector
    _: KW_ONLY
    drag: float | None = None


@dataclass(slots=True)
class Radial:
    """A blast, or with a negative strength an attractor."""

    strength: float
    _: KW_ONLY
    center: Vector | None = None
    radius: float | None = None
    falloff: Literal["linear", "constant", "inverse_square"] | None = None


@dataclass(slots=True, kw_only=True)
class Field:
    """Acts on every active body: exactly one of electric, magnetic, wind and radial."""

    electric: Vector | None = None
    magnetic: Vector | None = None
    wind: Wind | None = None
    radial: Radial | None = None
    start: float | None = None
    duration: float | None = None
