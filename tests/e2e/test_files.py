"""Scene files as people write them: the accepted variations, and the message for each mistake."""

import json
import math
import re

import numpy as np
import pytest

from harness import bake, ball, run
from written_scenes import CLEAN, FORMS, TEXT, rows, swap


def test_every_form_gives_the_checksum_of_the_clean_file(tmp_path):
    clean = bake(CLEAN, tmp_path / "out.npy")
    assert clean["warnings"] == []
    encodings = {
        "mark.json": TEXT.encode("utf-8-sig"),
        "crlf.json": TEXT.replace("\n", "\r\n").encode(),
        "powershell.json": TEXT.replace("\n", "\r\n").encode("utf-16"),
        "no mark.json": TEXT.encode("utf-16-le"),
        "SHOUT.JSON": TEXT.encode(),
    }
    for name, content in (encodings | {f"{name}.json": text.encode() for name, text in FORMS.items()}).items():
        (tmp_path / name).write_bytes(content)
        summary = bake(tmp_path / name, tmp_path / "OUT.NPY")
        assert [summary[key] for key in ("checksum", "ids", "warnings")] == [clean["checksum"], clean["ids"], []], name


@pytest.mark.parametrize(
    ("exact", "rounded"),
    [
        ([0, 0, math.sin(math.pi / 4), math.cos(math.pi / 4)], [0, 0, 0.707, 0.707]),
        ([-(3**-0.5), 3**-0.5, 3**-0.5, 0], [-0.577, 0.577, 0.577, 0]),
    ],
)
def test_a_rounded_quaternion_with_equal_components_has_the_same_bits(tmp_path, exact, rounded):
    turned = [json.loads(TEXT.replace(json.dumps([0, 0, 0.5**0.5, 0.5**0.5]), str(turn))) for turn in (exact, rounded)]
    assert turned[0] != turned[1]
    assert bake(turned[0], tmp_path / "out.npy")["checksum"] == bake(turned[1], tmp_path / "out.npy")["checksum"]


def test_any_rounded_quaternion_leaves_no_scale_or_shear(tmp_path):
    exact = np.random.default_rng(1).normal(size=(50, 4))
    exact /= np.linalg.norm(exact, axis=1, keepdims=True)
    axes = []
    for turns in (exact, exact.round(3)):
        bodies = [ball(str(i), [i, 0, 1], rotation=turn) for i, turn in enumerate(turns.tolist())]
        assert bake({"settings": {"to": 0}, "bodies": bodies}, tmp_path / "out.npy")["warnings"] == []
        axes.append(np.load(tmp_path / "out.npy").reshape(-1, 4, 4)[:, :3, :3])
    assert np.abs(axes[1] @ axes[1].swapaxes(1, 2) - np.eye(3)).max() < 1e-14
    assert np.abs(axes[1] - axes[0]).max() < 0.002


SHOT = """/* A header
   of two lines. */ {
  "settings": {"fps": 24,
    "toTime": 1},
  "shapes": {"other": {"sphere": {"radius": 1}}, "r.o\\"ck]": {"hull": {"points": [
    [0, 0, 0],
    [1, 0, 0],  // ] a comment, [
    [0, 1, 0.5]]}}},
  "bodies": [
    {"id": "first", "shape": {"ref": "other"}, "position": [9, 0, 1], "keys": []},
    {"shape": {"compound": {"parts": [{"shape": {"ref": "other"},
       "scale": [1, 1, 1]}]}},
     "position": [0, 0, 2],
     "linearDamping": 0,
     "mass": 2
     , "id": "crate"},
  ],
  "rigs": [{"id": "tail", "bones": [{"id": "root",
    "keys": [{"time": 0}]}]}],
}"""
ROW_MAJOR = '"matrix": [1,0,0,5, 0,1,0,0, 0,0,1,2, 0,0,0,1]'
MASS, POSITION = '"mass": 2', '"position": [0, 0, 2]'
MISTAKES = [
    (MASS, '"position": [1, 1, 1]', 15, r'bodies\[1\].position \(body "crate"\): is given twice'),
    ('"fps": 24', '"to": 2', 4, "settings.to: is given twice"),
    (POSITION, '"position": [0, null, 2]', 13, r"position\[1\] .*must be a number, but is null"),
    ("[1, 0, 0]", "[1, null, 0]", 7, r"points\[1\]\[1\]: must be a number, but is null"),
    (MASS, '"mass": 1,5', 15, "mass: 1,5 has a decimal comma; write 1.5$"),
    (MASS, '"mass": "1,5"', 15, "mass .*1,5 has a decimal comma, write 1.5$"),
    (POSITION, '"position": [0, 0, 1,5]', 13, "needs 3 numbers, but has 4; if 1,5 has a decimal comma, write 1.5$"),
    (POSITION, '"position": [0, 0, 1,05]', 13, "position: 1,05 has a decimal comma; write 1.05$"),
    ("[0, 1, 0.5]", "[0, 1, 0,5]", 8, r"points\[2\]: needs 3 numbers, but has 4; if 0,5 has a decimal comma"),
    (POSITION, '"position": [0,2]', 13, "needs 3 numbers, but has 2$"),
    (POSITION, '"position": [0, 0, 1, 5]', 13, "needs 3 numbers, but has 4$"),
    (POSITION, ROW_MAJOR, 13, r"bodies\[1\].matrix .*looks transposed"),
    ('"scale": [1, 1, 1]', ROW_MAJOR, 12, r"parts\[0\].matrix .*looks transposed"),
    ('"time": 0', ROW_MAJOR, 19, r"keys\[0\].matrix .*looks transposed"),
    ('"keys": [{"time": 0}]', ROW_MAJOR, 19, r"bones\[0\].matrix .*looks transposed"),
    (POSITION, ROW_MAJOR.replace("0,0,0,1]", "3,0,0,1]"), 13, r'"crate"\): is projective'),
    (POSITION, f'"matrix": {rows([0, -1, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1], 4)}', 13, "rows or columns"),
    (MASS, '"masss": 2', 15, 'unknown field "masss"; did you mean "mass"'),
    (MASS, '"mass": -2', 15, r'bodies\[1\].mass \(body "crate"\): must be'),
    ('"linearDamping": 0', '"linearDamping": -1', 14, "linear_damping .*must be 0 or more"),
    ('"toTime": 1', '"to": -1', 4, "settings.to: must be at or after"),
    ("[0, 1, 0.5]", "[NaN, 1, 0.5]", 8, r"points\[6\]: must be a finite number"),
    ('"id": "crate"', '"bounce": 0', 11, r"bodies\[1\].id: "),
    (POSITION, '"position": [0,, 2]', 13, "is not JSON"),
]


@pytest.mark.parametrize(("old", "new", "line", "cause"), MISTAKES, ids=[mistake[1][:30] for mistake in MISTAKES])
def test_an_error_has_its_file_line_and_cause(tmp_path, old, new, line, cause):
    (tmp_path / "shot.json").write_text(swap(SHOT, old, new))
    done = run("bake", "shot.json", "-o", "out.npy", cwd=tmp_path)
    assert done.returncode == 2
    assert re.match(rf"tumble: shot\.json: line {line}(, column \d+)?: .*{cause}", done.stderr), done.stderr


def test_the_line_is_right_in_every_encoding_and_command(tmp_path, server):
    bad = swap(SHOT, MASS, '"mass": -2')
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "shot.json").write_bytes(bad.replace("\n", "\r\n").encode(encoding))
        assert "shot.json: line 15: bodies[1].mass" in run("validate", tmp_path / "shot.json").stderr
    assert "line 15: bodies[1].mass" in run("bake", tmp_path / "shot.json", "-o", tmp_path / "out.html").stderr
    assert "line 15: bodies[1].mass" in run("batch", tmp_path / "shot.json", "-o", tmp_path / "all").stderr
    assert "standard input: line 15: bodies[1].mass" in server.cli("submit", "-", input=bad).stderr
    pinned = swap(SHOT, '"rigs"', '"solverRevision": 999, "rigs"')
    assert "standard input: line 18: solver_revision" in run("validate", "-", input=pinned).stderr


def test_a_varied_value_has_no_line_but_a_suggestion(tmp_path):
    (tmp_path / "shot.json").write_text(SHOT)
    for sweep, words in (("mass=-1", "shot.json: bodies[0].mass"), ("fricton=1", 'did you mean "friction"?')):
        assert words in run("batch", "shot.json", "-o", "all", "--vary", sweep, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("mass: 2", "mass: -2", "line 7: bodies[1].mass"),
        ("mass: 2", "position: [0, 1]", "line 7: bodies[1].position"),
        ("radius: 2", "radius: -2", 'line 3: shapes["a"].sphere.radius'),
        ('id: "b"', "", "line 5: bodies[1].id"),
        ("mass: 2", "mas: 2", 'line 7, column 6: unknown field "mas"; did you mean "mass"?'),
    ],
)
def test_a_text_format_error_has_its_line(tmp_path, old, new, words):
    text = """shapes { key: "z" value { sphere { radius: 1 } } }
shapes { key: "a" value {
  sphere { radius: 2 } } }
bodies { id: "a" shape { ref: "a" } }
bodies {
  id: "b" shape { ref: "z" }
  mass: 2 }"""
    (tmp_path / "shot.txtpb").write_text(swap(text, old, new))
    assert f"shot.txtpb: {words}" in run("validate", tmp_path / "shot.txtpb").stderr


def warnings_of(bodies, **settings):
    done = run("validate", "-", "--json", input=json.dumps({"settings": settings, "bodies": bodies}))
    assert done.returncode == 0, done.stderr
    return "\n".join(json.loads(done.stdout)["warnings"])


def block(name, half, position, **fields):
    return {"id": name, "shape": {"box": {"half": half}}, "position": position, **fields}


def test_centimetres_get_a_warning():
    assert "looks like centimetres" in warnings_of([block("crate", [30, 30, 30], [0, 0, 200])])
    assert "looks like centimetres" in warnings_of([ball("ball", [0, 0, 1])], gravity=[0, 0, -981])
    terrain, boulder = block("land", [900, 900, 50], [0, 0, -50], kind="passive"), block("rock", [9] * 3, [50, 0, 9])
    assert warnings_of([terrain, boulder, ball("a", [0, 0, 1]), ball("b", [1, 0, 1])]) == ""


def test_a_start_below_the_ground_gets_a_warning():
    buried = [ball("a", [0, 3, -2]), ball("b", [1, 3, -0.1])]
    assert re.fullmatch(
        r'body "a" starts below the ground at z = 0 \(along with 1 more\),.*up_axis.*ground.height.*ground.enabled.*',
        warnings_of(buried),
    )
    floor = block("floor", [5, 5, 0.1], [0, 0, -3], kind="passive")
    assert '"floor" starts below the ground' in warnings_of([floor, ball("a", [0, 0, 1])])
    for fix in ({"up_axis": "y"}, {"ground": {"height": -3}}, {"ground": {"enabled": False}}):
        assert warnings_of(buried, **fix) == ""
    assert warnings_of([floor | {"keys": [{"time": 0}, {"time": 1, "position": [0, 0, 1]}]}]) == ""
    assert "below" not in warnings_of([ball("a", [0, 0, 0.1])])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_file_with_only_a_byte_order_mark_is_empty(tmp_path, encoding):
    (tmp_path / "shot.json").write_bytes("\ufeff".encode(encoding))
    assert run("validate", tmp_path / "shot.json").stderr.endswith("shot.json: is empty\n")
