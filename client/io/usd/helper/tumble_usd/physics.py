"""Makes bodies from UsdPhysics' rigid bodies and colliders."""

import math
from operator import attrgetter
from typing import Any

from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics

from tumble_usd.body import Bodies, Body
from tumble_usd.errors import BadInputError
from tumble_usd.instancers import Instancer, add_instances
from tumble_usd.materials import set_mass, surface_fields
from tumble_usd.shapes import Collider
from tumble_usd.stage import Json, Stage, resets_stack, rotation_of, subtree
from tumble_usd.surfaces import has_surface

# The other approximations stand in for a concave mesh, which Tumble collides exactly.
_FITS = {"convexHull": "hull", "boundingCube": "box", "boundingSphere": "sphere"}

_AVERAGE = {"friction_combine": "average", "bounce_combine": "average"}


class Physics:
    """The descriptors of OpenUSD's parser."""

    def __init__(self, stage: Stage) -> None:
        if not hasattr(UsdPhysics, "LoadUsdPhysicsFromRange"):
            version = ".".join(map(str, Usd.GetVersion()[1:]))
            raise BadInputError(f"needs OpenUSD 25.05 or later, not {version}; set TUMBLE_USD_PYTHON to a newer one")
        self._found = UsdPhysics.LoadUsdPhysicsFromRange(stage.usd, [Sdf.Path.absoluteRootPath])

    def of_type(self, name: str) -> list[Any]:
        found = self._found.get(getattr(UsdPhysics.ObjectType, name), ([], []))[1]
        return sorted(found, key=attrgetter("primPath"))  # The parser's order depends on its threads.


def gravity_of(stage: Stage, physics: Physics) -> Json:
    scenes = physics.of_type("Scene")
    for other in scenes[1:]:
        stage.warn(stage.usd.GetPrimAtPath(other.primPath), f"all bodies are in one world, {scenes[0].primPath}")
    if not scenes:
        return {}
    return {"gravity": [*Gf.Vec3d(scenes[0].gravityDirection) * scenes[0].gravityMagnitude * stage.metres]}


def add_physics_bodies(bodies: Bodies, physics: Physics, prims: list[Usd.Prim]) -> None:
    stage = bodies.stage
    listed = {descriptor.primPath for descriptor in physics.of_type("RigidBody")}
    enabled = {prim for prim in prims if prim.GetPath() in listed and stage.value(prim, "physics:rigidBodyEnabled")}
    covered: set[Usd.Prim] = set()  # The prims below a rigid body or a collider, which belong to that.
    for prim in prims:
        is_rigid = prim.GetPath() in listed
        if prim.IsA(UsdGeom.PointInstancer):
            _add_instancer(bodies, prim)
        elif (is_rigid or prim.HasAPI(UsdPhysics.CollisionAPI)) and prim not in covered:
            below = list(subtree(prim, lambda other: other in enabled or resets_stack(other)))
            covered.update(below)
            if is_rigid:
                _add_rigid_body(bodies, prim, below)
            elif any(_is_collider(stage, one) for one in below) and (body := bodies.add(prim, is_active=False)):
                _add_colliders(bodies, body, below)
                if not body.colliders:
                    del bodies.by_path[prim.GetPath()]


def _is_collider(stage: Stage, prim: Usd.Prim) -> bool:
    return bool(prim.HasAPI(UsdPhysics.CollisionAPI) and stage.value(prim, "physics:collisionEnabled"))


def _is_dynamic(stage: Stage, prim: Usd.Prim) -> bool:
    return bool(stage.value(prim, "physics:rigidBodyEnabled") and not stage.value(prim, "physics:kinematicEnabled"))


def _add_rigid_body(bodies: Bodies, prim: Usd.Prim, below: list[Usd.Prim]) -> None:
    stage = bodies.stage
    keyed = bodies.clock.periods(prim.GetAttribute("physics:kinematicEnabled"))
    is_always_keyed = keyed == [(stage.start / stage.rate, math.inf)]
    is_active = bool(stage.value(prim, "physics:rigidBodyEnabled")) and not is_always_keyed
    body = bodies.add(prim, is_active=is_active, follows_keys=not is_active or bool(keyed))
    if body is None:
        return
    _add_colliders(bodies, body, below)
    if not is_active:
        if any(stage.value(prim, "physics:velocity")) or any(stage.value(prim, "physics:angularVelocity")):
            stage.warn(prim, "it is kinematic or disabled, so it follows its transform and not its velocity")
        return
    for instancer in (one for one in below if one.IsA(UsdGeom.PointInstancer)):
        _add_instanced_colliders(bodies, body, instancer)
    _set_dynamics(stage, body, prim)
    if keyed:
        _set_keyed_periods(stage, body, keyed)
    elif UsdGeom.Xformable(prim).TransformMightBeTimeVarying():
        stage.warn(prim, "it is not kinematic, so its animation only gives its first placement")


def _set_keyed_periods(stage: Stage, body: Body, periods: list[tuple[float, float]]) -> None:
    body.placements[0].pop("start_frozen", None)
    if periods[0][0] == stage.start / stage.rate:
        body.fields["release_time"] = periods.pop(0)[1]
    if periods:
        placement = body.placements[0]
        placement.setdefault("keys", [{"time": periods[0][0], "matrix": placement["matrix"]}])
        body.fields["animated"] = [period_fields(start, end) for start, end in periods]


def period_fields(start: float, end: float) -> Json:
    return {"start": start} if end == math.inf else {"start": start, "duration": end - start}


def _set_dynamics(stage: Stage, body: Body, prim: Usd.Prim) -> None:
    set_mass(stage, body, prim)
    velocities = {
        "velocity": Gf.Vec3d(stage.value(prim, "physics:velocity")) * stage.metres,
        "angular_velocity": Gf.Vec3d(stage.value(prim, "physics:angularVelocity")) * math.radians(1),
    }
    for placement in body.placements.values():
        for name, local in velocities.items():
            if any(local):  # UsdPhysics gives them along the body's own axes.
                placement.setdefault(name, [*rotation_of(Gf.Matrix4d(*placement["matrix"])).Transform(local)])
        if stage.value(prim, "physics:startsAsleep") and not any(any(placement.get(name, ())) for name in velocities):
            placement["start_frozen"] = True
    if stage.value(prim, "physxRigidBody:disableGravity"):
        body.fields["gravity_scale"] = 0
    for name, field, scale in (
        ("linearDamping", "linear_damping", 1),
        ("angularDamping", "angular_damping", 1),
        ("maxLinearVelocity", "max_speed", stage.metres),
        ("maxAngularVelocity", "max_spin", math.radians(1)),
    ):
        if 0 < (amount := stage.value(prim, f"physxRigidBody:{name}", 0)) < math.inf:
            body.fields[field] = amount * scale


def _add_colliders(bodies: Bodies, body: Body, below: list[Usd.Prim]) -> None:
    stage = bodies.stage
    inside = set(below)
    for holder in (prim for prim in below if _is_collider(stage, prim)):
        # Robot importers apply CollisionAPI to an Xform, and mean the geometry below it.
        nested = subtree(holder, lambda other: other not in inside or other.HasAPI(UsdPhysics.CollisionAPI))
        for prim in [holder] if holder.IsA(UsdGeom.Gprim) else [one for one in nested if one.IsA(UsdGeom.Gprim)]:
            carrier = bodies.carrier_of(body, prim)
            if carrier and (collider := _collider(bodies, carrier, prim, holder)):
                collider.part |= _AVERAGE | surface_fields(stage, prim)
                carrier.colliders.append(collider)
            elif carrier and has_surface(prim):
                stage.warn(prim, "the collider has no size or no faces, and is left out")


def _collider(bodies: Bodies, body: Body, prim: Usd.Prim, holder: Usd.Prim) -> Collider | None:
    """Reads the prim itself. The parser's shapes have no shear, and are round only under an even scale."""
    stage, shapes = bodies.stage, bodies.shapes
    if prim.GetTypeName() == "Plane" and not body.is_active:
        return shapes.half_space(prim, body.prim)
    fit = _FITS.get(stage.value(prim, "physics:approximation", stage.value(holder, "physics:approximation")))
    if fit and prim.IsA(UsdGeom.Mesh):
        return shapes.moved(shapes.fitted([prim], prim, fit), stage.relative(prim, body.prim))
    return shapes.exact(prim, body.prim, is_passive=not body.is_active)


def _physical_prototypes(stage: Stage, prim: Usd.Prim) -> dict[int, tuple[list[Usd.Prim], list[Usd.Prim]]]:
    """The prims and the rigid bodies of each prototype that has physics, by its index. The parser skips prototypes."""
    found = {}
    for index, path in enumerate(UsdGeom.PointInstancer(prim).GetPrototypesRel().GetForwardedTargets()):
        below = list(subtree(root)) if (root := stage.usd.GetPrimAtPath(path)) else []
        rigid = [one for one in below if one.HasAPI(UsdPhysics.RigidBodyAPI)]
        if rigid or any(_is_collider(stage, one) for one in below):
            found[index] = (below, rigid)
    return found


def _add_instanced_colliders(bodies: Bodies, body: Body, prim: Usd.Prim) -> None:
    """The instances that are colliders, and no rigid bodies, are parts of the body above them."""
    stage = bodies.stage
    templates: dict[int, Body] = {}
    for index, (below, rigid) in _physical_prototypes(stage, prim).items():
        if not rigid:
            templates[index] = Body(below[0], is_active=True, instancer=prim)
            _add_colliders(bodies, templates[index], below)
    if not templates:
        return
    instancer = Instancer(stage, prim)
    to_body = stage.world(body.prim).GetInverse()
    instances = zip(instancer.prototype_indices, instancer.matrices_at(stage.start), instancer.shown(), strict=True)
    for index, matrix, is_shown in instances:
        for collider in templates[index].colliders if is_shown and index in templates else ():
            if moved := bodies.shapes.moved(collider, matrix * to_body):
                moved.part |= _AVERAGE | surface_fields(stage, collider.prim)
                body.colliders.append(moved)


def _add_instancer(bodies: Bodies, prim: Usd.Prim) -> None:
    stage = bodies.stage
    carrier = bodies.around(prim)
    prototypes = _physical_prototypes(stage, prim)
    kinds = {
        index: bool(rigid) and _is_dynamic(stage, rigid[0])
        for index, (_, rigid) in prototypes.items()
        if rigid or not (carrier and carrier.is_active)
    }
    contents = {below[0]: (below, rigid) for below, rigid in prototypes.values()}
    for body in add_instances(bodies, Instancer(stage, prim), kinds, follows_keys=False) if kinds else ():
        below, rigid = contents[body.prim]
        _add_colliders(bodies, body, below)
        if len(rigid) > 1:
            stage.warn(body.prim, "the rigid bodies of a prototype move as one")
        if body.is_active:
            _set_dynamics(stage, body, rigid[0])
