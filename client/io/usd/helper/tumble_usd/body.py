"""A body of the scene while it is being made."""

from dataclasses import dataclass, field

from pxr import Sdf, Usd, UsdSkel

from tumble_usd.animation import Clock
from tumble_usd.errors import BadInputError
from tumble_usd.shapes import Collider, Shapes
from tumble_usd.stage import Json, Stage, carriers, is_degenerate
from tumble_usd.visibility import warn_if_it_appears

_PLACEHOLDER_HALF = 0.05  # Metres.


@dataclass
class Body:
    """A prim that is one body, or a prototype of a PointInstancer, each of whose instances is one."""

    prim: Usd.Prim
    is_active: bool
    colliders: list[Collider] = field(default_factory=list)
    fields: Json = field(default_factory=dict)  # Those of the scene's Body that all instances share.
    placements: dict[int, Json] = field(default_factory=dict)  # The id, matrix and motion, by instance index.
    instancer: Usd.Prim | None = None

    @property
    def owner(self) -> Usd.Prim:
        """The prim that flags and warnings know it by."""
        return self.instancer or self.prim


class Bodies:
    """All bodies so far, and what making them needs."""

    def __init__(self, stage: Stage, clock: Clock) -> None:
        self.stage = stage
        self.clock = clock
        self.shapes = Shapes(stage, clock)
        self.by_path: dict[Sdf.Path, list[Body]] = {}  # A PointInstancer has one for each prototype.

    def all(self) -> list[Body]:
        return [body for bodies in self.by_path.values() for body in bodies if body.placements]

    def add(self, prim: Usd.Prim, *, is_active: bool, follows_keys: bool = True) -> Body | None:
        """Adds a body where its prim is in the first frame, unless it cannot be there."""
        matrix = self.stage.world(prim)
        if is_degenerate(matrix):
            self.stage.warn(prim, "it has a scale of 0 at the start, and is left out")
            return None
        placement: Json = {"id": str(prim.GetPath()), "matrix": self.stage.in_metres(matrix)}
        if not all(abs(number) <= 1e12 for number in placement["matrix"]):
            raise BadInputError(f"{prim.GetPath()}: its transform has a number that is too large, or not a number")
        if follows_keys and (keys := self.clock.transform_keys(prim)):
            placement["keys"] = keys
        body = Body(prim, is_active, placements={0: placement})
        self.by_path[prim.GetPath()] = [body]
        return body

    def around(self, prim: Usd.Prim) -> Body | None:
        """The body that a prim is, or is part of."""
        found = (self.by_path.get(above.GetPath()) for above in carriers(prim))
        return next(
            (bodies[0] for bodies in found if bodies and bodies[0].placements and not bodies[0].instancer), None
        )

    def carrier_of(self, body: Body, prim: Usd.Prim) -> Body | None:
        """The body for geometry below `body`. What is animated within a passive body becomes a body of its own."""
        warn_if_it_appears(self.stage, prim)
        skeleton = UsdSkel.BindingAPI(prim).GetInheritedSkeleton() if body.is_active else None
        if skeleton and not skeleton.GetPath().HasPrefix(body.prim.GetPath()):
            self.stage.warn(prim, "its skeleton places it, so USD output will not move it; make its SkelRoot the body")
        if not self.stage.moves_within(prim, body.prim):
            return body
        if not body.is_active and not body.instancer:
            return self.add(prim, is_active=False)
        self.stage.warn(prim, "it is animated within its body, but collides where it is at the start")
        return body

    def to_json(self, body: Body) -> dict[int, Json]:
        shared: Json = {"kind": "active" if body.is_active else "passive", **self._shape_fields(body), **body.fields}
        if body.instancer and "compound" in shared["shape"]:
            name = f"{body.prim.GetPath()} in {body.instancer.GetPath()}"
            self.shapes.named[name], shared["shape"] = shared["shape"], {"ref": name}
        return {index: {"id": "", **shared, **placement} for index, placement in body.placements.items()}

    def _shape_fields(self, body: Body) -> Json:
        parts = [collider.part for collider in body.colliders]
        if len(parts) == 1 and "matrix" not in parts[0]:
            return {name: value for name, value in parts[0].items() if name != "density" or "mass" not in body.fields}
        if parts:
            return {"shape": {"compound": {"parts": parts}}}
        # A body needs a shape, even if only its joints hold it.
        matrix = self.stage.world(body.prim)
        half = [_PLACEHOLDER_HALF / (matrix.GetRow3(axis).GetLength() or 1) for axis in range(3)]
        return {"shape": {"box": {"half": half}}}
