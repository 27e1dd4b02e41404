"""`--take` and `--keep`: bodies that replay an approved bake."""

import copy
import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from harness import Server, bake, ball, drop, endless, heap, run

Scene = dict[str, Any]
BOX = {"box": {"half": [0.2, 0.15, 0.1]}}
WALL = {
    "settings": {"to": 2},
    "bodies": [
        {
            "id": "wall",
            "shape": {"box": {"half": [1, 0.1, 0.8]}},
            "position": [0, 0, 0.8],
            "material": "concrete",
            "fracture": {"pieces": 40},
        },
        ball("ball", [0, -2, 1], mass=300, velocity=[0, 12, 1]),
    ],
    "glue": [{"bodies": ["wall"], "ground": True, "material": "concrete"}],
}


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def keeping(take: str, *patterns: str) -> list[str]:
    return ["--take", take, *(f"--keep={pattern}" for pattern in patterns)]


def matrices(scene: Scene, *flags: str) -> np.ndarray:
    bake(scene, "out.npy", *flags)
    return np.load("out.npy")


def attempt(scene: Scene, *flags: str) -> subprocess.CompletedProcess[str]:
    return run("bake", "-", "-o", "out.npy", *flags, input=json.dumps(scene))


def replays(scene: Scene, *flags: str) -> dict[str, Any]:
    done = run("convert", "-", "-o", "kept.json", *flags, input=json.dumps(scene))
    assert done.returncode == 0, done.stderr
    return {replay["body"]: replay for replay in json.loads(Path("kept.json").read_text()).get("replays", [])}


def thrown(spin: float = 3, **settings: Any) -> Scene:
    body = {"id": "box", "shape": BOX, "velocity": [3, 0, 4], "angular_velocity": [0, 0, spin]}
    return {"settings": {"to": 1, "ground": {"enabled": False}, **settings}, "bodies": [body]}


def with_intruder(scene: Scene) -> Scene:
    return scene | {"bodies": [ball("intruder", [-2, 0.5, 0.3], mass=50, velocity=[6, 0, 0]), *scene["bodies"]]}


@pytest.mark.parametrize("source", ["take.jsonl", "take.csv", "cache", "server"])
@pytest.mark.parametrize("settings", [{}, {"samples": 3, "from": 0.1, "first_frame": 1001, "fps": 23.976}])
def test_kept_bodies_repeat_the_take_to_the_bit_and_push_a_newcomer(
    source: str, settings: Scene, request: pytest.FixtureRequest
) -> None:
    scene = heap(12, to=1.5)
    scene["settings"] |= settings
    where = ["--cache", "cache"] if source == "cache" else []
    take = bake(scene, "take.npy", "-o", "take.jsonl", "-o", "take.csv", *where).get("job", source)
    if source == "server":
        server = request.getfixturevalue("server")
        take, where = server.finish(scene).id, ["--server", server.address]
    kept = matrices(with_intruder(scene), *keeping(take, "box*"), *where)
    assert np.array_equal(kept[:, 1:], np.load("take.npy"))
    assert not np.array_equal(matrices(with_intruder(scene))[:, 1:], np.load("take.npy"))
    alone = matrices(with_intruder({"settings": scene["settings"], "bodies": []}))
    assert kept[-1, 0, 12] < alone[-1, 0, 12] - 0.5


def test_only_that_chunk_flies_left() -> None:
    ids = bake(WALL, "take.npy")["ids"]
    take = np.load("take.npy")
    chunk = int(np.argmax(take[12, :-1, 13]))
    pushed = WALL | {"forces": [{"body": ids[chunk], "acceleration": [-60, 0, 0], "start": 0.4, "duration": 0.2}]}
    redone = matrices(pushed, *keeping("take.npy", "*", f"{ids[chunk]}:12"))
    assert np.array_equal(np.delete(redone, chunk, axis=1), np.delete(take, chunk, axis=1))
    assert np.array_equal(redone[:13], take[:13])
    assert redone[-1, chunk, 12] < take[-1, chunk, 12] - 2


def test_a_fractured_body_stands_for_its_pieces_and_the_last_keep_wins() -> None:
    ids = bake(WALL, "take.jsonl")["ids"]
    kept = replays(WALL, *keeping("take.jsonl", "wall/1:9", "wall", "wall/2:30", "wall/3:0"))
    assert set(kept) == set(ids) - {"ball", "wall/3"}
    assert {name: replay["until"] for name, replay in kept.items() if "until" in replay} == {"wall/2": 1}
    assert kept["wall/2"]["keys"][-1]["time"] <= 31 / 30


@pytest.mark.parametrize(("record", "tolerance"), [([], 1e-4), (["--record", "velocities"], 1e-9)])
def test_a_body_is_let_go_with_its_velocity(record: list[str], tolerance: float) -> None:
    bake(thrown(), "take.jsonl", "-o", "take.npy", *record)
    assert abs(matrices(thrown(), *keeping("take.jsonl", "box:10")) - np.load("take.npy")).max() < tolerance


@pytest.mark.parametrize("source", ["job", "velocities"])
def test_a_fast_spin_keeps_its_direction_between_the_frames_and_after(source: str) -> None:
    flags = ["--cache", "cache"] if source == "job" else ["--record", "velocities"]
    take = bake(thrown(120), "take.jsonl", *flags).get("job", "take.jsonl")
    kept = matrices(thrown(120, samples=5), *keeping(take, "box:15"), *flags)
    assert abs(kept - matrices(thrown(120, samples=5))).max() < 0.01


def test_a_shard_with_a_far_origin_does_not_wobble_between_the_frames() -> None:
    def shard(**settings: Any) -> Scene:
        scene = thrown(10, **settings)
        corners = [[10 + x, y, z] for x in (-0.2, 0.2) for y in (-0.15, 0.15) for z in (-0.1, 0.1)]
        scene["bodies"][0]["shape"] = {"hull": {"points": corners}}
        return scene

    bake(shard(), "take.jsonl")
    error = (matrices(shard(samples=4), *keeping("take.jsonl", "box:20")) - matrices(shard(samples=4)))[:, 0]
    assert np.linalg.norm(10 * error[:, :3] + error[:, 12:15], axis=1).max() < 0.003


def test_a_body_at_rest_gets_no_keys() -> None:
    scene = drop(to=10)
    rest = bake(scene, "take.npy")["settled_frame"]
    assert len(replays(scene, *keeping("take.npy", "ball"))["ball"]["keys"]) < rest + 30
    late = replays(scene, *keeping("take.npy", "ball:250"))["ball"]
    assert (late["velocity"], late["keys"][-1]["time"] < 5) == ([0, 0, 0], True)


@pytest.mark.parametrize("take", ["take.jsonl", "take.npy"])
def test_bodies_are_let_go_where_a_shorter_take_ends(take: str) -> None:
    bake(thrown(), take)
    done = attempt(thrown(to=2), *keeping(take, "*"))
    assert '"box" will be let go at frame 30' in done.stderr
    assert abs(np.load("out.npy") - matrices(thrown(to=2))).max() < 1e-3
    assert np.array_equal(matrices(thrown(to=0.5), *keeping(take, "box:20")), matrices(thrown(to=0.5)))


def test_a_take_can_be_slowed_down() -> None:
    bake(thrown(), "take.jsonl", "-o", "take.npy")
    slow = thrown(retime=[{"frame": 120, "time": 1}])
    assert np.array_equal(matrices(slow, *keeping("take.jsonl", "*"))[::4], np.load("take.npy"))
    held = thrown(retime=[{"frame": 10, "time": 0.5}, {"frame": 20, "time": 0.5}, {"frame": 50, "time": 1}])
    for take in ("take.jsonl", "take.csv", "take.npy"):
        bake(held, take)
        assert np.array_equal(matrices(held, *keeping(take, "*")), matrices(held))


def test_a_body_is_not_let_go_before_its_own_release() -> None:
    scene = drop()
    scene["bodies"][0]["release_time"] = 1
    bake(scene, "take.npy")
    assert np.array_equal(matrices(scene, *keeping("take.npy", "ball:10")), np.load("take.npy"))


def test_the_scene_may_gain_lose_and_move_other_bodies() -> None:
    scene = heap(4, to=1)
    bake(scene, "take.jsonl", "-o", "take.npy")
    edited = with_intruder(copy.deepcopy(scene))
    del edited["bodies"][1]
    edited["bodies"][1]["position"] = [5, 5, 5]
    assert 'adding --keep "box1:0"' in attempt(edited, *keeping("take.jsonl", "*")).stderr
    done = attempt(edited, *keeping("take.jsonl", "*", "box1:0"))
    assert 'does not have "intruder", which will be simulated' in done.stderr
    assert np.array_equal(np.load("out.npy")[:, 2:], np.load("take.npy")[:, 2:])


@pytest.mark.parametrize("take", ["take.jsonl", "take.csv"])
def test_ids_may_have_colons_wildcards_and_quotes(take: str) -> None:
    ids = ["rig:12", "rig", "a[1]", "a1", '=a,"b"\r\n木', "'x", " rig "]
    scene = {"settings": {"to": 1}, "bodies": [ball(name, [i, 0, 9]) for i, name in enumerate(ids)]}
    bake(scene, take)
    assert list(replays(scene, *keeping(take, "*"))) == ids
    kept = replays(scene, *keeping(take, "rig:12", "a[1]:15", "rig:06"))
    assert {name: replay.get("until") for name, replay in kept.items()} == {"rig:12": None, "rig": 0.2, "a[1]": 0.5}


def test_the_output_may_replace_its_take_and_a_failure_leaves_it() -> None:
    bake(drop(), "out.npy")
    approved = Path("out.npy").read_bytes()
    assert attempt(drop(), *keeping("out.npy", "ball:99")).returncode == 2
    assert Path("out.npy").read_bytes() == approved
    bake(drop(gravity=[0, 0, -1]), "out.npy", *keeping("out.npy", "ball"))
    assert Path("out.npy").read_bytes() == approved


def test_submit_validate_and_batch_take_the_same_flags(server: Server) -> None:
    checksum = bake(drop(), "take.npy")["checksum"]
    Path("moon.json").write_text(json.dumps(drop(gravity=[0, 0, -1.6])))
    flags = ["moon.json", *keeping("take.npy", "ball")]
    assert server.wait_for_state(server.cli("submit", *flags).stdout.strip(), "succeeded").checksum == checksum
    assert json.loads(server.cli("validate", *flags, "--json").stdout)["cached"]
    tasks = json.loads(run("batch", *flags, "-o", "out", "--vary", "seed=1..3", "--json").stdout)["tasks"]
    assert [task["checksum"] for task in tasks] == [checksum] * 3


@pytest.mark.parametrize(
    ("take", "save"),
    [
        ("take.jsonl", lambda text: (text + "\n").replace("\n", "\r\n").encode("utf-16")),
        ("take.jsonl", lambda text: text.rstrip().encode("utf-8-sig")),
        ("take.csv", lambda text: ("Take 3\n" + text.replace(",", ";").replace(".", ",") + ";;\n").encode("utf-8-sig")),
        ("take.csv", lambda text: text.replace(",", " , ").encode()),
        ("take.csv", lambda text: text.replace(",", "\t").replace("\n", "\r").encode("utf-16")),
    ],
)
def test_a_take_as_other_programs_save_it_gives_the_same_bake(take: str, save: Any) -> None:
    checksum = bake(drop(), take)["checksum"]
    Path(take).write_bytes(save(Path(take).read_text()))
    assert bake(drop(), "out.npy", *keeping(take, "ball"))["checksum"] == checksum


def assert_refused(done: subprocess.CompletedProcess[str], words: str) -> None:
    assert (done.returncode, done.stdout, Path("out.npy").exists()) == (2, "", False), done.stderr
    assert words in done.stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--keep ball", "--keep requires --take"),
        ("--take take.npy", "--take requires --keep"),
        ("--take take.npy --keep bell", '"bell" matches no body'),
        ("--take take.npy --keep ball:1.5", "give the whole number of one frame"),
        ("--take take.npy --keep post", "only passive bodies or bones"),
        ("--take take.npy --keep tail/*", "only passive bodies or bones"),
        ("--take take.npy --keep ball:61", "has the frames 0 to 60, so --keep ball:61 is outside it"),
        ("--take take.jsonl --keep ball:-1", "has the frames 0 to 60"),
        ("--take take.jsonl --keep ball --fps 24", "has another fps"),
        ("--take take.npy --keep ball --fps 24", "another fps"),
        ("--take absent.npy --keep ball", "--take absent.npy: cannot be read"),
        ("--take take.glb --keep ball", "is not a .npy, .jsonl or .csv file"),
        ("--take speeds.npy --keep ball", "does not hold a bake's matrices"),
        ("--take hits.csv --keep ball", "is not a table of a bake's matrices"),
        (f"--take {'a' * 32} --keep ball", "give the --server or the --cache"),
        (f"--take {'a' * 32} --keep ball --cache cache", "a" * 32),
    ],
)
def test_bad_flags_are_refused(flags: str, words: str) -> None:
    scene = drop()
    scene["bodies"].append(ball("post", [3, 0, 0], kind="passive"))
    scene["rigs"] = [{"id": "tail", "bones": [{"id": "root"}]}]
    bake(scene, "take.npy", "-o", "take.jsonl", "--velocities", "speeds.npy", "--impacts", "hits.csv")
    assert_refused(attempt(scene, *flags.split()), words)


@pytest.mark.parametrize(
    ("take", "damage", "words"),
    [
        ("take.npy", lambda data: data[:-128], "is cut short"),
        ("take.npy", lambda data: b"", "is not a NumPy file"),
        ("take.npy", lambda data: data[:-8] + b"\xff" * 8, "has a damaged matrix"),
        ("take.jsonl", lambda data: data[:-20], "line 31 is cut short"),
        ("take.jsonl", lambda data: b"", "has no frames"),
        ("take.jsonl", lambda data: data + data, "frame 0 at 0 s cannot follow frame 30"),
        ("take.jsonl", lambda data: data.split(b"\n", 1)[1], "starts with frame 1"),
        ("take.jsonl", lambda data: data.replace(b'{"frame":9,', b"\0"), "is damaged"),
        ("take.jsonl", lambda data: data.replace(b"box", b"rock"), "has none of the bodies"),
        ("take.csv", lambda data: data[:-20], "the file is cut short"),
        ("take.csv", lambda data: data.rsplit(b"\n", 2)[0], "does not have the bodies of the first frame"),
    ],
)
def test_a_damaged_take_is_refused(take: str, damage: Any, words: str) -> None:
    bake(heap(3, to=1), take)
    Path(take).write_bytes(damage(Path(take).read_bytes()))
    assert_refused(attempt(heap(3, to=1), *keeping(take, "*")), words)


def test_a_npy_take_of_another_scene_is_refused() -> None:
    bake(heap(3, to=1), "take.npy")
    assert_refused(attempt(heap(4, to=1), *keeping("take.npy", "box0")), "its number of bodies is 3")
    other = heap(3, to=1)
    other["bodies"][1:] = reversed(other["bodies"][1:])
    assert_refused(attempt(other, *keeping("take.npy", "box0")), "differs from the scene's for 2 of 3 bodies")
    blurred = heap(3, to=1)
    blurred["settings"]["samples"] = 2
    assert_refused(attempt(blurred, *keeping("take.npy", "box0")), "has 31 rows")


def test_an_unfinished_job_is_refused(server: Server) -> None:
    job = server.submit(endless())
    assert_refused(attempt(endless(), *keeping(job, "*"), "--server", server.address), "a job that has succeeded")
    server.rpc("CancelJob", job_id=job)
