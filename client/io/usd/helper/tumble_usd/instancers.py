"""Makes a body of each instance of a PointInstancer."""

import math

from pxr import Gf, Usd, UsdGeom

from tumble_usd.animation import ALWAYS, samples_of, transform_samples
from tumble_usd.body import Bodies, Body
from tumble_usd.errors import BadInputError
from tumble_usd.stage import Json, Stage, carriers, is_degenerate, rotation_of, subtree

_MOTION = ("positions", "orientations", "orientationsf", "scales")
_MAX_KEYS = 10_000_000


class Instancer:
    def __init__(self, stage: Stage, prim: Usd.Prim) -> None:
        self._stage = stage
        self.prim = prim
        self._schema = UsdGeom.PointInstancer(prim)
        self.prototypes = []
        for path in self._schema.GetPrototypesRel().GetForwardedTargets():
            self.prototypes.append(stage.usd.GetPrimAtPath(path))
            if not self.prototypes[-1]:
                raise BadInputError(f"{prim.GetPath()}: its prototype {path} does not exist")
        self.prototype_indices = list(stage.value(prim, "protoIndices", []))
        self.ids = self.ids_at(stage.start)

    def body_id(self, index: int) -> str:
        """A prim's name cannot start with a digit, so this is no prim's path."""
        return f"{self.prim.GetPath()}/{self.ids[index]}"

    def ids_at(self, time: float) -> list[int]:
        """Its indices stand in for ids that do not tell the instances apart."""
        count = len(self._schema.GetProtoIndicesAttr().Get(time) or [])
        ids = list(self._schema.GetIdsAttr().Get(time) or [])
        return ids if len(set(ids)) == len(ids) == count else list(range(count))

    def matrices_at(self, time: float) -> list[Gf.Matrix4d]:
        """The world transform of each instance's prototype."""
        if not self.ids_at(time):
            return []
        mode = (UsdGeom.PointInstancer.IncludeProtoXform, UsdGeom.PointInstancer.IgnoreMask)
        local = self._schema.ComputeInstanceTransformsAtTime(time, time, *mode)
        if not local:
            raise BadInputError(f"{self.prim.GetPath()}: its positions, scales, orientations and protoIndices disagree")
        world = self._stage.world(self.prim, time)
        return [matrix * world for matrix in local]

    def shown(self) -> list[bool]:
        return list(self._schema.ComputeMaskAtTime(self._stage.start)) or [True] * len(self.ids)

    def time_samples(self, *, is_passive: bool) -> list[float]:
        """None unless its instances move. Velocities carry a passive one on, and only start an active one off."""
        times = [time for name in _MOTION for time in samples_of(self.prim.GetAttribute(name))]
        times += transform_samples([*carriers(self.prim), *self.prototypes])
        rates = [self.prim.GetAttribute(name) for name in ("velocities", "angularVelocities")]
        return [*times, *(ALWAYS if is_passive and any(rate.GetNumTimeSamples() for rate in rates) else ())]


def add_instances(bodies: Bodies, instancer: Instancer, kinds: dict[int, bool], *, follows_keys: bool) -> list[Body]:
    """Adds a Body for each prototype in `kinds`, which says whether it is active. They have no colliders yet."""
    stage, prim = bodies.stage, instancer.prim
    made = {index: Body(instancer.prototypes[index], kinds[index], instancer=prim) for index in kinds}
    paths = (
        _paths(bodies, instancer, is_passive=not any(kinds.values())) if follows_keys or not all(kinds.values()) else {}
    )
    velocities = _velocities(stage, instancer)
    for index, (matrix, is_shown) in enumerate(zip(instancer.matrices_at(stage.start), instancer.shown(), strict=True)):
        body = made.get(instancer.prototype_indices[index])
        if body is None or not is_shown or is_degenerate(matrix):
            continue
        placement: Json = {"id": instancer.body_id(index), "matrix": stage.in_metres(matrix)}
        keys = bodies.clock.matrix_keys(paths.get(instancer.ids[index], []))
        if keys and (follows_keys or not body.is_active):
            placement["keys"] = keys
        elif body.is_active:
            placement |= {name: values[index] for name, values in velocities.items()}
        body.placements[index] = placement
    for name in ("protoIndices", "ids", "invisibleIds"):
        attribute = prim.GetAttribute(name)
        if any(attribute.Get(time) != attribute.Get(stage.start) for time in attribute.GetTimeSamples()):
            if name != "invisibleIds" and any(kinds.values()):
                raise BadInputError(f"{prim.GetPath()}: its {name} change over time, so it cannot be active")
            stage.warn(prim, f"its {name} change over time, but its bodies are those of the first frame")
    for body in made.values():
        if body.is_active and transform_samples([body.prim]):
            raise BadInputError(
                f"{body.prim.GetPath()}: it is an animated prototype, so its instances cannot be active"
            )
        if any(below.IsA(UsdGeom.PointInstancer) for below in subtree(body.prim)):
            stage.warn(body.prim, "a PointInstancer within a prototype does not collide")
    bodies.by_path[prim.GetPath()] = [body for body in made.values() if body.placements]
    return bodies.by_path[prim.GetPath()]


def _paths(bodies: Bodies, instancer: Instancer, *, is_passive: bool) -> dict[int, list[tuple[float, Gf.Matrix4d]]]:
    """The placements of each instance over time, by its id."""
    samples = instancer.time_samples(is_passive=is_passive)
    times = bodies.clock.times(instancer.prim, samples) if samples else []
    if len(times) * len(instancer.ids) > _MAX_KEYS:
        raise BadInputError(f"{instancer.prim.GetPath()}: its instances would have over {_MAX_KEYS} keys; use --to")
    paths: dict[int, list[tuple[float, Gf.Matrix4d]]] = {}
    for time in times:
        for number, matrix in zip(instancer.ids_at(time), instancer.matrices_at(time), strict=False):
            if not is_degenerate(matrix):
                paths.setdefault(number, []).append((time, matrix))
    return paths


def _velocities(stage: Stage, instancer: Instancer) -> dict[str, list[list[float]]]:
    space = stage.world(instancer.prim)
    linear, angular = (stage.value(instancer.prim, name, []) for name in ("velocities", "angularVelocities"))
    found = {
        "velocity": [[*space.TransformDir(Gf.Vec3d(velocity)) * stage.metres] for velocity in linear],
        "angular_velocity": [[*rotation_of(space).Transform(Gf.Vec3d(spin)) * math.radians(1)] for spin in angular],
    }
    return {name: values for name, values in found.items() if len(values) == len(instancer.ids)}
