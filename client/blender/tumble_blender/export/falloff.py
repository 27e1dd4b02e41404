"""Converts a force field's Falloff, and other ways in which it depends on the place, to ramps."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ..api import Json

FAR = 1e5  # In metres. Beyond this, a ramp holds its last value.
_NEAR = 1e-6  # In metres. A body this near to a plane is on it.
_TOLERANCE = 1e-3  # The relative error of a straight line between two points of a power law.
_NEGLIGIBLE = 1e-7  # A power law ends once it has fallen to this.
_NEAREST_GRAVITATION = 1e-2  # In metres. The inverse square grows no further within this.

Points = tuple[tuple[float, float], ...]  # Places and factors.


@dataclass(frozen=True)
class Range:
    """Full strength up to `low`, then (1 + distance - low) to the power of -`power`, and nothing beyond `high`."""

    low: float
    high: float | None
    power: float

    def points(self, exponent: int) -> Points:
        """Those of the function to this power. With 0, they only say where it acts at all."""
        high = FAR if self.high is None else self.high
        low = min(self.low, high)
        curve = tuple((low + x - 1, y) for x, y in _power_law(1, 1 + high - low, self.power * exponent))
        if self.high is None:
            return curve if self.power * exponent else ()
        return (*curve, (curve[-1][0] if curve[-1][0] > high else high, 0))


@dataclass(frozen=True)
class Falloff:
    kind: str  # SPHERE, TUBE or CONE.
    side: str  # BOTH, POSITIVE or NEGATIVE.
    along: Range
    across: Range  # In metres for a tube, and in degrees for a cone.

    @staticmethod
    def of(field: Any) -> "Falloff":
        along = Range(
            field.distance_min if field.use_min_distance else 0,
            field.distance_max if field.use_max_distance else None,
            field.falloff_power,
        )
        across = Range(
            field.radial_min if field.use_radial_min else 0,
            field.radial_max if field.use_radial_max else None,
            field.radial_falloff,
        )
        return Falloff(field.falloff_type, field.z_direction, along, across)


@lru_cache(maxsize=64)
def ramps(falloff: Falloff, measure: str, exponent: int) -> tuple[Json, ...]:
    """`measure` gives the distance from the field's shape, and `exponent` is as for `Range.points`."""
    found = []
    if points := falloff.along.points(exponent):
        found.append(by_distance(measure if falloff.kind == "SPHERE" else "height", points))
    if falloff.kind != "SPHERE" and (points := falloff.across.points(exponent)):
        angles = tuple((math.radians(degrees), factor) for degrees, factor in points)
        found.append(_ramp("radius", points) if falloff.kind == "TUBE" else _ramp("angle", angles))
    if falloff.side != "BOTH":
        edge = -_NEAR if falloff.side == "POSITIVE" else _NEAR
        found.append(_ramp("height", ((edge, float(edge > 0)), (edge, float(edge < 0)))))
    return tuple(found)


def by_distance(measure: str, points: Points) -> Json:
    """A distance from a plane is the same on both of its sides."""
    mirrored = tuple((-place, factor) for place, factor in reversed(points)) if measure == "height" else ()
    return _ramp(measure, mirrored + points)


def growing(measure: str, rest: float = 0) -> Json:
    return by_distance(measure, ((0, -rest), (FAR, FAR - rest)))


@lru_cache
def inverse_square(measure: str) -> Json:
    return by_distance(measure, _power_law(_NEAREST_GRAVITATION, FAR, 2))


def side_of_plane() -> Json:
    return _ramp("height", ((-_NEAR, -1), (_NEAR, 1)))


def _power_law(start: float, end: float, power: float) -> Points:
    """Samples x to the power of -`power`, at places in a fixed ratio."""
    end = min(end, max(start, _NEGLIGIBLE ** (-1 / max(power, 1))))
    count = math.ceil(math.log(end / start) * math.sqrt(power * (power + 1) / (8 * _TOLERANCE))) + 2
    return tuple((x, x**-power) for x in np.geomspace(start, end, count).tolist())


def _ramp(measure: str, points: Points) -> Json:
    # Rounded to float32, because the last bit of a power differs between machines and would change the bake.
    at, factors = np.array(points, np.float32).T.tolist()
    return {"measure": measure, "at": at, "factors": factors}
