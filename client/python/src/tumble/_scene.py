"""A whole scene. The classes of its parts are generated from the .proto files."""

from tumble._encode import encode
from tumble.v1 import scene_pb2, scene_types


class Scene(scene_types.Scene):
    """A shot to bake, in metres, kilograms, seconds and radians. Throughout it, None stands for the default."""

    __slots__ = ()

    def to_message(self) -> scene_pb2.Scene:
        """Its `SerializeToString()` is a .binpb file."""
        return encode(self, scene_pb2.Scene())
