"""Converts each rigid body's collision shape."""

import math

import numpy as np

from .. import matrices
from ..api import Floats, Json, Object
from ..keys.simulation import is_compound_child
from ..problems import BakeError, Warnings
from .animation import world_matrix
from .meshes import Geometry, Meshes, source_of

_CONE_SIDES = 32
_DEFAULT_MARGIN = 0.04
_MIN_HALF_SIZE = 1e-4  # For flat meshes. Tumble gives a flat `bounds` shape the same half thickness.


class Shapes:
    """Builds the JSON of shapes. Each distinct hull or mesh is stored once in `shared`, and bodies refer to it."""

    def __init__(
        self, meshes: Meshes, objects: list[Object], deforming: dict[Object, Json], warnings: Warnings
    ) -> None:
        """`deforming` has the JSON of each mesh with keys."""
        self.shared: dict[str, Json] = {}
        self._names: dict[tuple[bytes, bytes], str] = {}
        self._meshes = meshes
        self._deforming = deforming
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
        # These are the margins that make a shape larger in Blender. Its default is no choice of the user's.
        has_margin = kind in ("MESH", "CONE") or (kind == "CONVEX_HULL" and body.use_margin)
        is_chosen = body.use_margin or not math.isclose(body.collision_margin, _DEFAULT_MARGIN, rel_tol=1e-6)
        if has_margin and is_chosen and body.collision_margin > 0:
            self._warnings.add(obj, "the Collision Margin is ignored, so bodies touch at their real surfaces")
        if obj in self._deforming:
            return {"mesh": self._deforming[obj]}
        geometry = self._meshes.read(obj, source_of(obj) if kind in ("MESH", "CONVEX_HULL") else "FINAL")
        if kind in ("CAPSULE", "CYLINDER", "CONE"):
            return self._primitive(obj, kind, geometry.points.min(axis=0), geometry.points.max(axis=0))
        return self.of_geometry(obj.name_full, kind, geometry)

    def as_rendered(self, obj: Object) -> Json:
        """Returns the mesh with all its modifiers, whatever the collision shape."""
        points, triangles, _ = self._meshes.read(obj, "FINAL")
        if not len(triangles):
            raise BakeError(f'"{obj.name}" has no faces, so it cannot be fractured.')
        return self._share(obj.name_full, "mesh", points, triangles=triangles.tolist())

    def of_geometry(self, name: str, kind: str, geometry: Geometry) -> Json:
        """`kind` is BOX, SPHERE, CONVEX_HULL or MESH."""
        if kind in ("BOX", "SPHERE"):
            return _fitted(kind, geometry.points.min(axis=0), geometry.points.max(axis=0))
        if kind == "CONVEX_HULL":
            return self._share(name, "hull", geometry.points)
        if not len(geometry.triangles):
            raise BakeError(f'"{name}" has no faces, so it cannot collide as a Mesh. Use Convex Hull.')
        return self._share(name, "mesh", geometry.points, triangles=geometry.triangles.tolist())

    def _compound(self, obj: Object) -> Json:
        inverse = np.linalg.inv(world_matrix(obj))
        parts = [{"shape": self.of(part), "matrix": _affine(inverse @ world_matrix(part))} for part in self._parts[obj]]
        return {"compound": {"parts": parts}}

    def _primitive(self, obj: Object, kind: str, low: Floats, high: Floats) -> Json:
        center, half = (low + high) / 2, np.maximum((high - low) / 2, _MIN_HALF_SIZE)
        radius, half_height = max(half[:2].tolist()), float(half[2])
        if kind == "CONE":
            angles = [2 * math.pi * side / _CONE_SIDES for side in range(_CONE_SIDES)]
            rim = [[radius * math.cos(angle), radius * math.sin(angle), -half_height] for angle in angles]
            # Rounded to float32, because the last bit of a cosine differs between machines and would change the bake.
            return self._share(
                obj.name_full, "hull", (center + np.array([*rim, [0, 0, half_height]])).astype(np.float32)
            )
        scale = matrices.axis_lengths(world_matrix(obj))
        if kind == "CAPSULE" and np.ptp(scale) > 1e-6 * scale.max():
            return _round_capsule(center, half, scale)
        if kind == "CAPSULE":
            half_height = max(half_height - radius, 0)
        shape = {kind.lower(): {"radius": radius, "half_height": half_height}}
        if np.abs(center).max() < 1e-6 * half.max():
            return shape
        return {"compound": {"parts": [{"shape": shape, "position": center.tolist()}]}}

    def _share(self, owner: str, kind: str, points: Floats, **more: list[int]) -> Json:
        content = (points.tobytes(), np.array(more.get("triangles", [])).tobytes())
        name = self._names.setdefault(content, owner)
        if name not in self.shared:
            self.shared[name] = {kind: {"points": points.ravel().tolist(), **more}}
        return {"ref": name}


def _fitted(kind: str, low: Floats, high: Floats) -> Json:
    return {"bounds": {"min": low.tolist(), "max": high.tolist(), "fit": kind.lower()}}


def _round_capsule(center: Floats, half: Floats, scale: Floats) -> Json:
    """Fits a capsule after the object's scale. It stays round in Blender's simulation, and Tumble would stretch it."""
    width, depth, height = (half * scale).tolist()
    capsule = {"radius": max(width, depth), "half_height": max(height - max(width, depth), 0)}
    part = {"shape": {"capsule": capsule}, "position": center.tolist(), "scale": (1 / scale).tolist()}
    return {"compound": {"parts": [part]}}


def _affine(matrix: Floats) -> list[float]:
    matrix[3] = (0, 0, 0, 1)  # Inverting a matrix can leave rounding errors in this row.
    return matrices.flat(matrix)
