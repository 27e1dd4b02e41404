"""The friction, the bounce and the mass of bodies."""

import math

from pxr import Gf, Usd, UsdPhysics, UsdShade

from tumble_usd.body import Body
from tumble_usd.shapes import Collider
from tumble_usd.stage import Json, Stage, ancestors, rotation_of

WATER_DENSITY = 1000  # kg/m³: UsdPhysics' default.


def physics_material(prim: Usd.Prim) -> Usd.Prim | None:
    material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("physics")[0]
    return material.GetPrim() if material and material.GetPrim().HasAPI(UsdPhysics.MaterialAPI) else None


def surface_fields(stage: Stage, prim: Usd.Prim) -> Json:
    """UsdPhysics averages the values of two materials. A rule of PhysX's replaces that."""
    material = physics_material(prim)
    if material is None:
        return {}
    return {
        "friction": stage.value(material, "physics:dynamicFriction"),
        "static_friction": stage.value(material, "physics:staticFriction"),
        "bounce": stage.value(material, "physics:restitution"),
        "friction_combine": stage.value(material, "physxMaterial:frictionCombineMode", "average"),
        "bounce_combine": stage.value(material, "physxMaterial:restitutionCombineMode", "average"),
    }


def set_mass(stage: Stage, body: Body, prim: Usd.Prim) -> None:
    """Applies the order of precedence of UsdPhysics. `prim` has the body's own MassAPI, if there is one."""
    if mass := _amount(stage, prim, "physics:mass"):
        body.fields["mass"] = mass * stage.kilograms
    _set_part_masses(stage, body, prim)
    parts = [collider.part for collider in body.colliders]
    is_plain = not any("mass" in part or "density" in part for part in parts)
    if is_plain and parts and all(collider.is_solid for collider in body.colliders):
        body.fields |= {} if mass else {"density": WATER_DENSITY}
    elif not (is_plain and mass):
        for collider in (collider for collider in body.colliders if "mass" not in collider.part):
            if collider.is_solid:
                collider.part.setdefault("density", WATER_DENSITY)
            else:
                stage.warn(collider.prim, "the mesh is open and has no physics:mass, so it weighs 1 kg")
    if not parts and not mass:
        body.fields["mass"] = stage.kilograms

    own = [collider.prim for collider in body.colliders if collider.prim != prim]
    described = [one for one in own if _distribution(stage, one, body.prim)]
    if len(body.colliders) == 1 and described:
        body.fields |= _distribution(stage, described[0], body.prim)
    elif len(_distribution(stage, prim, body.prim)) < 2:
        for one in described:
            stage.warn(one, "the centre of mass and the inertia of one of several colliders are ignored")
    body.fields |= _distribution(stage, prim, body.prim)


def _amount(stage: Stage, prim: Usd.Prim, name: str) -> float:
    """A mass or a density, where 0 means that there is none."""
    return max(float(stage.value(prim, name, 0)), 0) if prim.HasAPI(UsdPhysics.MassAPI) else 0


def _set_part_masses(stage: Stage, body: Body, prim: Usd.Prim) -> None:
    sharing: dict[Usd.Prim, list[Collider]] = {}
    for collider in body.colliders:
        above = list(ancestors(collider.prim))
        within = [one for one in above if one.GetPath().HasPrefix(prim.GetPath()) and one != prim]
        if weighed := [one for one in within if _amount(stage, one, "physics:mass")]:
            sharing.setdefault(weighed[-1], []).append(collider)
            continue
        material = physics_material(collider.prim)
        densities = [_amount(stage, one, "physics:density") for one in above]
        densities.append(stage.value(material, "physics:density", 0) if material else 0)
        if collider.is_solid and (density := next((one for one in densities if one > 0), 0)):
            collider.part["density"] = density * stage.kilograms / stage.metres**3
    for owner, colliders in sharing.items():
        if len(colliders) > 1:
            stage.warn(owner, "its mass is shared equally by the colliders below it, whatever their sizes")
        for collider in colliders:
            collider.part["mass"] = _amount(stage, owner, "physics:mass") * stage.kilograms / len(colliders)


def _distribution(stage: Stage, prim: Usd.Prim, root: Usd.Prim) -> Json:
    """The centre of mass and the inertia that a prim gives, in the space of `root`."""
    if not prim.HasAPI(UsdPhysics.MassAPI):
        return {}
    fields: Json = {}
    matrix = stage.relative(prim, root)
    centre = Gf.Vec3d(stage.value(prim, "physics:centerOfMass"))
    if all(math.isfinite(number) for number in centre):
        fields["center_of_mass"] = [*matrix.Transform(centre) * stage.metres]
    moments = Gf.Vec3d(stage.value(prim, "physics:diagonalInertia")) * stage.kilograms * stage.metres**2
    if min(moments) > 0:
        turn = Gf.Quatd(stage.value(prim, "physics:principalAxes")).GetNormalized()  # All zeros give no rotation.
        axes = Gf.Matrix3d(rotation_of(matrix) * turn)
        tensor = axes.GetTranspose() * Gf.Matrix3d(moments) * axes
        fields["inertia"] = [tensor[min(row, column), max(row, column)] for row in range(3) for column in range(3)]
    elif max(moments) > 0:
        stage.warn(prim, "physics:diagonalInertia has a moment of 0, so the inertia is that of the shape")
    return fields
