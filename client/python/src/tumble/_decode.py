"""Makes a typed scene of a message."""

import dataclasses
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from tumble._errors import InvalidInputError
from tumble._fields import is_map, is_repeated, short_words
from tumble._scene import Scene
from tumble.v1 import scene_pb2, scene_types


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
    kind: Any = Scene if message.DESCRIPTOR.name == "Scene" else getattr(scene_types, message.DESCRIPTOR.name)
    for field in dataclasses.fields(kind):
        required = field.default is field.default_factory is dataclasses.MISSING
        if required and field.name not in values:
            values[field.name] = None  # It stays absent, for the server to name.
    return kind(**values)


def _decode_field(value: Any, field: FieldDescriptor) -> object:
    if is_map(field):
        return {name: _decode_message(value[name]) for name in sorted(value)}
    if is_repeated(field):
        return [_decode_message(entry) for entry in value] if field.message_type else list(value)
    if field.enum_type:
        return short_words(field.enum_type).get(value, value)
    return _decode_message(value) if field.message_type else value
