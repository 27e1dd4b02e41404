"""Fills protobuf messages from dataclasses and dicts. It is driven by the descriptors, so new fields need no code."""

from collections.abc import Collection, Mapping, Set
from typing import Any, TypeVar

import numpy as np
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from tumble._errors import InvalidInputError
from tumble._fields import (
    BadValue,
    fields_by_key,
    is_map,
    is_repeated,
    mismatch,
    needs_no_conversion,
    to_scalar,
    unknown_field,
)
from tumble.v1 import scene_types

AnyMessage = TypeVar("AnyMessage", bound=Message)

_MAX_DEPTH = 90  # protobuf refuses to parse more than 100 levels of nesting.


def encode(value: object, message: AnyMessage) -> AnyMessage:
    try:
        _fill(message, value, 0)
    except BadValue as error:
        path = error.path.removeprefix(".") or message.DESCRIPTOR.name.lower()
        raise InvalidInputError(f"{path}{error.owner}: {error.problem}") from None
    return message


def _fill(message: Message, value: object, depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise BadValue("is nested too deeply; flatten its compound shapes")
    message.SetInParent()  # Marks the message as present even if it stays empty.
    entries = _entries(value, message)
    fields = fields_by_key(message.DESCRIPTOR)
    given: dict[str, str] = {}
    for key, entry in entries.items():
        try:
            if key not in fields:
                raise unknown_field(key, message.DESCRIPTOR)
            if entry is not None:
                field = fields[key]
                earlier = given.setdefault((field.containing_oneof or field).name, key)
                if earlier != key:
                    raise BadValue(f"is given along with {earlier}; keep only one of them")
                _set(message, field, entry, depth)
        except BadValue as error:
            error.path = f".{key}{error.path}"
            if not error.owner and "id" in fields and isinstance(entries.get("id"), str | int):
                error.owner = f' ({message.DESCRIPTOR.name.lower()} "{str(entries["id"])[:100]}")'
            raise


def _entries(value: object, message: Message) -> Mapping[str, Any]:
    if isinstance(value, Mapping):
        return value
    name = message.DESCRIPTOR.name
    if name == "Shape":  # In Python a shape is a bare Box, Sphere or name, without the Shape message around it.
        for choice in message.DESCRIPTOR.fields:
            if isinstance(value, getattr(scene_types, choice.message_type.name) if choice.message_type else str):
                return {choice.name: value}
        raise mismatch("a shape such as tumble.Box, a name in Scene.shapes, or a dict", value)
    cls = getattr(scene_types, name)
    if not isinstance(value, cls):
        raise mismatch(f"a tumble.{name} or a dict", value)
    return {field: getattr(value, field) for field in cls.__slots__}


def _set(message: Message, field: FieldDescriptor, value: object, depth: int) -> None:
    target = getattr(message, field.name)
    if is_map(field):
        _fill_map(target, field, value, depth)
    elif is_repeated(field):
        _fill_list(target, field, value, depth)
    elif field.message_type:
        _fill(target, value, depth + 1)
    else:
        setattr(message, field.name, to_scalar(value, field))


def _fill_map(target: Any, field: Any, value: object, depth: int) -> None:
    if not isinstance(value, Mapping):
        raise mismatch("a dict", value)
    for name, entry in value.items():
        try:
            key = to_scalar(name, field.message_type.fields_by_name["key"])
            if key in target:  # Two keys such as 7 and "7" become the same name.
                raise BadValue("is given twice; keep only one of them")
            _fill(target[key], entry, depth + 1)
        except BadValue as error:
            error.path = f'["{name}"]{error.path}'
            raise


def _fill_list(target: Any, field: FieldDescriptor, value: object, depth: int) -> None:
    entries = _flatten(value, field.name)
    if needs_no_conversion(entries, field):
        target.extend(entries)
        return
    for index, entry in enumerate(entries):
        try:
            if field.message_type:
                _fill(target.add(), entry, depth + 1)
            else:
                target.append(to_scalar(entry, field))
        except BadValue as error:
            error.path = f"[{index}]{error.path}"
            raise


def _is_list(value: Any) -> bool:
    """Uses duck typing, because the vector classes of 3D programs are seldom registered as sequences."""
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    if isinstance(value, list | tuple):
        return True
    sized = isinstance(value, Collection) or (hasattr(value, "__len__") and hasattr(value, "__getitem__"))
    return sized and not isinstance(value, str | bytes | Mapping | Set)


def _flatten(value: Any, name: str) -> list[Any]:
    if not _is_list(value):
        raise mismatch("a list", value)
    length, square = scene_types.ROW_LENGTHS.get(name), name in ("matrix", "inertia")
    if isinstance(value, np.ndarray) and value.shape[1:] == (length,) and not square:
        value = np.ravel(value)  # A fast path, since a mesh may have millions of rows.
    entries: list[Any] = value.tolist() if isinstance(value, np.ndarray) else list(value)
    if length is None or not entries or not _is_list(entries[0]):
        return entries
    if (square and len(entries) != length) or not all(_is_list(row) and len(row) == length for row in entries):
        raise mismatch(f"{f'{length} ' if square else ''}rows of {length} numbers, or a flat list", value)
    return [number for line in (zip(*entries, strict=True) if square else entries) for number in line]
