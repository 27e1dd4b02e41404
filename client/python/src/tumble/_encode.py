"""Fills messages from dataclasses and dicts. It follows the descriptors, and so knows every field."""

import dataclasses
import functools
from collections.abc import Collection, Mapping, Set
from typing import Any, TypeVar

import numpy as np
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from tumble._errors import InvalidInputError
from tumble._fields import Fault, all_fit, fields_by_key, is_map, is_repeated, mismatch, to_scalar, unknown_field
from tumble.v1.scene_types import ROW_LENGTHS

AnyMessage = TypeVar("AnyMessage", bound=Message)

_DEEPEST = 90  # protobuf reads 100 levels at most.


def encode(value: object, message: AnyMessage) -> AnyMessage:
    try:
        _fill(message, value, 0)
    except Fault as fault:
        place = fault.path.removeprefix(".") or message.DESCRIPTOR.name.lower()
        raise InvalidInputError(f"{place}{fault.owner}: {fault.problem}") from None
    return message


def _fill(message: Message, value: object, depth: int) -> None:
    if depth > _DEEPEST:
        raise Fault("is nested too deep; flatten its compounds")
    message.SetInParent()  # An empty message differs from none.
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
                    raise Fault(f"is given along with {earlier}; keep only one of them")
                _set(message, field, entry, depth)
        except Fault as fault:
            fault.path = f".{key}{fault.path}"
            if not fault.owner and "id" in fields and isinstance(entries.get("id"), str | int):
                fault.owner = f' ({message.DESCRIPTOR.name.lower()} "{str(entries["id"])[:100]}")'
            raise


def _entries(value: object, message: Message) -> Mapping[str, Any]:
    if isinstance(value, Mapping):
        return value
    wanted = message.DESCRIPTOR.name
    kind: Any = type(value)
    if wanted == "Shape":  # Python has the choices alone, without the message around them.
        for choice in message.DESCRIPTOR.fields:
            if _field_names(kind, choice.message_type.name) if choice.message_type else isinstance(value, str):
                return {choice.name: value}
        raise mismatch("a shape such as tumble.Box, a name in Scene.shapes, or a dict", value)
    if names := _field_names(kind, wanted):
        return {name: getattr(value, name) for name in names}
    raise mismatch(f"a tumble.{wanted} or a dict", value)


@functools.cache
def _field_names(kind: Any, message_name: str) -> list[str]:
    """Those of the dataclass that stands for the message, if `kind` is it or extends it."""
    for base in reversed(kind.__mro__):
        if base.__name__ == message_name and dataclasses.is_dataclass(base):
            return [field.name for field in dataclasses.fields(base)]
    return []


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
            if key in target:  # As 7 and "7".
                raise Fault("is given twice; keep only one of them")
            _fill(target[key], entry, depth + 1)
        except Fault as fault:
            fault.path = f'["{name}"]{fault.path}'
            raise


def _fill_list(target: Any, field: FieldDescriptor, value: object, depth: int) -> None:
    entries = _flatten(value, field.name)
    if all_fit(entries, field):
        target.extend(entries)
        return
    for index, entry in enumerate(entries):
        try:
            if field.message_type:
                _fill(target.add(), entry, depth + 1)
            else:
                target.append(to_scalar(entry, field))
        except Fault as fault:
            fault.path = f"[{index}]{fault.path}"
            raise


def _is_list(value: Any) -> bool:
    """Duck-typed, for the vectors of 3D programs are seldom registered as sequences."""
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    if isinstance(value, list | tuple):
        return True
    sized = isinstance(value, Collection) or (hasattr(value, "__len__") and hasattr(value, "__getitem__"))
    return sized and not isinstance(value, str | bytes | Mapping | Set)


def _flatten(value: Any, name: str) -> list[Any]:
    if not _is_list(value):
        raise mismatch("a list", value)
    length, square = ROW_LENGTHS.get(name), name in ("matrix", "inertia")
    if isinstance(value, np.ndarray) and value.shape[1:] == (length,) and not square:
        value = np.ravel(value)  # A mesh may have millions of rows.
    entries: list[Any] = value.tolist() if isinstance(value, np.ndarray) else list(value)
    if length is None or not entries or not _is_list(entries[0]):
        return entries
    if (square and len(entries) != length) or not all(_is_list(row) and len(row) == length for row in entries):
        raise mismatch(f"{f'{length} ' if square else ''}rows of {length} numbers, or a flat list", value)
    return [number for line in (zip(*entries, strict=True) if square else entries) for number in line]
