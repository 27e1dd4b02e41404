"""Prints what OpenUSD reads in a file, as JSON. It runs in the Python that has OpenUSD: read_usd.py FILE TIME..."""

import json
import sys

from pxr import Usd, UsdGeom, UsdShade


def shape_at(mesh, time):
    """The points and the extent of a mesh."""
    return [[list(point) for point in values.Get(time)] for values in (mesh.GetPointsAttr(), mesh.GetExtentAttr())]


def look_of(mesh):
    """The colour of a mesh's material, how many values of each kind it has, and when it is visible."""
    material, _ = UsdShade.MaterialBindingAPI(mesh).ComputeBoundMaterial()
    uvs = mesh.GetPrim().GetAttribute("primvars:st")
    return {
        "name": mesh.GetPrim().GetName(),
        "color": list(material.ComputeSurfaceSource()[0].GetInput("diffuseColor").Get()),
        "points": len(mesh.GetPointsAttr().Get()),
        "normals": len(mesh.GetNormalsAttr().Get() or []),
        "uvs": len(uvs.Get()) if uvs else 0,
        "visible": [mesh.ComputeVisibility(float(time)) != "invisible" for time in sys.argv[2:]],
    }


stage = Usd.Stage.Open(sys.argv[1])
bodies = {}
for prim in stage.GetDefaultPrim().GetChildren():
    if prim.IsA(UsdGeom.Scope):  # It holds the materials.
        continue
    xform = UsdGeom.Xformable(prim)
    box = UsdGeom.BBoxCache(stage.GetStartTimeCode(), ["default"]).ComputeWorldBound(prim).ComputeAlignedRange()
    bodies[prim.GetAttribute("tumble:id").Get()] = {
        "name": prim.GetName(),
        "matrices": [[list(row) for row in xform.ComputeLocalToWorldTransform(float(time))] for time in sys.argv[2:]],
        "samples": xform.GetTimeSamples(),
        "meshes": [
            shape_at(UsdGeom.Mesh(prim.GetChildren()[0]), float(time)) for time in sys.argv[2:] if prim.GetChildren()
        ],
        "looks": [look_of(UsdGeom.Mesh(c)) for c in prim.GetChildren() if c.HasAPI(UsdShade.MaterialBindingAPI)],
        "bounds": [list(box.GetMin()), list(box.GetMax())],
    }
facts = [UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage), stage.GetTimeCodesPerSecond()]
print(json.dumps({"facts": [*facts, stage.GetStartTimeCode(), stage.GetEndTimeCode()], "bodies": bodies}))
