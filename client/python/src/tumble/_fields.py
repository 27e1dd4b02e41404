"""What the descriptors say of single fields, and the checks of a value against one."""

import contextlib
import difflib
import functools
import numbers
import re
import reprlib
from typing import Any

import numpy as np
from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor

_WHOLE_RANGES = {
    FieldDescriptor.CPPTYPE_INT32: (-(2**31), 2**31 - 1),
    FieldDescriptor.CPPTYPE_UINT32: (0, 2**32 - 1),
}
_SCENE_FILES = {f"tumble/v1/{name}.proto" for name in ("joint", "rig", "scene", "shape")}


class Fault(Exception):
    """A bad value. Its path and its owner are filled in on the way out."""

    def __init__(self, problem: str, path: str = "") -> None:
        self.problem = problem
        self.path = path
        self.owner = ""


def mismatch(expected: str, value: object) -> Fault:
    found = f"an array of shape {value.shape}" if isinstance(value, np.ndarray) else reprlib.repr(value)
    return Fault(f"must be {expected}, but is {found}")


def unknown_field(key: object, message: Descriptor) -> Fault:
    names = [field.name for field in message.fields]
    nearest = difflib.get_close_matches(str(key).lower(), names, n=1, cutoff=0.65)
    nearest += [name for name in names if len(str(key)) >= 3 and (name.startswith(str(key)) or f"{name}_" in str(key))]
    lead = f'did you mean "{nearest[0]}"? The' if nearest else "the"
    return Fault(f"is an unknown field; {lead} fields here are {', '.join(names)}")


def is_repeated(field: Any) -> bool:
    # protobuf 7 has only the first, and those before 6 only the second.
    return bool(field.is_repeated if hasattr(field, "is_repeated") else field.label == field.LABEL_REPEATED)


def is_map(field: FieldDescriptor) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


@functools.cache
def fields_by_key(message: Descriptor) -> dict[str, FieldDescriptor]:
    return {key: field for field in message.fields for key in (field.name, field.json_name, field.camelcase_name)}


@functools.cache
def short_words(enum: EnumDescriptor) -> dict[int, str]:
    """KIND_PASSIVE gives "passive". Every enum's first value ends in UNSPECIFIED."""
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    return {value.number: value.name.removeprefix(prefix).lower() for value in enum.values}


def to_scalar(value: Any, field: FieldDescriptor) -> object:
    """Takes what the JSON form of a scene does, and NumPy's scalars."""
    if field.enum_type:
        return _to_enum(value, field.enum_type)
    if field.cpp_type == FieldDescriptor.CPPTYPE_STRING:
        is_name = field.containing_type.file.name in _SCENE_FILES
        return _to_text(_spell_whole(value) if is_name else value)
    if field.cpp_type == FieldDescriptor.CPPTYPE_BOOL:
        if not isinstance(value, bool | np.bool_):
            raise mismatch("True or False", value)
        return bool(value)
    number = _to_number(value)
    if field.cpp_type not in _WHOLE_RANGES:
        return number
    low, high = _WHOLE_RANGES[field.cpp_type]
    if not number.is_integer() or not low <= number <= high:
        raise mismatch(f"a whole number from {low} to {high}", value)
    return int(number)


def all_fit(values: list[Any], field: FieldDescriptor) -> bool:
    """Whether protobuf can take them as they are, which is far faster for a large mesh."""
    kinds = set(map(type, values))
    if field.cpp_type in _WHOLE_RANGES:
        low, high = _WHOLE_RANGES[field.cpp_type]
        return kinds == {int} and low <= min(values) and max(values) <= high
    return field.cpp_type == FieldDescriptor.CPPTYPE_DOUBLE and kinds == {float}


def _to_number(value: Any) -> float:
    if isinstance(value, float | int | str | numbers.Real) and not isinstance(value, bool):
        try:
            return float(value)
        except (ValueError, OverflowError):
            pass
    fault = mismatch("a number", value)
    if isinstance(value, str) and re.fullmatch(r"-?\d{1,20},\d{1,20}", value):
        fault.problem += f"; if {value} has a decimal comma, write {value.replace(',', '.')}"
    raise fault


def _spell_whole(value: object) -> object:
    """Every text in a scene is an id or a name, and exporters number those."""
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return str(value)
    return str(int(value)) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def _to_text(value: object) -> str:
    if isinstance(value, str):
        with contextlib.suppress(UnicodeEncodeError):
            return value.encode().decode()
    raise mismatch("Unicode text", value)


def _to_enum(value: object, enum: EnumDescriptor) -> int:
    words = short_words(enum)
    for number, word in words.items():
        if isinstance(value, str) and value.lower() in (word, enum.values_by_number[number].name.lower()):
            return number
    if type(value) is int and value in words:
        return value
    raise mismatch(" or ".join(repr(word) for number, word in words.items() if number), value)
