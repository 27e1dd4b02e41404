"""A whole scene."""

from dataclasses import KW_ONLY, dataclass, field

from tumble._bodies import Body, Rig
from tumble._encode import encode
from tumble._forces import Field, Force, Impulse
from tumble._joints import Joint
from tumble._settings import Settings
from tumble._shapes import Shape
from tumble.v1 import scene_pb2


@dataclass(slots=True)
class Scene:
    """A shot to bake, in metres, kilograms, seconds and radians. Throughout it, None stands for the default."""

    bodies: list[Body] = field(default_factory=list)
    settings: Settings = field(default_factory=Settings)
    _: KW_ONLY
    shapes: dict[str, Shape] = field(default_factory=dict)
    joints: list[Joint] = field(default_factory=list)
    rigs: list[Rig] = field(default_factory=list)
    forces: list[Force] = field(default_factory=list)
    impulses: list[Impulse] = field(default_factory=list)
    fields: list[Field] = field(default_factory=list)
    solver_revision: int | None = None

    def to_message(self) -> scene_pb2.Scene:
        """Its `SerializeToString()` is a .binpb file."""
        return encode(self, scene_pb2.Scene())
