"""Warns of what would change the motion, but has no counterpart in the scene."""

import re

from pxr import Usd, UsdGeom, UsdPhysics

from tumble_usd.stage import Stage

# The namespaces of UsdPhysics, and those of the engines that extend it.
_STANDARD = re.compile(r"(physics|drive|limit):")
_EXTENSION = re.compile(r"(physx\w*|omniphysics|mjc|newton|state):")

_MAPPED = re.compile(
    r"physxRigidBody:(disableGravity|(linear|angular)Damping|max(Linear|Angular)Velocity)"
    r"|physxMaterial:\w+CombineMode|physxArticulation:enabledSelfCollisions"
)
# These tune another engine's solver, and say nothing of the bodies.
_TUNING = re.compile(
    r"physxScene:|physx\w*Collision:|physxCookedData:|.*(IterationCount|Iterations|Threshold|CCD|Depenetration)"
    r"|.*(timeStepsPerSecond|retainAccelerations|enableGyroscopicForces|improvePatchFriction|:group$|:sol(ref|imp))"
)
_SWITCHES = ("physics:kinematicEnabled", "physics:jointEnabled", "physics:velocity", "physics:angularVelocity")
_OTHER_SIMULATION = re.compile(r"Deformable|Particle|Cloth|Force|Mimic|Vehicle|Tendon|Trigger|Actuator")


def warn_of_unmapped(stage: Stage, prims: list[Usd.Prim]) -> None:
    for prim in prims:
        kind = prim.GetTypeName()
        schemas = prim.GetPrimTypeInfo().GetAppliedAPISchemas()
        if re.search(r"Phys|Mjc|Newton", kind) and not prim.IsA(Usd.Typed):
            stage.warn(prim, f"OpenUSD does not know the type {kind}, so it is ignored")
            continue
        if prim.IsA(UsdPhysics.Joint) and not kind.startswith("Physics"):
            stage.warn(prim, f"a {kind} is ignored")
        if prim.IsA(UsdGeom.Subset) and prim.GetRelationship("material:binding:physics"):
            stage.warn(prim, "a physics material on some faces of a mesh is ignored")
        for schema in filter(_OTHER_SIMULATION.search, schemas):
            stage.warn(prim, f"{schema} is ignored")
        if schemas or kind.startswith("Physics"):
            _check_attributes(stage, prim)


def _check_attributes(stage: Stage, prim: Usd.Prim) -> None:
    for attribute in prim.GetAuthoredAttributes():
        name = attribute.GetName()
        if _STANDARD.match(name) or _MAPPED.match(name):
            if name not in _SWITCHES and attribute.ValueMightBeTimeVarying():
                stage.warn(prim, f"the animation of {name} is ignored")
        elif _EXTENSION.match(name) and not _TUNING.match(name) and attribute.Get(stage.start):
            stage.warn(prim, f"{name} is ignored")
