"""The triangles of a piece of geometry, and where its points are at each time."""

import math
from collections.abc import Iterator
from functools import cached_property

from pxr import Gf, Usd, UsdGeom, UsdSkel, Vt

from tumble_usd import primitives
from tumble_usd.animation import transform_samples
from tumble_usd.errors import BadInputError
from tumble_usd.polygons import Triangle, triangulate
from tumble_usd.stage import Stage, ancestors, carriers


def has_surface(prim: Usd.Prim) -> bool:
    return bool(prim.IsA(UsdGeom.Mesh) or prim.GetTypeName() in primitives.TYPES)


class Surface:
    """A Mesh or a primitive, in its own space and the stage's units. A subdivision surface is its cage."""

    def __init__(self, stage: Stage, prim: Usd.Prim) -> None:
        self.prim = prim
        self._stage = stage
        self.is_mesh = bool(prim.IsA(UsdGeom.Mesh))
        self._skin = _Skin.of(stage, prim)

    @cached_property
    def points(self) -> Vt.Vec3fArray:
        """In the first frame."""
        return self.points_at(self._stage.start)

    @cached_property
    def triangles(self) -> list[Triangle]:
        if not self.is_mesh:
            return primitives.tessellate(self._stage, self.prim)[1]
        indices = list(self._stage.value(self.prim, "faceVertexIndices", []))
        return [(indices[a], indices[b], indices[c]) for _, (a, b, c) in self.face_triangles()]

    def face_triangles(self) -> Iterator[tuple[int, Triangle]]:
        """Each triangle of a Mesh: its face, and three indices into faceVertexIndices, anticlockwise."""
        counts, indices, holes = (
            self._stage.value(self.prim, name, Vt.IntArray())
            for name in ("faceVertexCounts", "faceVertexIndices", "holeIndices")
        )
        points = list(self.points)
        valid, reason = UsdGeom.Mesh.ValidateTopology(indices, counts, len(points))
        if not valid or min(counts, default=0) < 0:
            raise BadInputError(f"{self.prim.GetPath()}: is not a valid mesh: {reason or 'a count is negative'}")
        skipped = set(holes)
        is_reversed = self._stage.value(self.prim, "orientation") == "leftHanded"
        corners = [points[index] for index in indices]
        first = 0
        for face, count in enumerate(counts):
            for a, b, c in () if face in skipped else triangulate(corners[first : first + count]):
                yield face, (first + a, first + c, first + b) if is_reversed else (first + a, first + b, first + c)
            first += count

    @property
    def is_skinned(self) -> bool:
        return self._skin is not None

    def may_deform(self) -> bool:
        return self.is_skinned or (self.is_mesh and self.prim.GetAttribute("points").ValueMightBeTimeVarying())

    def time_samples(self) -> list[float]:
        own = self.prim.GetAttribute("points").GetTimeSamples() if self.is_mesh else []
        return [*own, *(self._skin.time_samples() if self._skin else []), self._stage.start]

    def points_at(self, time: float) -> Vt.Vec3fArray:
        if self.is_mesh:
            points = Vt.Vec3fArray(self.prim.GetAttribute("points").Get(time) or [])
        else:
            points = Vt.Vec3fArray(primitives.tessellate(self._stage, self.prim)[0])
        if points and self._skin:
            points = self._skin.deform(points, time)
        if points and not math.isfinite(sum(memoryview(points).cast("B").cast("f"))):
            raise BadInputError(f"{self.prim.GetPath()}: has a point that is not a finite number")
        return points


class _Skin:
    """The blend shapes and the joints of UsdSkel that move a prim's points."""

    def __init__(self, stage: Stage, prim: Usd.Prim, root: Usd.Prim, skeleton: UsdSkel.Skeleton) -> None:
        self._stage = stage
        self._prim = prim
        self._cache = UsdSkel.Cache()
        self._cache.Populate(UsdSkel.Root(root), Usd.TraverseInstanceProxies())
        self._skeleton = self._cache.GetSkelQuery(skeleton)
        self._skinning = self._cache.GetSkinningQuery(prim)
        self._animation = self._skeleton.GetAnimQuery()

    @staticmethod
    def of(stage: Stage, prim: Usd.Prim) -> "_Skin | None":
        skeleton = UsdSkel.BindingAPI(prim).GetInheritedSkeleton()
        root = next((above for above in ancestors(prim) if above.IsA(UsdSkel.Root)), None) if skeleton else None
        skin = _Skin(stage, prim, root, skeleton) if root else None
        return skin if skin and skin._skinning else None

    def time_samples(self) -> list[float]:
        times = transform_samples([*carriers(self._skeleton.GetPrim()), *carriers(self._prim)])
        if self._animation:
            times += [
                *self._animation.GetJointTransformTimeSamples(),
                *self._animation.GetBlendShapeWeightTimeSamples(),
            ]
        return times

    def deform(self, points: Vt.Vec3fArray, time: float) -> Vt.Vec3fArray:
        if self._skinning.HasBlendShapes() and self._animation:
            self._add_blend_shapes(points, time)
        if not self._skinning.HasJointInfluences():
            return points
        joints = self._skeleton.ComputeSkinningTransforms(time)
        if not joints or not self._skinning.ComputeSkinnedPoints(joints, points, time):
            raise BadInputError(f"{self._prim.GetPath()}: its joint influences do not fit its points or its skeleton")
        world = self._stage.world
        to_own = world(self._skeleton.GetPrim(), time) * world(self._prim, time).GetInverse()
        if Gf.IsClose(to_own, Gf.Matrix4d(1), 1e-12):
            return points
        return Vt.Vec3fArray([Gf.Vec3f(to_own.Transform(point)) for point in points])

    def _add_blend_shapes(self, points: Vt.Vec3fArray, time: float) -> None:
        order = self._animation.GetBlendShapeOrder()
        weights = dict(zip(order, self._animation.ComputeBlendShapeWeights(time) or [], strict=False))
        own = Vt.FloatArray([weights.get(name, 0) for name in self._skinning.GetBlendShapeOrder()])
        query = UsdSkel.BlendShapeQuery(UsdSkel.BindingAPI(self._prim))
        offsets = (query.ComputeBlendShapePointIndices(), query.ComputeSubShapePointOffsets())
        query.ComputeDeformedPoints(*query.ComputeSubShapeWeights(own), *offsets, points)
