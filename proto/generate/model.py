"""The scene's messages, as protoc reads them from the .proto files."""

import ast
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

PROTOS = Path(__file__).resolve().parents[1]

Node = dict[str, list[Any]]
"""A decoded message: each field's name, with all of its values."""


@dataclass(frozen=True)
class Field:
    name: str
    name_in_files: str  # The same, unless the field has a json_name of its own.
    number: int
    type: str  # Such as "double", or the name of a message or an enum.
    repeated: bool
    optional: bool
    is_map: bool
    comment: str
    spec: dict[str, Any]  # What its (spec) option sets. See spec.proto.


@dataclass(frozen=True)
class Message:
    name: str
    comment: str
    fields: list[Field]


@dataclass(frozen=True)
class Model:
    messages: list[Message]
    enums: dict[str, list[str]]  # The short words, such as "passive", in order of number and without "unspecified".


def read_model(protoc: Sequence[str]) -> Model:
    model = Model([], {})
    for file in _describe_files(protoc):
        if not file["name"][0].startswith("tumble/") or file["name"] == ["tumble/v1/spec.proto"]:
            continue
        comments = {
            tuple(map(int, place.get("path", []))): place.get("leading_comments", [""])[0].replace("\n ", "\n").strip()
            for place in file["source_code_info"][0]["location"]
        }
        for index, message in enumerate(file.get("message_type", [])):
            # These numbers are those of message_type and field in descriptor.proto.
            fields = [_field(message, field, comments[4, index, 2, i]) for i, field in enumerate(message["field"])]
            model.messages.append(Message(message["name"][0], comments[4, index], fields))
        for enum in file.get("enum_type", []):
            unspecified, *names = (value["name"][0] for value in enum["value"])
            prefix = unspecified.removesuffix("UNSPECIFIED")
            model.enums[enum["name"][0]] = [name.removeprefix(prefix).lower() for name in names]
    return model


def _field(message: Node, field: Node, comment: str) -> Field:
    entries = {entry["name"][0]: entry["field"][1] for entry in message.get("nested_type", [])}
    name, json_name = field["name"][0], field["json_name"][0]
    spec = field.get("options", [{}])[0].get("[tumble.v1.spec]", [{}])[0]
    return Field(
        name=name,
        name_in_files=json_name if json_name.lower() != name.replace("_", "") else name,
        number=int(field["number"][0]),
        type=_type_of(entries.get(_type_of(field), field)),
        repeated=field["label"] == ["LABEL_REPEATED"],
        optional="proto3_optional" in field,
        is_map=_type_of(field) in entries,
        comment=comment,
        spec={name: _spec_value(name, values) for name, values in spec.items()},
    )


def _spec_value(name: str, values: list[str]) -> str | list[str]:
    if name in ("min", "max") and float(short := f"{float(values[0]):g}") == float(values[0]):
        return short
    return values if name == "default" else values[0]


def _type_of(field: Node) -> str:
    if "type_name" in field:
        return str(field["type_name"][0].rpartition(".")[2])
    return str(field["type"][0].removeprefix("TYPE_").lower())


def _describe_files(protoc: Sequence[str]) -> list[Node]:
    """protoc also decodes the descriptors, so that this needs no protobuf package of a matching version."""

    def run(*arguments: str, stdin: bytes = b"") -> bytes:
        command = [*protoc, "-I.", *arguments, "tumble/v1/scene.proto"]
        return subprocess.run(command, cwd=PROTOS, input=stdin, stdout=subprocess.PIPE, check=True).stdout

    with TemporaryDirectory() as folder:
        descriptors = Path(folder, "descriptors")
        run("--include_imports", "--include_source_info", f"-o{descriptors}")
        text = run("--decode=google.protobuf.FileDescriptorSet", stdin=descriptors.read_bytes()).decode()
    return _read_node(iter(text.splitlines()))["file"]


def _read_node(lines: Iterator[str]) -> Node:
    node: Node = {}
    while (line := next(lines, "}").strip()) != "}":
        name, _, text = line.partition(" ")
        value = _read_node(lines) if text == "{" else ast.literal_eval(f"b{text}").decode() if text[0] == '"' else text
        node.setdefault(name.removesuffix(":"), []).append(value)
    return node
