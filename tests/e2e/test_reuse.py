"""A bake of an edited scene reuses the frames before the edit, and is the same as a fresh bake to the bit."""

import copy
import os
import random
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from harness import METRICS, Received, Server, bake, ball, folder_only, heap, rain, wait_until

Scene = dict[str, Any]
StartServer = Callable[..., Server]
GENEROUS = ("--kept-checkpoints", 2000, "--threads", 1)  # Short bakes then have checkpoints throughout.


@pytest.fixture
def fresh(start_server: StartServer) -> Server:
    return start_server("--kept-checkpoints", 0, "--threads", 1)


def shot(**settings: object) -> Scene:
    """A heap, a glued wall, a keyed pusher, a ball that waits for its release, and one that flies."""
    scene: Scene = heap(10, to=2)
    scene["settings"] |= {"record": {"velocities": True, "impacts": True}, **settings}
    wall = {"id": "wall", "shape": {"box": {"half": [0.6, 0.1, 0.5]}}, "position": [4, 0, 0.5], "mass": 100}
    keys = [{"time": 0, "position": [-2, 0.5, 0.25]}, {"time": 0.3, "position": [-1, 0.5, 0.25]}]
    scene["bodies"] += [
        ball("flier", [0, 9, 1], velocity=[1, 0, 0], angular_velocity=[0, 0, 120], gravity_scale=0),
        wall | {"fracture": {"pieces": 6, "strength": 1e6}},
        ball("pusher", [-2, 0.5, 0.25], kind="KIND_PASSIVE", keys=keys),
        ball("waiting", [4, 0, 2], release_time=0.9, mass=30),
    ]
    return scene | {"impulses": [], "weaken": [], "targets": []}


def body(scene: Scene, name: str) -> Scene:
    return next(entry for entry in scene["bodies"] if entry["id"] == name)


def edited(scene: Scene, kind: str, rng: random.Random) -> Scene:
    scene = copy.deepcopy(scene)
    settings, box = scene["settings"], f"box{rng.randrange(10)}"
    time = round(rng.uniform(0.4, 0.95) * settings["to"] * 30) / 30 + rng.choice([0, rng.uniform(0, 0.03)])
    push = [rng.uniform(-3, 3), rng.uniform(-3, 3), 3]
    match kind:
        case "impulse":
            scene["impulses"].insert(0, {"body": box, "time": time, "impulse": push})
        case "force":
            scene["forces"].append({"body": box, "start": time, "duration": rng.choice([0.01, 0.4]), "force": push})
        case "key":
            keys = body(scene, "pusher")["keys"]
            start = max(time, keys[-1]["time"] + 0.1)
            keys += [keys[-1] | {"time": start}, {"time": start + 0.3, "position": [rng.uniform(-1, 1), 0.5, 0.25]}]
        case "release":
            body(scene, "waiting")["release_time"] = time
        case "weakening":
            scene["weaken"].append({"bodies": ["wall"], "start": time, "factor": rng.choice([0, 1e-3])})
        case "target":
            scene["targets"] = [{"body": "flier", "start": time, "time": time + 0.3, "position": [2, 9, push[0] + 4]}]
        case "longer":
            settings["to"] += rng.randint(1, 20) / 30
        case "shorter":
            settings["to"] -= rng.randint(1, 15) / 30
    return scene


def retimed(scene: Scene, *entries: tuple[int, float]) -> Scene:
    return scene | {"settings": scene["settings"] | {"retime": [{"frame": f, "time": t} for f, t in entries]}}


def check(server: Server, fresh: Server, scene: Scene) -> int:
    """Compares everything in the two servers' streams, and returns the number of frames that the first reused."""
    got, expected = Received(server.call(scene)), Received(fresh.call(scene))
    assert expected.summary.reused_frames == 0 or expected.summary.cached
    reused: int = got.summary.reused_frames
    for stream in (got, expected):
        stream.header.ClearField("job_id")
        for name in ("solve_seconds", "reused_frames", "cached"):
            stream.summary.ClearField(name)
    assert (got.header, got.summary, got.breaks) == (expected.header, expected.summary, expected.breaks)
    assert got.chunks == expected.chunks
    return reused


def kept_files(data: Path) -> list[Path]:
    return sorted(data.glob("bakes/*/kept.*"), key=lambda path: int(path.name.split(".")[1]))


def file_sizes(server: Server, data: Path, number: int) -> dict[str, int]:
    """Returns the size of each stored file of a bake."""
    if not server.farm:
        return {path.name: path.stat().st_size for path in data.glob(f"bakes/{number}/*")}
    query = f"SELECT name, sum(size) FROM tumble.objects WHERE bake = {number} AND delete_at IS NULL GROUP BY name"
    return {name: int(size) for name, size in server.farm.sql(query)}


@pytest.mark.parametrize("seed", range(int(os.environ.get("REUSE_SEEDS", "3"))))
def test_a_chain_of_random_edits_gives_fresh_bakes(start_server: StartServer, fresh: Server, seed: int) -> None:
    rng, server = random.Random(seed), start_server(*GENEROUS)
    scene = shot(samples=1 + seed % 3, first_frame=1001 * (seed % 2))
    assert check(server, fresh, scene) == 0
    kinds = ["impulse", "force", "key", "release", "weakening", "target", "longer", "shorter"]
    for kind in rng.sample(kinds, len(kinds)):
        scene = edited(scene, kind, rng)
        assert check(server, fresh, scene) >= 10, kind
    assert not server.log("^cannot reuse")


def test_slow_motion_reuses_the_frames_before_it(start_server: StartServer, fresh: Server) -> None:
    server, scene = start_server(*GENEROUS), shot(samples=2)
    check(server, fresh, scene)
    assert 20 < check(server, fresh, retimed(scene, (30, 1), (70, 1.2))) <= 30
    assert 55 < check(server, fresh, retimed(scene, (30, 1), (70, 1.2), (75, 2))) <= 70


def test_a_bake_that_ends_at_rest_ends_where_a_fresh_one_does(start_server: StartServer, fresh: Server) -> None:
    server, scene = start_server(*GENEROUS), {"bodies": heap(10, to=1)["bodies"]}
    reused = [check(server, fresh, scene | {"settings": {"to": to, "until_settled": True}}) for to in (0.5, 20, 30)]
    assert reused[:2] == [0, 16]
    assert 16 < reused[2] == Received(fresh.call(scene | {"settings": {"to": 30, "until_settled": True}})).frames.stop


def test_a_change_to_the_start_reuses_nothing(start_server: StartServer, fresh: Server) -> None:
    server, scene = start_server(*GENEROUS), shot()
    check(server, fresh, scene)
    body(scene, "waiting")["mass"] = 31
    assert [check(server, fresh, other) for other in (scene, shot(seed=1), shot(samples=2), shot(record={}))] == [0] * 4


def test_checkpoints_outlive_a_restart_and_the_bake_that_they_came_from(
    start_server: StartServer, fresh: Server, data: Path
) -> None:
    server = start_server("--data-dir", data, *GENEROUS)
    first, second = server.finish(shot()), server.finish(shot(to=2.5))
    server.rpc("DeleteJob", job_id=first.id)
    server.kill()
    server = start_server("--data-dir", data, *GENEROUS, *METRICS)
    assert server.fetch(second.id).summary.reused_frames == 61
    reused = check(server, fresh, shot() | {"impulses": [{"body": "box0", "time": 0.7, "impulse": [0, 0, 5]}]})
    assert 15 <= reused == server.metrics()["tumble_frames_reused_total"]
    assert check(server, fresh, shot(to=2.5)) == 76  # A job that shares a bake solves nothing.


def test_a_source_may_be_deleted_while_it_is_copied(start_server: StartServer, fresh: Server) -> None:
    server, scene = start_server(*GENEROUS, "--workers", 2), rain(300, to=4)
    source = server.finish(scene).id
    for step in range(1, 6):
        scene["settings"]["to"] = 4 + step / 30
        previous, source = source, server.submit(scene)
        server.rpc("DeleteJob", job_id=previous)
        assert server.fetch(source).summary.checksum == fresh.finish(scene).checksum


def test_a_source_may_be_evicted_to_make_room_for_its_copy(start_server: StartServer, fresh: Server) -> None:
    server = start_server("--quota", int(1.5 * fresh.finish(rain(300, to=10)).stored_bytes))
    Received(server.call(rain(300, to=10)))
    wait_until(lambda: not server.job_ids())
    assert check(server, fresh, rain(300, to=10.1)) > 250
    assert not server.rpc("ValidateScene", scene=rain(300, to=10)).cached


def test_a_cancelled_bake_is_reused(start_server: StartServer, fresh: Server, data: Path) -> None:
    server, scene = start_server("--data-dir", data, *GENEROUS), heap(10, to=1)
    scene["settings"] |= {"to": 100, "substeps": 200, "freeze": {"enabled": False}}
    job = server.submit(scene)
    wait_until(lambda: server.job(job).solved_frames > 280)
    server.rpc("CancelJob", job_id=job)
    if server.farm:  # There, checkpoints can be reused only once they are uploaded.
        server.wait_for_log("^stopped before its last frame")
    scene["settings"]["to"] = 10
    assert check(server, fresh, scene) > 250


def flip(path: Path) -> None:
    content = bytearray(path.read_bytes())
    middle = slice(len(content) // 2, len(content) // 2 + 32)  # An index has bytes that nothing reads.
    content[middle] = bytes(byte ^ 4 for byte in content[middle])
    path.write_bytes(content)


@pytest.mark.parametrize("pattern", ["kept.*", "frames.data", "frames.index", "extras.data", "extras.index"])
@folder_only("it damages files; tests/deploy/test_farm_storage.py damages objects")
def test_damage_costs_only_time(start_server: StartServer, fresh: Server, data: Path, pattern: str) -> None:
    server = start_server("--data-dir", data, *GENEROUS)
    for damage in (flip, lambda path: os.truncate(path, 9), Path.unlink):
        source = server.finish(shot())
        for path in data.glob(f"bakes/*/{pattern}"):
            damage(path)
        edit = server.finish(shot(to=2.1))
        assert server.fetch(edit.id).summary.reused_frames < 61
        check(server, fresh, shot(to=2.1))
        for job in (source, edit):
            server.rpc("DeleteJob", job_id=job.id)
    assert server.log("^cannot reuse")


@folder_only("it swaps files in the folder")
def test_an_earlier_checkpoint_stands_in_for_a_wrong_one(start_server: StartServer, fresh: Server, data: Path) -> None:
    server = start_server("--data-dir", data, *GENEROUS)
    server.finish(shot())
    first, *_, earlier, last = kept_files(data)
    shutil.copy(first, last)
    assert check(server, fresh, shot(to=2.1)) == int(earlier.name.split(".")[1]) + 1


def busy(frames: int) -> Scene:
    scene: Scene = heap(20, to=(frames - 1) / 30)
    keys = [{"time": t, "position": [2 * (t % 2) - 0.5, 0.5, 0.1]} for t in range(40)]
    scene["bodies"].append(ball("stirrer", [0, 0, 0], kind="KIND_PASSIVE", keys=keys))
    return scene | {"fields": [{"radial": {"center": [0.5, 0.5, 0], "strength": -7}}]}


@pytest.mark.parametrize(
    "scene", [busy(1000), rain(50, to=33.3), heap(50, to=33.3) | {"forces": []}], ids=["busy", "rain", "settling"]
)
def test_a_late_edit_is_served_by_checkpoints_that_add_at_most_15_percent(
    start_server: StartServer, fresh: Server, data: Path, scene: Scene
) -> None:
    server = start_server("--data-dir", data, "--threads", 1)
    edit = scene | {"impulses": [{"body": scene["bodies"][0]["id"], "time": 30, "impulse": [0, 0, 1]}]}
    jobs = [server.finish(scene), server.finish(edit)]
    assert 850 < server.fetch(jobs[1].id).summary.reused_frames <= 901
    assert jobs[1].checksum == fresh.finish(edit).checksum
    for number, job in enumerate(jobs, 1):
        sizes = file_sizes(server, data, number)
        kept = sum(size for name, size in sizes.items() if name.startswith("kept"))
        assert 0 < kept <= 0.15 * (sum(sizes.values()) - kept)
        assert server.job(job.id).stored_bytes == sum(sizes.values())


def test_a_bake_too_small_for_a_checkpoint_keeps_none(start_server: StartServer, data: Path) -> None:
    server = start_server("--data-dir", data)
    server.finish(heap(50, to=0.3))
    assert sorted(file_sizes(server, data, 1)) == ["frames.data", "frames.index", "outline.zst", "scene.binpb.zst"]


def test_the_command_can_give_a_short_bake_space_for_checkpoints(tmp_path: Path) -> None:
    flags = ("--cache", tmp_path, "--kept-checkpoints", 500)
    scene = heap(50, to=0.3)
    bake(scene, tmp_path / "out.npy", *flags)
    assert bake(scene, tmp_path / "out.npy", *flags, "--to", 0.4)["reused_frames"] == 10
