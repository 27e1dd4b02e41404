"""Force fields."""

from collections.abc import Iterator
from itertools import groupby
from statistics import median

import numpy as np

from ..api import Context, Floats, Json, Object, Scene
from ..problems import Warnings
from .animation import Recording, warn_of_animated, world_matrix
from .clock import Clock


def find(context: Context) -> list[Object]:
    collection = context.scene.rigidbody_world.effector_weights.collection
    objects = collection.all_objects if collection else context.view_layer.objects
    return [obj for obj in objects if obj.field and obj.field.type != "NONE" and not obj.hide_viewport]


def state(obj: Object) -> list[float]:
    """The strength, and then a wind's direction or any other field's centre."""
    placement = world_matrix(obj)
    return [obj.field.strength, *placement[:3, 2 if obj.field.type == "WIND" else 3]]


def add(obj: Object, scene: Scene, recording: Recording, clock: Clock, described: Json, warnings: Warnings) -> None:
    """Adds the field to a scene that has its bodies."""
    field, weights = obj.field, scene.rigidbody_world.effector_weights
    weight = weights.all * getattr(weights, field.type.lower(), 1)
    active = [body for body in described["bodies"] if body["kind"] == "active"]
    if not (weight and active and field.apply_to_location):
        return
    if reason := _obstacle(obj):
        warnings.add(obj, f"the force field is left out, since Tumble has no match for {reason}")
        return
    if field.noise:
        warnings.add(obj, "the force field's Noise is left out")
    warn_of_animated(obj, ("field.",), warnings, but=("field.strength",))
    for body in active:  # Flow is a drag of so many newtons for each m/s.
        body["linear_damping"] += max(weight * field.flow, 0) / body["mass"]
    masses = [body["mass"] for body in active]
    mass = median(masses)
    if field.type == "FORCE" and min(masses) != max(masses):
        warnings.add(obj, f"the force field moves every body as it would one of the median mass, {mass:g} kg")
    for span, strength, vector in _spans(recording.values(obj, state), clock):
        newtons = weight * strength / scene.render.fps
        if field.type == "WIND":
            described["forces"].append({"force": (newtons * vector / np.linalg.norm(vector)).tolist(), **span})
        else:
            reach = {"radius": field.distance_max} if field.use_max_distance else {}
            radial = {"center": vector.tolist(), "strength": newtons / mass, "falloff": "constant", **reach}
            described["fields"].append({"radial": radial, **span})


def _obstacle(obj: Object) -> str | None:
    field = obj.field
    is_wind = field.type == "WIND"
    obstacles = {
        f"the type {field.type.replace('_', ' ').title()}": field.type not in ("WIND", "FORCE"),
        "its Shape": field.shape not in (("PLANE", "POINT", "LINE") if is_wind else ("POINT",)),
        "its Falloff": field.falloff_type != "SPHERE" or field.falloff_power or field.z_direction != "BOTH",
        "Gravitation": not is_wind and field.use_gravity_falloff,
        "Absorption": field.use_absorption,
        "a Max Distance on wind or Flow": field.use_max_distance and (is_wind or field.flow),
        "a Max Distance of 0": field.use_max_distance and not field.distance_max,
    }
    return next((reason for reason, applies in obstacles.items() if applies), None)


def _spans(states: Floats, clock: Clock) -> Iterator[tuple[Json, float, Floats]]:
    """Each stretch of time in which the field is on and does not change."""
    # A frame's state governs the step into it.
    steps = states[clock.lead_in + 1 :] if len(states) > 1 else states.repeat(len(clock.frames) - 1, axis=0)
    start = 0
    for (strength, *vector), run in groupby(steps.tolist()):
        length = len(list(run))
        if strength:
            yield {"start": clock.seconds(start), "duration": clock.seconds(length)}, strength, np.array(vector)
        start += length
