"""Samples, retime, spins and marks, as a stream and the Python package deliver them."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import grpc
import numpy as np
import pytest

from harness import Received, Server, bake, ball, change_catalog, drop, endless, failure, heap, rain, run
from python_package import tumble
from python_relay import Messages, relayed

Scene = dict[str, Any]
StartServer = Callable[..., Server]
SLOW_MOTION = [{"frame": 10, "time": 0}, {"frame": 15, "time": 0.5}, {"frame": 35, "time": 0.7}]


def slow_heap() -> Scene:
    scene: Scene = heap(10, to=1)
    scene["settings"] |= {"samples": 4, "first_frame": 10, "retime": SLOW_MOTION}
    scene["settings"]["record"] = {"velocities": True, "impacts": True}
    return scene


def wheels(*spins: float, **settings: object) -> Scene:
    bodies = [ball(f"wheel{i}", [i, 0, 5], angular_velocity=[0, spin, 0]) for i, spin in enumerate(spins)]
    return {"settings": {"to": 0.2, **settings}, "bodies": bodies}


def spinning(got: Received) -> list[list[int]]:
    return [list(chunk.spins.bodies) for chunk in got.chunks]


def test_each_sample_has_its_frame_and_the_time_that_it_shows(server: Server) -> None:
    job = server.finish(slow_heap())
    got = server.fetch(job.id)
    assert (got.header.samples, got.header.frame_count, got.summary.frame_count, job.solved_frames) == (4, 26, 26, 26)
    assert [(chunk.frame, chunk.sample) for chunk in got.chunks] == [(10 + i // 4, i % 4) for i in range(101)]
    times = np.interp(np.arange(101) / 4, [0, 5, 25], [0, 0.5, 0.7])
    assert [chunk.time for chunk in got.chunks] == pytest.approx(times)
    assert server.fetch(job.id, first_frame=13, last_frame=20).chunks == got.chunks[12:41]
    assert server.fetch(job.id, first_frame=35).chunks == got.chunks[-1:]


def test_a_sampled_bake_survives_a_crash_and_the_loss_of_its_row(start_server: StartServer, data: Path) -> None:
    scene = slow_heap()
    scene["settings"]["samples"] = 20
    expected = Received(start_server().call(scene))
    server = start_server("--data-dir", data, "--checkpoint-interval", 0)
    job_id = server.submit(scene)
    server.fetch(job_id, last_frame=12, allow_partial_summary=True)
    server.kill()
    server = start_server("--data-dir", data)
    assert Received(server.rpc("StreamJob", job_id=job_id)).chunks == expected.chunks
    server.stop()
    change_catalog(data, "DELETE FROM bakes")
    assert Received(start_server("--data-dir", data).call(scene)).chunks == expected.chunks


def test_only_a_body_that_turns_far_between_samples_has_a_spin(server: Server) -> None:
    got = Received(server.call(wheels(8.9, 120, 0, -9.1)))
    assert spinning(got) == [[1, 3]] * 7
    assert list(got.chunks[3].spins.angular_velocities) == pytest.approx([0, 120, 0, 0, -9.1, 0])
    assert spinning(Received(server.call(wheels(8.9, 120, 0, -9.1, samples=2)))) == [[1]] * 13
    retime = [{"frame": 3, "time": 0.003}, {"frame": 4, "time": 0.1}, {"frame": 7, "time": 0.103}]
    assert spinning(Received(server.call(wheels(5, retime=retime)))) == [[], [], [], [0], [0], [], [], []]


def test_a_spin_is_sent_with_the_block_of_its_body(server: Server) -> None:
    scene = rain(8200, to=0.03)
    for index in (5, 8195):
        scene["bodies"][index]["angular_velocity"] = [50, 0, 0]
    assert spinning(Received(server.call(scene))) == [[5], [8195]] * 2


def test_a_stored_bake_without_spins_streams(start_server: StartServer, data: Path) -> None:
    stored = Path(__file__).parents[1] / "stored/version-1"
    shutil.copytree(stored / "data", data)
    job = next(job for job in json.loads((stored / "expected.json").read_text()) if job["request_id"] == "finished")
    got = start_server("--data-dir", data).fetch(job["id"])
    assert (got.header.samples, any(spinning(got))) == (1, False)
    assert [chunk.time for chunk in got.chunks] == [i / got.header.fps for i in range(len(got.chunks))]


@pytest.mark.parametrize(
    ("flags", "scene", "words"),
    [
        (("--max-output-size", 61 * 128), drop(samples=2), "has 15488 bytes of matrices"),
        (("--max-frames", 100), drop(retime=[{"frame": 10, "time": 4}]), "has 121 frames to solve"),
        (("--max-frames", 100), drop(retime=[{"frame": 100, "time": 1}]), "has 101 frames,"),
        ((), drop(retime=[{"frame": i, "time": i / 30} for i in range(65_537)]), "the limit is 65536"),
        (
            ("--max-items", 7),
            {
                "settings": {"retime": [{"frame": 9, "time": 1}], "gravity_keys": [{"gravity": [0, 0, 1]}]},
                "bodies": [ball("a", [0, 0, 1], animated=[{"start": 1}])],
                "targets": [{"body": "a", "time": 1, "position": [0, 0, 0]}],
                "replays": [{"body": "a", "keys": [{}]}],
                "fields": [{"keys": [{}]}],
            },
            "has 8 keys, parts and other items",
        ),
    ],
    ids=range(5),
)
def test_the_limits_count_samples_solved_frames_and_lists(
    start_server: StartServer, flags: tuple[object, ...], scene: Scene, words: str
) -> None:
    code, message = failure(start_server(*flags).call(scene))
    assert (code, words in message) == (grpc.StatusCode.INVALID_ARGUMENT, True), message


def test_validating_does_not_solve_up_to_a_late_first_frame(server: Server) -> None:
    scene = endless()
    scene["settings"]["retime"] = [{"frame": 0, "time": 900}, {"frame": 9, "time": 901}]
    assert server.rpc("ValidateScene", scene=scene).frame_count == 10


def keep_chunks(count: int) -> Callable[[Messages], None]:
    def edit(messages: Messages) -> None:
        chunks = [chunk for message in messages for chunk in message.frames.chunks]
        messages[1:] = [type(messages[0])(frames={"chunks": chunks[:count]})]

    return edit


def test_python_has_a_row_for_each_sample_however_often_the_stream_drops(server: Server) -> None:
    sent = Received(server.call(slow_heap()))
    with relayed(server, keep_chunks(6), keep_chunks(1), keep_chunks(8), lambda _: None) as client:
        got = client.bake(slow_heap())
    assert (got.samples, list(got.frames)) == (4, [chunk.frame for chunk in sent.chunks])
    assert got.times.tolist() == [chunk.time for chunk in sent.chunks]
    assert np.array_equal(got.matrices.swapaxes(2, 3).reshape(101, -1, 16), sent.matrices)
    assert got.velocities.reshape(101, -1).tolist() == [list(chunk.velocities) for chunk in sent.chunks]
    assert len(got.impacts) == sum(len(chunk.impacts) for chunk in sent.chunks) > 0
    assert (got.summary.frame_count, got.summary.reused_frames) == (26, 26)
    with tumble.Client(server.address) as client:
        part = client.stream_job(client.submit(slow_heap()), first_frame=11, last_frame=12)
        assert [(frame.number, frame.sample) for frame in part] == [(11, 0), (11, 1), (11, 2), (11, 3), (12, 0)]


def test_python_ends_a_sampled_bake_at_rest(server: Server) -> None:
    with tumble.Client(server.address) as client:
        got = client.bake(drop(to=60, samples=3, until_settled=True))
    assert len(got.frames) == len(got.matrices) == 3 * got.frames[-1] + 1 < 300


def test_every_mark_is_reported_and_a_missed_one_is_a_warning(server: Server, tmp_path: Path) -> None:
    targets = [
        {"body": "hero", "time": 1, "position": [1, 0, 5]},
        {"body": "weak", "time": 1, "position": [1, 3, 5], "max_acceleration": 1},
    ]
    scene = {"settings": {"to": 1, "gravity": [0, 0, 0]}, "targets": targets}
    scene["bodies"] = [ball("hero", [0, 0, 5]), ball("weak", [0, 3, 5])]
    hero, weak = bake(scene, tmp_path / "out.npy")["report"]["marks"]
    assert (hero["body"], hero["frame"], hero["miss"] < 1e-3, 2 <= hero["push"] <= 3.3) == ("hero", 30, True, True)
    assert (weak["miss"], weak["push"]) == pytest.approx((0.5, 1), abs=0.01)
    done = run("bake", "-", "-o", tmp_path / "out.npy", input=json.dumps(scene))
    marks, missed = (line for line in done.stdout.splitlines() if "marks  " in line)
    assert ('"hero" at frame 30 (miss ' in marks, "push 1 m/s²" in missed, "hero" in missed) == (True, True, False)
    with tumble.Client(server.address) as client, pytest.warns(tumble.SceneWarning) as caught:
        report = client.bake(scene).report
    assert report.marks == (tumble.Mark(**hero), tumble.Mark(**weak))
    assert f"tumble: warning: {caught[0].message}\n".replace("'", '"') == done.stderr
