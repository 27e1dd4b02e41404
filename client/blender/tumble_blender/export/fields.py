"""Finds the force fields that act on the rigid bodies, and gives them their places and times."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import matrices
from ..api import Context, Floats, Json, Object, Scene
from ..problems import Warnings
from .animation import Sampler, animates, world_matrix
from .clock import Clock
from .field_terms import Settings, Term, terms
from .order import by_name
from .targets import simulated_ancestor

_MAX_POINTS = 1000  # Of a field with the shape Every Point, since each is a field of its own.
_WEIGHTS = {"MAGNET": "magnetic", "LENNARDJ": "lennardjones"}  # The others have the name of their type.
_TYPES = ("WIND", "FORCE", "VORTEX", "MAGNET", "HARMONIC", "DRAG", "TURBULENCE", "CHARGE", "LENNARDJ")
_ORIGIN = np.array([[[0, 0, 0, 1], [0, 0, 1, 0]]], float)  # For each point of a field, its position and its Z axis.
_CARRIED_DECIMALS = 5  # Drops the rounding errors that a carrier's own animation leaves in a pose relative to it.


def has_field(obj: Object) -> bool:
    return bool(obj.field and obj.field.type != "NONE")


class Fields:
    def __init__(self, context: Context, sampler: Sampler) -> None:
        """Call before the sampler plays."""
        self._context, self._sampler = context, sampler
        self._enabled = by_name(set(_enabled_objects(context)))
        self._objects = list(filter(has_field, self._enabled))
        sampler.watch(self._objects, world_matrix)
        sampler.watch(self._objects, _settings, animates("field."))
        sampler.watch([context.scene], _weights, animates("rigidbody_world.effector_weights."))

    def describe(
        self, simulated: Collection[Object], cut: list[Object], clock: Clock, warnings: Warnings
    ) -> list[Json]:
        """The fields are forces, which act on a body by its charge. Blender's own are for a charge of 1."""
        for obj in self._enabled:
            particles = [system.settings for system in obj.particle_systems]
            if any(
                own and own.type != "NONE" for each in particles for own in (each.force_field_1, each.force_field_2)
            ):
                warnings.add(obj, "the force fields of its particles are left out")
        fields = []
        for obj in self._objects:
            if (points := self._points_of(obj, warnings)) is None:
                continue
            carrier = obj if obj in simulated else simulated_ancestor(obj, simulated)
            if carrier in cut:
                warnings.add(obj, "the force field does not move with the pieces of a fractured object")
                carrier = None
            carried = {"body": carrier.name_full, "pushes_carrier": carrier != obj} if carrier else {}
            steps = self._terms(obj, clock)
            for poses in self._poses(obj, carrier, points, clock):
                fields += [field | carried for field in _timed(steps, poses, clock)]
        return fields

    def _points_of(self, obj: Object, warnings: Warnings) -> Floats | None:
        """Returns None if the field is left out."""
        field = obj.field
        if field.type in ("TEXTURE", "FLUID_FLOW"):
            warnings.add(
                obj, f"the force field is left out, because its type is {field.type.replace('_', ' ').title()}"
            )
        if field.type not in _TYPES:
            return None
        objects = self._context.scene.objects
        if field.use_absorption and any(
            each.collision and each.collision.use and each.collision.absorption for each in objects
        ):
            warnings.add(obj, "the force field acts without its Absorption")
        if field.shape not in ("SURFACE", "POINTS"):
            return _ORIGIN
        is_plain = field.type in ("WIND", "FORCE") and field.falloff_type == "SPHERE" and field.z_direction == "BOTH"
        if field.shape == "POINTS" and obj.type == "MESH" and is_plain:
            vertices = obj.evaluated_get(self._context.evaluated_depsgraph_get()).data.vertices
            if len(vertices) <= _MAX_POINTS:
                return np.array([[(*each.co, 1), (*each.normal, 0)] for each in vertices]).reshape(-1, 2, 4)
        warnings.add(obj, "the force field is left out, because of its Shape. Use Point, Line or Plane")
        return None

    def _terms(self, obj: Object, clock: Clock) -> list[list[Term]]:
        """Returns those of each step."""
        scene, kind = self._context.scene, obj.field.type
        own = clock.per_step(self._sampler.samples(obj, _settings))
        of_world = clock.world_per_step(self._sampler.samples(scene, _weights))
        return [
            terms(replace(settings, type=kind), weights[kind] * applies, scene.render.fps, frame)
            for (settings, applies), weights, frame in zip(own, of_world, clock.frames[1:], strict=True)
        ]

    def _poses(self, obj: Object, carrier: Object | None, points: Floats, clock: Clock) -> Iterator[Sequence[Json]]:
        """Yields the position and the rotation of each point in each step."""
        placements = self._sampler.values(obj, world_matrix)
        if carrier:
            space = self._sampler.values(carrier, world_matrix)
            space[:, :3, :3] = matrices.unit_axes(space)
            placements = (np.linalg.pinv(space) @ placements).round(_CARRIED_DECIMALS)
        for point in points:
            yield clock.per_step([_pose(*(point @ placement.T)[:, :3].tolist()) for placement in placements])


def _enabled_objects(context: Context) -> Iterator[Object]:
    """Blender leaves out what is disabled in viewports, but not what is only hidden with the eye."""

    def in_layer(layer: Any) -> Iterator[Object]:
        if not layer.collection.hide_viewport:
            yield from (obj for obj in layer.collection.objects if not (layer.exclude or obj.hide_viewport))
            for child in layer.children:
                yield from in_layer(child)

    def in_collection(collection: Any) -> Iterator[Object]:
        if not collection.hide_viewport:
            yield from collection.objects
            for child in collection.children:
                yield from in_collection(child)

    chosen = context.scene.rigidbody_world.effector_weights.collection
    return in_collection(chosen) if chosen else in_layer(context.view_layer.layer_collection)


def _settings(obj: Object) -> tuple[Settings, bool]:
    return Settings.of(obj.field), obj.field.apply_to_location


def _weights(scene: Scene) -> dict[str, float]:
    weights = scene.rigidbody_world.effector_weights
    return {kind: weights.all * getattr(weights, _WEIGHTS.get(kind, kind.lower())) for kind in _TYPES}


def _pose(position: list[float], axis: list[float]) -> Json:
    """Only a field's Z axis matters, so it turns there by the shortest arc."""
    x, y, z = axis
    turn = [-y, x, 0, z + math.sqrt(x * x + y * y + z * z)] if x or y else [float(z < 0), 0, 0, float(z >= 0)]
    return {"position": position, "rotation": turn}


def _timed(steps: list[list[Term]], poses: Sequence[Json], clock: Clock) -> Iterator[Json]:
    """Yields a field for each period in which a term acts, and changes only in its place and its factor."""
    for index in range(max(map(len, steps))):
        own = [step[index] if index < len(step) else Term({}, 0) for step in steps]
        keys = [pose | {"factor": term.factor} for pose, term in zip(poses, own, strict=True)]
        for run in clock.runs([term.field if term.factor else None for term in own]):
            if run.value:
                yield run.value | run.timing() | {"keys": clock.step_keys(keys, run.steps)}
