"""Makes collision shapes from geometry."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass

from pxr import Gf, Usd, UsdGeom, Vt

from tumble_usd import primitives
from tumble_usd.animation import Clock, changes
from tumble_usd.errors import BadInputError
from tumble_usd.polygons import is_closed
from tumble_usd.stage import Json, Stage, is_degenerate
from tumble_usd.surfaces import Surface, has_surface

FITS = ("box", "sphere", "capsule", "cylinder", "hull", "mesh")

_MAX_KEY_POINTS = 20_000_000
_MIN_HALF = 1e-4  # Metres, as for a hull or bounds that are flat.


@dataclass
class Collider:
    prim: Usd.Prim
    part: Json  # A Part of the scene, in the space of its body.
    is_solid: bool = True  # Whether it has a volume, which a density can fill.


class Shapes:
    """Keeps each distinct hull and mesh once, in `named`. Each method returns None for geometry that is empty."""

    def __init__(self, stage: Stage, clock: Clock) -> None:
        self.named: Json = {}
        self._stage = stage
        self._clock = clock
        self._known: dict[tuple[object, ...], tuple[str, bool] | None] = {}
        self._key_points = 0

    def exact(self, prim: Usd.Prim, root: Usd.Prim, *, is_passive: bool) -> Collider | None:
        """The true surface of a prim, in the space of `root`. Only that of a passive body can deform."""
        matrix = self._stage.relative(prim, root)
        if is_degenerate(matrix):
            return None
        if prim.IsA(UsdGeom.Points):
            return self._spheres(prim, matrix)
        if not has_surface(prim):
            self._stage.warn(prim, f"a {prim.GetTypeName()} cannot collide, and is left out")
            return None
        surface = Surface(self._stage, prim)
        if not surface.is_mesh and not surface.is_skinned:
            if shape := primitives.exact_shape(self._stage, prim):
                return self._placed(prim, shape, primitives.axes_of(self._stage, prim) * matrix)
            if prim.GetTypeName() != "Plane":
                return self._hull(prim, surface.points, matrix)
        if not is_passive:
            self._warn_if_it_deforms(surface)
        return self._mesh(surface, self._keys(surface) if is_passive else [], matrix)

    def half_space(self, prim: Usd.Prim, root: Usd.Prim) -> Collider | None:
        axes = primitives.axes_of(self._stage, prim)
        if is_degenerate(self._stage.world(prim)):
            return None
        shape = primitives.half_space(axes * self._stage.world(prim))
        return self._placed(prim, shape, axes * self._stage.relative(prim, root))

    def fitted(self, prims: Sequence[Usd.Prim], root: Usd.Prim, fit: str) -> Collider | None:
        """One shape around all of these prims, in the space of `root`. `fit` is any of FITS but "mesh"."""
        points: list[Gf.Vec3f] = []
        for prim in prims:
            if not has_surface(prim):
                self._stage.warn(prim, f"a {prim.GetTypeName()} cannot collide, and is left out")
                continue
            surface = Surface(self._stage, prim)
            self._warn_if_it_deforms(surface)
            matrix = self._stage.relative(prim, root)
            if fit == "hull" and len(prims) == 1 and not is_degenerate(matrix):  # Copies can share this hull.
                return self._hull(prim, surface.points, matrix)
            points += [Gf.Vec3f(matrix.Transform(point)) for point in surface.points]
        if not points:
            return None
        cloud = Vt.Vec3fArray(points)
        owner = prims[0] if len(prims) == 1 else root
        return self._hull(owner, cloud, Gf.Matrix4d(1)) if fit == "hull" else self._around(owner, root, cloud, fit)

    def moved(self, collider: Collider | None, matrix: Gf.Matrix4d) -> Collider | None:
        """The same shape in another space. Its other fields are left out."""
        if collider is None or is_degenerate(matrix):
            return None
        inner = Gf.Matrix4d(*collider.part["matrix"]) if "matrix" in collider.part else Gf.Matrix4d(1)
        inner.SetTranslateOnly(inner.ExtractTranslation() / self._stage.metres)
        return self._placed(collider.prim, collider.part["shape"], inner * matrix, collider.is_solid)

    def _placed(self, prim: Usd.Prim, shape: Json, matrix: Gf.Matrix4d, is_solid: bool = True) -> Collider:
        placement = {} if matrix == Gf.Matrix4d(1) else {"matrix": self._stage.in_metres(matrix)}
        return Collider(prim, {"shape": shape, **placement}, is_solid)

    def _numbers(self, points: Vt.Vec3fArray) -> "array[float]":
        metres = self._stage.metres
        return array("d", [number * metres for number in memoryview(points).cast("B").cast("f")])

    def _hull(self, prim: Usd.Prim, points: Vt.Vec3fArray, matrix: Gf.Matrix4d) -> Collider | None:
        if not points:
            return None
        key = (bytes(memoryview(points)),)
        known = self._known.get(key)
        if known is None:
            known = self._known[key] = (f"hull of {prim.GetPath()}", True)
            self.named[known[0]] = {"hull": {"points": self._numbers(points)}}
        return self._placed(prim, {"ref": known[0]}, matrix)

    def _mesh(self, surface: Surface, keys: list[Json], matrix: Gf.Matrix4d) -> Collider | None:
        prim, points = surface.prim, surface.points
        if not points:
            return None
        names = ("faceVertexCounts", "faceVertexIndices", "holeIndices")
        faces = [bytes(memoryview(value)) if (value := self._stage.value(prim, name)) else b"" for name in names]
        key = (bytes(memoryview(points)), *faces, self._stage.value(prim, "orientation"), bool(keys) and prim.GetPath())
        if key not in self._known:
            self._known[key] = None
            if triangles := surface.triangles:
                corners = array("I", [corner for triangle in triangles for corner in triangle])
                name = f"mesh of {prim.GetPath()}"
                self.named[name] = {"mesh": {"points": self._numbers(points), "triangles": corners, "keys": keys}}
                self._known[key] = (name, is_closed(list(points), triangles))
        known = self._known[key]
        return self._placed(prim, {"ref": known[0]}, matrix, known[1]) if known else None

    def _keys(self, surface: Surface) -> list[Json]:
        if not surface.may_deform() or not surface.points:
            return []
        prim = surface.prim
        times = self._clock.times(prim, surface.time_samples())
        self._key_points += len(times) * len(surface.points)
        if self._key_points > _MAX_KEY_POINTS:
            raise BadInputError(
                f"{prim.GetPath()}: deforming colliders would have over {_MAX_KEY_POINTS} points in their keys; "
                "shorten the bake with --to, or use a simpler mesh"
            )
        path = [(time, surface.points_at(time)) for time in times]
        if any(len(points) != len(surface.points) for _, points in path):
            self._stage.warn(prim, "its number of points changes, so it collides as it is at the start")
            return []
        return [{"time": time / self._stage.rate, "points": self._numbers(points)} for time, points in changes(path)]

    def _warn_if_it_deforms(self, surface: Surface) -> None:
        times = self._clock.times(surface.prim, surface.time_samples()) if surface.may_deform() else []
        if any(surface.points_at(time) != surface.points for time in times):
            self._stage.warn(surface.prim, "only a passive mesh can deform, so it collides as it is at the start")

    def _spheres(self, prim: Usd.Prim, matrix: Gf.Matrix4d) -> Collider | None:
        points, widths = (self._stage.value(prim, name, []) for name in ("points", "widths"))
        metres = self._stage.metres
        parts = [
            {"shape": {"sphere": {"radius": width * metres / 2}}, "position": [x * metres for x in point]}
            for point, width in zip(points, [*widths] * len(points) if len(widths) == 1 else widths, strict=False)
            if width > 0
        ]
        return self._placed(prim, {"compound": {"parts": parts}}, matrix) if parts else None

    def _around(self, owner: Usd.Prim, root: Usd.Prim, points: Vt.Vec3fArray, fit: str) -> Collider:
        """Fits a primitive to the points' bounding box. A round one is fitted after the scale, to stay round."""
        metres = self._stage.metres
        low, high = (Gf.Vec3d(corner) for corner in UsdGeom.PointBased.ComputeExtent(points))
        if fit == "box":
            return Collider(owner, {"shape": {"bounds": {"min": [*low * metres], "max": [*high * metres]}}})
        scales = [self._stage.world(root).GetRow3(axis).GetLength() or 1 for axis in range(3)]
        half = [max((high - low)[axis] * scales[axis] * metres / 2, _MIN_HALF) for axis in range(3)]
        # A capsule lies along the longest side. A cylinder is round on the two sides that are nearest in length.
        scores = [half[axis] if fit == "capsule" else -abs(half[axis - 1] - half[axis - 2]) for axis in range(3)]
        scores["XYZ".index(self._stage.up_axis)] += 1e-3 * max(half)
        axis = scores.index(max(scores))
        radius = max(half[axis - 1], half[axis - 2])
        sizes = {
            "sphere": {"radius": max(half)},
            "capsule": {"radius": radius, "half_height": max(half[axis] - radius, 0)},
            "cylinder": {"radius": radius, "half_height": half[axis]},
        }
        matrix = primitives.z_along(axis) * Gf.Matrix4d().SetScale(Gf.Vec3d(*(1 / scale for scale in scales)))
        return self._placed(owner, {fit: sizes[fit]}, matrix.SetTranslateOnly((low + high) / 2))
