"""Logs, metrics, and flags from the environment."""

import json
import os
import re

import pytest

from harness import ROOT, Received, drop, endless, failure, run_server, wait_until


def test_each_line_is_json_and_a_jobs_id_finds_all_its_events(server):
    job_id = server.submit(drop(), run={"label": 'a"b\n木'})
    server.fetch(job_id)
    server.rpc("DeleteJob", job_id=job_id)
    server.stop()
    lines = [json.loads(line) for line in server.log_path.read_text().splitlines()]
    assert all(re.fullmatch(r"[\d-]+T[\d:.]+Z", line["time"]) and line["level"] == "info" for line in lines)
    events = [re.match(r"\w+", line["message"])[0] for line in lines if line.get("job") == job_id]
    assert events == ["accepted", "started", "baked", "deleted"]


@pytest.mark.parametrize("word", ["warn", "warning"])
def test_the_log_level_flag_accepts_the_name_that_the_log_uses(word):
    done = run_server(
        "--log-level", word, "--data-dir", "/dev/null/data", env={**os.environ, "TUMBLE_SERVER_TYPO": "1"}
    )
    assert [json.loads(line)["level"] for line in done.stderr.splitlines()] == ["warning", "error"]
    assert "warning or error" in run_server("--help").stdout


def test_the_text_format_is_for_people():
    done = run_server("--log-format", "text", "--data-dir", "/dev/null/a b")
    assert re.fullmatch(
        r'\S+Z info tumble-server .* data_dir="/dev/null/a b"\n.*\n\S+Z error cannot create .*\n', done.stderr
    )


def test_metrics_count_the_work_and_the_manual_lists_each(start_server):
    server = start_server("--metrics-listen", "127.0.0.1:0", "--workers", 1)
    for _ in range(2):
        Received(server.call(drop()))
    failure(server.stream("typo"))
    assert server.metrics()["tumble_frames_solved_total"] == 61
    server.submit(endless())
    server.submit(drop(to=1))
    wait_until(lambda: server.metrics()["tumble_bakes_queued"] == 1)
    metrics = {name.removeprefix("tumble_"): value for name, value in server.metrics().items() if "tumble_" in name}
    expected = {
        "jobs_accepted_total": 4,
        "jobs_cached_total": 1,
        "bakes_succeeded_total": 1,
        "bakes_running": 1,
        "jobs": 2,
    }
    expected |= {'calls_total{code="NOT_FOUND",method="StreamJob"}': 1, 'call_seconds_count{method="Bake"}': 2}
    assert {name: metrics[name] for name in expected} == expected
    assert metrics["sent_bytes_total"] > 2 * 61 * 128
    manual = (ROOT / "docs/operations/monitoring.md").read_text()
    assert [name for name in metrics if re.sub(r"(_bucket|_sum|_count)?{.*", "", name) not in manual] == []


def test_the_command_line_wins_over_the_environment(start_server, data):
    variables = {"DATA_DIR": str(data), "QUOTA": "1.5 GiB", "RETENTION": "2d", "WORKERS": "7", "MAX_BODIES": "9"}
    environment = {**os.environ, **{f"TUMBLE_SERVER_{name}": value for name, value in variables.items()}}
    info = start_server("--workers", 3, "--max-output-size", "2GB", env=environment).rpc("GetServerInfo")
    limits = info.limits
    assert (info.durable, info.workers, limits.bodies) == (True, 3, 9)
    assert (limits.quota_bytes, limits.output_bytes, limits.retention_seconds) == (3 * 2**29, 2 * 10**9, 2 * 86400)


@pytest.mark.parametrize(("name", "value"), [("WORKERS", "0"), ("QUOTA", "lots"), ("ALLOW_INSECURE", "maybe")])
def test_a_bad_value_in_the_environment_is_not_ignored(name, value):
    done = run_server(env={**os.environ, f"TUMBLE_SERVER_{name}": value})
    assert (done.returncode, name.lower().replace("_", "-") in done.stderr) == (2, True)


def test_an_empty_variable_is_refused_and_a_misspelt_one_gets_a_warning(start_server):
    done = run_server(env={**os.environ, "TUMBLE_SERVER_TOKEN_FILE": ""})
    assert (done.returncode, "TUMBLE_SERVER_TOKEN_FILE: needs a value" in done.stderr) == (2, True)
    assert start_server(env={**os.environ, "TUMBLE_SERVER_DATADIR": "data"}).log("DATADIR, which matches no flag")


@pytest.mark.parametrize("value", ["0", "false", "no"])
def test_a_switch_can_be_off_in_the_environment(value):
    environment = {**os.environ, "TUMBLE_SERVER_ALLOW_INSECURE": value}
    assert run_server("--listen", "0.0.0.0:0", "--data-dir", "/dev/null/data", env=environment).returncode == 2
