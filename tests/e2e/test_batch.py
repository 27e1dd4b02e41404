"""`tumble batch`: folders of shots and wedges, baked locally."""

import copy
import csv
import json
import os
import shutil
import signal
import subprocess

import numpy as np
import pytest

from harness import PATIENCE, ROOT, TUMBLE, bake, ball, drop, endless, heap, run, wait_until

SLIDE = {
    "settings": {"to": 0.5},
    "shapes": {"crate": {"box": {"half": [0.2, 0.2, 0.2]}}, "pea": {"sphere": {"radius": 0.1}}},
    "bodies": [
        {"id": "rock.001", "shape": {"ref": "crate"}, "position": [0, 0, 0.2], "velocity": [2, 0, 0]},
        {"id": "rock.002", "shape": {"box": {"half": [0.2, 0.2, 0.2]}}, "position": [0, 1, 0.2], "velocity": [1, 0, 0]},
        ball("ball[1]", [0, 2, 0.5], velocity=[1, 0, 0]),
        {"id": "0", "shape": {"ref": "pea"}, "position": [0, 3, 0.5]},
    ],
    "forces": [{"force": [0, 1, 0]}],
}


@pytest.fixture(autouse=True)
def shots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "slide.json").write_text(json.dumps(SLIDE))
    folder = tmp_path / "shots"
    (folder / "old.json").mkdir(parents=True)
    for name, text in {"a.json": drop(), "b.JSON": drop(to=0.2), ".hidden.json": 0, "notes.txt": 0}.items():
        (folder / name).write_text(json.dumps(text))
    shutil.copy(ROOT / "examples/seesaw.gltf", folder)
    return folder


def batch(*flags, status=0):
    """Returns the rows of the table, and the names of the tasks that were baked."""
    done = run("batch", "-o", "out", "--json", *flags)
    assert done.returncode == status, done.stderr
    baked = [line.split(" ")[3][:-1] for line in done.stderr.splitlines() if line.endswith(": baking")]
    return json.loads(done.stdout)["tasks"], baked


def pending(*flags):
    return run("batch", "-o", "out", "--pending", *flags).stdout.split()


def test_a_folder_gives_each_shots_own_bake_and_a_table(shots, tmp_path):
    rows, baked = batch("shots", "--format", "npy,CSV")
    assert baked == [row["name"] for row in rows] == ["a", "b", "seesaw"]
    table = list(csv.DictReader((tmp_path / "out/results.csv").open()))
    for row, line in zip(rows, table, strict=True):
        alone = bake(row["scene"], "alone.npy")
        assert np.array_equal(np.load(f"out/{row['name']}.npy"), np.load("alone.npy"))
        assert (tmp_path / f"out/{row['name']}.csv").exists()
        assert row["checksum"] == line["checksum"] == alone["checksum"]
        assert row["settled"] == json.loads(line["settled"]) == alone["settled"]
    assert [row["settled"] for row in rows] == [True, False, True]
    assert batch("shots", "--require-settled", status=4) == (rows, [])
    assert f"{rows[1]['checksum']}  not settled" in run("batch", "shots", "-o", "out").stdout


def test_a_rerun_bakes_only_what_changed_or_was_lost(shots, tmp_path):
    batch("shots")
    assert batch("shots")[1] == pending("shots") == []
    (shots / "a.json").write_text(json.dumps(drop(), indent=2))
    (shots / "b.JSON").write_text(json.dumps(drop(to=0.3)))
    assert pending("shots") == ["1"]
    assert batch("shots")[1] == ["b"]
    (tmp_path / "out/a.npy").write_bytes(b"cut short")
    (tmp_path / "out/b.npy").unlink()
    (shots / "seesaw.gltf").write_text((shots / "seesaw.gltf").read_text().replace('"asset"', '"extras": 1, "asset"'))
    assert batch("shots")[1] == ["a", "b", "seesaw"]
    assert batch("shots/a.json", "--format", "jsonl")[1] == batch("shots/a.json", "--to", "1")[1] == ["a"]


@pytest.mark.parametrize("damage", ["", "[]", '{"fingerprint": 1}', lambda result: result | {"summary": 3}])
def test_a_task_with_a_damaged_result_file_is_baked_again(damage, tmp_path):
    rows, _ = batch("slide.json")
    result = tmp_path / "out/slide.result.json"
    result.write_text(json.dumps(damage(json.loads(result.read_text()))) if callable(damage) else damage)
    again, baked = batch("slide.json")
    assert (again[0]["checksum"], baked) == (rows[0]["checksum"], ["slide"])


def test_a_failed_shot_is_reported_and_the_others_finish(shots, tmp_path):
    (shots / "0 cut.json").write_text('{"bodies": [')
    (shots / "=light.json").write_text(json.dumps({"bodies": [ball("ball", [0, 0, 1], mass=-1)]}))
    rows, _ = batch("shots", status=2)
    assert [row["state"] for row in rows] == ["failed", "failed", "baked", "baked", "baked"]
    assert "0 cut.json: line 1, column " in rows[0]["error"]
    assert 'bodies[0].mass (body "ball")' in rows[1]["error"]
    line = list(csv.DictReader((tmp_path / "out/results.csv").open()))[1]
    assert (line["name"], line["error"]) == ("'=light", rows[1]["error"])
    assert batch("shots", "--gather", status=2) == (rows, [])
    assert pending("shots") == ["0", "1"]


def test_tasks_run_separately_and_are_gathered(tmp_path, server):
    wedge = ["slide.json", "--vary", "friction=0.1:0.4:4"]
    assert pending(*wedge) == ["0", "1", "2", "3"]
    assert not (tmp_path / "out").exists()
    assert batch(*wedge, "--task", "002")[1] == ["slide_friction=0.3"]
    batch(*wedge, "--task", "0", "--server", server.address)
    assert server.log("^accepted")[0]["label"] == "slide_friction=0.1"
    assert not (tmp_path / "out/results.csv").exists()
    rows, baked = batch(*wedge, "--gather", status=1)
    assert ([row["state"] for row in rows], baked) == (["baked", "missing", "baked", "missing"], [])
    server.kill()
    rows, _ = batch(*wedge, "--server", server.address, status=3)
    assert [row["state"] for row in rows] == ["baked", "failed", "baked", "failed"]
    assert batch(*wedge, "--gather", status=3) == (rows, [])
    assert batch(*wedge)[1] == ["slide_friction=0.2", "slide_friction=0.4"]


def test_a_padded_number_is_decimal(start_server):
    (row,), _ = batch("slide.json", "--vary", "mass=1:12:12", "--task", "010", "--substeps", "010", "--threads", "09")
    assert row["task"] == 10
    assert batch("slide.json", "--vary", "mass=11", "--substeps", "10")[1] == []
    server = start_server("--max-bodies", "0100")
    assert server.rpc("GetServerInfo").limits.bodies == 100
    assert json.loads(server.cli("submit", "slide.json", "--priority=-010", "--json").stdout)["priority"] == -10
    assert server.cli("jobs", "--limit", "08").returncode == 0


def update_all(bodies, **fields):
    for body in bodies:
        body.update(fields)


@pytest.mark.parametrize(
    ("sweep", "edit"),
    [
        ("friction=0.2", lambda s: update_all(s["bodies"], friction=0.2)),
        ("bodies[rock*].friction=0.2", lambda s: update_all(s["bodies"][:2], friction=0.2)),
        ("bodies[rock.00[2-9]].friction=0.2", lambda s: update_all(s["bodies"][1:2], friction=0.2)),
        ("bodies[ball[1]].mass=3", lambda s: s["bodies"][2].update(mass=3)),
        ("bodies[1].mass=3", lambda s: s["bodies"][1].update(mass=3)),
        ("bodies[0].mass=3", lambda s: s["bodies"][3].update(mass=3)),
        ("bodies[rock.001].velocity[1]=-1", lambda s: s["bodies"][0].update(velocity=[2, -1, 0])),
        ("bodies[0].kind=Passive", lambda s: s["bodies"][3].update(kind="passive")),
        ("shape.sphere.radius=0.4", lambda s: s["bodies"][2].update(shape={"sphere": {"radius": 0.4}})),
        ("shapes[pea].sphere.radius=0.4", lambda s: s["shapes"].update(pea={"sphere": {"radius": 0.4}})),
        ("forces[0].force=[1, 2, 3]", lambda s: s.update(forces=[{"force": [1, 2, 3]}])),
        ("substeps=7", lambda s: s["settings"].update(substeps=7)),
        ("settings.ground.enabled=False", lambda s: s["settings"].update(ground={"enabled": False})),
    ],
)
def test_a_sweep_bakes_as_the_edited_file_does(sweep, edit):
    edited = copy.deepcopy(SLIDE)
    edit(edited)
    (row,), _ = batch("slide.json", "--vary", sweep)
    assert row["checksum"] == bake(edited, "edited.npy")["checksum"] != bake(SLIDE, "plain.npy")["checksum"]


def test_sweeps_multiply_and_the_last_changes_fastest(tmp_path):
    rows, _ = batch("slide.json", "--to", "0.1", "--vary", "gravity=[0,0,-1],[0,0,-2]", "--vary=position[0]=-0.1:0.2:4")
    assert rows[5]["name"] == "slide_gravity=0,0,-2_position.0=0"
    table = [(line["gravity"], line["position[0]"]) for line in csv.DictReader((tmp_path / "out/results.csv").open())]
    assert table == [(gravity, x) for gravity in ("[0,0,-1]", "[0,0,-2]") for x in ("-0.1", "0", "0.1", "0.2")]
    assert len({row["checksum"] for row in rows}) == 8


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("slide.json --vary friction", "give FIELD=VALUES"),
        ("slide.json --vary fricton=1", '"fricton" is not a field'),
        ("slide.json --vary ground.fricton=1", 'unknown field "fricton"; did you mean "friction"? The'),
        ("slide.json --vary ground=1", "ground must be followed by a dot"),
        ("slide.json --vary mass.x=1", "mass has no fields"),
        ("slide.json --vary mass[0]=1", "mass is not a list"),
        ("slide.json --vary bodies[a.mass=1", "a [ has no ]"),
        ("slide.json --vary substeps=1.5", "must be a whole number"),
        ("slide.json --vary mass=1,,2", 'must be a number, but one is ""'),
        ("slide.json --vary gravity=0,0,1", "put each value in brackets"),
        ("slide.json --vary mass=0:1:0.1", "FIRST:LAST:COUNT"),
        ("slide.json --vary seed=10..1", "the smaller first"),
        ("slide.json --vary mass=0.1..0.5", "two whole numbers"),
        ("slide.json --vary seed=-2000000000..2000000000", "more than 100000 tasks"),
        ("slide.json --vary mass=1,1", "two tasks would be called slide_mass=1"),
        ("slide.json --vary mass=1 --vary bodies.mass=2", "is given twice"),
        ("slide.json --vary mass=1:2:1000 --vary bounce=0:1:1000", "more than 100000 tasks"),
        ("slide.json --task 1", "the tasks are 0 to 0"),
        ("slide.json --format abc", "--format"),
        ("slide.json absent.json", "absent.json: cannot be read"),
        ("shots/old.json", "has no .json"),
        ("shots/a.json ./shots/a.json", "would both be called a"),
        ("shots -o shots/", "the output folder must differ from the scene folder"),
        ("shots/seesaw.gltf -o shots --format gltf", "a bake would replace it"),
        ("results.json --format csv", "which is the table"),
        ("slide.json -o slide.json", "cannot make the folder"),
    ],
)
def test_bad_usage_is_refused_before_anything_is_written(flags, words, tmp_path):
    (tmp_path / "results.json").touch()
    before = sorted(tmp_path.rglob("*"))
    done = run("batch", *flags.split(), *([] if " -o " in flags else ["-o", "out"]))
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("field", ["bodies[stone].mass", "angular_velocity[0]", "joints.break_force"])
def test_a_sweep_that_matches_nothing_fails_its_tasks(field):
    (row,), _ = batch("slide.json", "--vary", f"{field}=1", status=2)
    assert f"--vary {field} matches nothing" in row["error"]


def test_an_interrupted_batch_keeps_what_it_finished(shots):
    for name in ("b.JSON", "c.json"):
        (shots / name).write_text(json.dumps(endless(name)))
    command = [TUMBLE, "batch", "shots", "-o", "out", "--workers", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "c: baking" in line)
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE) == 1
        assert "interrupted" in process.stderr.read()
    assert sorted(os.listdir("out")) == ["a.npy", "a.result.json"]
    assert [row["state"] for row in batch("shots", "--gather", status=1)[0]] == ["baked"] + ["missing"] * 3


def test_seeds_bake_side_by_side_as_they_do_alone(tmp_path):
    (tmp_path / "heap.json").write_text(json.dumps(heap(27, to=2)))
    rows, baked = batch("heap.json", "--vary", "seed=1..4,9", "--workers", "3")
    assert baked == [row["name"] for row in rows] == [f"heap_seed={seed}" for seed in (1, 2, 3, 4, 9)]
    alone = [bake("heap.json", "alone.npy", "--seed", row["values"]["seed"])["checksum"] for row in rows]
    assert [row["checksum"] for row in rows] == alone
    assert len(set(alone)) == 5


def test_progress_covers_the_whole_batch():
    batch("slide.json", "--vary", "mass=2")
    done = run("batch", "slide.json", "-o", "out", "--vary", "mass=1..4", "--progress")
    assert [line for line in done.stderr.splitlines() if "progress" in line][-1] == "tumble: progress: 48/48"


def test_a_batch_fills_a_servers_workers_and_no_more(start_server, tmp_path):
    server = start_server("--workers", 3)
    (tmp_path / "long.json").write_text(json.dumps(endless()))
    command = [TUMBLE, "batch", "long.json", "-o", "out", "--vary", "seed=1..5", "--server", server.address]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: server.rpc("GetServerInfo").running_bakes == 3)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 1
        assert process.stderr.read().count(": baking") == 3
    wait_until(lambda: not server.job_ids())


def test_a_task_that_the_others_crowd_out_is_baked_after_them(start_server, tmp_path):
    server = start_server("--workers", 1, "--queue", 0)
    (tmp_path / "heap.json").write_text(json.dumps(heap(90, to=2)))
    rows, baked = batch("heap.json", "--vary", "mass=1..4", "--workers", "4", "--server", server.address)
    assert [row["state"] for row in rows] == ["baked"] * 4
    assert len(baked) > 4


def test_the_page_never_replaces_a_preview(tmp_path):
    (tmp_path / "results.json").write_text(json.dumps(drop()))
    assert "there is no page of the takes" in run("batch", "results.json", "-o", "out", "--format", "html").stderr
    assert pending("results.json", "--format", "html") == []
