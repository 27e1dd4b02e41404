"""Prints the meshes that a renderer would draw, as JSON. It runs in OpenUSD's Python: draw_usd.py FILE TIME"""

import json
import sys

from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade, UsdSkel


def plain(value):
    if isinstance(value, Sdf.AssetPath):
        return value.resolvedPath
    return value if value is None or isinstance(value, str | float | int) else [plain(part) for part in value]


def network(shader):
    """A shader's inputs. One that is connected gives the other shader's, and the name of its output."""
    inputs = {}
    for one in shader.GetInputs():
        sources = one.GetConnectedSources()[0]
        inputs[one.GetBaseName()] = (
            {**network(sources[0].source), "output": sources[0].sourceName} if sources else plain(one.Get())
        )
    return inputs


stage, time = Usd.Stage.Open(sys.argv[1]), float(sys.argv[2])
stage.SetEditTarget(stage.GetSessionLayer())
skinned = [str(prim.GetPath()) for prim in stage.Traverse() if prim.HasAttribute("primvars:skel:jointIndices")]
for root in [UsdSkel.Root(prim) for prim in stage.Traverse() if prim.IsA(UsdSkel.Root)] if skinned else []:
    UsdSkel.BakeSkinning(root, Gf.Interval(time))
meshes = {}
for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
    mesh = UsdGeom.Mesh(prim)
    if not mesh or mesh.ComputeVisibility(time) == "invisible":
        continue
    world = mesh.ComputeLocalToWorldTransform(time)
    material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()[0]
    shader = material.ComputeSurfaceSource()[0] if material else None
    meshes[str(prim.GetPath())] = {
        "points": [plain(world.Transform(Gf.Vec3d(point))) for point in mesh.GetPointsAttr().Get(time)],
        "normals": [plain(world.TransformDir(Gf.Vec3d(one))) for one in mesh.GetNormalsAttr().Get(time) or []],
        "primvars": {
            one.GetPrimvarName(): plain(one.Get(time))
            for one in UsdGeom.PrimvarsAPI(prim).GetPrimvarsWithAuthoredValues()
            if "skel" not in one.GetName()
        },
        "material": str(material.GetPath()) if material else None,
        "surface": network(shader) if shader else None,
        "is_skinned": str(prim.GetPath()) in skinned,
    }
print(json.dumps(meshes))
