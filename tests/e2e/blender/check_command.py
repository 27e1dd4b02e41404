"""The headless command's flags and exit statuses, tested without restarting Blender for each case."""

import json
import signal
from pathlib import Path

import numpy as np
import pytest
from stage import body, constraint, floor, key, last_position
from tumble_blender import command
from tumble_blender.api import Floats, Json, bpy
from tumble_blender.program import Run


@pytest.fixture
def output(tmp_path):
    """Saves a shot whose name looks like a flag, and returns the path of an output file that already exists."""
    body("crate")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "--json.blend"))
    (tmp_path / "out.blend").write_text("old")
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield tmp_path / "out.blend"
    for number, handler in handlers.items():
        signal.signal(number, handler or signal.SIG_DFL)


def status_of(*flags):
    try:
        return command.main(list(map(str, flags)))
    except SystemExit as usage:
        return usage.code


def test_an_unsettled_bake_is_saved_and_exits_with_4(output, capsys):
    assert status_of("-o", output, "--json", "--require-settled") == 4
    (line,) = [line for line in capsys.readouterr().out.splitlines() if line.startswith("{")]
    assert json.loads(line)["unsettled"] == ["crate"]
    bpy.ops.wm.open_mainfile(filepath=str(output))
    assert not bpy.context.scene.rigidbody_world.enabled
    assert last_position(bpy.data.objects["crate"])[2] < -4


def test_falls_and_energy_from_nowhere_are_reported(output, capsys):
    floor()  # The crate starts half inside it.
    body("lost", (30, 0, 0))
    assert status_of("-o", output) == 0
    stderr = capsys.readouterr().err
    assert 'warning: "lost": falls out of the world' in stderr
    assert 'warning: "crate": gains energy from nowhere' in stderr
    assert "report" not in json.loads(bpy.context.scene.tumble.summary)


def test_constraints_that_are_forced_open_get_the_first_warning(
    output: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    crate = bpy.data.objects["crate"]
    post, handle = body("post", (-2, 0, 0), type="PASSIVE"), body("handle", (2, 0, 0), type="PASSIVE", kinematic=True)
    key(handle, "location", {1: (2, 0, 0), 25: (2.5, 0, 0)})
    constraint("POINT", post, crate, (-1, 0, 0)).name = "link.left"
    constraint("POINT", handle, crate, (1, 0, 0)).name = "link.right"
    body("lost", (30, 0, 0))
    assert status_of("-o", output) == 0
    first, *others = json.loads(bpy.context.scene.tumble.summary)["warnings"]
    assert first.startswith('joint "link.')
    assert "was forced open" in first
    assert '"lost": falls out of the world' in others
    assert f"warning: {first}" in capsys.readouterr().err


def test_a_pass_through_keeps_its_warning_before_those_of_the_add_on(
    output: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    result = Run.result

    def with_pass_through(run: Run) -> tuple[Json, Floats]:
        summary, baked = result(run)
        summary["report"]["pass_throughs"] = [{"a": "crate", "b": "wall", "frame": 3}]
        summary["warnings"].insert(0, 'body "crate" passed through "wall" at frame 3')
        return summary, baked

    monkeypatch.setattr(Run, "result", with_pass_through)
    key(bpy.data.objects["crate"].rigid_body, "friction", {1: 0, 9: 1})
    assert status_of("-o", output) == 0
    first, second, *_ = json.loads(bpy.context.scene.tumble.summary)["warnings"]
    assert ("passed through" in first, "friction is animated" in second) == (True, True)


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--bogus"], 2, "--bogus"),
        (["--threads", "0"], 2, "is not a whole number of 1 or more"),
        (["--threads", "999"], 2, "--threads"),
        (["-o", "out.abc"], 2, "does not end in one of .blend"),
        (["--seed", "1.5"], 2, "is not a whole number of 32 bits"),
        (["--max-fallen", "few"], 2, "--max-fallen"),
        (["-o", "/no/such/folder/out.blend"], 2, "does not exist or is read-only"),
        (["--program", "/no/such/tumble"], 1, "is missing or not executable"),
    ],
)
def test_a_bad_flag_keeps_the_old_file(output, capsys, flags, status, message):
    assert (status_of("-o", output, *flags), output.read_text()) == (status, "old")
    assert message in capsys.readouterr().err


def test_a_refused_scene_keeps_the_old_file(output, capsys):
    bpy.data.objects["crate"].rigid_body.friction = 1e9
    assert (status_of("-o", output), output.read_text()) == (2, "old")
    assert "friction" in capsys.readouterr().err


def test_no_file_is_open(tmp_path, capsys):
    assert status_of("-o", tmp_path / "out.blend") == 2
    assert "No .blend file is open" in capsys.readouterr().err


def test_the_scene_is_exported_without_a_bake(output):
    scene = output.with_name("scene.json")
    assert status_of("--export-scene", scene, "--seed", 7) == 0
    written = json.loads(scene.read_text())
    assert ([each["id"] for each in written["bodies"]], written["settings"]["seed"]) == (["crate"], 7)
    assert bpy.context.scene.rigidbody_world.enabled


def test_one_bake_gives_every_format(output, capsys):
    floor().location.z = -2
    names = ["a.npy", "a.glb", "a.usda", "a.html", "a.csv", "a.jsonl"]
    tables = {"--impacts": "hits.csv", "--velocities": "v.npy", "--in-betweens": "between.npy"}
    flags = [word for name in names for word in ("-o", output.with_name(name))]
    flags += [word for flag, name in tables.items() for word in (flag, output.with_name(name))]
    assert status_of("-o", output, *flags, "--impact-points", "--usd-up-axis", "y") == 0, capsys.readouterr().err
    assert all(output.with_name(name).stat().st_size for name in [*names, *tables.values()])
    assert 'upAxis = "Y"' in output.with_name("a.usda").read_text()
    bpy.ops.wm.open_mainfile(filepath=str(output))
    assert np.load(output.with_name("a.npy"))[-1, 0, 12:15] == pytest.approx(last_position(bpy.data.objects["crate"]))
    assert len(bpy.data.objects["Tumble Impacts"].data.vertices) > 0


def test_a_gate_sets_the_exit_status_and_the_file_is_still_saved(output, capsys):
    floor().location.x = 99
    assert status_of("-o", output, "--max-fallen", 1) == 0
    output.write_text("old")
    assert status_of("-o", output, "--max-fallen", 0) == 4
    assert "--max-fallen" in capsys.readouterr().err
    assert output.read_bytes() != b"old"


def test_the_cache_flags(output: Path, tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> None:
    elsewhere = ["--cache", tmp_path / "elsewhere"]
    for flags, reuses in (([], False), ([], True), (["--no-cache"], False), (elsewhere, False), (elsewhere, True)):
        assert status_of("-o", output, *flags) == 0
        assert ("Reused 25 of them" in capsys.readouterr().out) == reuses
