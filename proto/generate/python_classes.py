"""Writes tumble/v1/scene_types.py, which has a dataclass for each message of the scene format."""

from model import Field, Message, Model

HEADER = '''\
"""Generated from the .proto files. In these classes, None stands for a field's default."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, TypeAlias

from tumble._values import Flags, Matrix, Triples, Vector
'''

_SCALARS = {"double": "float", "int32": "int", "uint32": "int", "bool": "bool", "string": "str"}

# A required field may be passed by position. So may these, after those, with the defaults given here.
_POSITIONAL = {
    "Bounds": {"fit": "None"},
    "Capsule": {"half_height": "None"},
    "Force": {"body": "None"},
    "Joint": {"b": "None"},
    "Key": {"time": "0"},
    "Rig": {"bones": "field(default_factory=list)"},
    "Scene": {"bodies": "field(default_factory=list)", "settings": "field(default_factory=lambda: Settings())"},
}


def write_module(model: Model) -> str:
    messages = {message.name: message for message in model.messages}
    choices = " | ".join(_SCALARS.get(field.type, field.type) for field in messages.pop("Shape").fields)
    fields = [field for message in messages.values() for field in message.fields]
    rows = {field.name: int(field.spec["row_length"]) for field in fields if "row_length" in field.spec}
    classes = "".join(_class(message, model) for message in messages.values())
    shape = f'Shape: TypeAlias = {choices}\n"""Text is a name in `Scene.shapes`."""'
    return f"{HEADER}{classes}\n\n{shape}\n\nROW_LENGTHS = {rows}\n"


def _class(message: Message, model: Model) -> str:
    rest = {field.name: field for field in message.fields}
    optional = _POSITIONAL.get(message.name, {})
    required = [name for name, field in rest.items() if "required" in field.spec and name not in optional]
    lines = [_member(rest.pop(name), model, optional.get(name)) for name in [*required, *optional]]
    lines += ["    _: KW_ONLY\n", *(_member(field, model, _default(field)) for field in rest.values())]
    return f"\n\n@dataclass(slots=True)\nclass {message.name}:\n{_docstring(message.comment)}\n{''.join(lines)}"


def _default(field: Field) -> str:
    if field.repeated and field.type not in _SCALARS:
        return f"field(default_factory={'dict' if field.is_map else 'list'})"
    return "False" if field.type == "bool" and not field.optional and not field.repeated else "None"


def _member(field: Field, model: Model, default: str | None) -> str:
    hint = _hint(field, model) + (" | None" if default in ("None", "False") else "")
    facts = "".join(f" {name.title()}: {value}." for name, value in _facts(field).items())
    return f"    {field.name}: {hint}{f' = {default}' if default else ''}\n{_docstring(field.comment + facts)}"


def _facts(field: Field) -> dict[str, str]:
    facts = {name: field.spec[name] for name in ("unit", "default", "min", "max") if name in field.spec}
    if numbers := ", ".join(facts.get("default", [])):
        facts["default"] = "True" if field.type == "bool" else f"[{numbers}]" if field.repeated else numbers
    return facts


def _hint(field: Field, model: Model) -> str:
    item = f"Literal{model.enums[field.type]}" if field.type in model.enums else _SCALARS.get(field.type, field.type)
    if field.is_map:
        return f"dict[str, {item}]"
    if not field.repeated:
        return item
    if "row_length" in field.spec:
        return "Matrix" if field.spec["row_length"] == "4" else "Triples"
    lists = {"float": "Vector", "bool": "Flags", "str": "Sequence[str]", "Part": "Sequence[Part]"}
    return lists.get(item, f"list[{item}]")


def _docstring(text: str) -> str:
    return '    """{}"""\n'.format(text.replace('"', "'").replace("\n", "\n    "))
