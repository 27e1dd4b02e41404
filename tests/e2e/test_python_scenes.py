"""The Python package's scenes: typed ones, dicts, messages and files."""

# ruff: noqa: F811 (the fixtures are imported)

import dataclasses
import json
import re
import typing
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
from google.protobuf.descriptor import Descriptor

from harness import ROOT, ball, drop, heap, needs_openusd, reference, to_message
from python_package import as_npy, client, programs, tumble  # noqa: F401
from tumble.v1 import bake_service_pb2, job_pb2, report_pb2, scene_pb2, scene_types, server_info_pb2
from written_scenes import CLEAN, FORMS

EXAMPLES = sorted(path for path in (ROOT / "examples").iterdir() if path.suffix in (".json", ".txtpb", ".gltf", ".glb"))
SCALARS = {1: int, 2: int, 3: int, 4: int, 5: float, 7: bool, 9: str}  # By FieldDescriptor.cpp_type.


def messages_in(message: Descriptor, seen: dict[str, Descriptor]) -> dict[str, Descriptor]:
    seen[message.name] = message
    for field in message.fields:
        if field.message_type and field.message_type.name not in seen:
            messages_in(field.message_type, seen)
    return seen


def leaves(hint: object) -> Iterator[object]:
    """The plain types and the literal values that a type hint is made of."""
    if not typing.get_args(hint):
        yield hint
    for argument in typing.get_args(hint):
        yield from leaves(argument)


# The classes that are written by hand, with the messages that they must match. The scene's classes are generated.
COUNTERPARTS = {
    "Job": job_pb2.Job.DESCRIPTOR,
    "Limits": server_info_pb2.Limits.DESCRIPTOR,
    "ServerInfo": server_info_pb2.ServerInfo.DESCRIPTOR,
    "Validation": bake_service_pb2.ValidateSceneResponse.DESCRIPTOR,
}
COUNTERPARTS |= messages_in(report_pb2.Report.DESCRIPTOR, {})


@pytest.mark.parametrize("name", COUNTERPARTS)
def test_every_field_and_enum_word_has_a_typed_counterpart(name: str) -> None:
    hints = typing.get_type_hints(getattr(tumble, name))
    typed = {field.name: list(leaves(hints[field.name])) for field in dataclasses.fields(getattr(tumble, name))}
    assert set(typed) == set(COUNTERPARTS[name].fields_by_name)
    for field in COUNTERPARTS[name].fields:
        if field.enum_type:
            unspecified, *values = (value.name for value in field.enum_type.values)
            words = {value[len(unspecified) - len("UNSPECIFIED") :].lower() for value in values}
            assert set(typed[field.name]) == words
        elif not field.message_type and field.name != "kinetic_energy":
            assert SCALARS[field.cpp_type] in typed[field.name], field.name
            is_list = isinstance(field.default_value, list)
            assert is_list == ("tuple" in str(hints[field.name])), field.name


def test_the_package_exports_every_generated_class() -> None:
    generated = {name for name, value in vars(scene_types).items() if dataclasses.is_dataclass(value)}
    assert {"Body", "Shape"} | generated <= set(tumble.__all__)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_an_example_is_the_same_scene_once_it_is_typed(client: tumble.Client, path: Path) -> None:
    assert client.validate(tumble.load(path)).bake_key == client.validate(path).bake_key


def test_every_form_of_a_scene_gives_the_bits_of_the_command_line(client: tumble.Client, tmp_path: Path) -> None:
    scene = heap(5, 1)
    expected, _ = reference(scene, tmp_path)
    for form in (scene, to_message(scene), tumble.load(scene)):
        assert np.array_equal(as_npy(client.bake(form).matrices), expected)


def test_a_file_is_baked_under_its_name(client: tumble.Client, tmp_path: Path) -> None:
    (tmp_path / "-shot.json").write_text(f"// A comment.\n{json.dumps(drop())}", "utf-16")
    (tmp_path / "shot.binpb").write_bytes(tumble.load(drop()).to_message().SerializeToString())
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        jobs = [client.submit(name) for name in ("-shot.json", Path("shot.binpb"))]
    assert [job.label for job in jobs] == ["-shot.json", "shot.binpb"]
    assert {job.bake_key for job in jobs} == {client.validate(drop()).bake_key}
    assert tumble.load(tmp_path / "shot.binpb", flags=["--to", "7"]).settings.to_time == 7


@needs_openusd
def test_a_usd_stage_is_loaded_with_its_flags(client: tumble.Client) -> None:
    scene = tumble.load(ROOT / "examples/usd/yard.usda", flags=["--active", "Crates/*", "--to", "42"])
    assert [body.kind for body in scene.bodies].count("active") == 6
    assert "/Yard/Crates/Crate0" in client.bake(scene).ids


def test_a_bad_file_is_named(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    path = tmp_path / "shot.json"
    with pytest.raises(tumble.InvalidInputError, match=r"shot\.json: there is no such file"):
        tumble.load(path)
    path.write_text('{"bodies": [{"id": "a", "mas": 1}]}')
    with pytest.raises(tumble.InvalidInputError, match=r'shot\.json: line 1: bodies\[0\]\.mas .* mean "mass"'):
        tumble.load(path)
    monkeypatch.setenv("TUMBLE_BIN", str(tmp_path))
    with pytest.raises(tumble.ProgramError, match="needs the program tumble, which is not in TUMBLE_BIN"):
        tumble.load(path)


def test_a_value_that_the_server_refuses_has_its_line(client: tumble.Client, tmp_path: Path) -> None:
    path = tmp_path / "shot.json"
    path.write_text('{"bodies": [{"id": "a", "shape": {"sphere": {"radius": 1}},\n"mass": -1}]}')
    for call in (client.bake, client.validate, client.submit, tumble.bake):
        with pytest.raises(tumble.InvalidInputError, match=r"shot\.json: line 2: bodies\[0\]\.mass"):
            call(path)
    with pytest.raises(tumble.InvalidInputError) as raised:
        client.bake(path)
    assert (raised.value.field, raised.value.reason) == ("scene.bodies[0].mass", "invalid_value")


@pytest.mark.parametrize("form", ["enum case", "camelCase", "numeric ids", "matrix as rows", "schema key"])
def test_a_dict_takes_the_forms_of_a_file(form: str) -> None:
    assert tumble.load(json.loads(FORMS[form])) == tumble.load(CLEAN)


def test_a_dict_has_the_conveniences_of_json() -> None:
    loose = {"settings": {"upAxis": "Y", "to": "2", "substeps": 8.0, "fps": None}, "bodies": [{"kind": "passive"}]}
    strict = {"settings": {"up_axis": "UP_AXIS_Y", "to": 2, "substeps": 8}, "bodies": [{"kind": "KIND_PASSIVE"}]}
    assert tumble.load(loose).to_message() == tumble.load(strict).to_message() == to_message(strict)


def test_arrays_rows_and_flat_lists_are_the_same() -> None:
    matrix = [[0, -2, 0, 1], [2, 0, 0, 2], [0, 0, 2, 3], [0, 0, 0, 1]]
    points, triangles = [[0, 0, 0], [1, 0, 0], [0, 1, 0]], [[0, 1, 2]]
    flat = {
        "id": "a",
        "shape": {"mesh": {"points": [0, 0, 0, 1, 0, 0, 0, 1, 0], "triangles": [0, 1, 2]}},
        "matrix": [0, 2, 0, 0, -2, 0, 0, 0, 0, 0, 2, 0, 1, 2, 3, 1],
        "mass": 2,
        "lock": {"position": [True, False, True]},
    }
    for make in (list, np.array, lambda rows: [np.array(row)[()] for row in rows]):
        body = tumble.Body("a", tumble.Mesh(make(points), make(triangles)), matrix=make(matrix), mass=np.float32(2))
        body.lock = tumble.Lock(position=make([True, False, True]))
        assert tumble.Scene([body]).to_message() == to_message({"settings": {}, "bodies": [flat]})


def test_a_zero_and_an_empty_message_are_not_defaults() -> None:
    scene = tumble.Scene([tumble.Body("a", tumble.Sphere(1), friction=0)])
    scene.joints.append(tumble.Joint("j", "generic", "a", linear_x=tumble.JointAxis()))
    message = scene.to_message()
    assert [message.bodies[0].HasField(name) for name in ("friction", "bounce")] == [True, False]
    assert [message.joints[0].HasField(name) for name in ("linear_x", "linear_y")] == [True, False]
    assert tumble.load(message) == scene


def with_body(**fields: object) -> dict[str, object]:
    return {"bodies": [ball("b", [0, 0, 1]) | fields]}


def containing_itself() -> tumble.Scene:
    compound = tumble.Compound([])
    compound.parts.append(tumble.Part(compound))
    return tumble.Scene(shapes={"loop": compound})


@pytest.mark.parametrize(
    ("scene", "words"),
    [
        (7, "scene: must be a tumble.Scene, a dict, a message or a path, but is 7"),
        (with_body(mas=1), 'bodies[0].mas (body "b"): is an unknown field; did you mean "mass"? The fields here'),
        (with_body(colour=1), "is an unknown field; the fields here are id, kind,"),
        (with_body(mass="1,5"), "1,5 has a decimal comma, write 1.5"),
        (with_body(id=1.5), "must be Unicode text"),
        (with_body(kind="static"), "must be 'active' or 'passive', but is 'static'"),
        (with_body(kind=99), "but is 99"),
        (with_body(mass=True), "must be a number, but is True"),
        (with_body(mass=10**400), "must be a number"),
        (with_body(position=[0, None, 1]), 'bodies[0].position[1] (body "b"): must be a number, but is None'),
        (with_body(position=[[0, 0, 1]]), "must be a number, but is [0, 0, 1]"),
        (with_body(position={0, 1, 2}), "must be a list"),
        (with_body(position=np.array([0, 0, 1j])), "must be a number"),
        (with_body(matrix=np.eye(3)), "must be 4 rows of 4 numbers, or a flat list, but is an array of shape (3, 3)"),
        (with_body(shape=tumble.Hull(np.zeros((3, 4)))), "must be rows of 3 numbers"),
        (with_body(shape=tumble.Mesh([0] * 9, [0, 1, -1])), 'triangles[2] (body "b"): must be a whole number from 0'),
        (with_body(shape=tumble.Key()), "must be a shape such as tumble.Box"),
        (with_body(shape={"ref": "a", "box": {}}), "is given along with ref"),
        (with_body(layers="debris"), "must be a list, but is 'debris'"),
        (with_body(start_frozen=1), "must be True or False"),
        (with_body(id="\ud800"), "must be Unicode text"),
        ({"settings": {"to": 1, "to_time": 2}}, "settings.to_time: is given along with to"),
        ({"settings": {"substeps": 2.5}}, "must be a whole number"),
        ({"shapes": {"rock": 3}}, 'shapes["rock"]: must be a shape'),
        (tumble.Scene([tumble.Sphere(1)]), "bodies[0]: must be a tumble.Body or a dict, but is Sphere(radius=1)"),
        (containing_itself(), "is nested too deeply"),
        (scene_pb2.Scene.FromString(b"\xf8\x07\x01"), "fields that this release of the package does not know"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_value_is_named(scene: typing.Any, words: str) -> None:
    with pytest.raises(tumble.InvalidInputError, match=re.escape(words)):
        tumble.load(scene)
