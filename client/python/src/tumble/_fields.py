"""Helpers for protobuf field descriptors, and the conversion of one Python value to a field's type."""

import contextlib
import difflib
import functools
import numbers
import re
import reprlib
from typing import Any

import numpy as np
from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor

_INTEGER_RANGES = {
    FieldDescriptor.CPPTYPE_INT32: (-(2**31), 2**31 - 1),
    FieldDescriptor.CPPTYPE_UINT32: (0, 2**32 - 1),
}
_SCENE_FILES = {f"tumble/v1/{name}.proto" for name in ("joint", "rig", "scene", "shape")}


class BadValue(Exception):
    """An invalid value. As it propagates, callers prepend to `path`, and set `owner` to the enclosing body or joint."""

    def __init__(self, problem: str) -> None:
        self.problem, self.path, self.owner = problem, "", ""


def mismatch(expected: str, value: object) -> BadValue:
    found = f"an array of shape {value.shape}" if isinstance(value, np.ndarray) else reprlib.repr(value)
    return BadValue(f"must be {expected}, but is {found}")


def unknown_field(key: object, message: Descriptor) -> BadValue:
    names = [field.name for field in message.fields]
    nearest = difflib.get_close_matches(str(key).lower(), names, n=1, cutoff=0.65)
    nearest += [name for name in names if len(str(key)) >= 3 and (name.startswith(str(key)) or f"{name}_" in str(key))]
    lead = f'did you mean "{nearest[0]}"? The' if nearest else "the"
    return BadValue(f"is an unknown field; {lead} fields here are {', '.join(names)}")


def is_repeated(field: Any) -> bool:
    # protobuf 7 has only `is_repeated`, and versions before 6 have only `label`.
    return bool(field.is_repeated if hasattr(field, "is_repeated") else field.label == field.LABEL_REPEATED)


def is_map(field: FieldDescriptor) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


@functools.cache
def fields_by_key(message: Descriptor) -> dict[str, FieldDescriptor]:
    return {key: field for field in message.fields for key in (field.name, field.json_name, field.camelcase_name)}


@functools.cache
def enum_words(enum: EnumDescriptor) -> dict[int, str]:
    """Maps each number to its short word, such as "passive" for KIND_PASSIVE. Value 0 is always named *UNSPECIFIED."""
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    return {value.number: value.name.removeprefix(prefix).lower() for value in enum.values}


def to_scalar(value: Any, field: FieldDescriptor) -> object:
    """Converts a value to the field's type. It accepts whatever a JSON scene file does, and NumPy's scalars."""
    if field.enum_type:
        return _to_enum(value, field.enum_type)
    if field.cpp_type == FieldDescriptor.CPPTYPE_STRING:
        is_name = field.containing_type.file.name in _SCENE_FILES
        return _to_text(_number_to_name(value) if is_name else value)
    if field.cpp_type == FieldDescriptor.CPPTYPE_BOOL:
        if not isinstance(value, bool | np.bool_):
            raise mismatch("True or False", value)
        return bool(value)
    number = _to_number(value)
    if field.cpp_type not in _INTEGER_RANGES:
        return number
    low, high = _INTEGER_RANGES[field.cpp_type]
    if not number.is_integer() or not low <= number <= high:
        raise mismatch(f"a whole number from {low} to {high}", value)
    return int(number)


def needs_no_conversion(values: list[Any], field: FieldDescriptor) -> bool:
    """Whether protobuf can take the values without conversion, which is far faster for a large mesh."""
    kinds = set(map(type, values))
    if field.cpp_type in _INTEGER_RANGES:
        low, high = _INTEGER_RANGES[field.cpp_type]
        return kinds == {int} and low <= min(values) and max(values) <= high
    return field.cpp_type == FieldDescriptor.CPPTYPE_DOUBLE and kinds == {float}


def _to_number(value: Any) -> float:
    if isinstance(value, float | int | str | numbers.Real) and not isinstance(value, bool):
        try:
            return float(value)
        except (ValueError, OverflowError):
            pass
    error = mismatch("a number", value)
    if isinstance(value, str) and re.fullmatch(r"-?\d{1,20},\d{1,20}", value):
        error.problem += f"; if {value} has a decimal comma, write {value.replace(',', '.')}"
    raise error


def _number_to_name(value: object) -> object:
    """Converts a whole number to a string. All strings in a scene are ids or names, which exporters often number."""
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return str(value)
    return str(int(value)) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def _to_text(value: object) -> str:
    if isinstance(value, str):
        with contextlib.suppress(UnicodeEncodeError):
            return value.encode().decode()
    raise mismatch("Unicode text", value)


def _to_enum(value: object, enum: EnumDescriptor) -> int:
    words = enum_words(enum)
    for number, word in words.items():
        if isinstance(value, str) and value.lower() in (word, enum.values_by_number[number].name.lower()):
            return number
    if type(value) is int and value in words:
        return value
    raise mismatch(" or ".join(repr(word) for number, word in words.items() if number), value)
