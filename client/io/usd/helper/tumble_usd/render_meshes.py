"""Reads the meshes of a fractured body with their primvars and materials, to be cut into pieces."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade, Vt

from tumble_usd.errors import BadInputError
from tumble_usd.stage import Json, Stage, is_degenerate
from tumble_usd.surfaces import Surface, has_surface

_WIDTHS = {"float": 1, "double": 1, "GfHalf": 1, "pxr_half::half": 1} | {
    f"GfVec{n}{kind}": n for n in (2, 3, 4) for kind in "fdh"
}
_GREY = (0.8, 0.8, 0.8)


@dataclass
class _Column:
    path: Sdf.Path
    name: str  # As glTF names it, which starts with "_" if glTF has no such attribute.
    declaration: str
    values: Sequence[Sequence[float]]
    interpolation: str

    def at(self, face: int, corner: int, point: int) -> Sequence[float]:
        index = {"constant": 0, "uniform": face, "faceVarying": corner}.get(self.interpolation, point)
        if index >= len(self.values):
            name = self.declaration.partition(" ")[2] or "normals"
            raise BadInputError(f"{self.path}.{name}: has too few values for {self.interpolation} interpolation")
        return self.values[index]


def render_meshes(stage: Stage, root: Usd.Prim, geometry: list[Usd.Prim]) -> list[Json]:
    """One for each material of each prim, in the space of `root`.

    A lone primitive gives only its material. Tumble then draws the very facets that it cuts.
    """
    surfaces = [Surface(stage, prim) for prim in geometry if has_surface(prim)]
    if len(surfaces) == 1 and not surfaces[0].is_mesh:
        return [{"look": _look(stage, surfaces[0].prim), "points": [], "corners": [], "attributes": [], "values": []}]
    return [mesh for surface in surfaces for mesh in _meshes_of(stage, surface, stage.relative(surface.prim, root))]


def _meshes_of(stage: Stage, surface: Surface, matrix: Gf.Matrix4d) -> list[Json]:
    prim = surface.prim
    if is_degenerate(matrix):
        return []
    points = [[*matrix.Transform(Gf.Vec3d(point)) * stage.metres] for point in surface.points]
    indices = list(stage.value(prim, "faceVertexIndices", range(len(points))))
    triangles = surface.face_triangles() if surface.is_mesh else enumerate(surface.triangles)
    columns = _columns(stage, prim, matrix) if surface.is_mesh else []
    subsets = UsdShade.MaterialBindingAPI(prim).GetMaterialBindSubsets()
    owners = {face: one.GetPrim() for one in subsets for face in stage.value(one.GetPrim(), "indices", [])}
    vertices: dict[Usd.Prim, dict[tuple[float, ...], int]] = {}
    corners: dict[Usd.Prim, list[int]] = {}
    for face, triangle in triangles:
        owner = owners.get(face, prim)
        known = vertices.setdefault(owner, {})
        for corner in reversed(triangle) if matrix.IsLeftHanded() else triangle:
            point = indices[corner]
            vertex = (*points[point], *(x for column in columns for x in column.at(face, corner, point)))
            corners.setdefault(owner, []).append(known.setdefault(vertex, len(known)))
    return [
        {
            "look": _look(stage, owner),
            "points": [number for vertex in known for number in vertex[:3]],
            "corners": corners[owner],
            "attributes": [[column.name, len(column.values[0]), column.declaration] for column in columns],
            "values": [number for vertex in known for number in vertex[3:]],
        }
        for owner, known in vertices.items()
    ]


def _columns(stage: Stage, prim: Usd.Prim, matrix: Gf.Matrix4d) -> list[_Column]:
    normals: Any = stage.value(prim, "normals"), UsdGeom.Mesh(prim).GetNormalsInterpolation()
    columns: list[_Column] = []
    for primvar in UsdGeom.PrimvarsAPI(prim).FindPrimvarsWithInheritance():
        name, kind = primvar.GetPrimvarName(), primvar.GetTypeName()
        found = primvar.ComputeFlattened(stage.start)
        width = _WIDTHS.get(kind.scalarType.type.typeName)
        if name == "normals":
            normals = found, primvar.GetInterpolation()
        elif width and found is not None and not name.startswith("skel:") and (not kind.isArray or len(found) > 0):
            values = [[one] if width == 1 else [*one] for one in (found if kind.isArray else [found])]
            is_uv = width == 2 and (kind.role == Sdf.ValueRoleNames.TextureCoordinate or name == "st")
            set_name = f"TEXCOORD_{sum(column.name[0] != '_' for column in columns)}" if is_uv else f"_{name}"
            values = [[u, 1 - v] for u, v in values] if is_uv else values  # glTF's v runs down, and USD's up.
            columns.append(
                _Column(
                    prim.GetPath(), set_name, f"{kind.arrayType} primvars:{name}", values, primvar.GetInterpolation()
                )
            )
    if normals[0]:
        turn = matrix.GetInverse().GetTranspose()
        values = [[*turn.TransformDir(Gf.Vec3d(normal)).GetNormalized()] for normal in normals[0]]
        columns.append(_Column(prim.GetPath(), "NORMAL", "", values, normals[1]))
    return columns


def _look(stage: Stage, prim: Usd.Prim) -> Json:
    """The material of a mesh or of a subset, and a plain colour for the formats that cannot bind it."""
    binding = UsdShade.MaterialBindingAPI(prim)
    materials = {purpose: binding.ComputeBoundMaterial(purpose)[0] for purpose in ("", "preview", "full")}
    paths = {purpose: str(material.GetPath()) for purpose, material in materials.items() if material}
    shader = materials["preview"].ComputeSurfaceSource()[0] if materials["preview"] else None
    color, opacity = (
        stage.value(shader.GetPrim(), f"inputs:{name}") if shader else None for name in ("diffuseColor", "opacity")
    )
    painted = stage.value(prim, "primvars:displayColor")
    if not isinstance(color, Gf.Vec3f):
        color = painted[0] if isinstance(painted, Vt.Vec3fArray) and painted else _GREY
    return {
        "name": materials["preview"].GetPrim().GetName() if materials["preview"] else "",
        "color": [*color],
        "is_see_through": isinstance(opacity, float) and opacity < 1,
        "is_double_sided": bool(stage.value(prim.GetParent() if prim.IsA(UsdGeom.Subset) else prim, "doubleSided")),
        "bindings": {purpose: path for purpose, path in paths.items() if not purpose or path != paths.get("")},
    }
