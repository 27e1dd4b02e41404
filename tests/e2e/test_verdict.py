"""The report and its gates, from the command and on the wire. tests/solver/report_test.cc has the physics."""

import csv
import json

import pytest

from harness import Received, bake, ball, drop, rain, run

SLAB = {"id": "slab", "kind": "KIND_PASSIVE", "shape": {"box": {"half": [2, 2, 1]}}, "position": [0, 0, -1]}


def on_slab(*bodies, **lists):
    settings = {"to": 2, "first_frame": 1001, "ground": {"enabled": False}}
    return {"settings": settings, "bodies": [SLAB, ball("calm", [1, 1, 0.5]), *bodies], **lists}


HOOK = {"id": "hook", "type": "JOINT_TYPE_BALL", "a": "lamp", "break_force": 5}
CLEAN = on_slab(ball("lamp", [0, 0, 1]), joints=[{**HOOK, "break_force": 50}])
ALL_GATES = ["--require-settled", "--max-overlap=0.001", "--max-fallen=0", "--max-energy-gain=0", "--max-breaks=0"]

# For each key of the report: a scene, a gate that it fails and one that it passes, the expected JSON, and the label
# and text of the verdict's line.
FAULTS = {
    "moving": (
        on_slab(ball("top", [0, 0, 1], gravity_scale=0, angular_velocity=[0, 0, 2])),
        ("--require-settled", "--max-overlap=0.001"),
        [{"body": "top", "frame": 1061, "speed": 0, "spin": pytest.approx(2)}],
        ("still moving", '"top" (0.00 m/s, 2.00 rad/s)'),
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
        [{"joint": "hook", "time": pytest.approx(0.012, abs=0.005), "frame": 1002, "a": "lamp", "b": None}],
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
    assert [report[key] for key in ("moving", "fallen", "energy_gains", "breaks")] == [[]] * 4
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
    assert 0 < float(rows[0]["overlap"]) < 0.001
    done = run(*batch, "--max-fallen=0", cwd=tmp_path)
    assert done.returncode == 4
    assert done.stderr.startswith("tumble: task 1, stray: --max-fallen 0 is not met")
