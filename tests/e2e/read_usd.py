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
    shader = material.ComputeSurfaceSource()[0] if material else None
    uvs = mesh.GetPrim().GetAttribute("primvars:st")
    return {
        "name": mesh.GetPrim().GetName(),
        "color": list(shader.GetInput("diffuseColor").Get() or []) if shader else None,
        "points": len(mesh.GetPointsAttr().Get()),
        "normals": len(mesh.GetNormalsAttr().Get() or []),
        "uvs": len(uvs.Get()) if uvs else 0,
        "visible": [mesh.ComputeVisibility(time) != "invisible" for time in times],
    }


def rows(matrix):
    return [list(row) for row in matrix]


def body_of(prim):
    xform = UsdGeom.Xformable(prim)
    box = UsdGeom.BBoxCache(stage.GetStartTimeCode(), ["default"]).ComputeWorldBound(prim).ComputeAlignedRange()
    meshes = [UsdGeom.Mesh(child) for child in prim.GetChildren() if child.IsA(UsdGeom.Mesh)]
    placed = UsdGeom.Xformable(prim.GetChild("prototype") or prim)
    return {
        "name": prim.GetName(),
        "matrices": [rows(placed.ComputeLocalToWorldTransform(time)) for time in times],
        "samples": xform.GetTimeSamples(),
        "meshes": [shape_at(meshes[0], time) for time in times if meshes],
        "looks": [look_of(mesh) for mesh in meshes],
        "bounds": [list(box.GetMin()), list(box.GetMax())],
    }


def instances_of(prim):
    instancer = UsdGeom.PointInstancer(prim)
    start = stage.GetStartTimeCode()
    numbers = instancer.GetIdsAttr().Get(start) or range(len(instancer.GetProtoIndicesAttr().Get(start)))
    ids = prim.GetAttribute("tumble:ids").Get() or [f"{prim.GetPath()}/{number}" for number in numbers]
    mode = (UsdGeom.PointInstancer.IncludeProtoXform, UsdGeom.PointInstancer.IgnoreMask)
    frames = [
        [matrix * instancer.ComputeLocalToWorldTransform(time) for matrix in local]
        for time in times
        for local in [instancer.ComputeInstanceTransformsAtTime(time, time, *mode)]
    ]
    mask = instancer.ComputeMaskAtTime(start)
    return {
        name: {"number": numbers[index], "matrices": [rows(frame[index]) for frame in frames]}
        for index, name in enumerate(ids)
        if not mask or mask[index]
    }


stage = Usd.Stage.Open(sys.argv[1])
times = [float(time) for time in sys.argv[2:]]
bodies, prims = {}, {}
for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
    if prim.HasAttribute("tumble:id"):
        bodies[prim.GetAttribute("tumble:id").Get()] = body_of(prim)
    if prim.IsA(UsdGeom.PointInstancer):
        bodies |= instances_of(prim)
    found = prims[str(prim.GetPath())] = {"type": prim.GetTypeName(), "is_instance": prim.IsInstance()}
    if prim.IsA(UsdGeom.Xformable) and not any(prim.GetPath().HasPrefix(root) for root in ("/Bake", "/Shapes")):
        found["matrices"] = [rows(UsdGeom.Xformable(prim).ComputeLocalToWorldTransform(time)) for time in times]
facts = [UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage), stage.GetTimeCodesPerSecond()]
facts += [stage.GetStartTimeCode(), stage.GetEndTimeCode()]
print(json.dumps({"facts": facts, "bodies": bodies, "prims": prims}))
