"""An open stage, with its units and its hierarchy."""

import codecs
import math
import os
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Any

from pxr import Ar, Gf, Sdf, Usd, UsdGeom, UsdPhysics, UsdUtils

from tumble_usd.errors import BadInputError, cause_of

Json = dict[str, Any]

_MAX_LISTED = 8

# Prototypes are often under an `over` or a `class`, which keeps them from being drawn.
_ANY_SPECIFIER = Usd.TraverseInstanceProxies(Usd.PrimIsActive)


class Stage:
    def __init__(self, path: str) -> None:
        self._diagnostics = UsdUtils.CoalescingDiagnosticDelegate()
        self._warnings: dict[str, dict[str, None]] = {}
        self._moves: dict[Sdf.Path, bool] = {}
        self._visibility_samples: dict[Sdf.Path, tuple[float, ...]] = {Sdf.Path.absoluteRootPath: ()}
        if not path.isprintable():
            raise BadInputError("has a name that OpenUSD cannot open; rename it")
        with open(path, "rb") as file:
            if file.read(3).startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise BadInputError("starts with a byte-order mark, which OpenUSD refuses; save it as plain UTF-8")
        self.usd = Usd.Stage.Open(os.path.abspath(path))
        if errors := self.usd.GetCompositionErrors():
            raise BadInputError(cause_of(errors[0]) + (f" (and {len(errors) - 1} more)" if errors[1:] else ""))
        self.metres: float = UsdGeom.GetStageMetersPerUnit(self.usd)
        self.kilograms: float = UsdPhysics.GetStageKilogramsPerUnit(self.usd)
        self.rate: float = self.usd.GetTimeCodesPerSecond()
        self.up_axis: str = UsdGeom.GetStageUpAxis(self.usd)
        scales = {"metersPerUnit": self.metres, "kilogramsPerUnit": self.kilograms, "timeCodesPerSecond": self.rate}
        for name, scale in scales.items():
            if not 0 < scale < math.inf:
                raise BadInputError(f"{name}: must be above 0, but is {scale:g}")
        if self.up_axis not in ("Y", "Z"):
            raise BadInputError(f'upAxis: must be "Y" or "Z", but is "{self.up_axis}"')
        self.start_at(self.usd.GetStartTimeCode())

    def start_at(self, time_code: float) -> None:
        self.start = time_code
        self._at_start = UsdGeom.XformCache(time_code)

    def files(self) -> list[str]:
        """The files of all layers that the stage is composed of."""
        paths = {Ar.SplitPackageRelativePathOuter(layer.realPath)[0] for layer in self.usd.GetUsedLayers()}
        return sorted(path for path in paths if os.path.isfile(path))

    def prims(self) -> Iterator[Usd.Prim]:
        """All that are in the scene, inside instances too, but not the prototypes of a PointInstancer."""
        walk = iter(Usd.PrimRange.Stage(self.usd, Usd.TraverseInstanceProxies()))
        for prim in walk:
            yield prim
            if prim.IsA(UsdGeom.PointInstancer):
                walk.PruneChildren()

    def world(self, prim: Usd.Prim, time_code: float | None = None) -> Gf.Matrix4d:
        cache = self._at_start if time_code is None else UsdGeom.XformCache(time_code)
        return cache.GetLocalToWorldTransform(prim)

    def relative(self, prim: Usd.Prim, root: Usd.Prim) -> Gf.Matrix4d:
        """The placement of a prim in the space of `root`, which is the prim itself or an ancestor."""
        matrix, resets = self._at_start.ComputeRelativeTransform(prim, root)
        return self.world(prim) * self.world(root).GetInverse() if resets else matrix

    def moves(self, prim: Usd.Prim) -> bool:
        """Whether its world transform is animated."""
        path = prim.GetPath()
        if path not in self._moves:
            self._moves[path] = not prim.IsPseudoRoot() and (
                _is_animated(prim) or (not resets_stack(prim) and self.moves(prim.GetParent()))
            )
        return self._moves[path]

    def moves_within(self, prim: Usd.Prim, root: Usd.Prim) -> bool:
        return any(map(_is_animated, takewhile(lambda above: above != root, ancestors(prim))))

    def visibility_samples(self, prim: Usd.Prim) -> tuple[float, ...]:
        """Its own and those that it inherits."""
        path = prim.GetPath()
        if path not in self._visibility_samples:
            own = attribute.GetTimeSamples() if (attribute := prim.GetAttribute("visibility")) else ()
            self._visibility_samples[path] = (*self.visibility_samples(prim.GetParent()), *own)
        return self._visibility_samples[path]

    def value(self, prim: Usd.Prim, name: str, default: Any = None) -> Any:
        """An attribute's value in the first frame."""
        attribute = prim.GetAttribute(name)
        found = attribute.Get(self.start) if attribute else None
        return default if found is None else found

    def in_metres(self, matrix: Gf.Matrix4d) -> list[float]:
        """Tumble's 16 numbers. USD's rows are its columns, and only the translation has a unit."""
        numbers: list[float] = memoryview(matrix).cast("B").cast("d").tolist()  # type: ignore[assignment]
        return [*numbers[:12], *(number * self.metres for number in numbers[12:15]), numbers[15]]

    def warn(self, prim: Usd.Prim, text: str) -> None:
        self._warnings.setdefault(text, {})[str(prim.GetPath())] = None

    def warnings(self) -> list[str]:
        """One line for all prims that share a warning, and then those of OpenUSD itself."""
        lines = [f"{listed(list(paths))}: {text}" for text, paths in self._warnings.items()]
        for item in self._diagnostics.TakeCoalescedDiagnostics():
            text = cause_of(item.unsharedItems[0].commentary)
            if "CollisionAPI applied to an unknown" not in text:  # Tumble uses the geometry below such a prim.
                lines.append(f"OpenUSD: {text}")
        return lines


def listed(names: list[str]) -> str:
    more = len(names) - _MAX_LISTED
    return ", ".join(names[:_MAX_LISTED]) + (f" and {more} more" if more > 0 else "")


def ancestors(prim: Usd.Prim) -> Iterator[Usd.Prim]:
    """The prim itself, and then each prim above it."""
    while not prim.IsPseudoRoot():
        yield prim
        prim = prim.GetParent()


def carriers(prim: Usd.Prim) -> Iterator[Usd.Prim]:
    """The prim itself, and then each prim above it whose motion it inherits."""
    for above in ancestors(prim):
        yield above
        if resets_stack(above):
            return


def subtree(root: Usd.Prim, skip: Callable[[Usd.Prim], bool] = lambda _: False) -> Iterator[Usd.Prim]:
    """`root` and the prims below it, without those that pass `skip` and their subtrees, or any prototypes."""
    walk = iter(Usd.PrimRange(root, _ANY_SPECIFIER))
    for prim in walk:
        if prim != root and (skip(prim) or prim.GetSpecifier() != Sdf.SpecifierDef):
            walk.PruneChildren()
            continue
        yield prim
        if prim.IsA(UsdGeom.PointInstancer):
            walk.PruneChildren()


def resets_stack(prim: Usd.Prim) -> bool:
    return bool(prim.IsA(UsdGeom.Xformable) and UsdGeom.Xformable(prim).GetResetXformStack())


def _is_animated(prim: Usd.Prim) -> bool:
    return bool(prim.IsA(UsdGeom.Xformable) and UsdGeom.Xformable(prim).TransformMightBeTimeVarying())


def is_degenerate(matrix: Gf.Matrix4d) -> bool:
    """Whether it flattens its prim, as a scale of 0 does to hide one. A body cannot have such a placement."""
    lengths = [matrix.GetRow3(axis).GetLength() for axis in range(3)]
    return bool(min(lengths) < 1e-12 or abs(matrix.GetDeterminant3()) < 1e-9 * math.prod(lengths))


def rotation_of(matrix: Gf.Matrix4d) -> Gf.Quatd:
    """The rotation with the same X direction and XY plane, which is how Tumble reads a placement."""
    x = matrix.GetRow3(0).GetNormalized(0)
    z = Gf.Cross(x, matrix.GetRow3(1)).GetNormalized(0)
    return Gf.Matrix4d(Gf.Matrix3d(*x, *Gf.Cross(z, x), *z), Gf.Vec3d()).ExtractRotationQuat().GetNormalized()
