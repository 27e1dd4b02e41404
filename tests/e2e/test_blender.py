"""The add-on in headless Blender: the checks in blender/, which run inside it, and its command."""

import json
import os
import shutil
import signal
import subprocess
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from harness import PATIENCE, ROOT, TUMBLE, Server, run, wait_until

ADDON = ROOT / "client/blender/tumble_blender"
INSIDE = Path(__file__).with_name("blender")
Done = subprocess.CompletedProcess[str]


@pytest.fixture(autouse=True)
def scratch(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """Gives Blender its own preferences, cache and temporary folder, and returns that folder."""
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "caches"))
    monkeypatch.setenv("PATH", f"{TUMBLE.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    for kind in ("CONFIG", "SCRIPTS"):
        (tmp_path / kind).mkdir()
        monkeypatch.setenv(f"BLENDER_USER_{kind}", str(tmp_path / kind))
    return tmp_path / "scratch"


@pytest.fixture
def server(start_server: Callable[..., Server], data: Path) -> Server:
    """A server with its own data folder, so that any file left in the temporary folder comes from the add-on."""
    return start_server("--data-dir", data)


@pytest.fixture(scope="module")
def shots(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("shots")
    script("save_shots.py", folder)
    return folder


def blender(*arguments: object) -> Done:
    command = ["blender", "-b", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=2 * PATIENCE, check=False)


def script(name: str, *arguments: object) -> Done:
    # On several threads, Blender 3.4 sometimes crashes in its own simulation of a Deforming mesh.
    done = blender("--threads", 1, "--factory-startup", "--python-exit-code", 1, "-P", INSIDE / name, "--", *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def headless(shot: Path, *flags: object, addon: Path = ADDON) -> Done:
    return blender(shot, "-P", addon / "headless.py", "--", *flags)


def summary_of(done: Done, status: int = 0) -> Any:
    assert done.returncode == status, done.stderr
    (line,) = [line for line in done.stdout.splitlines() if line.startswith("{")]
    return json.loads(line)


def test_inside_blender() -> None:
    """Runs all checks in one process, since Blender takes over a second to start."""
    assert " passed" in script("run_checks.py", *sorted(INSIDE.glob("check_*.py"))).stdout


def test_a_file_bakes_the_same_locally_and_on_a_server(
    shots: Path, tmp_path: Path, scratch: Path, server: Server
) -> None:
    output = tmp_path / "baked 木箱.blend"
    done = headless(shots / "drop.blend", "-o", output, "--json", "--progress", "--require-settled")
    first = summary_of(done)
    assert first["ids"] == ["</script>", "=cmd()", 'a"b,c', "broom", "floor", "木箱"]
    assert "tumble: progress: 50/50\n" in done.stderr
    assert 'tumble: warning: "Clouds": the force field is left out' in done.stderr

    again = summary_of(headless(output, "-o", output, "--json", "--server", server.address, "--threads", 1))
    assert again["checksum"] == first["checksum"]
    assert server.rpc("GetServerInfo").stored_bytes > 0
    assert not list(scratch.glob("tumble*"))

    flags = ["-S", "Scene", "-P", ADDON / "headless.py", "--", "-o", tmp_path / "named.blend", "--json"]
    named = summary_of(blender(shots / "drop behind.blend", *flags))
    assert (named["checksum"], named["warnings"]) == (first["checksum"], first["warnings"])

    height = "import bpy; bpy.context.scene.frame_set(50); print(f'z={bpy.data.objects[\"木箱\"].location.z:.2f}')"
    assert "z=0.50" in blender(output, "--python-expr", height).stdout


def test_pieces_come_from_a_server_and_play_without_the_addon(shots: Path, tmp_path: Path, server: Server) -> None:
    output = tmp_path / "out.blend"
    summary = summary_of(headless(shots / "fractured.blend", "-o", output, "--json", "--server", server.address))
    fallen = "sum(o.location.z < -4 and len(o.data.polygons) > 3 for o in bpy.context.visible_objects)"
    count = f"import bpy; bpy.context.scene.frame_set(25); print('fallen:', {fallen})"
    assert summary["bodies"] > 1
    assert f"fallen: {summary['bodies']}\n" in blender(output, "--python-expr", count).stdout


def test_blocked_drivers_get_a_warning(shots: Path, tmp_path: Path) -> None:
    flags = ["-P", ADDON / "headless.py", "--", "-o", tmp_path / "out.blend", "--json"]
    blocked, allowed = (summary_of(blender(trust, shots / "driven.blend", *flags)) for trust in ("-Y", "-y"))
    assert "blocked the file's Python drivers" in blocked["warnings"][0]
    assert allowed["warnings"] == ['"crate": falls out of the world']
    assert blocked["checksum"] != allowed["checksum"]


@pytest.mark.parametrize(
    ("shot", "status", "message"), [("empty", 2, "has no rigid bodies"), ("missing", 1, "No such file")]
)
def test_a_failure_has_a_status_and_keeps_the_old_file(
    shots: Path, tmp_path: Path, shot: str, status: int, message: str
) -> None:
    output = tmp_path / "out.blend"
    output.write_text("old")
    done = headless(shots / f"{shot}.blend", "-o", output)
    assert (done.returncode, output.read_text()) == (status, "old"), done.stderr
    assert message in done.stderr + done.stdout
    assert "Traceback" not in done.stderr


def test_an_unreachable_server_exits_with_3(
    shots: Path, tmp_path: Path, server: Server, monkeypatch: pytest.MonkeyPatch
) -> None:
    server.process.terminate()
    server.process.wait(PATIENCE)
    monkeypatch.setenv("TUMBLE_SERVER", server.address)
    monkeypatch.setenv("TUMBLE_RETRY_SECONDS", "0")
    done = headless(shots / "fall.blend", "-o", tmp_path / "out.blend")
    assert done.returncode == 3
    assert server.address in done.stderr
    assert headless(shots / "fall.blend", "-o", tmp_path / "out.blend", "--server", "").returncode == 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_job_and_saves_nothing(
    shots: Path, tmp_path: Path, scratch: Path, server: Server, stop: int
) -> None:
    output = tmp_path / "out.blend"
    flags = ["-o", output, "--server", server.address, "--threads", "1"]
    command = ["blender", "-b", shots / "endless.blend", "-P", ADDON / "headless.py", "--", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            (job,) = wait_until(lambda: server.rpc("ListJobs").jobs)
        finally:
            process.send_signal(stop)
        assert "Interrupted" in process.communicate(timeout=PATIENCE)[1]
    assert (process.returncode, job.label) == (1, "endless.blend")
    wait_until(lambda: not server.job_ids() and server.rpc("GetServerInfo").running_bakes == 0)
    assert not output.exists()
    assert not list(scratch.glob("tumble*"))


def test_only_one_module_touches_f_curves() -> None:
    """Blender 4.4 and 5.0 have each changed the way to them."""
    assert [path.name for path in ADDON.rglob("*.py") if ".fcurves" in path.read_text()] == ["curves.py"]


def test_the_manifest_has_what_an_extension_needs() -> None:
    manifest = tomllib.loads((ADDON / "blender_manifest.toml").read_text())
    assert (manifest["id"], manifest["type"]) == (ADDON.name, "add-on")
    assert manifest["version"] in run("--version").stdout
    assert {"schema_version", "name", "maintainer", "blender_version_min", "license"} < set(manifest)
    assert all(
        len(text) <= 64 and text[-1].isalnum() for text in (manifest["tagline"], *manifest["permissions"].values())
    )


def test_it_installs_from_a_zip(shots: Path, tmp_path: Path) -> None:
    archive = shutil.make_archive(str(tmp_path / "addon"), "zip", ADDON.parent, ADDON.name)
    steps = [
        f"import bpy; bpy.ops.preferences.addon_install(filepath={archive!r})",
        "bpy.ops.preferences.addon_enable(module='tumble_blender'); bpy.ops.wm.save_userpref()",
        "print('baked:', bpy.ops.tumble.bake())",
    ]
    assert "baked: {'FINISHED'}" in blender(shots / "fall.blend", "--python-expr", "; ".join(steps)).stdout
    installed = tmp_path / "SCRIPTS/addons/tumble_blender"
    done = headless(shots / "fall.blend", "-o", tmp_path / "out.blend", addon=installed)
    assert done.returncode == 0, done.stderr
    assert "Baked 25 frames of 1 body, still moving at the end." in done.stdout
