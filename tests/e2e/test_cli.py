"""`tumble bake`: its summary, errors, exit statuses and progress bar."""

import contextlib
import json
import os
import pty
import re
import resource
import signal
import socket
import subprocess

import pytest

from harness import PATIENCE, TUMBLE, bake, ball, drop, endless, rain, run


@pytest.fixture
def output(tmp_path):
    """An output file from an earlier bake. It is the only file in its folder."""
    path = tmp_path / "out.npy"
    path.write_text("earlier")
    return path


def assert_untouched(output):
    assert list(output.parent.iterdir()) == [output]
    assert output.read_text() == "earlier"


def try_bake(scene, output, *flags, **options):
    return run("bake", "-", "-o", output, *flags, input=json.dumps(scene), **options)


def test_help_has_examples_and_version_has_the_revision():
    for arguments in (["--help"], ["bake", "--help"]):
        done = run(*arguments)
        assert done.returncode == 0
        assert "tumble bake shot.json -o shot.npy" in done.stdout
    assert re.fullmatch(r"tumble \d+\.\d+\.\d+ \(solver revision \d+\)\n", run("--version").stdout)


def test_json_summary(output):
    scene = drop()
    scene["bodies"].append(ball("sunk", [5, 0, 0], velocity=[1, 0, 0]))
    summary = bake(scene, output, "--to", 1)
    assert summary.pop("solve_seconds") > 0
    assert summary.pop("solver_revision") >= 1
    assert re.fullmatch("[0-9a-f]{16}", summary.pop("checksum"))
    assert ['"sunk"' in warning for warning in summary.pop("warnings")] == [True]
    assert [mover["body"] for mover in summary.pop("report")["moving"]] == ["sunk"]
    assert summary == {
        "frames": 31,
        "bodies": 2,
        "ids": ["ball", "sunk"],
        "fps": 30,
        "first_frame": 0,
        "steps": 600,
        "settled": False,
        "unsettled": ["sunk"],
        "breaks": [],
        "cached": False,
        "reused_frames": 0,
    }


def test_require_settled_exits_with_4_but_writes_the_bake(output):
    done = try_bake(drop(to=0.2), output, "--require-settled")
    assert done.returncode == 4
    assert 'still moving: "ball"' in done.stderr
    assert output.read_bytes().startswith(b"\x93NUMPY")
    assert try_bake(drop(), output, "--require-settled").returncode == 0


@pytest.mark.parametrize(
    ("scene", "flags", "status", "words"),
    [
        ({"bodies": [ball("crate", [0, 0, 0], mass=0)]}, [], 2, 'bodies[0].mass (body "crate"): must be above 0'),
        ({"bodies": [ball("crate", [0, 0, float("nan")])]}, [], 2, 'bodies[0].position[2] (body "crate")'),
        ({"bodies": [], "springs": []}, [], 2, 'unknown field "springs"'),
        (drop(), ["--to", "-1"], 2, "--to: settings.to"),
        (drop(), ["--to", ""], 2, "--to: needs a value"),
        (drop(), ["--threads", "0"], 2, "--threads"),
        (drop(), ["--vector-bits", "64"], 2, "--vector-bits: 64 not in {128,256,512}"),
        (drop(), ["--fast"], 2, "--fast"),
        (drop(), ["--tls-ca", ""], 2, "--tls-ca: needs a value"),
        (drop(), ["--server", "nowhere"], 2, "HOST:PORT"),
        (drop(), ["-o", "out.abc"], 2, ".npy, .jsonl, .csv"),
        (drop(), ["-o", "missing/out.csv"], 2, "folder does not exist"),
        ({**drop(), "solver_revision": 9999}, [], 1, "pinned to revision 9999"),
        (drop(gravity=[0, 0, 1e30]), ["-o", "out.csv"], 1, "diverged at frame"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_the_earlier_output(output, scene, flags, status, words):
    done = try_bake(scene, output, *flags, cwd=output.parent)
    assert (done.returncode, done.stdout) == (status, "")
    assert words in done.stderr
    assert_untouched(output)


@pytest.mark.parametrize(("bits", "too_wide"), [(128, ("AVX",)), (256, ("AVX3",))])
def test_narrower_vectors_give_the_same_bits(start_server, output, bits, too_wide):
    server = start_server("--vector-bits", bits)
    assert not server.wait_for_log(r"solver revision \d+ on (\w+)")[1].startswith(too_wide)
    routes = [[], ["--vector-bits", str(bits)], ["--server", server.address]]
    summaries = [json.loads(try_bake(drop(), output, "--json", *flags).stdout) for flags in routes]
    assert len({summary["checksum"] for summary in summaries}) == 1


def test_a_server_starts_no_more_threads_than_it_has_cores(start_server):
    core = min(os.sched_getaffinity(0))
    server = start_server("--threads", 64, preexec_fn=lambda: os.sched_setaffinity(0, {core}))
    assert server.wait_for_log(r"(\d+) threads")[1] == "1"


def test_no_command_is_bad_usage():
    assert run().returncode == 2
    for arguments in (["sumbit", "shot.json"], ["--server", "farm:1", "jobs"]):
        done = run(*arguments)
        assert (done.returncode, f'"{arguments[0]}" is not a command' in done.stderr) == (2, True)


def test_a_full_disk_leaves_the_earlier_output(server, output):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    for address in (server.address, ""):
        done = try_bake(rain(1000, to=1), output, "--server", address, preexec_fn=limit)
        assert done.returncode == 1
        assert "cannot write" in done.stderr
        assert_untouched(output)


def test_an_output_that_fails_to_commit_rolls_back_the_others(start_server, output):
    server = start_server("--workers", 1)
    running = server.call(endless())
    next(running)
    blocked = output.with_name("blocked.csv")
    flags = ["-o", output.with_name("new.jsonl"), "-o", blocked, "--server", server.address]
    with on_a_terminal(drop(), output, *flags) as (process, read_until):
        server.wait_for_log("^accepted", 2)
        blocked.mkdir()
        running.cancel()
        read_until("cannot write .*blocked.csv")
        assert process.wait(PATIENCE) == 1
    blocked.rmdir()
    assert_untouched(output)


def test_warnings_never_reach_the_output_when_standard_error_is_closed(output):
    sunk = {"bodies": [ball("sunk", [0, 0, 0])]}
    assert try_bake(sunk, output, preexec_fn=lambda: os.close(2)).returncode == 0
    assert output.read_bytes().startswith(b"\x93NUMPY")


def test_an_unreachable_server_is_worth_retrying(output):
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed_port.getsockname()[1]}"
        done = try_bake(drop(), output, env={**os.environ, "TUMBLE_SERVER": address})
    assert done.returncode == 3
    assert address in done.stderr
    assert_untouched(output)


def test_a_full_server_is_worth_retrying(start_server, output):
    server = start_server("--workers", 1, "--queue", 0)
    running = server.call(endless())
    next(running)
    assert try_bake(drop(), output, "--server", server.address).returncode == 3


def test_a_proxy_in_the_environment_does_not_capture_loopback(server, output):
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        environment = {"http_proxy": f"http://127.0.0.1:{closed_port.getsockname()[1]}"}
        assert try_bake(drop(), output, "--server", server.address, env=environment).returncode == 0


@contextlib.contextmanager
def on_a_terminal(scene, output, *flags):
    """Yields the process, and a function that reads its screen until a pattern appears."""
    ours, theirs = pty.openpty()
    command = [TUMBLE, "bake", "-", "-o", output, *flags]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=theirs, stderr=theirs, text=True)
    os.close(theirs)

    def read_until(pattern):
        screen = ""
        while not re.search(pattern, screen):
            screen += os.read(ours, 4096).decode()
        return screen

    try:
        with process.stdin:
            json.dump(scene, process.stdin)
        yield process, read_until
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def test_a_terminal_ends_with_the_summary_alone(output):
    with on_a_terminal(drop(), output) as (_, read_until):
        last = read_until(r"broken joints.*\n").split("\x1b[K")[-1]
    assert re.fullmatch(
        r"Baked 1 body over 61 frames in [\d.]+ s to \S+; settled at frame \d+\.\r\n(  .+\r\n){5}", last
    )
    assert try_bake(drop(), output).stderr == ""


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 1), (signal.SIGTERM, 1), (signal.SIGKILL, -9)])
def test_progress_shows_time_left_and_a_signal_leaves_no_partial_file(output, stop, status):
    with on_a_terminal(endless(), output) as (process, read_until):
        read_until(r"\[[#-]+\] +0% +frame \d+ of 30001, \d+ .* left")
        process.send_signal(stop)
        assert process.wait(PATIENCE) == status
    assert_untouched(output)


def test_a_server_that_stops_mid_bake_is_worth_retrying(start_server, output):
    server = start_server("--drain-seconds", 0)
    with on_a_terminal(endless(), output, "--server", server.address, "--retry-seconds", "0.5") as (
        process,
        read_until,
    ):
        read_until("frame 1 of")
        server.process.terminate()
        assert process.wait(PATIENCE) == 3
    assert_untouched(output)
