"""Runs scripts/bench on tiny loads, with Tumble given by path."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from bench.programs import ROOT

TUMBLE = str(Path(os.environ["TUMBLE_BIN"], "tumble"))
TIMED = r"\d+\.\d{3} \((-?\d+\.\d\d)\)"


def bench(mode: str, *flags: str) -> subprocess.CompletedProcess[str]:
    command = [str(ROOT / "scripts/bench"), *mode.split(), "--tumble", TUMBLE, "--size", "0.03", "--runs", "1", *flags]
    environment = {**os.environ, "TUMBLE_PYTHON": sys.executable}
    return subprocess.run(command, capture_output=True, text=True, timeout=300, env=environment)


def rows(done: subprocess.CompletedProcess[str]) -> list[list[str]]:
    assert done.returncode == 0, done.stderr
    lines = [line for line in done.stdout.splitlines() if line.startswith("|") and "---" not in line]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def error_in(cell: str) -> float:
    match = re.fullmatch(TIMED, cell)
    assert match, cell
    return float(match[1])


def test_the_race_is_the_default_and_takes_an_engine_by_path() -> None:
    done = bench("", "--no-peers", "--engine", f"Its twin={shlex.quote(TUMBLE)}")
    headings, *loads, means = rows(done)
    assert headings == ["load", "bodies", "Tumble", "Its twin"]
    assert {row[0]: int(row[1]) for row in loads} == {
        "pyramids": 210,
        "pile": 123,
        "balls": 276,
        "rocks": 69,
        "wall": 51,
        "chains": 124,
        "welded": 125,
        "terrain": 123,
    }
    for row in loads:
        assert error_in(row[2]) == error_in(row[3])
    assert "geometric mean" in means[0]
    assert re.search(r"CPU: .+ Cores: \d+\. Vector target: [A-Z]", done.stdout)


def test_threads() -> None:
    headings, wall = rows(bench("threads", "--loads", "wall", "--threads", "1,2", "--runs", "2"))
    assert headings[2:] == ["1 thread", "2 threads", "speed-up on 2"]
    assert error_in(wall[2]) == error_in(wall[3])


def test_cores() -> None:
    headings, *counts = rows(bench("cores", "--size", "0.1", "--threads", "1,4"))
    alone, shared = (float(row[headings.index("serial share")].rstrip("%")) for row in counts)
    assert [row[2] for row in counts] == ["1", "4"]
    assert 0 < shared < alone


def test_forces() -> None:
    headings, wall = rows(bench("forces", "--loads", "wall"))
    assert headings[2:4] == ["gravity only", "damping"]
    assert min(map(float, wall[3:])) > 0


def test_scale() -> None:
    _, small, large, _, short, long, _, pile = rows(bench("scale", "--size", "0.002", "--count", "160"))
    sizes = [row[1:3] for row in (small, large, short, long)]
    assert sizes == [["8", "151"], ["82", "151"], ["8", "151"], ["8", "1,501"]]
    assert float(small[4]) > 0
    assert pile[0] == "160"
    assert float(pile[-1]) > 1, "the boxes are not piled up"


def test_a_large_pile_frees_the_memory_of_unused_substep_levels() -> None:
    headings, pile = rows(bench("scale", "--parts", "pile", "--count", "12500"))
    assert float(pile[headings.index("KiB per box")]) < 12.5  # About 2 KiB per box is the program's fixed size.


def test_frozen() -> None:
    _, awake, frozen = rows(bench("frozen", "--seconds", "1"))
    assert (awake[0], awake[4], frozen[0], frozen[4]) == ("awake", "90", "frozen", "30")


def test_destruction() -> None:
    *_, loose, standing, falling = rows(bench("destruction", "--size", "0.02"))
    assert (float(loose[3]) > 5, float(standing[3]), float(falling[3]) > 5) == (True, 0, True)


def test_service() -> None:
    _, *bakes = rows(bench("service", "--size", "0.005"))
    assert [row[1:3] for row in bakes] == [
        [n, route] for n in ("20", "10") for route in ("embedded", "loopback server")
    ]


def test_queue() -> None:
    _, run = rows(bench("queue", "--workers", "8", "--jobs", "400", "--bake-ms", "0"))
    assert run[:2] == ["8", "400"]
    assert 0 < float(run[4]) <= float(run[5]) <= float(run[6])


def test_fetch() -> None:
    _, *commands = rows(bench("fetch", "--count", "20", "--fetches", "3"))
    assert [0 < float(middle) <= float(slowest) for _, middle, slowest in commands] == [True, True]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--loads", "pile,heap"], "there is no load 'heap': choose from pyramids, pile, balls, rocks, wall, chains"),
        (["--engine", "Box"], "'Box' is not of the form 'NAME=PROGRAM [FLAG ...]'"),
        (["--engine", "Box=./missing --rate 600"], "'./missing' is missing or not executable"),
        (["--engine", "Box='box"], "No closing quotation"),
        (["--loads", "wall", "--engine", "Failing=false"], "Failing exited with 1"),
        (["--loads", "wall", "--engine", "Silent=true"], "Silent printed no JSON with a positive solve_seconds"),
        (["--loads", "wall", "--engine", f"Brief={shlex.quote(TUMBLE)} --to 1"], "(31, 51, 16), not (151, 51, 16)"),
        (["--size", "0.02"], "pyramids: size 0.02 is too small"),
        (["--size", "nan"], "'nan' is not a positive number"),
        (["--runs", "0"], "'0' is not a whole number of 1 or more"),
    ],
)
def test_bad_input_is_named(flags: list[str], message: str) -> None:
    done = bench("race", "--no-peers", *flags)
    assert done.returncode != 0
    assert message in done.stderr
    assert "Traceback" not in done.stderr
