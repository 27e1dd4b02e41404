"""Reads an object's mesh, with the modifiers that its rigid body's Source setting selects."""

from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..api import Context, Floats, Object
from ..problems import BakeError

_DEFORMERS = {
    *("ARMATURE", "CAST", "CLOTH", "COLLISION", "CORRECTIVE_SMOOTH", "CURVE", "DISPLACE", "HOOK", "LAPLACIANDEFORM"),
    *("LAPLACIANSMOOTH", "LATTICE", "MESH_CACHE", "MESH_DEFORM", "PARTICLE_SYSTEM", "SHRINKWRAP", "SIMPLE_DEFORM"),
    *("SMOOTH", "SOFT_BODY", "SURFACE", "SURFACE_DEFORM", "WARP", "WAVE"),
}


class Geometry(NamedTuple):
    points: Floats  # One row for each point.
    triangles: NDArray[np.int32]  # A flat list of three point indices for each triangle.
    corners: NDArray[np.int32]  # A flat list of the point indices of all faces, before they are split into triangles.


def is_deforming(obj: Object) -> bool:
    return bool(obj.rigid_body.collision_shape == "MESH" and obj.rigid_body.use_deform)


def source_of(obj: Object) -> str:
    """Blender moves the points of a Deforming mesh by its deformers, even if its Source is Base."""
    source = str(obj.rigid_body.mesh_source)
    return "DEFORM" if source == "BASE" and is_deforming(obj) else source


class Meshes:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._unmodified: dict[Any, Geometry] = {}

    def read(self, obj: Object, source: str) -> Geometry:
        """`source` is the value of Blender's Source setting: BASE, DEFORM or FINAL."""
        geometry = self._read(obj, source)
        if not len(geometry.points):
            raise BakeError(f'"{obj.name}" has no vertices, so it cannot collide. Remove its rigid body.')
        if not np.isfinite(geometry.points).all():
            raise BakeError(f'"{obj.name}" has a vertex with an invalid position (infinite or NaN).')
        return geometry

    def _read(self, obj: Object, source: str) -> Geometry:
        modifiers = [modifier for modifier in obj.modifiers if modifier.show_viewport]
        used = len(modifiers)
        if source == "DEFORM":  # Blender stops at the first modifier that does more than deform.
            used = next((at for at, modifier in enumerate(modifiers) if modifier.type not in _DEFORMERS), used)
        if source == "BASE" or not (used or obj.data.shape_keys):
            if obj.data not in self._unmodified:
                obj.update_from_editmode()
                self._unmodified[obj.data] = geometry_of(obj.data)
            return self._unmodified[obj.data]
        with ExitStack() as undo:
            for modifier in modifiers[used:]:
                undo.callback(setattr, modifier, "show_viewport", True)
                modifier.show_viewport = False
            evaluated = obj.evaluated_get(self._context.evaluated_depsgraph_get())
            undo.callback(evaluated.to_mesh_clear)
            geometry = geometry_of(evaluated.to_mesh())
        return geometry


def geometry_of(mesh: Any) -> Geometry:
    mesh.calc_loop_triangles()
    points = np.empty(3 * len(mesh.vertices), np.float32)
    triangles = np.empty(3 * len(mesh.loop_triangles), np.int32)
    corners = np.empty(len(mesh.loops), np.int32)
    mesh.vertices.foreach_get("co", points)
    mesh.loop_triangles.foreach_get("vertices", triangles)
    mesh.loops.foreach_get("vertex_index", corners)
    return Geometry(points.astype(float).reshape(-1, 3), triangles, corners)
