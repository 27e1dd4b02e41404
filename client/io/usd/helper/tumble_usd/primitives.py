"""The geometry that USD gives by its dimensions: Cube, Sphere, Capsule, Cylinder, Cone and Plane."""

import math
from itertools import pairwise

from pxr import Gf, Usd

from tumble_usd.polygons import Triangle
from tumble_usd.stage import Json, Stage

TYPES = ("Cube", "Sphere", "Capsule", "Capsule_1", "Cylinder", "Cylinder_1", "Cone", "Plane")

_SIDES = 32
_PLANE_HALF_WIDTH = 1e4  # Metres: what stands in for an infinite plane.
_PLANE_DEPTH = 1e3


def z_along(axis: int) -> Gf.Matrix4d:
    """The rotation that turns Z to an axis. Tumble's round shapes lie along Z."""
    rows = [Gf.Vec3d.Axis((axis + step) % 3) for step in (1, 2, 0)]
    return Gf.Matrix4d(Gf.Matrix3d(*rows[0], *rows[1], *rows[2]), Gf.Vec3d())


def axes_of(stage: Stage, prim: Usd.Prim) -> Gf.Matrix4d:
    return z_along("XYZ".find(stage.value(prim, "axis", "Z")) % 3)


def exact_shape(stage: Stage, prim: Usd.Prim) -> Json | None:
    """Its shape in metres, about Z. None if Tumble has no such shape, or if it has no size."""
    kind = prim.GetTypeName()
    if kind == "Cube":
        half = abs(stage.value(prim, "size")) * stage.metres / 2
        return {"box": {"half": [half] * 3}} if half > 0 else None
    bottom, top, half = (length * stage.metres for length in _dimensions(stage, prim))
    if bottom != top or top == 0:
        return None
    if kind == "Sphere":
        return {"sphere": {"radius": top}}
    if kind.startswith("Capsule"):
        return {"capsule": {"radius": top, "half_height": half}}
    return {"cylinder": {"radius": top, "half_height": half}} if half > 0 else None


def half_space(matrix: Gf.Matrix4d) -> Json:
    """The solid behind a Plane collider, which is infinite whatever its width. `matrix` is its world transform."""
    x, y, z = (matrix.GetRow3(axis).GetLength() for axis in range(3))
    corner = [_PLANE_HALF_WIDTH / x, _PLANE_HALF_WIDTH / y]
    return {"bounds": {"min": [-corner[0], -corner[1], -_PLANE_DEPTH / z], "max": [*corner, 0]}}


def tessellate(stage: Stage, prim: Usd.Prim) -> tuple[list[Gf.Vec3f], list[Triangle]]:
    """Its surface in its own space and the stage's units."""
    kind = prim.GetTypeName()
    square = [(1, 1), (-1, 1), (-1, -1), (1, -1)]
    if kind == "Plane":
        across, along = stage.value(prim, "width") / 2, stage.value(prim, "length") / 2
        if stage.value(prim, "axis") != "Z":  # The width is along Z for the axis X, and along X for Y.
            across, along = along, across
        corners = [Gf.Vec3f(axes_of(stage, prim).Transform((x * across, y * along, 0))) for x, y in square]
        return corners, [(0, 1, 2), (0, 2, 3)]
    if kind == "Cube":
        half = abs(stage.value(prim, "size")) / 2
        return _revolve([(0, -half), (half, -half), (half, half), (0, half)], square, Gf.Matrix4d(1))
    bottom, top, half = _dimensions(stage, prim)
    rings = [(0.0, -half), (bottom, -half), (top, half), (0.0, half)]
    if kind == "Sphere" or kind.startswith("Capsule"):
        # The side of a tapered capsule is the tangent of its two spheres.
        slope = math.asin(max(-1.0, min(1.0, (bottom - top) / (2 * half)))) if half > 0 else 0
        steps = [step / (_SIDES // 4) for step in range(1, _SIDES // 4 + 1)]
        lower = [(bottom, -half, -math.pi / 2 + (slope + math.pi / 2) * step) for step in steps]
        upper = [(top, half, math.pi / 2 - (math.pi / 2 - slope) * step) for step in reversed(steps)]
        arcs = [
            (radius * math.cos(angle), height + radius * math.sin(angle)) for radius, height, angle in lower + upper
        ]
        rings = [(0.0, -half - bottom), *arcs, (0.0, half + top)]
    circle = [(math.cos(math.tau * side / _SIDES), math.sin(math.tau * side / _SIDES)) for side in range(_SIDES)]
    return _revolve(rings, circle, axes_of(stage, prim))


def _dimensions(stage: Stage, prim: Usd.Prim) -> tuple[float, float, float]:
    """The radii at the bottom and at the top, and half the height."""
    radius = stage.value(prim, "radius", 0)
    top = 0 if prim.GetTypeName() == "Cone" else stage.value(prim, "radiusTop", radius)
    return abs(stage.value(prim, "radiusBottom", radius)), abs(top), abs(stage.value(prim, "height", 0)) / 2


def _revolve(
    rings: list[tuple[float, float]], outline: list[tuple[float, float]] | list[tuple[int, int]], axes: Gf.Matrix4d
) -> tuple[list[Gf.Vec3f], list[Triangle]]:
    """Each ring is a radius and a height, from the bottom up."""
    indices: dict[tuple[float, ...], int] = {}
    grid = [
        [indices.setdefault(tuple(Gf.Vec3f(x * radius, y * radius, height)), len(indices)) for x, y in outline]
        for radius, height in rings
    ]
    triangles: list[Triangle] = []
    for low, high in pairwise(grid):
        for side in range(len(outline)):
            triangles += [(low[side - 1], low[side], high[side]), (low[side - 1], high[side], high[side - 1])]
    return [Gf.Vec3f(axes.Transform(point)) for point in indices], [one for one in triangles if len(set(one)) == 3]
