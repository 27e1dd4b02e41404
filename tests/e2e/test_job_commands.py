"""`tumble submit`, `fetch` and the other job commands, as a farm script uses them."""

import json
import os
import re

import numpy as np
import pytest
import xxhash

from harness import ball, drop, endless, reference, run


def submit(server, scene, *flags):
    done = server.cli("submit", "-", *flags, input=json.dumps(scene))
    assert re.fullmatch("[0-9a-f]{32}\n", done.stdout), done.stderr
    return done.stdout.strip()


def run_json(server, *arguments):
    return json.loads(server.cli(*arguments, "--json").stdout)


@pytest.mark.parametrize(
    ("frames", "rows"),
    [("-2:3", slice(8, 14)), ("5", slice(15, 16)), ("45:", slice(55, None)), (":-10", slice(1)), (":", slice(None))],
)
def test_fetch_writes_a_range_and_summarises_the_whole_bake(server, tmp_path, frames, rows):
    matrices, summary = reference(drop(first_frame=-10), tmp_path)
    job = submit(server, drop(first_frame=-10))
    printed = run_json(
        server, "fetch", job, "-o", tmp_path / "part.npy", "-o", tmp_path / "part.jsonl", "--frames", frames
    )
    assert np.array_equal(np.load(tmp_path / "part.npy"), matrices[rows])
    numbers = [json.loads(line)["frame"] for line in (tmp_path / "part.jsonl").read_text().splitlines()]
    assert numbers == list(range(-10, 51)[rows])
    assert printed["range_checksum"] == xxhash.xxh64(matrices[rows].tobytes()).hexdigest()
    assert (printed["frames"], printed["first_frame"]) == (len(numbers), numbers[0])
    assert (printed["checksum"], printed["settled_frame"]) == (summary["checksum"], summary["settled_frame"])


def test_fetch_gets_its_frames_while_the_bake_is_still_running(server, tmp_path):
    done = server.cli("fetch", submit(server, endless()), "-o", tmp_path / "part.npy", "--frames", "0:1")
    assert re.fullmatch(r"Fetched 100 bodies over 2 frames to \S+; the bake is still running\.\n", done.stdout)
    assert np.load(tmp_path / "part.npy").shape == (2, 100, 16)


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--frames", "0:99"], 2, "no frame 99: the bake has frames 0 to 6"),
        (["--frames", "1-5"], 2, "give A:B"),
        (["--frames", ""], 2, "give A:B"),
        (["--frames", "0", "--require-settled"], 4, 'still moving: "ball"'),
    ],
)
def test_fetch_reports_a_bad_range_or_a_failed_gate(server, tmp_path, flags, status, words):
    done = server.cli("fetch", submit(server, drop(to=0.2)), "-o", tmp_path / "part.npy", *flags)
    assert (done.returncode, words in done.stderr) == (status, True)
    assert (tmp_path / "part.npy").exists() == (status == 4)


def test_a_second_bake_is_cached(server, tmp_path):
    (tmp_path / "shot.json").write_text(json.dumps(drop()))
    printed = [run_json(server, "bake", tmp_path / "shot.json", "-o", tmp_path / "out.npy") for _ in range(2)]
    assert [summary.pop("cached") for summary in printed] == [False, True]
    assert [summary.pop("reused_frames") for summary in printed] == [0, 61]
    assert printed[0] == printed[1]


def test_a_job_is_submitted_listed_cancelled_and_deleted(server, tmp_path):
    (tmp_path / "shot.json").write_text(json.dumps(drop()))
    done = server.cli("submit", tmp_path / "shot.json", "--request-id", "take 1").stdout.strip()
    assert submit(server, drop(), "--request-id", "take 1") == done
    assert re.search(r"label +shot.json\nstate +succeeded\n", server.cli("status", done, "--wait").stdout)
    slow = submit(server, endless(), "--priority", "-2", "--label", "red\x1b[31m")
    assert [(job["id"], job["priority"]) for job in run_json(server, "jobs")["jobs"]] == [(slow, -2), (done, 0)]
    table = server.cli("jobs", "--state", "running").stdout.splitlines()
    assert re.fullmatch(rf'{slow}  running +\d+/30001 +100  \S+Z  "red\\x1b\[31m"', table[1])
    assert "older jobs" in server.cli("jobs", "--limit", "1").stderr
    assert server.cli("cancel", slow, done).stdout == f"Cancelled {slow}.\n{done} has already succeeded.\n"
    assert [server.cli("status", slow, *flags).returncode for flags in ([], ["--wait"])] == [0, 1]
    deleted = server.cli("delete", slow, "typo", done)
    assert (deleted.returncode, 'there is no job "typo"' in deleted.stderr) == (1, True)
    assert run_json(server, "jobs") == {"jobs": []}


def test_a_job_id_with_control_characters_is_not_found(server):
    done = server.cli("status", "é\n-é")
    assert (done.returncode, "there is no job" in done.stderr) == (1, True)


def test_a_server_without_names_shows_no_owners(server):
    job = run_json(server, "status", submit(server, drop()))
    assert (job["owner"], job["project"]) == ("", "")
    assert "owner" not in server.cli("status", job["id"]).stdout
    assert server.cli("jobs").stdout.split()[:6] == ["JOB", "STATE", "FRAMES", "BODIES", "CREATED", "LABEL"]


def test_info_says_where_the_bakes_are_stored(start_server, data):
    server = start_server("--data-dir", data, "--workers", 3)
    info, text = run_json(server, "info"), server.cli("info").stdout
    assert set(info) == set(server.rpc("GetServerInfo").DESCRIPTOR.fields_by_name)
    assert (info["servers"], info["farm_workers"], info["role"], info["limits"]["owner_percent"]) == (1, 3, "admin", 80)
    assert ("in an object store" if info["farm"] else "in a data folder") in text
    assert ("1 server, with 3 workers" in text) == info["farm"]


def test_status_shows_why_a_job_failed(server):
    done = server.cli("status", submit(server, drop(gravity=[0, 0, 1e30])), "--wait", "--json")
    job = json.loads(done.stdout)
    assert (done.returncode, job["state"], job["error"]["code"]) == (1, "failed", "ABORTED")


def test_validate_needs_no_server():
    done = run("validate", "-", input=json.dumps({"bodies": [ball("sunk", [0, 0, 0])]}))
    assert (done.returncode, done.stdout) == (0, "Valid: 1 body over 91 frames, with 1 warning.\n")
    assert '"sunk"' in done.stderr
    done = run("validate", "-", input=json.dumps({"bodies": [ball("crate", [0, 0, 0], mass=0)]}))
    assert (done.returncode, "standard input: line 1: bodies[0].mass" in done.stderr) == (2, True)


def test_the_server_is_required_and_may_come_from_the_environment(server):
    assert (run("jobs").returncode, "--server is required" in run("jobs").stderr) == (2, True)
    assert run("jobs", env={**os.environ, "TUMBLE_SERVER": server.address}).returncode == 0
    assert run("jobs", "--server", server.address, env={**os.environ, "TUMBLE_SERVER": "nowhere"}).returncode == 0
