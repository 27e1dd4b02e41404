"""Converts Wind fields to forces, and Force fields to radial fields."""

from collections.abc import Iterator
from itertools import groupby
from statistics import median

import numpy as np

from ..api import Context, Floats, Json, Object, Scene
from ..problems import Warnings
from .animation import Clock, Sampler, warn_if_animated, world_matrix


def find(context: Context) -> list[Object]:
    collection = context.scene.rigidbody_world.effector_weights.collection
    objects = collection.all_objects if collection else context.view_layer.objects
    return [obj for obj in objects if obj.field and obj.field.type != "NONE" and not obj.hide_viewport]


def state(obj: Object) -> list[float]:
    """Returns the strength, followed by the direction of a Wind field or the centre of any other field."""
    matrix = world_matrix(obj)
    return [obj.field.strength, *matrix[:3, 2 if obj.field.type == "WIND" else 3]]


def add(obj: Object, scene: Scene, sampler: Sampler, clock: Clock, described: Json, warnings: Warnings) -> None:
    """Adds the field to `described`, the scene's JSON, which must already have its bodies."""
    field, weights = obj.field, scene.rigidbody_world.effector_weights
    weight = weights.all * getattr(weights, field.type.lower(), 1)
    active = [body for body in described["bodies"] if body["kind"] == "active"]
    if not (weight and active and field.apply_to_location):
        return
    if reason := _unsupported_feature(obj):
        warnings.add(obj, f"the force field is left out, because Tumble does not support {reason}")
        return
    if field.noise:
        warnings.add(obj, "the force field's Noise is left out, because Tumble does not support it")
    warn_if_animated(obj, ("field.",), warnings, skip=("field.strength",))
    for body in active:  # Flow is a drag coefficient, in newtons per m/s.
        body["linear_damping"] += max(weight * field.flow, 0) / body["mass"]
    masses = [body["mass"] for body in active]
    mass = median(masses)
    if field.type == "FORCE" and min(masses) != max(masses):
        warnings.add(obj, f"the force field moves every body as if it had the median mass, {mass:g} kg")
    for span, strength, vector in _spans(sampler.values(obj, state), clock):
        newtons = weight * strength / scene.render.fps
        if field.type == "WIND":
            described["forces"].append({"force": (newtons * vector / np.linalg.norm(vector)).tolist(), **span})
        else:
            reach = {"radius": field.distance_max} if field.use_max_distance else {}
            radial = {"center": vector.tolist(), "strength": newtons / mass, "falloff": "constant", **reach}
            described["fields"].append({"radial": radial, **span})


def _unsupported_feature(obj: Object) -> str | None:
    field = obj.field
    is_wind = field.type == "WIND"
    features = {
        f"the type {field.type.replace('_', ' ').title()}": field.type not in ("WIND", "FORCE"),
        "its Shape": field.shape not in (("PLANE", "POINT", "LINE") if is_wind else ("POINT",)),
        "its Falloff": field.falloff_type != "SPHERE" or field.falloff_power or field.z_direction != "BOTH",
        "Gravitation": not is_wind and field.use_gravity_falloff,
        "Absorption": field.use_absorption,
        "a Max Distance together with Wind or Flow": field.use_max_distance and (is_wind or field.flow),
        "a Max Distance of 0": field.use_max_distance and not field.distance_max,
    }
    return next((reason for reason, applies in features.items() if applies), None)


def _spans(states: Floats, clock: Clock) -> Iterator[tuple[Json, float, Floats]]:
    """Yields the timing, strength and vector of each interval in which the field is on and constant."""
    # In Blender, a frame's state applies to the step that ends at that frame.
    steps = states[clock.lead_in + 1 :] if len(states) > 1 else states.repeat(len(clock.frames) - 1, axis=0)
    start = 0
    for (strength, *vector), run in groupby(steps.tolist()):
        length = len(list(run))
        if strength:
            # A field that is steady at the end has no duration, so that a later End can reuse its frames.
            is_lasting = length > 1 and start + length == len(steps)
            duration = {} if is_lasting else {"duration": clock.seconds(length)}
            yield {"start": clock.seconds(start), **duration}, strength, np.array(vector)
        start += length
