"""Writes solver/scene/fields.h, which pairs each field of the scene format with its member in the solver's structs."""

import re

from model import Field, Message, Model

HEADER = """\
// Generated from proto/tumble/v1 by scripts/generate-fields. Do not edit.
// It is kept in the repository so that the solver builds without protoc.
// clang-format off
#pragma once

#include "solver/scene/field_spec.h"
#include "tumble/scene.h"

namespace tumble {

// An enum counts from 0 in the order of the format, without UNSPECIFIED.
"""

FOOTER = """
template <> struct Fields<BodyFreeze> : Fields<Freeze> {};

}  // namespace tumble
"""

_AXES = ["linear_x", "linear_y", "linear_z", "angular_x", "angular_y", "angular_z"]

# Each field goes to the member of the same name, except these. Those with none are converted by hand.
_MEMBERS: dict[tuple[str, str], str | None] = {
    ("Scene", "solver_revision"): None,
    **{("Joint", name): f"axes[{index}]" for index, name in enumerate(_AXES)},
    **{(owner, name): None for owner in ("Body", "Bone", "Key", "Part") for name in ("position", "rotation", "scale")},
}


def write_header(model: Model) -> str:
    enums = "".join(_enum(name, words) for name, words in model.enums.items())
    structs = "".join(_struct(message) for message in model.messages if message.name != "Shape")
    return f"{HEADER}{enums}{structs}{FOOTER}"


def _enum(name: str, words: list[str]) -> str:
    values = ", ".join(f"{name}::k{word.title().replace('_', '')}" for word in words)
    return f"static_assert(CountsFromZero({values}));\n"


def _struct(message: Message) -> str:
    noun = re.sub("(?<=.)(?=[A-Z])", "_", message.name).lower()
    members = [(field, _MEMBERS.get((message.name, field.name), field.name)) for field in message.fields]
    visits = "".join(f"    visit({{{_spec(field)}}}, of.{member}...);\n" for field, member in members if member)
    return (
        f'\ntemplate <> struct Fields<{message.name}> {{\n  static constexpr std::string_view kName = "{noun}";\n'
        f"  static void ForEach(const auto& visit, auto&... of) {{\n{visits}  }}\n}};\n"
    )


def _spec(field: Field) -> str:
    settings = [f".{name} = {field.spec[name]}" for name in ("min", "max", "required") if name in field.spec]
    return ", ".join([f'.name = "{field.name_in_files}"', f".number = {field.number}", *settings])
