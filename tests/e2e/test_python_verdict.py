"""The Python package's reports, velocities and impacts, and its bakes that end at rest."""

# ruff: noqa: F811 (the fixtures are imported)

import csv
import dataclasses
import json
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from harness import Server, bake, ball, drop, endless, heap, overstretched_chain, rain, reference, run, to_message
from python_package import as_npy, client, programs, tumble  # noqa: F401
from python_relay import Messages, change, cut, relay_address, relayed

ALL = {"velocities": True, "impacts": True}


def faulty() -> dict[str, Any]:
    """A scene that causes an entry in each list of the report, except for joint conflicts and pass-throughs."""
    floor = {"id": "floor", "kind": "KIND_PASSIVE", "shape": {"box": {"half": [3, 3, 0.5]}}, "position": [0, 0, -0.5]}
    scene = heap(5, 1)
    scene["settings"] |= {"first_frame": 101, "ground": {"enabled": False}}
    scene["bodies"] += [floor, ball("sunk", [-2, -2, 0.05]), ball("lost", [9, 0, 0])]
    return scene


def stack() -> dict[str, Any]:
    """A scene that comes to rest long before its end, after impacts on the ground and on the first body."""
    box = {"box": {"half": [0.3, 0.3, 0.1]}}
    bodies = [{"id": f"box{i}", "shape": box, "position": [0, 0, 0.5 + i]} for i in range(3)]
    return {"settings": {"to": 20, "first_frame": 101, "until_settled": True, "record": ALL}, "bodies": bodies}


def as_json(report: tumble.Report) -> Any:
    return json.loads(json.dumps(dataclasses.asdict(report), default=np.ndarray.tolist))


def recorded(scene: dict[str, Any], folder: Path) -> tuple[np.ndarray, np.ndarray, list[tumble.Impact]]:
    """The command line's matrices, velocities and impacts."""
    bake(scene, folder / "m.npy", "--velocities", folder / "v.npy", "--impacts", folder / "i.csv")
    impacts = []
    for frame, time, a, b, *rest in list(csv.reader((folder / "i.csv").read_text().splitlines()))[1:]:
        numbers = tuple(map(float, rest))
        impacts.append(tumble.Impact(int(frame), float(time), a, b or None, numbers[:3], numbers[3:6], numbers[6]))
    return np.load(folder / "m.npy"), np.load(folder / "v.npy"), impacts


@pytest.mark.filterwarnings("ignore:.*start overlapped")
def test_the_report_is_the_command_lines_on_every_path(client: tumble.Client, tmp_path: Path) -> None:
    scene = faulty()
    expected = reference(scene, tmp_path)[1]["report"]
    assert all(value for key, value in expected.items() if key not in ("joint_conflicts", "pass_throughs", "marks"))
    report, job = client.bake(scene).report, client.wait(client.submit(scene))
    assert as_json(report) == expected
    others = [client.stream(scene), client.stream_job(job), client.fetch(job, first_frame=105, last_frame=106)]
    assert {other.report for other in others} == {report} == {pickle.loads(pickle.dumps(report))}
    assert report != dataclasses.replace(report, kinetic_energy=report.kinetic_energy + 1)
    with pytest.raises(ValueError, match="read-only"):
        report.kinetic_energy[0] = 1


def test_joints_that_are_forced_open_give_one_warning(client: tumble.Client, tmp_path: Path) -> None:
    with pytest.warns(tumble.SceneWarning, match=r"forced open .*and 10 more") as caught:
        baked = client.bake(overstretched_chain())
    assert [(str(each.message), each.filename) for each in caught] == [(baked.warnings[0], __file__)]
    assert as_json(baked.report) == reference(overstretched_chain(), tmp_path)[1]["report"]


@pytest.mark.parametrize(
    ("gap", "angle", "amount"),
    [(0.0452, 1e-9, "45.2 mm"), (1e-9, 0.5, "0.5 rad"), (12.5, 0.25, "12500 mm and 0.25 rad"), (2e-5, 0, "0.02 mm")],
)
def test_a_conflict_is_worded_as_on_the_command_line(
    server: Server, tmp_path: Path, gap: float, angle: float, amount: str
) -> None:
    conflict = {"joint": "knee\x1b[2J", "frame": 7, "gap": gap, "angle": angle, "a": "shin"}
    edit = change(-1, "summary", report={"joint_conflicts": [conflict]})
    with relay_address(server, edit) as address:
        done = run("bake", "-", "-o", tmp_path / "out.npy", "--server", address, input=json.dumps(drop()))
    assert done.stderr.startswith(rf'tumble: warning: joint "knee\x1b[2J" was forced open by {amount} from frame 7; ')
    assert done.stdout.endswith(f'joints forced open     "knee\\x1b[2J" by {amount} from frame 7\n')
    with relayed(server, edit) as client:
        stream = client.stream(drop())
        with pytest.warns(tumble.SceneWarning) as caught:
            frames = [*stream, *stream]  # Reading past the end must not warn again.
    assert (len(frames), stream.report.joint_conflicts) == (61, (tumble.JointConflict(**conflict, b=None),))
    assert [f"tumble: warning: {each.message}\n" for each in caught] == [done.stderr.replace('"', "'")]
    assert stream.warnings == (str(caught[0].message),)


def test_pass_throughs_are_listed_warned_of_and_gated(server: Server, tmp_path: Path) -> None:
    passes = [{"a": "rock", "b": "wall", "frame": 7}, {"a": "pebble", "b": None, "frame": 9}]
    edit = change(-1, "summary", report={"pass_throughs": passes})

    def cli(*flags: str) -> Any:
        with relay_address(server, edit) as address:
            return run("bake", "-", "-o", tmp_path / "out.npy", "--server", address, *flags, input=json.dumps(drop()))

    listed = '"rock" through "wall" at frame 7, "pebble" through the ground at frame 9\n'
    done = cli("--max-pass-throughs=2")
    assert (done.returncode, done.stdout.endswith(f"\n  passed through         {listed}")) == (0, True)
    assert done.stderr.startswith('tumble: warning: body "rock" passed through "wall" at frame 7 (and 1 more); ')
    for gate, words in (
        ("--max-pass-throughs 1", "passed through: "),
        ("--max-overlap 9", "bodies passed through each"),
    ):
        failed = cli(*gate.split(), "--json")
        assert (failed.returncode, failed.stderr.endswith(listed)) == (4, True)
        assert f"tumble: {gate} is not met; {words}" in failed.stderr
    summary = json.loads(failed.stdout)
    assert (summary["report"]["pass_throughs"], f"tumble: warning: {summary['warnings'][0]}\n") == (passes, done.stderr)

    with relayed(server, edit) as client, pytest.warns(tumble.SceneWarning) as caught:
        baked = client.bake(drop())
    assert baked.report.pass_throughs == tuple(tumble.PassThrough(**each) for each in passes)
    assert [f"tumble: warning: {each.message}\n" for each in caught] == [done.stderr.replace('"', "'")]


@pytest.mark.parametrize(
    ("figures", "words"),
    [
        ({"point_speed": 0.0041, "rest_speed": 0.0025}, "4.1 mm/s, at rest under 2.5 mm/s"),
        ({"point_speed": 0.00250012, "rest_speed": 0.0025}, "2.5001 mm/s, at rest under 2.5 mm/s"),
        ({"point_speed": 12.99, "rest_speed": 0.0025}, "13 m/s, at rest under 2.5 mm/s"),
        ({"point_speed": 0.0025, "rest_speed": 0.0025}, "slow, but not in balance"),
        ({"speed": 0.00123, "spin": 0.0612}, "1.23 mm/s, 0.0612 rad/s"),
        ({"speed": 1e-17, "spin": 2}, "0 m/s, 2 rad/s"),
    ],
)
def test_the_verdict_says_why_a_body_is_still_moving(
    server: Server, tmp_path: Path, figures: dict[str, float], words: str
) -> None:
    mover = {"body": "ring", "frame": 60, "speed": 0, "spin": 0, **figures}
    edit = change(-1, "summary", report={"moving": [mover]})
    with relay_address(server, edit) as address:
        done = run("bake", "-", "-o", tmp_path / "out.npy", "--server", address, input=json.dumps(drop()))
    assert f'  still moving           "ring" ({words})\n' in done.stdout
    with relayed(server, edit) as client:
        assert client.bake(drop()).report.moving == (tumble.Mover(**mover),)


def test_a_large_report_is_joined_once_after_a_drop(server: Server, tmp_path: Path) -> None:
    scene = rain(4000, 0.1, prefix="x" * 600)

    def has_more(messages: Messages) -> None:
        assert sum(message.HasField("more_report") for message in messages) > 1

    with relayed(server, cut(-1), has_more) as client:
        report = client.bake(scene).report
    assert (len(report.moving), report.deepest_overlap) == (4000, None)
    assert as_json(report) == reference(scene, tmp_path)[1]["report"]


def test_unknown_and_unrecorded_results_are_none(client: tumble.Client) -> None:
    job = client.submit(endless())
    part, frame = client.fetch(job, last_frame=0), next(client.stream_job(job))
    assert [part.report, part.summary.frame_count, part.velocities, part.impacts] == [None] * 4
    assert [frame.velocities, frame.impacts] == [None] * 2
    client.cancel(job)
    quiet = client.bake(drop(record={"impacts": True, "min_impact_speed": 99}))
    assert (quiet.velocities, list(quiet.impacts), quiet.impacts.point.shape) == (None, [], (0, 3))
    assert client.bake(drop(record={"velocities": True})).impacts is None
    with pytest.warns(tumble.SceneWarning):
        empty = client.bake({"settings": {"record": ALL}})
    assert (empty.velocities.shape, len(empty.impacts)) == ((91, 0, 6), 0)


def test_the_settings_are_typed() -> None:
    settings = tumble.Settings(until_settled=True, record=tumble.Record(impacts=True, min_impact_speed=2))
    written = {"settings": {"untilSettled": True, "record": {"impacts": True, "min_impact_speed": 2}}}
    assert tumble.Scene(settings=settings).to_message() == to_message(written)
    assert tumble.load(written).settings == settings


def test_a_bake_that_ends_at_rest_gives_the_command_lines_arrays(client: tumble.Client, tmp_path: Path) -> None:
    matrices, velocities, impacts = recorded(stack(), tmp_path)
    assert {None, "box0"} <= {impact.b for impact in impacts} | {impact.a for impact in impacts}
    numbers = range(101, 101 + len(matrices))
    stream = client.stream(stack())
    assert (stream.until_settled, len(stream.frames)) == (True, 601)
    frames = list(stream)
    assert (stream.frames, stream.summary.frame_count, len(numbers) < 100) == (numbers, len(numbers), True)
    assert np.array_equal([frame.velocities for frame in frames], velocities)
    assert [impact for frame in frames for impact in frame.impacts] == impacts

    job = client.submit(stack())
    for first, last, rows in [(None, None, slice(None)), (112, None, slice(11, None)), (112, 120, slice(11, 20))]:
        part = client.fetch(job, first_frame=first, last_frame=last)
        assert (part.frames, len(part.times)) == (numbers[rows], len(numbers[rows]))
        assert np.array_equal(as_npy(part.matrices), matrices[rows])
        assert np.array_equal(part.velocities, velocities[rows])
        assert list(part.impacts) == [impact for impact in impacts if impact.frame in numbers[rows]]
    for beyond in ({"first_frame": numbers.stop}, {"last_frame": numbers.stop}):
        with pytest.raises(tumble.InvalidInputError, match=f"no frame {numbers.stop}"):
            client.fetch(job, **beyond)


def test_impacts_are_selected_as_arrays_are(client: tumble.Client) -> None:
    impacts = client.bake(stack()).impacts
    each = list(impacts)
    assert [impacts[0], impacts[np.int64(-1)], *impacts[1:3]] == [each[0], each[-1], *each[1:3]]
    assert 0 < len(impacts[impacts.a == "box1"]) == sum(impact.a == "box1" for impact in each) < len(each)
    assert impacts[np.argsort(impacts.speed)][-1].speed == max(impact.speed for impact in each)
    with pytest.raises(IndexError):
        impacts[len(each)]


def test_a_drop_after_the_last_frame_at_rest_repeats_nothing(server: Server, tmp_path: Path) -> None:
    matrices, velocities, impacts = recorded(stack(), tmp_path)

    def before_the_summary(messages: Messages) -> None:
        assert messages.pop().HasField("summary")

    with relayed(server, cut(1), before_the_summary, before_the_summary, lambda _: None) as client:
        whole = client.bake(stack())
    assert np.array_equal(as_npy(whole.matrices), matrices)
    assert np.array_equal(whole.velocities, velocities)
    assert (list(whole.impacts), len(whole.frames)) == (impacts, len(matrices))


def test_a_drop_within_or_after_a_frames_impacts_loses_and_repeats_none(server: Server, tmp_path: Path) -> None:
    bodies = [ball(f"b{i}", [i % 100, i // 100, 0.3], velocity=[0, 0, -3]) for i in range(9000)]
    scene = {"settings": {"to": 1 / 30, "substeps": 4, "record": ALL}, "bodies": bodies}
    _, velocities, impacts = recorded(scene, tmp_path)
    assert len(impacts) == 9000

    def after_the_first_impacts(messages: Messages) -> None:
        at = next(at for at, message in enumerate(messages) if any(chunk.impacts for chunk in message.frames.chunks))
        assert messages[at].frames.chunks[-1].body_count == 0
        del messages[at + 1 :]

    with relayed(server, after_the_first_impacts, cut(-1), lambda _: None) as client:
        whole = client.bake(scene)
    assert list(whole.impacts) == impacts
    assert np.array_equal(whole.velocities, velocities)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (change(1, "chunk", velocity_bytes=bytes(8)), "velocities are missing"),
        (change(1, "chunk", impacts=[{"b": 3, "point": [0] * 3, "impulse": [0] * 3}]), "an impact is malformed"),
        (change(1, "chunk", impacts=[{"point": [0] * 2, "impulse": [0] * 4}]), "an impact is malformed"),
        (change(-1, "summary", frame_count=500), "ended early"),
        (change(-1, "summary", checksum="0" * 16), "do not match their checksum"),
    ],
)
def test_a_damaged_stream_is_refused(server: Server, edit: Callable[[Messages], None], words: str) -> None:
    with relayed(server, edit) as client, pytest.raises(tumble.DataLossError, match=words):
        client.bake(stack())
