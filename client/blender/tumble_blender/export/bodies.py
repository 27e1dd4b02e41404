"""Converts each rigid body's settings, and the animation that it follows until it is simulated."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from .. import matrices
from ..api import Floats, Json, Object
from ..problems import BakeError, Warnings
from .animation import Sampler, animates, matrix_keys, may_change, warn_if_animated, world_matrix
from .clock import Clock, Run

_SECONDS_TO_DEACTIVATE = 2  # How long a body must rest before Blender deactivates it. Blender has no setting for this.
_FULL_DAMPING = 1e6  # The decay rate, in 1/s, that stands in for a Damping of 1, whose exact rate is infinite.
_SCALE_ROUNDING = 1e-5  # Relative.
_STEADY = ("mass", "friction", "restitution", "collision_", "use_", "deactivate_")  # Settings whose keys are not used.


class Mode(Enum):
    SIMULATED = "simulated"
    ANIMATED = "animated"
    NOT_DYNAMIC = "not dynamic"


@dataclass(frozen=True)
class Motion:
    """How the user's own animation moves a body, as world matrices by frame."""

    lead_in: Floats  # The frames before the simulation starts.
    path: Floats  # From the start of the simulation to the last frame in which the body follows it. Never empty.
    simulated: bool  # Whether the solver moves the body in any frame.
    release: int  # The frame of `path` at which it starts to do so.
    later: list[Run[Mode]]  # The periods after that in which the body is not simulated.
    damping: list[Json]  # Keys for a drag's `factor` on each of its two dampings, if they change.

    @property
    def released(self) -> bool:
        """Whether the body first follows its animation, and is then released into the simulation."""
        return self.simulated and self.release > 0

    @property
    def follows_keys(self) -> bool:
        return self.released or not self.simulated or len(self.path) > 1


def watch(objects: list[Object], sampler: Sampler) -> None:
    sampler.watch(objects, world_matrix)
    sampler.watch(objects, _mode, animates("rigid_body.kinematic", "rigid_body.enabled"))
    sampler.watch(objects, _dampings, animates("rigid_body.linear_damping", "rigid_body.angular_damping"))


def _mode(obj: Object) -> Mode:
    body = obj.rigid_body
    if body.type == "PASSIVE" or body.kinematic:
        return Mode.ANIMATED
    return Mode.SIMULATED if body.enabled else Mode.NOT_DYNAMIC


def _dampings(obj: Object) -> Json:
    body = obj.rigid_body
    return {"linear": decay_rate(body.linear_damping), "angular": decay_rate(body.angular_damping)}


def _runs(obj: Object, sampler: Sampler, clock: Clock) -> list[Run[Mode]]:
    modes = sampler.samples(obj, _mode)
    return (
        clock.runs(clock.per_step(modes)) if len(modes) > 1 else [Run(modes[0], range(len(clock.frames) - 1), 0, None)]
    )


def motion_of(obj: Object, sampler: Sampler, clock: Clock, warnings: Warnings) -> Motion:
    transforms, runs = sampler.values(obj, world_matrix), _runs(obj, sampler, clock)
    if len(transforms) == 1:
        lead_in = transforms.repeat(clock.lead_in, axis=0)
    else:
        lead_in, transforms = np.split(transforms, [clock.lead_in])
    first = next((run for run in runs if run.value is Mode.SIMULATED), None)
    release = first.steps.start if first and first.start > 0 else 0
    later = [run for run in runs if first and run.start > first.start and run.value is not Mode.SIMULATED]
    last = max([release, *(run.steps.stop for run in later if run.value is Mode.ANIMATED)])
    path = transforms[: last + 1] if first else transforms
    used = np.concatenate([lead_in, path]) if first else path
    if not matrices.is_invertible(used):
        raise BakeError(f'"{obj.name}" has a scale of 0 or an invalid transform in at least one frame.')
    if first is None:
        return Motion(lead_in, path, simulated=False, release=0, later=[], damping=[])
    if matrices.is_sheared(used):
        warnings.add(obj, "is sheared. Keys cannot store shear, so the bake removes it, as Blender's simulation does")
        lead_in, path = np.split(matrices.without_shear(used), [len(lead_in)])
    scales = matrices.axis_lengths(transforms[0 if last > release else release :])
    if len(scales) > 1 and np.abs(scales / scales[0] - 1).max() > _SCALE_ROUNDING:
        warnings.add(obj, "has an animated scale, but a simulated body is rigid, so the bake holds its scale")
        path = path.copy()
        if last > release:
            path[:, :3, :3] = matrices.unit_axes(path) * scales[0]
    dampings = sampler.samples(obj, _dampings)
    damping = clock.step_keys(clock.per_step(dampings)) if len(dampings) > 1 else []
    return Motion(lead_in, path, True, release, later, damping)


def describe(obj: Object, motion: Motion, clock: Clock, warnings: Warnings) -> Json:
    """Returns the body's JSON, except for its shape."""
    body = obj.rigid_body
    warn_if_animated(obj, tuple(f"rigid_body.{name}" for name in _STEADY), warnings)
    fields = {
        "id": obj.name_full,
        "kind": "active" if motion.simulated else "passive",
        "matrix": matrices.flat(motion.path[0]),
        **surface(obj.name_full, body),
    }
    if body.restitution > 1:
        warnings.add(obj, "has a Bounciness above 1, so the bake uses 1")
    # An Animated body has keys even before it moves. Otherwise a later End would make it another kind of body from the
    # first frame on, and no frame could be reused.
    may_move = motion.released or (not motion.simulated and body.kinematic and may_change(obj))
    periods = [_period(run, clock) for run in motion.later if run.value is Mode.ANIMATED]
    if may_move or periods or (motion.path != motion.path[0]).any():
        fields["keys"] = matrix_keys(motion.path, clock)
    if motion.released:
        fields["release_time"] = clock.seconds(motion.release)
    if periods:
        fields["animated"] = periods
    if not motion.simulated:
        return fields
    fields["mass"] = body.mass
    if not motion.damping:
        fields |= {f"{kind}_damping": rate for kind, rate in _dampings(obj).items()}
    if body.use_deactivation:
        fields["freeze"] = freezing(body.deactivate_linear_velocity, body.deactivate_angular_velocity, clock)
        fields["start_frozen"] = body.use_start_deactivated and not motion.released and not periods
    if any(obj.lock_location) or any(obj.lock_rotation):
        fields["lock"] = {"position": list(obj.lock_location), "rotation": list(obj.lock_rotation)}
    return fields


def surface(name: str, settings: Any) -> Json:
    """`settings` has the Friction, Bounciness and Collections of a rigid body."""
    layers = [str(number) for number, is_on in enumerate(settings.collision_collections, 1) if is_on]
    layers = layers or [f"{name} alone"]  # No collection collides with nothing, but Tumble reads [] as all.
    return {
        "friction": settings.friction,
        "bounce": min(settings.restitution, 1),
        "friction_combine": "multiply",
        "bounce_combine": "multiply",
        "layers": layers,
        "collides_with": layers,
    }


def freezing(speed: float, spin: float, clock: Clock) -> Json:
    return {"enabled": True, "speed": speed, "spin": spin, "frames": math.ceil(_SECONDS_TO_DEACTIVATE * clock.rate)}


def holds(obj: Object, motion: Motion) -> list[Json]:
    """A body that stops being Dynamic stays where it is, so it gets a joint to the world."""
    return [
        {"id": f"{obj.name_full} (not Dynamic, {number})", "type": "fixed", "a": obj.name_full, **run.timing()}
        for number, run in enumerate((run for run in motion.later if run.value is Mode.NOT_DYNAMIC), 1)
    ]


def keyed_damping(motions: Mapping[Object, Motion], described: Mapping[Object, Json]) -> list[Json]:
    """Returns drag fields, and puts each body whose Damping changes on a layer that only its own fields act on."""
    layers: dict[str, str] = {}
    fields = []
    for obj, motion in motions.items():
        if not motion.damping:
            continue
        curve = repr(motion.damping)
        if curve not in layers:
            layers[curve] = f"damped like {obj.name_full}"
            for kind in ("linear", "angular"):
                keys = [{"time": key["time"], "factor": key[kind]} for key in motion.damping]
                fields.append({"drag": {kind: 1}, "keys": keys, "layers": [layers[curve]]})
        described[obj]["layers"] = [*described[obj]["layers"], layers[curve]]
    return fields


def _period(run: Run[Mode], clock: Clock) -> Json:
    """It starts in the middle of a step, since the frame before that step still shows the simulation."""
    start = (run.start + clock.seconds(run.steps.start + 1)) / 2
    return {"start": start} if run.end is None else {"start": start, "duration": run.end - start}


def decay_rate(damping: float) -> float:
    """Converts Blender's Damping, the fraction of the velocity that is lost per second, to a decay rate in 1/s."""
    # Rounded to float32, because the last bit of a logarithm differs between machines and would change the bake.
    return float(np.float32(-math.log1p(-damping))) if damping < 1 else _FULL_DAMPING
