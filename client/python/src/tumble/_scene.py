"""`Scene`, and its conversion from and to a message. The classes of its parts are generated from the .proto files."""

import dataclasses
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from tumble._encode import encode
from tumble._errors import InvalidInputError
from tumble._fields import enum_words, is_map, is_repeated
from tumble.v1 import scene_pb2, scene_types


class Scene(scene_types.Scene):
    """A shot to bake, in metres, kilograms, seconds and radians. Any field that is left as None takes its default."""

    __slots__ = ()

    def to_message(self) -> scene_pb2.Scene:
        """Converts the scene to a protobuf message, whose `SerializeToString()` is the content of a .binpb file."""
        return encode(self, scene_pb2.Scene())


def decode(message: scene_pb2.Scene) -> Scene:
    known = scene_pb2.Scene()
    known.CopyFrom(message)
    known.DiscardUnknownFields()
    if known.ByteSize() != message.ByteSize():
        raise InvalidInputError("the scene has fields that this release of the package does not know; upgrade it")
    scene: Scene = _decode_message(message)
    return scene


def _decode_message(message: Message) -> Any:
    values = {field.name: _decode_field(value, field) for field, value in message.ListFields()}
    if message.DESCRIPTOR.name == "Shape":
        return next(iter(values.values()), None)
    cls: Any = Scene if message.DESCRIPTOR.name == "Scene" else getattr(scene_types, message.DESCRIPTOR.name)
    for field in dataclasses.fields(cls):
        if field.default is field.default_factory is dataclasses.MISSING:
            values.setdefault(field.name, None)  # A missing required field stays missing, so the server reports it.
    return cls(**values)


def _decode_field(value: Any, field: FieldDescriptor) -> object:
    if is_map(field):
        return {name: _decode_message(value[name]) for name in sorted(value)}
    if is_repeated(field):
        return [_decode_message(entry) for entry in value] if field.message_type else list(value)
    if field.enum_type:
        return enum_words(field.enum_type).get(value, value)
    return _decode_message(value) if field.message_type else value
