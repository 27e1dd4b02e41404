"""Rigid bodies: their settings, and the animation that they follow."""

import math
from dataclasses import dataclass

import numpy as np

from .. import matrices
from ..api import Floats, Json, Object
from ..problems import BakeError, Warnings
from .animation import Recording, warn_of_animated, world_matrix
from .clock import Clock

_SECONDS_TO_DEACTIVATE = 2  # Fixed in Blender.
_FULL_DAMPING = 1e6  # In 1/s: for a damping of 1, whose true rate is infinite.


@dataclass(frozen=True)
class Motion:
    """What the user's animation does with a body."""

    lead_in: Floats  # Its matrices before the first simulated frame.
    path: Floats  # From the first simulated frame until it is let go. Never empty.
    simulated: bool
    handed_over: bool


def is_held(obj: Object) -> bool:
    body = obj.rigid_body
    return bool(body.type == "PASSIVE" or body.kinematic or not body.enabled)


def motion_of(obj: Object, recording: Recording, clock: Clock, warnings: Warnings) -> Motion:
    placements, held = recording.values(obj, world_matrix), recording.values(obj, is_held) > 0
    if len(placements) == 1:
        lead_in = placements.repeat(clock.lead_in, axis=0)
    else:
        lead_in, placements, held = placements[: clock.lead_in], placements[clock.lead_in :], held[clock.lead_in :]
    # A frame's setting governs the step into it, so the first frame's plays no part.
    steps = held[1:] if len(held) > 1 else held
    simulated = not steps.all()
    held_steps = int(steps.argmin()) if simulated else len(steps)
    if steps[held_steps:].any():
        warnings.add(obj, "becomes Animated or stops being Dynamic after it is let go, but stays simulated")
    path = placements[: held_steps + 1]
    used = np.concatenate([lead_in, path]) if simulated else path
    if not matrices.is_invertible(used):
        raise BakeError(f'"{obj.name}" has a scale of 0 at some frame, or a placement that is not a number.')
    if simulated and matrices.is_sheared(used):
        warnings.add(obj, "is sheared, which keys cannot hold. The bake drops the shear, as Blender's simulation does")
        lead_in, path = np.split(matrices.without_shear(used), [len(lead_in)])
    return Motion(lead_in, path, simulated, handed_over=simulated and held_steps > 0)


def describe(obj: Object, motion: Motion, clock: Clock, warnings: Warnings) -> Json:
    """All but the shape."""
    body = obj.rigid_body
    warn_of_animated(obj, ("rigid_body.",), warnings, but=("rigid_body.kinematic", "rigid_body.enabled"))
    layers = [str(number) for number, is_on in enumerate(body.collision_collections, 1) if is_on]
    layers = layers or [f"{obj.name_full} alone"]  # To Tumble an empty list means all layers, and to Blender none.
    fields = {
        "id": obj.name_full,
        "kind": "active" if motion.simulated else "passive",
        "matrix": matrices.flat(motion.path[0]),
        "friction": body.friction,
        "bounce": min(body.restitution, 1),
        "friction_combine": "multiply",
        "bounce_combine": "multiply",
        "layers": layers,
        "collides_with": layers,
    }
    if body.restitution > 1:
        warnings.add(obj, "a Bounciness over 1 counts as 1")
    if (motion.path != motion.path[0]).any():
        fields["keys"] = _keys(motion.path, clock)
    if motion.handed_over:
        fields["release_time"] = clock.seconds(len(motion.path) - 1)
    return fields | _dynamics(obj, motion, clock) if motion.simulated else fields


def _keys(path: Floats, clock: Clock) -> list[Json]:
    moves = (path[1:] != path[:-1]).any(axis=(1, 2))
    needed = np.flatnonzero(np.append(moves, False) | np.append(False, moves))
    return [{"time": clock.seconds(index), "matrix": matrices.flat(path[index])} for index in needed.tolist()]


def _dynamics(obj: Object, motion: Motion, clock: Clock) -> Json:
    body = obj.rigid_body
    fields: Json = {
        "mass": body.mass,
        "linear_damping": _decay_rate(body.linear_damping),
        "angular_damping": _decay_rate(body.angular_damping),
    }
    if body.use_deactivation:
        fields["freeze"] = {
            "enabled": True,
            "speed": body.deactivate_linear_velocity,
            "spin": body.deactivate_angular_velocity,
            "frames": math.ceil(_SECONDS_TO_DEACTIVATE * clock.rate),
        }
        fields["start_frozen"] = body.use_start_deactivated and not motion.handed_over
    if any(obj.lock_location) or any(obj.lock_rotation):
        fields["lock"] = {"position": list(obj.lock_location), "rotation": list(obj.lock_rotation)}
    return fields


def _decay_rate(damping: float) -> float:
    """Blender's damping is the share of the velocity that is lost in a second."""
    # Rounded, so that the last bit of a machine's logarithm cannot change the bake.
    return float(np.float32(-math.log1p(-damping))) if damping < 1 else _FULL_DAMPING
