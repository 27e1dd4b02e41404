"""What follows from the descriptions of the fields: `tumble schema`, as a stock validator reads it, and fields.h."""

import json
import re
import subprocess
import sys

import jsonschema
import pytest

from harness import ROOT, ball, run
from tumble.v1 import scene_pb2
from written_scenes import CLEAN, FORMS


@pytest.fixture(scope="module")
def validator():
    done = run("schema")
    assert done.returncode == 0, done.stderr
    schema = json.loads(done.stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def test_every_field_has_its_comment(validator):
    definitions = validator.schema["definitions"]
    assert definitions["Body"]["properties"].keys() == set(scene_pb2.Body.DESCRIPTOR.fields_by_name)
    assert definitions["Body"]["properties"]["mass"]["description"].endswith("Unit: kg.")
    assert definitions["Body"]["properties"]["friction"]["default"] == 0.5
    assert definitions["Body"]["properties"]["scale"]["default"] == [1, 1, 1]
    assert definitions["Ground"]["properties"]["enabled"]["default"] is True
    assert all(field["description"] for kind in definitions.values() for field in kind.get("properties", {}).values())


def test_the_examples_pass(validator):
    for path in (ROOT / "examples").glob("*.json"):
        lines = [line for line in path.read_text().splitlines() if not line.lstrip().startswith("//")]
        validator.validate(json.loads("\n".join(lines)))


def test_the_loose_forms_pass(validator):
    for name in FORMS.keys() - {"comments", "trailing commas"}:  # Those are an editor's business.
        validator.validate(json.loads(FORMS[name]))
    validator.validate(CLEAN | {"settings": {"fps": "2.4e1", "to_time": None, "substeps": 8.0, "up_axis": 2}})


@pytest.mark.parametrize(
    "fields",
    [
        {"mas": 1},
        {"$schema": "only at the top"},
        {"mass": "1,5"},
        {"id": 1.5},
        {"kind": "static"},
        {"position": [0, None, 1]},
        {"angularVelocity": 3},
        {"matrix": [[1, 0, 0, 0]]},
        {"shape": {"hull": {"points": [[0, 0, 0], [1, 0]]}}},
        {"shape": {"mesh": {"triangles": [0, 1, -1]}}},
        {"shape": {"box": {}, "pointMasses": {}}},
    ],
    ids=str,
)
def test_what_the_loader_refuses_fails(validator, tmp_path, fields):
    scene = {"bodies": [ball("a", [0, 0, 1]) | fields]}
    assert not validator.is_valid(scene)
    assert run("convert", "-", "-o", tmp_path / "out.binpb", input=json.dumps(scene)).returncode == 2


@pytest.mark.parametrize(
    "fields", [{"bounce": 1.5}, {"friction": -1}, {"velocity": [1, 2]}, {"scale": [1, 1, 1e13]}], ids=str
)
def test_a_value_out_of_range_fails_as_in_validate(validator, fields):
    scene = {"bodies": [ball("a", [0, 0, 1]) | fields]}
    assert not validator.is_valid(scene)
    assert run("validate", "-", input=json.dumps(scene)).returncode == 2


def test_the_solvers_table_of_fields_is_current(tmp_path):
    subprocess.run([sys.executable, "-B", ROOT / "proto/generate", "cpp", tmp_path / "fields.h"], check=True)
    current = (tmp_path / "fields.h").read_bytes() == (ROOT / "solver/scene/fields.h").read_bytes()
    assert current, "run scripts/generate-fields"


def test_the_manual_names_every_field(validator):
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*/*.md"))
    words = set(re.findall(r"[$\w]+", " ".join(re.findall(r"`([^`\n]+)`", manual))))
    names = {name for kind in validator.schema["definitions"].values() for name in kind.get("properties", {})}
    assert names - words == set()
