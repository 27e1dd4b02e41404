"""Records how each fractured object looks before the bake, so that its pieces can look the same."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..api import Context, Floats, Material, Object, bpy
from .bodies import Motion


@dataclass(frozen=True)
class Whole:
    """A fractured object. Its mesh is indexed by triangle and then by corner, and is in the object's own space."""

    obj: Object
    motion: Motion
    corners: Floats
    normals: Floats
    uv_maps: dict[str, Floats]
    rendered_uv_map: str | None
    material_indices: NDArray[np.int32]
    materials: list[Material]
    texture_center: Floats  # With `texture_size`, the box that a shader's Generated coordinates span.
    texture_size: Floats


def read(context: Context, obj: Object, motion: Motion) -> Whole:
    evaluated = obj.evaluated_get(context.evaluated_depsgraph_get())
    mesh = evaluated.to_mesh()
    try:
        mesh.calc_loop_triangles()
        if bpy.app.version < (4, 1):  # Later versions always have them.
            mesh.calc_normals_split()
        loops = _read(mesh.loop_triangles, "loops", 3, np.int32)
        points = _read(mesh.vertices, "co", 3, np.float32)[_read(mesh.loop_triangles, "vertices", 3, np.int32)]
        return Whole(
            obj,
            motion,
            points.astype(float),
            _read(mesh.loops, "normal", 3, np.float32)[loops].astype(float),
            {layer.name: _read(layer.data, "uv", 2, np.float32)[loops].astype(float) for layer in mesh.uv_layers},
            next((layer.name for layer in mesh.uv_layers if layer.active_render), None),
            _read(mesh.loop_triangles, "material_index", 1, np.int32)[:, 0],
            [slot.material.original if slot.material else None for slot in evaluated.material_slots],
            np.array(obj.data.texspace_location, float),
            np.array(obj.data.texspace_size, float),
        )
    finally:
        evaluated.to_mesh_clear()


def _read(items: Any, attribute: str, width: int, kind: type) -> NDArray[Any]:
    values: NDArray[Any] = np.empty(width * len(items), kind)
    items.foreach_get(attribute, values)
    return values.reshape(-1, width)
