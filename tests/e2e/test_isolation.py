"""One demanding job, stalled log reader or hung disk must not affect the other jobs."""

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

from faults import faulty
from harness import (
    METRICS,
    PATIENCE,
    SANITIZED,
    TUMBLE_SERVER,
    Received,
    ball,
    drop,
    endless,
    failure,
    folder_only,
    free_address,
    heap,
    rain,
    reference,
    run,
    wait_until,
)
from tumble.v1 import job_pb2

Code = grpc.StatusCode
MIB = 2**20


def memory_hog(count, to=1):
    """A small scene that needs 1.7 MiB per body, because each has 9,261 child shapes at a different scale."""

    def compound(shape, step):
        return {"compound": {"parts": [{"shape": shape, "position": [k * step, 0, 0]} for k in range(21)]}}

    shapes = {"a": compound({"sphere": {"radius": 0.01}}, 0.03), "b": compound({"ref": "a"}, 1)}
    shapes["c"] = compound({"ref": "b"}, 30)
    bodies = [
        {"id": f"{i}", "shape": {"ref": "c"}, "position": [0, i * 5000, 0], "scale": [1 + i / 1000] * 3}
        for i in range(count)
    ]
    return {"settings": {"to": to, "ground": {"enabled": False}}, "shapes": shapes, "bodies": bodies}


def test_a_bake_over_the_memory_budget_fails_alone_and_reports_its_need(start_server):
    server = start_server("--max-memory", "200M", "--workers", 2, *METRICS)
    neighbour = server.submit(endless())
    job = server.wait_for_state(server.submit(memory_hog(1000)), "failed")
    assert job.error.code == Code.OUT_OF_RANGE.value[0]
    assert all(words in job.error.message for words in ("needs at least 18", "200 MiB (--max-memory)"))
    code, message = failure(lambda: server.rpc("ValidateScene", scene=memory_hog(1000)))
    assert (code, "--max-memory" in message) == (Code.OUT_OF_RANGE, True)
    assert Received(server.call(drop())).summary.settled
    assert [line["job"] for line in server.log("^started")].count(neighbour) == 1
    wait_until(lambda: 0 < server.metrics()["tumble_memory_bytes"] < 10 * MIB)
    assert SANITIZED or server.memory_mib() < 260


def test_a_scene_too_large_to_read_is_refused(start_server):
    server = start_server("--max-memory", "16M")
    code, message = failure(lambda: server.submit(rain(30_000, to=1)))
    assert (code, "--max-memory" in message) == (Code.OUT_OF_RANGE, True)
    server.finish(drop())


def test_memory_that_grows_as_a_bake_runs_counts_on_all_its_threads(start_server):
    keys = [{"time": 0, "position": [0, 0, 9]}]
    shape = {"sphere": {"radius": 1}}
    bodies = [{"id": f"{i}", "shape": shape, "keys": keys, "release_time": 0.1} for i in range(500)]
    scene = {"settings": {"to": 0.2}, "bodies": bodies}  # Once released, each touches all the others.
    server = start_server("--max-memory", "20M", "--threads", 2)
    assert server.rpc("ValidateScene", scene=scene).body_count == 500
    assert "--max-memory" in server.wait_for_state(server.submit(scene), "failed").error.message


def test_a_bake_skips_a_checkpoint_that_does_not_fit_in_memory(start_server):
    server = start_server("--max-memory", "100M", "--checkpoint-interval", 0)
    server.finish(rain(30_000, to=0.1))
    assert server.log("^skipped a checkpoint")


def test_bakes_that_fit_only_alone_take_turns(start_server, tmp_path):
    server = start_server("--max-memory", "100M", "--workers", 3)
    scenes = [memory_hog(32, to=0.1 + k / 10) for k in range(3)]
    jobs = [server.submit(scene) for scene in scenes]
    assert [server.fetch(job).summary.checksum for job in jobs] == [
        reference(s, tmp_path)[1]["checksum"] for s in scenes
    ]
    assert SANITIZED or server.memory_mib() < 160


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/a/b", {"a/b/cpu.max": "50000 100000", "a/b/memory.max": "max", "a/memory.max": 400 * MIB}),
        ("0::/", {"cpu.max": "100000 100000", "memory.high": 400 * MIB, "memory.max": 800 * MIB}),
        (
            "5:memory:/m\n3:cpu,cpuacct:/c\n2:cpuset:/\n0::/",
            {
                "cpu/c/cpu.cfs_quota_us": 900,
                "cpu/c/cpu.cfs_period_us": 1000,
                "memory/m/memory.limit_in_bytes": 400 * MIB,
            },
        ),
    ],
    ids=["systemd", "container", "version 1"],
)
def test_the_defaults_follow_the_control_group_of_the_process(start_server, tmp_path, data, groups, files):
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{k}": v for k, v in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    info = start_server(env=faulty(data, system=tmp_path)).rpc("GetServerInfo")
    assert (info.workers, info.threads, info.limits.memory_bytes) == (1, 1, 300 * MIB)


@folder_only("a farm gives a lost bake to the next server first")
def test_crashed_bakes_run_one_at_a_time_behind_the_others_and_fail_at_the_third_crash(start_server, data):
    flags = ("--data-dir", data, "--checkpoint-interval", "1h", "--workers", 2)
    server = start_server(*flags)
    first, second = server.submit(endless()), server.submit(endless("other"))
    server.wait_for_log("^started", 2)
    others = [server.submit(drop(to=k), run={"priority": -5}) for k in (1, 2)]
    server.kill()
    server = start_server(*flags)
    server.wait_for_log("^started", 3)
    assert [line["job"] for line in server.log("^started")][2] == first
    assert [server.wait_for_state(job, "succeeded").id for job in others] == others
    assert server.job(second).state == job_pb2.JOB_STATE_QUEUED
    server.kill()
    server = start_server(*flags)
    server.wait_for_log("^started")
    assert [server.wait_for_log(r"^the server crashed.*crash (\d)", count)[1] for count in (1, 2)] == ["2", "1"]
    server.kill()
    server = start_server(*flags)
    assert "the server crashed" in server.job(first).error.message
    assert [server.job(job).state for job in (first, second)] == [job_pb2.JOB_STATE_FAILED, job_pb2.JOB_STATE_RUNNING]
    assert not server.rpc("SubmitJob", scene=endless()).HasField("error")


def test_a_bake_call_that_is_repeated_after_each_crash_also_fails_at_the_third(start_server, data):
    flags = ("--data-dir", data, "--checkpoint-interval", "1h")
    for _ in range(3):
        server = start_server(*flags)
        call = server.call(endless())
        next(call)
        server.wait_for_log("^started")
        server.kill()
    code, message = failure(start_server(*flags).call(endless()))
    assert (code, "the server crashed" in message) == (Code.INTERNAL, True)


def test_a_higher_priority_preempts_the_lowest_running_bake(start_server):
    server = start_server("--workers", 2, *METRICS)
    low, middle = server.submit(endless(), run={"priority": -1}), server.submit(endless("other"))
    equal = server.submit(drop(), run={"priority": -1})
    server.fetch(low, last_frame=1, allow_partial_summary=True)
    assert server.job(equal).state == job_pb2.JOB_STATE_QUEUED
    urgent = server.submit(endless("urgent"), run={"priority": 1000})
    server.wait_for_state(urgent, "running")
    assert [server.job(job).state for job in (low, middle)] == [job_pb2.JOB_STATE_QUEUED, job_pb2.JOB_STATE_RUNNING]
    assert server.fetch(low, last_frame=1, allow_partial_summary=True).frames == range(2)
    wait_until(lambda: server.metrics()["tumble_oldest_queued_job_seconds"] > 0.5)
    server.rpc("CancelJob", job_id=urgent)
    assert int(server.wait_for_log(r"resumed after (\d+)")[1]) >= 2
    assert server.metrics()["tumble_bakes_preempted_total"] == 1


def test_a_bake_that_is_preempted_repeatedly_keeps_its_stream_and_its_bits(start_server, tmp_path):
    scene = heap(30, to=20)
    scene["settings"]["freeze"] = {"enabled": False}
    server = start_server("--workers", 1)
    with ThreadPoolExecutor(1) as pool:
        stream = pool.submit(Received, server.call(scene))
        server.wait_for_log("^started")
        for k in range(5):
            server.fetch(server.submit(drop(to=1 + k), run={"priority": 1}))
        assert np.array_equal(stream.result().matrices, reference(scene, tmp_path)[0])
    assert server.log("^preempted")


@pytest.mark.parametrize("read_later", [False, True])
def test_a_log_that_nobody_reads_does_not_block_the_server(start_server, tmp_path, read_later):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDWR), "rb", buffering=0) as pipe:
        # The lines of the start are passed on to the harness, and then nothing reads the pipe.
        script = f'sed -u /listening/q <{tmp_path}/pipe >&2 & exec "$@" 2>{tmp_path}/pipe'
        server = start_server(*METRICS, prefix=("sh", "-c", script, "sh"))
        for _ in range(3000):
            server.rpc("SubmitJob", scene=drop(), timeout=10)
        wait_until(lambda: server.metrics()["tumble_log_lines_dropped_total"] > 0)
        assert server.is_serving()
        assert Received(server.call(drop(to=1))).summary.settled
        while read_later and b"log lines while standard error was not read" not in pipe.read(2**16):
            pass
        server.stop()


@folder_only("a farm's catalog is not on the server's disk")
def test_a_disk_that_hangs_stalls_no_reader_and_fails_the_health_check(start_server, data, tmp_path):
    hang = tmp_path / "hang"
    server = start_server("--data-dir", data, env=faulty(data, hang=hang))
    job, to_delete = server.finish(drop()), [server.submit(drop()) for _ in range(6)]
    hang.touch()
    with ThreadPoolExecutor(6) as pool:
        try:
            deletions = [pool.submit(server.rpc, "DeleteJob", job_id=job_id) for job_id in to_delete]
            time.sleep(0.5)
            assert len(server.rpc("ListJobs", timeout=20).jobs) == 7
            assert server.fetch(job.id).summary.checksum == job.checksum
            wait_until(lambda: not server.is_serving())
            assert "the disk has not responded" in server.cli("health").stderr
            assert not any(deletion.done() for deletion in deletions)
        finally:
            hang.unlink()
    assert server.job_ids() == [job.id]
    wait_until(server.is_serving)


@pytest.mark.parametrize("form", ["json", "text"])
def test_control_characters_reach_no_terminal_and_no_log(tmp_path, form):
    name = "a\x1b[2J\x9b31m\x7f木"
    scene = tmp_path / f"{name}.json"
    scene.write_text(json.dumps({"bodies": [ball(name, [0, 0, 0])]}))
    address = free_address()
    with (tmp_path / "log").open("w") as log:
        command = [TUMBLE_SERVER, "--listen", address, "--log-format", form]
        with subprocess.Popen(command, stderr=log) as process:
            try:
                reach = ("--server", address)
                job_id = run("submit", scene, *reach).stdout.strip()
                results = [
                    run("jobs", *reach),
                    run("jobs", "--json", *reach),
                    run("status", job_id, *reach),
                    run("bake", scene, "-o", tmp_path / f"{name}.npy", *reach),
                    run("bake", tmp_path / f"{name}missing.json", "-o", tmp_path / "out.npy"),
                    run("batch", scene, "-o", tmp_path / name),
                    run("bake", f"--{name}"),
                ]
            finally:
                process.terminate()
                process.wait(PATIENCE)
    for text in [*(done.stdout + done.stderr for done in results), (tmp_path / "log").read_text()]:
        assert not set(text) & set("\x1b\x9b\x7f"), text
    assert json.loads(results[1].stdout)["jobs"][0]["label"] == scene.name
    assert "木" in results[0].stdout


@pytest.mark.parametrize("command", ["health", "info", "bake"])
def test_a_client_waits_for_a_server_that_is_starting(start_server, tmp_path, command):
    address = free_address()
    arguments = ("-", "-o", tmp_path / "out.npy") if command == "bake" else ()
    with ThreadPoolExecutor(1) as pool:
        client = pool.submit(run, command, *arguments, "--server", address, input=json.dumps(drop()))
        time.sleep(1)
        start_server(listen=address)
        assert client.result().returncode == 0, client.result().stderr
