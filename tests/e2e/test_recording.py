"""Velocities, impacts and bakes that end at rest: in files, on the wire and on the disk."""

import csv
import json

import grpc
import numpy as np
import pytest

from harness import SANITIZED, Received, bake, ball, drop, failure, heap, reference, run, wait_until

BOTH = {"velocities": True, "impacts": True}


def with_settings(scene, **settings):
    return {**scene, "settings": {**scene["settings"], **settings}}


def extras_of(got):
    velocities = b"".join(chunk.velocity_bytes or np.array(chunk.velocities).tobytes() for chunk in got.chunks)
    return velocities, [(chunk.frame, impact) for chunk in got.chunks for impact in chunk.impacts]


def test_the_files_hold_a_fall_and_its_bounces_and_the_matrices_are_the_same(tmp_path):
    matrices, summary = reference(drop(), tmp_path)
    extras = ("--velocities", tmp_path / "v.npy", "--impacts", tmp_path / "i.csv", "-o", tmp_path / "out.jsonl")
    recorded = bake(drop(), tmp_path / "out.npy", *extras)
    assert (recorded["checksum"], recorded["report"]) == (summary["checksum"], summary["report"])
    assert np.array_equal(np.load(tmp_path / "out.npy"), matrices)

    velocities = np.load(tmp_path / "v.npy")
    assert velocities.shape == (61, 1, 6)
    assert velocities[6, 0] == pytest.approx([0, 0, -9.80665 * 0.2, 0, 0, 0])
    rows = list(csv.DictReader((tmp_path / "i.csv").read_text().splitlines()))
    speed = (2 * 9.80665 * 0.75) ** 0.5
    assert [rows[0][key] for key in ("frame", "a", "b")] == ["12", "ball", ""]
    numbers = [float(rows[0][key]) for key in ("time", "z", "impulse_z", "speed")]
    assert numbers == pytest.approx([speed / 9.80665, 0, 1.1 * speed, speed], abs=1e-4)

    lines = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [line["velocities"]["ball"] for line in lines] == velocities[:, 0].tolist()
    impacts = [impact for line in lines for impact in line["impacts"]]
    assert [(i["time"], i["b"], i["impulse"][2]) for i in impacts] == [
        (float(row["time"]), None, float(row["impulse_z"])) for row in rows
    ]
    bake(drop(), tmp_path / "out.npy", "--impacts", tmp_path / "i.csv", "--min-impact-speed", 1)
    assert (len(rows), len((tmp_path / "i.csv").read_text().splitlines())) == (2, 1 + 1)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--velocities", "v.csv"], "must end in .npy"),
        (["--impacts", "i.npy"], "must end in .csv"),
        (["--velocities", "./out.npy"], "twice"),
        (["--record", "sound"], "--record"),
    ],
)
def test_a_wrong_request_is_refused(tmp_path, flags, words):
    done = run("bake", "-", "-o", "out.npy", *flags, input=json.dumps(drop()), cwd=tmp_path)
    assert (done.returncode, words in done.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_a_job_has_only_what_was_asked_for_when_it_was_submitted(server, tmp_path):
    job_id = server.cli("submit", "-", "--record", "Velocities", input=json.dumps(drop())).stdout.strip()
    fetch = ("fetch", job_id, "-o", tmp_path / "out.npy", "--frames", "6:7")
    assert server.cli(*fetch, "--velocities", tmp_path / "v.npy").returncode == 0
    assert np.load(tmp_path / "v.npy")[:, 0, 2] == pytest.approx([-9.80665 * 6 / 30, -9.80665 * 7 / 30])
    done = server.cli(*fetch, "--impacts", tmp_path / "i.csv")
    assert (done.returncode, "--record impacts" in done.stderr) == (1, True)
    plain = Received(server.call(drop()))
    assert (plain.summary.cached, extras_of(plain)) == (False, (b"", []))


@pytest.mark.skipif(SANITIZED, reason="slow there")
def test_many_impacts_in_one_frame_come_in_small_messages(server, tmp_path):
    count = 20_000
    bodies = [ball(f"{i}", [i % 200, i // 200, 0.26], velocity=[0, 0, -1 - i / count]) for i in range(count)]
    scene = {"settings": {"to": 0.04, "substeps": 4, "record": BOTH}, "bodies": bodies}
    got = Received(server.call(scene))
    velocities, impacts = extras_of(got)
    assert sorted(impact.a for _, impact in impacts) == list(range(count))
    assert [impact.time for _, impact in impacts] == sorted(impact.time for _, impact in impacts)
    files = ("--velocities", tmp_path / "v.npy", "--impacts", tmp_path / "i.csv")
    assert bake(scene, tmp_path / "out.npy", *files, "--server", server.address)["checksum"] == got.summary.checksum
    assert np.load(tmp_path / "v.npy").tobytes() == velocities
    assert len((tmp_path / "i.csv").read_text().splitlines()) == 1 + count


def test_velocities_impacts_and_the_report_survive_a_kill_and_damage(start_server, data):
    scene = with_settings(heap(20, to=20), record=BOTH)
    whole = Received(start_server().call(scene))
    server = start_server("--data-dir", data, "--checkpoint-interval", 0)
    job_id = server.submit(scene)
    wait_until(lambda: server.job(job_id).solved_frames > 5)
    server.kill()
    server = start_server("--data-dir", data)
    got = server.fetch(job_id)
    assert (extras_of(got), got.report) == (extras_of(whole), whole.report)

    if server.farm:
        return  # tests/deploy/test_farm_storage.py damages a farm's objects.
    for count, name in enumerate(["extras.data", "extras.index"], 1):
        path = next(data.glob(f"bakes/*/{name}"))
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)
        assert extras_of(server.fetch(job_id)) == extras_of(whole)
        assert len(server.log("^solving the bake again")) == count


def test_until_settled_ends_every_output_at_rest(tmp_path):
    matrices, whole = reference(drop(to=5), tmp_path)
    outputs = [word for kind in ("jsonl", "usda") for word in ("-o", tmp_path / f"out.{kind}")]
    cut = bake(drop(to=5), tmp_path / "out.npy", "--until-settled", "--velocities", tmp_path / "v.npy", *outputs)
    frames = whole["settled_frame"] + 16
    assert (cut["frames"], cut["settled_frame"], cut["steps"]) == (frames, whole["settled_frame"], 20 * (frames - 1))
    assert np.array_equal(np.load(tmp_path / "out.npy"), matrices[:frames])
    assert len(np.load(tmp_path / "v.npy")) == len((tmp_path / "out.jsonl").read_text().splitlines()) == frames
    assert f"endTimeCode = {frames - 1}\n" in (tmp_path / "out.usda").read_text()
    short = bake(drop(to=0.2), tmp_path / "out.npy", "--until-settled")
    assert (short["frames"], short["settled"]) == (7, False)


def test_a_job_that_ends_at_rest_reports_its_frame_count_and_has_no_later_frames(start_server, data, tmp_path):
    server = start_server("--data-dir", data)
    job_id = server.submit(drop(to=5, until_settled=True))
    got = server.fetch(job_id)
    assert (got.header.frame_count, got.header.until_settled) == (151, True)
    frames = server.job(job_id).frame_count
    assert len(got.frames) == got.summary.frame_count == frames < 40
    server.stop()

    server = start_server("--data-dir", data)
    for options in ({"first_frame": frames}, {"last_frame": frames}):
        code, message = failure(server.stream(job_id, **options))
        assert (code, f"has frames 0 to {frames - 1}" in message) == (grpc.StatusCode.OUT_OF_RANGE, True)
    assert server.cli("fetch", job_id, "-o", tmp_path / "out.npy", "--frames", "5:").returncode == 0
    assert np.array_equal(np.load(tmp_path / "out.npy"), got.matrices[5:])
