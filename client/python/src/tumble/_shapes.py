"""What a body collides as. shape.proto documents each field."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from tumble._values import Combine, Matrix, Triples, Vector


@dataclass(slots=True)
class Box:
    """A box about the origin. `half` is half of each side."""

    half: Vector


@dataclass(slots=True)
class Sphere:
    """A ball about the origin."""

    radius: float


@dataclass(slots=True)
class Bounds:
    """A box or a sphere, fitted to an object's own bounding box."""

    min: Vector
    max: Vector
    fit: Literal["box", "sphere"] | None = None


@dataclass(slots=True)
class Capsule:
    """A cylinder along Z with a half ball on each end. `half_height` is of the straight part."""

    radius: float
    half_height: float | None = None


@dataclass(slots=True)
class Cylinder:
    """A round cylinder along Z."""

    radius: float
    half_height: float


@dataclass(slots=True)
class Hull:
    """The convex hull of some points."""

    points: Triples


@dataclass(slots=True)
class Mesh:
    """A surface that may be concave and open. Each triangle is three point numbers, counted from 0."""

    points: Triples
    triangles: Triples


@dataclass(slots=True)
class PointMasses:
    """Weighted points on a massless frame, which collide as their hull."""

    points: Triples
    masses: Vector


@dataclass(slots=True)
class Compound:
    """Shapes that move as one."""

    parts: "Sequence[Part]"


Shape: TypeAlias = Box | Sphere | Bounds | Capsule | Cylinder | Hull | Mesh | PointMasses | Compound | str
"""Text is a name in `Scene.shapes`."""


@dataclass(slots=True, kw_only=True)
class Placed:
    """A placement is either `matrix`, or `position`, `rotation` and `scale`."""

    matrix: Matrix | None = None
    position: Vector | None = None
    rotation: Vector | None = None
    scale: Vector | None = None


@dataclass(slots=True, kw_only=True)
class Solid(Placed):
    """What a body and a part of one have in common."""

    mass: float | None = None
    density: float | None = None
    friction: float | None = None
    bounce: float | None = None
    rolling_friction: float | None = None
    friction_combine: Combine | None = None
    bounce_combine: Combine | None = None
    layers: Sequence[str] | None = None
    collides_with: Sequence[str] | None = None


@dataclass(slots=True)
class Part(Solid):
    """A shape in a compound. What it omits of its material and layers is that of its holder."""

    shape: Shape
