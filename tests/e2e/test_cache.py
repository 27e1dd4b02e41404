"""`--cache`: bakes that outlast the command."""

import contextlib
import json
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from faults import faulty
from harness import PATIENCE, TUMBLE, Server, bake, drop, endless, heap, rain, run

CACHE = ("--cache", "cache")


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def try_bake(scene: dict[str, Any], *flags: str) -> subprocess.CompletedProcess[str]:
    return run("bake", "-", "-o", "out.npy", *flags, input=json.dumps(scene))


@contextlib.contextmanager
def endless_bake() -> Iterator[subprocess.Popen[str]]:
    Path("endless.json").write_text(json.dumps(endless()))
    command = [TUMBLE, "bake", "endless.json", "-o", "endless.npy", "--progress", "--threads=1", *CACHE]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "progress" in process.stderr.readline()
            yield process
        finally:
            process.kill()


def test_an_unchanged_scene_is_not_solved_again() -> None:
    first, again = (bake(drop(), f"{name}.npy", *CACHE) for name in "ab")
    assert [(each["cached"], each["reused_frames"]) for each in (first, again)] == [(False, 0), (True, 61)]
    assert Path("a.npy").read_bytes() == Path("b.npy").read_bytes()
    assert "already baked" in try_bake(drop(), *CACHE).stdout
    assert "job" not in bake(drop(), "a.npy")


def test_a_late_edit_reuses_the_frames_before_it() -> None:
    scene = heap(20, to=8)
    scene["settings"]["freeze"] = {"enabled": False}
    bake(scene, "a.npy", *CACHE)
    edited = scene | {"impulses": [{"body": "box0", "time": 7.5, "impulse": [0, 0, 5]}]}
    summary = bake(edited, "b.npy", *CACHE)
    assert 0 < summary["reused_frames"] <= 226
    assert summary["checksum"] == bake(edited, "fresh.npy")["checksum"]
    edited["impulses"][0]["time"] = 7.6
    assert ", reusing " in try_bake(edited, *CACHE).stdout


def test_other_files_in_the_folder_are_left_alone() -> None:
    files = [Path("cache", name) for name in ("FORMAT", "probe", "jobs.sqlite", "bakes/1/frames", "notes.txt")]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("mine")
    assert try_bake(drop(), *CACHE, "--cache-size", "1").stderr == ""
    assert bake(drop(), "out.npy", *CACHE)["cached"]
    assert {file.read_text() for file in files} == {"mine"}


def test_the_least_recently_used_bakes_make_room() -> None:
    def size() -> int:
        return sum(file.stat().st_size for file in Path("cache/tumble-cache/bakes").rglob("*") if file.is_file())

    a, b, c = (rain(50, to=2, prefix=name) for name in "abc")
    approved = bake(a, "out.npy", *CACHE)["job"]
    limit = int(2.5 * size())
    bake(b, "out.npy", *CACHE)
    assert run("validate", "-", *CACHE, "--take", approved, "--keep", "*", input=json.dumps(a)).returncode == 0
    bake(c, "out.npy", *CACHE, "--cache-size", limit)
    assert size() <= limit
    assert [bake(scene, "out.npy", *CACHE)["cached"] for scene in (a, c, b)] == [True, True, False]


@pytest.mark.parametrize("pattern", ["FORMAT", "jobs.sqlite", "bakes/*/*"])
def test_a_damaged_cache_costs_only_time(pattern: str) -> None:
    checksum = bake(drop(), "out.npy", *CACHE)["checksum"]
    files = list(Path("cache/tumble-cache").glob(pattern))
    assert files
    for file in files:
        file.write_bytes(b"damaged " * 20)
    done = try_bake(drop(), *CACHE, "--json")
    assert (done.returncode, json.loads(done.stdout)["checksum"]) == (0, checksum)
    assert pattern.startswith("bakes") or "warning: baking without the cache" in done.stderr


def test_a_bake_that_fills_the_caches_disk_goes_on_without_it(tmp_path: Path) -> None:
    scene = heap(100, to=2)
    small_disk = faulty(tmp_path / "cache", quota=400_000)
    done = run("bake", "-", "-o", "out.npy", "--json", *CACHE, input=json.dumps(scene), env=small_disk)
    assert "warning: baking again without the cache" in done.stderr
    assert json.loads(done.stdout)["checksum"] == bake(scene, "fresh.npy")["checksum"]
    assert Path("out.npy").read_bytes() == Path("fresh.npy").read_bytes()


def test_a_cache_that_cannot_be_made_is_a_warning() -> None:
    Path("cache").write_text("mine")
    done = try_bake(drop(), *CACHE)
    assert (done.returncode, Path("cache").read_text()) == (0, "mine")
    assert "warning: baking without the cache: cannot make the folder cache" in done.stderr


def test_a_second_bake_at_the_same_time_goes_without() -> None:
    with endless_bake():
        done = try_bake(drop(), *CACHE)
    assert done.returncode == 0
    assert "warning: baking without the cache" in done.stderr
    assert "is in use" in done.stderr


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 1), (signal.SIGKILL, -9)])
def test_a_stopped_bake_does_not_hold_up_the_next(stop: signal.Signals, status: int) -> None:
    bake(drop(), "out.npy", *CACHE)
    with endless_bake() as process:
        process.send_signal(stop)
        assert process.wait(PATIENCE) == status
    assert not Path("endless.npy").exists()
    assert try_bake(drop(to=1), *CACHE).stderr == ""
    assert bake(drop(), "out.npy", *CACHE)["cached"]


def test_a_bad_scene_is_refused_as_without_a_cache() -> None:
    done = try_bake(drop(fps=-1), *CACHE)
    assert (done.returncode, done.stderr) == (2, try_bake(drop(fps=-1)).stderr)


def test_a_server_takes_the_place_of_the_cache(server: Server) -> None:
    done = try_bake(drop(), *CACHE, "--server", server.address)
    assert (done.returncode, Path("cache").exists()) == (0, False)
    assert "stores the bakes itself" in done.stderr


def test_a_batch_shares_the_cache() -> None:
    Path("drop.json").write_text(json.dumps(drop()))
    assert run("batch", "drop.json", "-o", "out", "--vary", "mass=1..4", *CACHE).returncode == 0
    scene = drop()
    scene["bodies"][0]["mass"] = 3
    assert bake(scene, "out.npy", *CACHE)["cached"]


def test_progress_counts_frames_however_many_samples_they_have() -> None:
    assert try_bake(drop(samples=4), "--progress").stderr.splitlines()[-1] == "tumble: progress: 61/61"
