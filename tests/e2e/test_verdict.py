"""The report and its gates, from the command and on the wire. tests/solver/report_test.cc has the physics."""

import csv
import json
import re
from pathlib import Path

import pytest

from harness import Received, Server, bake, ball, drop, overstretched_chain, rain, run

SLAB = {"id": "slab", "kind": "KIND_PASSIVE", "shape": {"box": {"half": [2, 2, 1]}}, "position": [0, 0, -1]}


def on_slab(*bodies, settle=None, **lists):
    settings = {"to": 2, "first_frame": 1001, "ground": {"enabled": False}, "settle": settle or {}}
    return {"settings": settings, "bodies": [SLAB, ball("calm", [1, 1, 0.5]), *bodies], **lists}


HOOK = {"id": "hook", "type": "JOINT_TYPE_BALL", "a": "lamp", "break_force": 5}
CLEAN = on_slab(ball("lamp", [0, 0, 1]), joints=[{**HOOK, "break_force": 50}])
ALL_GATES = ["--require-settled", "--max-overlap=0.001", "--max-fallen=0", "--max-energy-gain=0", "--max-breaks=0"]
ALL_GATES += ["--max-joint-conflicts=0", "--max-pass-throughs=0"]

# For each key of the report: a scene, a gate that it fails and one that it passes, the expected JSON, and the label
# and text of the verdict's line.
FAULTS = {
    "moving": (
        on_slab(ball("top", [0, 0, 1], gravity_scale=0, angular_velocity=[0, 0, 2]), settle={"spin": 0.05}),
        ("--require-settled", "--max-overlap=0.001"),
        [{"body": "top", "frame": 1061, "speed": 0, "spin": pytest.approx(2), "point_speed": 0, "rest_speed": 0}],
        ("still moving", '"top" (0 m/s, 2 rad/s)'),
    ),
    "deepest_overlap": (
        on_slab(ball("sunk", [0, 0, 0.247])),
        ("--max-overlap=0.002", "--max-overlap=0.004"),
        {"a": "sunk", "b": "slab", "depth": pytest.approx(0.003), "frame": 1001},
        ("deepest overlap", '3 mm, "sunk" in "slab" at frame 1001'),
    ),
    "fallen": (
        on_slab(ball("stray", [5, 0, 0])),
        ("--max-fallen=0", "--max-fallen=1"),
        [{"body": "stray", "frame": 1022}],
        ("fell out of the world", '"stray" at frame 1022'),
    ),
    "energy_gains": (
        on_slab(ball("buried", [0, 0, 0.05], mass=10)),
        ("--max-energy-gain=10", "--max-energy-gain=20"),
        [{"body": "buried", "frame": 1002, "energy": pytest.approx(10 * 9.81 * 0.2, rel=0.1)}],
        ("energy from nowhere", ' J to "buried" from frame 1002'),
    ),
    "breaks": (
        on_slab(ball("lamp", [0, 0, 1]), joints=[HOOK]),
        ("--max-breaks=0", "--max-breaks=1"),
        [
            {"joint": "hook", "time": pytest.approx(0.012, abs=0.005), "frame": 1002, "a": "lamp", "b": None}
            | {
                "position": pytest.approx([0, 0, 1], abs=0.002),
                "normal": [1, 0, 0],
                "area": 0,
                "force": pytest.approx(5),
            }
        ],
        ("broken joints", '"hook" at frame 1002'),
    ),
}


def bake_with(scene, folder, *flags):
    return run("bake", "-", "-o", folder / "out.npy", *flags, input=json.dumps(scene))


def line_of(item, text):
    return next(line for line in text.splitlines() if item in line)


def test_a_good_bake_passes_every_gate_and_says_so(tmp_path):
    done = bake_with(CLEAN, tmp_path, *ALL_GATES)
    assert (done.returncode, done.stderr) == (0, "")
    assert [line.endswith("none") for line in done.stdout.splitlines()] == [False, True, False, True, True, True]
    report = bake(CLEAN, tmp_path / "out.npy")["report"]
    assert [report[key] for key in ("moving", "fallen", "energy_gains", "breaks", "joint_conflicts")] == [[]] * 5
    assert report["pass_throughs"] == []
    assert (len(report["kinetic_energy"]), report["frames_per_energy"]) == (61, 1)
    assert report["kinetic_energy"][3] == pytest.approx(0.980665**2 / 2, rel=1e-3)


@pytest.mark.parametrize("key", FAULTS)
def test_each_fault_is_named_and_fails_its_gate(tmp_path, key):
    scene, (failed, passed), entry, (item, words) = FAULTS[key]
    done = bake_with(scene, tmp_path, failed)
    assert done.returncode == 4
    assert words in line_of(item, done.stdout)
    assert words in line_of(f"tumble: {failed.replace('=', ' ')} is not met; {item}", done.stderr)
    assert (tmp_path / "out.npy").exists()
    assert bake(scene, tmp_path / "out.npy", passed)["report"][key] == entry


@pytest.mark.parametrize("limit", ["--max-overlap=nan", "--max-overlap=-1", "--max-overlap=5mm", "--max-fallen=0.5"])
def test_a_limit_must_be_a_plain_number(tmp_path, limit):
    done = bake_with(CLEAN, tmp_path, limit)
    assert (done.returncode, limit.split("=")[0] in done.stderr) == (2, True)


def test_a_stored_bake_has_the_same_report_and_gates_any_range(start_server, data, tmp_path):
    scene = FAULTS["fallen"][0]
    server = start_server("--data-dir", data)
    job_id = server.wait_for_state(server.submit(scene), "succeeded").id
    server.stop()
    fetch = ("fetch", job_id, "-o", tmp_path / "out.npy", "--frames", 1001, "--json", "--max-fallen=0")
    done = start_server("--data-dir", data).cli(*fetch)
    assert done.returncode == 4
    assert json.loads(done.stdout)["report"] == bake(scene, tmp_path / "own.npy")["report"]


def test_a_report_of_any_size_comes_whole_in_small_messages(server, tmp_path):
    scene = rain(2500, to=0.5, prefix="x" * 1000)
    got = Received(server.call(scene))
    assert got.events.count("more_report") >= 4
    assert [fall.body for fall in got.report.fallen] == [mover.body for mover in got.report.moving] == got.ids
    report = bake(scene, tmp_path / "out.npy", "--server", server.address)["report"]
    assert [fall["body"] for fall in report["fallen"]] == [mover["body"] for mover in report["moving"]] == got.ids


def test_a_batch_tabulates_the_report_and_gates_what_is_already_baked(tmp_path):
    for name, scene in (("good", drop()), ("stray", FAULTS["fallen"][0])):
        (tmp_path / f"{name}.json").write_text(json.dumps(scene))
    batch = ("batch", "good.json", "stray.json", "-o", "out")
    assert run(*batch, cwd=tmp_path).returncode == 0
    rows = list(csv.DictReader((tmp_path / "out/results.csv").read_text().splitlines()))
    assert [(row["fallen"], float(row["energy_gain"]), row["breaks"]) for row in rows] == [("0", 0, "0"), ("1", 0, "0")]
    assert [row["pass_throughs"] for row in rows] == ["0", "0"]
    assert 0 < float(rows[0]["overlap"]) < 0.001
    done = run(*batch, "--max-fallen=0", cwd=tmp_path)
    assert done.returncode == 4
    assert done.stderr.startswith("tumble: task 1, stray: --max-fallen 0 is not met")


def test_a_chain_that_is_pulled_too_far_gets_a_warning(server: Server, tmp_path: Path) -> None:
    scene = overstretched_chain()
    done = bake_with(scene, tmp_path, "--json")
    summary = json.loads(done.stdout)
    conflicts = summary["report"]["joint_conflicts"]
    named = {entry["joint"]: (entry["a"], entry["b"]) for entry in conflicts}
    assert named == {joint["id"]: (joint["a"], joint.get("b")) for joint in scene["joints"]}
    assert [entry["gap"] for entry in conflicts] == pytest.approx([0.045] * 11, abs=0.015)
    frames = [entry["frame"] for entry in conflicts]
    assert frames == sorted(frames)
    assert 1 <= frames[0] <= 5

    opening = f'"{conflicts[0]["joint"]}" %sby {1000 * conflicts[0]["gap"]:.3g} mm from frame {frames[0]}'
    assert summary["warnings"][0].startswith(f"joint {opening % 'was forced open '} (and 10 more); check the keys")
    assert (done.returncode, done.stderr.splitlines()[-1]) == (0, f"tumble: warning: {summary['warnings'][0]}")

    job = server.wait_for_state(server.submit(scene), "succeeded").id
    for limit, status in ((10, 4), (11, 0)):
        fetched = server.cli("fetch", job, "-o", tmp_path / "out.npy", "--frames", 0, "--max-joint-conflicts", limit)
        assert (fetched.returncode, summary["warnings"][0] in fetched.stderr) == (status, True)
        assert re.fullmatch(f"  joints forced open +{opening % ''}, .* and 8 more", fetched.stdout.splitlines()[-1])


def test_conflicts_of_any_number_come_whole_in_small_messages(server: Server) -> None:
    """Each ball is tied to the world, and to a handle that leaves."""
    scene = rain(1000, to=0.5)
    keys = [{"time": 0, "position": [0, 0, 5]}, {"time": 0.5, "position": [0, 0, 6]}]
    scene["joints"] = [
        {"id": f"{'x' * 1000}{body['id']} {len(other)}", "type": "JOINT_TYPE_BALL", "a": body["id"], **other}
        | {"anchor": body["position"]}
        for body in scene["bodies"]
        for other in ({}, {"b": "handle"})
    ]
    scene["bodies"].append(ball("handle", [0, 0, 5], kind="KIND_PASSIVE", keys=keys))
    messages = list(server.call(scene))
    assert any(message.more_report.joint_conflicts for message in messages)
    names = [conflict.joint for conflict in Received(messages).report.joint_conflicts]
    assert sorted(names) == sorted(joint["id"] for joint in scene["joints"])


def test_a_batch_warns_about_conflicts_whenever_it_runs(tmp_path: Path) -> None:
    for name, scene in (("good", drop()), ("chain", overstretched_chain())):
        (tmp_path / f"{name}.json").write_text(json.dumps(scene))
    batch = ("batch", "good.json", "chain.json", "-o", "out")
    assert run(*batch, cwd=tmp_path).stderr.count("was forced open") == 1
    rows = csv.DictReader((tmp_path / "out/results.csv").read_text().splitlines())
    assert [row["joint_conflicts"] for row in rows] == ["0", "11"]
    done = run(*batch, "--gather", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (0, 1)
    assert done.stderr.startswith('tumble: warning: task 1, chain: joint "link')
    assert run(*batch, "--max-joint-conflicts=0", cwd=tmp_path).returncode == 4


def test_a_batch_reads_a_result_from_before_conflicts_were_reported(tmp_path: Path) -> None:
    (tmp_path / "good.json").write_text(json.dumps(drop()))
    batch = ("batch", "good.json", "-o", "out", "--json", "--max-breaks=0")
    first = run(*batch, cwd=tmp_path)
    path = tmp_path / "out/good.result.json"
    result = json.loads(path.read_text())
    del result["summary"]["report"]["joint_conflicts"], result["summary"]["report"]["pass_throughs"]
    path.write_text(json.dumps(result))
    again = run(*batch, cwd=tmp_path)
    assert (again.returncode, again.stderr, again.stdout) == (0, "", first.stdout)
