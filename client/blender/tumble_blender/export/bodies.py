"""Converts each rigid body's settings, and the animation that it follows until it is simulated."""

import math
from dataclasses import dataclass

import numpy as np

from .. import matrices
from ..api import Floats, Json, Object
from ..problems import BakeError, Warnings
from .animation import Clock, Sampler, changing_frames, may_change, warn_if_animated, world_matrix

_SECONDS_TO_DEACTIVATE = 2  # How long a body must rest before Blender deactivates it. Blender has no setting for this.
_FULL_DAMPING = 1e6  # The decay rate, in 1/s, that stands in for a Damping of 1, whose exact rate is infinite.


@dataclass(frozen=True)
class Motion:
    """How the user's own animation moves a body, as world matrices by frame."""

    lead_in: Floats  # The frames before the simulation starts.
    path: Floats  # From the start of the simulation until the body is released. It has at least one frame.
    simulated: bool  # Whether the solver moves the body in any frame.
    released: bool  # Whether the body first follows its animation, and is then released into the simulation.


def is_kinematic(obj: Object) -> bool:
    body = obj.rigid_body
    return bool(body.type == "PASSIVE" or body.kinematic or not body.enabled)


def motion_of(obj: Object, sampler: Sampler, clock: Clock, warnings: Warnings) -> Motion:
    transforms, kinematic = sampler.values(obj, world_matrix), sampler.values(obj, is_kinematic) > 0
    if len(transforms) == 1:
        lead_in = transforms.repeat(clock.lead_in, axis=0)
    else:
        (lead_in, transforms), kinematic = np.split(transforms, [clock.lead_in]), kinematic[clock.lead_in :]
    # In Blender, a frame's setting applies to the step that ends at that frame. So the first frame's has no effect.
    steps = kinematic[1:] if len(kinematic) > 1 else kinematic
    simulated = not steps.all()
    kinematic_steps = int(steps.argmin()) if simulated else len(steps)
    if steps[kinematic_steps:].any():
        warnings.add(obj, "becomes Animated or stops being Dynamic after its release, but the bake keeps simulating it")
    path = transforms[: kinematic_steps + 1]
    used = np.concatenate([lead_in, path]) if simulated else path
    if not matrices.is_invertible(used):
        raise BakeError(f'"{obj.name}" has a scale of 0 or an invalid transform in at least one frame.')
    if simulated and matrices.is_sheared(used):
        warnings.add(obj, "is sheared. Keys cannot store shear, so the bake removes it, as Blender's simulation does")
        lead_in, path = np.split(matrices.without_shear(used), [len(lead_in)])
    return Motion(lead_in, path, simulated, released=simulated and kinematic_steps > 0)


def describe(obj: Object, motion: Motion, clock: Clock, warnings: Warnings) -> Json:
    """Returns the body's JSON, except for its shape."""
    body = obj.rigid_body
    warn_if_animated(obj, ("rigid_body.",), warnings, skip=("rigid_body.kinematic", "rigid_body.enabled"))
    layers = [str(number) for number, is_on in enumerate(body.collision_collections, 1) if is_on]
    layers = layers or [f"{obj.name_full} alone"]  # No collection collides with nothing, but Tumble reads [] as all.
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
        warnings.add(obj, "has a Bounciness above 1, so the bake uses 1")
    # An Animated body has keys even before it moves. Otherwise a later End would make it another kind of body from the
    # first frame on, and no frame could be reused.
    may_move = motion.released or (not motion.simulated and body.kinematic and may_change(obj))
    if may_move or (motion.path != motion.path[0]).any():
        fields["keys"] = _keys(motion.path, clock)
    if motion.released:
        fields["release_time"] = clock.seconds(len(motion.path) - 1)
    return fields | _dynamics(obj, motion, clock) if motion.simulated else fields


def _keys(path: Floats, clock: Clock) -> list[Json]:
    needed = changing_frames((path[1:] != path[:-1]).any(axis=(1, 2))) or [0]
    return [{"time": clock.seconds(index), "matrix": matrices.flat(path[index])} for index in needed]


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
        fields["start_frozen"] = body.use_start_deactivated and not motion.released
    if any(obj.lock_location) or any(obj.lock_rotation):
        fields["lock"] = {"position": list(obj.lock_location), "rotation": list(obj.lock_rotation)}
    return fields


def _decay_rate(damping: float) -> float:
    """Converts Blender's Damping, the fraction of the velocity that is lost per second, to a decay rate in 1/s."""
    # Rounded to float32, because the last bit of a logarithm differs between machines and would change the bake.
    return float(np.float32(-math.log1p(-damping))) if damping < 1 else _FULL_DAMPING
