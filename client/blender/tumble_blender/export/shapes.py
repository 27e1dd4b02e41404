"""Converts each rigid body's collision shape."""

import math

import numpy as np

from .. import matrices
from ..api import Context, Floats, Json, Object
from ..keys.simulation import is_compound_child
from ..problems import BakeError, Warnings
from .animation import world_matrix
from .meshes import Meshes

_CONE_SIDES = 32
_MIN_HALF_SIZE = 1e-4  # For flat meshes. Tumble gives a flat `bounds` shape the same half thickness.


class Shapes:
    """Builds the JSON of shapes. Each distinct hull or mesh is stored once in `shared`, and bodies refer to it."""

    def __init__(self, context: Context, objects: list[Object], warnings: Warnings) -> None:
        self.shared: dict[str, Json] = {}
        self._names: dict[tuple[bytes, bytes], str] = {}
        self._meshes = Meshes(context)
        self._warnings = warnings
        self._parts: dict[Object, list[Object]] = {}
        for part in filter(is_compound_child, objects):
            self._parts.setdefault(part.parent, []).append(part)

    def of(self, obj: Object) -> Json:
        body = obj.rigid_body
        kind = body.collision_shape
        if kind == "COMPOUND":
            if obj in self._parts:
                return self._compound(obj)
            self._warnings.add(obj, "is a Compound Parent without any rigid body children, so it collides as a box")
            kind = "BOX"
        if kind in ("MESH", "CONE") and body.use_margin and body.collision_margin > 0:
            self._warnings.add(obj, "the Collision Margin is ignored, so bodies touch at their real surfaces")
        if kind not in ("MESH", "CONVEX_HULL"):
            points, _ = self._meshes.read(obj, "FINAL")
            return self._primitive(obj, kind, points.min(axis=0), points.max(axis=0))
        points, triangles = self._meshes.read(obj, body.mesh_source)
        if kind == "CONVEX_HULL":
            return self._share(obj, "hull", points)
        if body.use_deform:
            self._warnings.add(obj, "the mesh is Deforming, but the whole bake uses its shape at the first frame")
        if not len(triangles):
            raise BakeError(f'"{obj.name}" has no faces, so it cannot collide as a Mesh. Use Convex Hull.')
        return self._share(obj, "mesh", points, triangles=triangles.tolist())

    def _compound(self, obj: Object) -> Json:
        inverse = np.linalg.inv(world_matrix(obj))
        parts = [{"shape": self.of(part), "matrix": _affine(inverse @ world_matrix(part))} for part in self._parts[obj]]
        return {"compound": {"parts": parts}}

    def _primitive(self, obj: Object, kind: str, low: Floats, high: Floats) -> Json:
        if kind in ("BOX", "SPHERE"):
            return {"bounds": {"min": low.tolist(), "max": high.tolist(), "fit": kind.lower()}}
        center, half = (low + high) / 2, np.maximum((high - low) / 2, _MIN_HALF_SIZE)
        radius, half_height = max(half[:2].tolist()), float(half[2])
        if kind == "CONE":
            angles = [2 * math.pi * side / _CONE_SIDES for side in range(_CONE_SIDES)]
            rim = [[radius * math.cos(angle), radius * math.sin(angle), -half_height] for angle in angles]
            # Rounded to float32, because the last bit of a cosine differs between machines and would change the bake.
            return self._share(obj, "hull", (center + np.array([*rim, [0, 0, half_height]])).astype(np.float32))
        if kind == "CAPSULE":
            half_height = max(half_height - radius, 0)
        shape = {kind.lower(): {"radius": radius, "half_height": half_height}}
        if np.abs(center).max() < 1e-6 * half.max():
            return shape
        return {"compound": {"parts": [{"shape": shape, "position": center.tolist()}]}}

    def _share(self, obj: Object, kind: str, points: Floats, **more: list[int]) -> Json:
        content = (points.tobytes(), np.array(more.get("triangles", [])).tobytes())
        name = self._names.setdefault(content, obj.name_full)
        if name not in self.shared:
            self.shared[name] = {kind: {"points": points.ravel().tolist(), **more}}
        return {"ref": name}


def _affine(matrix: Floats) -> list[float]:
    matrix[3] = (0, 0, 0, 1)  # Inverting a matrix can leave rounding errors in this row.
    return matrices.flat(matrix)
