"""Prints what OpenUSD reads in a file, as JSON. It runs in the Python that has OpenUSD: read_usd.py FILE TIME..."""

import json
import sys

from pxr import Usd, UsdGeom


def shape_at(mesh, time):
    """The points and the extent of a mesh."""
    return [[list(point) for point in values.Get(time)] for values in (mesh.GetPointsAttr(), mesh.GetExtentAttr())]


stage = Usd.Stage.Open(sys.argv[1])
bodies = {}
for prim in stage.GetDefaultPrim().GetChildren():
    xform = UsdGeom.Xformable(prim)
    box = UsdGeom.BBoxCache(stage.GetStartTimeCode(), ["default"]).ComputeWorldBound(prim).ComputeAlignedRange()
    bodies[prim.GetAttribute("tumble:id").Get()] = {
        "name": prim.GetName(),
        "matrices": [[list(row) for row in xform.ComputeLocalToWorldTransform(float(time))] for time in sys.argv[2:]],
        "samples": xform.GetTimeSamples(),
        "meshes": [
            shape_at(UsdGeom.Mesh(prim.GetChildren()[0]), float(time)) for time in sys.argv[2:] if prim.GetChildren()
        ],
        "bounds": [list(box.GetMin()), list(box.GetMax())],
    }
facts = [UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage), stage.GetTimeCodesPerSecond()]
print(json.dumps({"facts": [*facts, stage.GetStartTimeCode(), stage.GetEndTimeCode()], "bodies": bodies}))
