"""The files that `tumble bake` reads and writes."""

import csv
import json

import numpy as np
import pytest
import xxhash
from google.protobuf import text_format

from harness import bake, ball, drop, run, to_message

IDS = ["plain", 'a"b,c', "two\nlines", "木箱"]
SCENE = {
    "settings": {"to": 1, "fps": 24, "first_frame": 1001},
    "bodies": [ball(name, [i, 0, 1], angular_velocity=[1, 2, 3]) for i, name in enumerate(IDS)],
}
JSON = json.dumps(SCENE, indent=2, ensure_ascii=False)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("scene.json", JSON.encode()),
        ("SCENE.JSON", JSON.replace("\n", "\r\n").encode("utf-8-sig")),
        ("scene.json", JSON.encode("utf-16")),
        ("scene.txtpb", text_format.MessageToString(to_message(SCENE)).encode()),
        ("scene.txtpb", b"# A comment.\r" + text_format.MessageToBytes(to_message(SCENE)).replace(b"\n", b"\r")),
        ("scene.binpb", to_message(SCENE).SerializeToString()),
    ],
    ids=["json", "windows", "utf-16", "txtpb", "cr", "binpb"],
)
def test_every_kind_of_input_gives_the_same_bake(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    summary = bake(tmp_path / name, tmp_path / "out.npy")
    assert summary["ids"] == IDS
    assert summary["checksum"] == bake(SCENE, tmp_path / "out.npy")["checksum"]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("scene.json", None, "No such file"),
        ("scene.json", b"", "is empty"),
        ("scene.json", b'{\n"bodies": [', "line 2"),
        ("scene.txtpb", b"bodies {\n  mas: 1 }", "line 2"),
        ("scene.txtpb", b'bodies { id: "\\xe9" }', "UTF-8"),
        ("scene.binpb", to_message(SCENE).SerializeToString()[:-3], "cut short"),
        ("scene.binpb", to_message(SCENE).SerializeToString() + b"\x78\x01", "unknown field number 15"),
        ("scene.obj", b"v 0 0 0", ".json, .txtpb, .binpb, .gltf, .glb, .usd, .usda, .usdc or .usdz"),
    ],
    ids=["missing", "empty", "json", "txtpb", "latin-1", "truncated", "newer", "obj"],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, words):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    done = run("bake", name, "-o", "out.npy", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith(f"tumble: {name}: ")
    assert words in done.stderr


def test_every_kind_of_output_holds_the_same_bits(tmp_path):
    summary = bake(SCENE, tmp_path / "out.npy", "-o", tmp_path / "out.jsonl", "-o", tmp_path / "out.csv")
    matrices = np.load(tmp_path / "out.npy")
    assert (matrices.shape, matrices.dtype) == ((25, 4, 16), np.float64)
    assert summary["checksum"] == xxhash.xxh64(matrices.tobytes()).hexdigest()
    frames = [(1001 + k, k / 24, dict(zip(IDS, matrices[k].tolist(), strict=True))) for k in range(25)]

    lines = [json.loads(line) for line in (tmp_path / "out.jsonl").read_bytes().splitlines()]
    assert [(line["frame"], line["time"], line["matrices"]) for line in lines] == frames

    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["frame", "time", "id", *(f"m{i}" for i in range(16))]
    assert [(int(row[0]), float(row[1]), row[2], [*map(float, row[3:])]) for row in rows] == [
        (frame, time, name, matrix) for frame, time, by_id in frames for name, matrix in by_id.items()
    ]


def test_no_id_is_a_formula_in_a_spreadsheet(tmp_path):
    ids = ["=cmd()", "+1", "-1", "@a,b", "\t=1", "'quoted", "a=b"]
    bake({"settings": {"to": 0}, "bodies": [ball(name, [i, 0, 1]) for i, name in enumerate(ids)]}, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        assert [row["id"] for row in csv.DictReader(file)] == [*("'" + name for name in ids[:-1]), "a=b"]


def test_replacing_an_output_keeps_its_link_and_permissions(tmp_path):
    target, link = tmp_path / "target.npy", tmp_path / "link.npy"
    target.touch(0o640)
    link.symlink_to(target)
    bake(drop(), link)
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o640
    assert np.load(target).shape == (61, 1, 16)
