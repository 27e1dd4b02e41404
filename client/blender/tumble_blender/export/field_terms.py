"""Splits the force of one of Blender's fields into Tumble's fields. The formulas are those of Blender's effect.c."""

import math
import random
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..api import Json
from . import falloff
from .falloff import Falloff

# Measured on Blender's own turbulence, whose pattern is another: its root mean square for a Strength of 1, and the
# width of Tumble's eddies that stay alike over the same distance, for a Size of 1.
_TURBULENCE_STRENGTH = 0.305
_TURBULENCE_SIZE = 0.6
_MAX_DRAG = 2  # Blender limits both of a Drag field's settings to this.
_Z = [0, 0, 1]


@dataclass(frozen=True)
class Settings:
    type: str
    shape: str
    falloff: Falloff
    strength: float  # For a Drag field, this is its Linear, which Blender applies to the square of the speed.
    damping: float  # And this is its Quadratic, which Blender applies to the speed.
    flow: float
    size: float  # For a Harmonic field, this is its Rest Length.
    gravitation: bool
    noise: float
    seed: int

    @staticmethod
    def of(field: Any) -> "Settings":
        numbers = field.strength, field.harmonic_damping, field.flow, field.size
        return Settings(
            field.type, field.shape, Falloff.of(field), *numbers, field.use_gravity_falloff, field.noise, field.seed
        )


class Term(NamedTuple):
    field: Json  # With a strength of 1, and without a place or a time.
    factor: float


def terms(settings: Settings, weight: float, fps: int, frame: int) -> list[Term]:
    """A field of one type and shape always gives the same list, apart from its factors and ramps."""
    kind, strength, damping = settings.type, settings.strength, settings.damping
    if settings.noise > 0:
        dice = random.Random(settings.seed + abs(frame))
        strength += settings.noise * _noise(dice)
        damping += settings.noise * _noise(dice)
    is_swirl = kind == "VORTEX" and settings.shape != "POINT"
    measure = "radius" if is_swirl else {"LINE": "radius", "PLANE": "height"}.get(settings.shape, "distance")
    newtons = weight * strength / fps

    def term(field: Json, factor: float, *ramps: Json, exponent: int = 1, by_charge: bool = True) -> Term:
        all_ramps = [*falloff.ramps(settings.falloff, measure, exponent), *ramps]
        return Term(field | {"ramps": all_ramps, "by_charge": by_charge}, factor if weight > 0 else 0)

    def drag(factor: float, exponent: int = 1, part: str = "linear") -> Term:
        return term({"drag": {part: 1}}, max(factor, 0), exponent=exponent)

    def outward(factor: float, *ramps: Json) -> Term:
        if measure == "height":
            return term({"uniform": _Z}, factor, falloff.side_of_plane(), *ramps)
        return term({"radial": {"strength": 1}} if measure == "distance" else _vortex(inward=-1), factor, *ramps)

    flow = drag(weight * settings.flow)
    match kind:
        case "WIND":
            return [term({"uniform": _Z}, newtons), flow]
        case "FORCE":
            return [outward(newtons, *([falloff.inverse_square(measure)] if settings.gravitation else [])), flow]
        case "VORTEX" if is_swirl:
            inward = term(_vortex(inward=1), newtons * weight * strength, falloff.growing(measure), exponent=2)
            return [term(_vortex(strength=1), newtons, falloff.growing(measure)), inward, drag(1, exponent=0), flow]
        case "VORTEX":
            return [term(_vortex(strength=1), newtons, falloff.growing(measure)), flow]
        case "MAGNET":
            field = {"magnetic": _Z} if measure == "height" else _vortex(magnetic=1)
            return [term(field, weight * strength, by_charge=False), flow]
        case "HARMONIC":
            brake = drag(2 * damping * math.sqrt(abs(strength)), exponent=0)
            return [outward(-newtons, falloff.growing(measure, settings.size)), brake]
        case "DRAG":
            quadratic = drag(weight * min(strength, _MAX_DRAG) * fps, part="quadratic")
            return [drag(weight * min(damping, _MAX_DRAG)), quadratic]
        case "TURBULENCE":
            eddies = {"size": _TURBULENCE_SIZE * (settings.size or 1), "frequency": 0}
            return [term({"turbulence": {"strength": _TURBULENCE_STRENGTH, **eddies}}, newtons), flow]
        case "CHARGE" | "LENNARDJ":  # A rigid body has neither a charge nor a size for these.
            return [flow]
    return []


def _vortex(**values: float) -> Json:
    return {"vortex": {"strength": 0, "axis": _Z, **values}}


def _noise(dice: random.Random) -> float:
    """It has the distribution of Blender's, which draws one number for all bodies in each frame."""
    step = int(128 * dice.random())
    return (step if step > 64 else -step) / 128 / (1 + dice.random())
