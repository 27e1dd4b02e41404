"""Builds a piece's mesh. Its outer faces take their normals, UVs and material from the whole's triangles under them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import matrices
from ..api import BVHTree, Floats, Material, bpy
from ..export.wholes import Whole
from .glb import Faces

_INNER_UV_MAP = "UVMap"  # For a whole that has none.
_WELD_SHARE = 1e-6  # Of the piece's size.


class MeshMaker:
    def __init__(self, whole: Whole, inside: Material) -> None:
        """`inside` is the material of the inner faces."""
        self._whole = whole
        self._materials = [*(whole.materials or [None]), inside]
        triangles = np.arange(3 * len(whole.corners)).reshape(-1, 3)
        self._tree = BVHTree.FromPolygons(whole.corners.reshape(-1, 3).tolist(), triangles.tolist())

    def make(self, name: str, faces: Faces, to_whole: Floats) -> Any:
        """`to_whole` is the matrix from the piece's space to the whole's."""
        whole = self._whole
        on_whole = faces.outer @ to_whole[:3, :3].T + to_whole[:3, 3]
        sources = np.array([self._tree.find_nearest(middle)[2] for middle in on_whole.mean(axis=1).tolist()], int)
        weights = _weights(on_whole, whole.corners[sources])
        normals = weights @ whole.normals[sources] @ to_whole[:3, :3]  # The inverse transpose of the way back.
        uv_maps = {key: weights @ uvs[sources] for key, uvs in whole.uv_maps.items()}
        uv_maps = uv_maps or {_INNER_UV_MAP: np.zeros((len(sources), 3, 2))}
        slots = np.minimum(whole.material_indices[sources], len(self._materials) - 2)
        mesh = _mesh(
            name,
            np.concatenate([faces.outer, faces.inner]),
            np.concatenate([normals, faces.inner_normals]),
            {key: np.concatenate([uvs, faces.inner_uvs]) for key, uvs in uv_maps.items()},
            np.concatenate([slots, np.full(len(faces.inner), len(self._materials) - 1)]),
            self._materials,
        )
        return self._map_textures(mesh, to_whole)

    def make_whole(self, name: str, to_whole: Floats) -> Any:
        """Returns the mesh without any cracks, in a piece's space."""
        whole = self._whole
        to_piece = np.linalg.inv(to_whole)
        order = slice(None, None, -1 if matrices.is_mirrored(to_piece) else 1)
        mesh = _mesh(
            name,
            (whole.corners @ to_piece[:3, :3].T + to_piece[:3, 3])[:, order],
            (whole.normals @ to_whole[:3, :3])[:, order],
            {key: uvs[:, order] for key, uvs in whole.uv_maps.items()},
            whole.material_indices,
            whole.materials,
        )
        return self._map_textures(mesh, to_whole)

    def _map_textures(self, mesh: Any, to_whole: Floats) -> Any:
        """Gives the mesh the whole's Generated coordinates and UV map, so that textures run on across the cracks."""
        whole, to_piece = self._whole, np.linalg.inv(to_whole)
        mesh.use_auto_texspace = False
        mesh.texspace_location = to_piece[:3, :3] @ whole.texture_center + to_piece[:3, 3]
        mesh.texspace_size = to_piece[:3, :3] @ whole.texture_size  # A piece's axes are parallel to the whole's.
        if whole.rendered_uv_map:
            mesh.uv_layers.active = mesh.uv_layers[whole.rendered_uv_map]
            mesh.uv_layers.active.active_render = True
        return mesh


def _weights(points: Floats, triangles: Floats) -> Floats:
    """Returns the barycentric coordinates of each corner of `points` in the triangle with the same index."""
    arms = triangles[:, None] - points[:, :, None]
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    areas = np.einsum("tpcx,tx->tpc", np.cross(np.roll(arms, -1, axis=2), np.roll(arms, -2, axis=2)), normals)
    weights: Floats = np.maximum(areas, 0) + np.finfo(float).tiny
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def _mesh(
    name: str,
    corners: Floats,
    normals: Floats,
    uv_maps: dict[str, Floats],
    slots: NDArray[np.integer[Any]],
    materials: list[Material],
) -> Any:
    flat = corners.reshape(-1, 3)
    cells = np.round(flat / (_WELD_SHARE * np.abs(flat).max()))
    _, firsts, numbers = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    triangles = numbers.reshape(-1, 3)
    kept = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(flat[firsts].tolist(), [], triangles[kept].tolist())
    for material in materials:
        mesh.materials.append(material)
    mesh.polygons.foreach_set("material_index", slots[kept].astype(np.int32))
    mesh.polygons.foreach_set("use_smooth", [True] * len(mesh.polygons))
    for key, uvs in uv_maps.items():
        mesh.uv_layers.new(name=key).data.foreach_set("uv", uvs[kept].astype(np.float32).ravel())
    if bpy.app.version < (4, 1):  # Later versions always use custom normals.
        mesh.use_auto_smooth = True
    unit = normals[kept].reshape(-1, 3)
    mesh.normals_split_custom_set((unit / np.maximum(np.linalg.norm(unit, axis=1, keepdims=True), 1e-30)).tolist())
    return mesh
