"""Reads the triangles that a preview draws for each body."""

from collections.abc import Callable

from pxr import Gf, Usd

from tumble_usd.errors import BadInputError
from tumble_usd.stage import Json, Stage
from tumble_usd.surfaces import Surface, has_surface
from tumble_usd.visibility import shown_below

_MAX_TRIANGLES = 1_000_000  # Bounds the time that this takes. The bodies after that keep their collision shapes.


class PreviewMeshes:
    def __init__(self, stage: Stage, is_body: Callable[[Usd.Prim], bool]) -> None:
        self._stage, self._is_body = stage, is_body
        self._indices: dict[tuple[tuple[float, ...], tuple[int, ...]], int] = {}  # By points and corners.
        self._of_root: dict[Usd.Prim, int | None] = {}
        self._triangles = 0

    def index_for(self, root: Usd.Prim) -> int | None:
        """None if the collision shape must do: for a lone primitive, and for a mesh that deforms or is broken."""
        if root not in self._of_root:
            try:
                self._of_root[root] = self._read(root) if self._triangles < _MAX_TRIANGLES else None
            except BadInputError:
                self._of_root[root] = None
        return self._of_root[root]

    def all(self) -> list[Json]:
        return [{"points": points, "corners": corners} for points, corners in self._indices]

    def _read(self, root: Usd.Prim) -> int | None:
        stage = self._stage
        geometry = shown_below(stage, root, self._is_body, "render")
        surfaces = [Surface(stage, prim) for prim in geometry if has_surface(prim)]
        if not any(surface.is_mesh for surface in surfaces) or any(surface.may_deform() for surface in surfaces):
            return None
        points: list[float] = []
        corners: list[int] = []
        for surface in surfaces:
            matrix = stage.relative(surface.prim, root)
            corners += [len(points) // 3 + corner for triangle in surface.triangles for corner in triangle]
            points += [x * stage.metres for point in surface.points for x in matrix.Transform(Gf.Vec3d(point))]
        self._triangles += len(corners) // 3
        return self._indices.setdefault((tuple(points), tuple(corners)), len(self._indices)) if corners else None
