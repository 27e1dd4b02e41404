"""The command line of scripts/bench."""

import math
import os
import shlex
import shutil
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Collection
from types import ModuleType

from bench.engine import Engine
from bench.loads import LOADS, Load
from bench.modes import blender, cores, destruction, fetch, forces, frozen, queue, race, scale, service, threads


def parse(arguments: list[str]) -> Namespace:
    parser = ArgumentParser(
        prog="scripts/bench",
        description="Times Tumble, and prints Markdown tables with each bake's error beside its time.",
        epilog="The default mode is race. For a mode's options: scripts/bench MODE --help",
    )
    modes = parser.add_subparsers(dest="mode", metavar="MODE")

    def add_mode(name: str, module: ModuleType) -> ArgumentParser:
        mode = modes.add_parser(name, help=module.__doc__, description=module.__doc__)
        mode.set_defaults(run=module.run)
        mode.add_argument("--tumble", type=_program, metavar="PATH", help="the program to time (default: build it)")
        _add(mode, "--size", _size, "0.25", "multiplies the number of bodies")
        _add(mode, "--runs", _at_least(1), "3", "the number of runs to take each median from")
        _add(mode, "--seed", _at_least(0), "0", "the seed for the scenes' random numbers")
        if module is threads:
            _add(mode, "--threads", _thread_counts, "1,2,8", "the numbers of threads to compare")
        elif module is cores:
            _add(mode, "--threads", _thread_counts, "2,8,64", "the numbers of threads to project for")
        else:
            _add(mode, "--threads", _at_least(1), "1", "the number of solver threads")
        return mode

    mode = add_mode("race", race)
    _add(mode, "--loads", _loads, ",".join(LOADS), "the scenes to bake")
    mode.add_argument("--no-peers", action="store_true", help="leave out Jolt and Bullet")
    mode.add_argument(
        "--engine",
        type=_engine,
        action="append",
        default=[],
        metavar="'NAME=PROGRAM [FLAG ...]'",
        help="adds an engine, and can be repeated. It is run as PROGRAM bake SCENE.json -o OUT.npy --json FLAG ... "
        "--threads N, and must write matrices and print solve_seconds as Tumble does",
    )

    mode = add_mode("threads", threads)
    _add(mode, "--loads", _loads, ",".join(LOADS), "the scenes to bake")

    mode = add_mode("cores", cores)
    _add(mode, "--loads", _loads, "pile", "the scenes to bake")

    mode = add_mode("forces", forces)
    _add(mode, "--loads", _loads, ",".join(LOADS), "the scenes to bake")

    mode = add_mode("scale", scale)
    _add(mode, "--parts", _parts, ",".join(scale.PARTS), "the tables to print")
    _add(mode, "--loads", _loads, "pile", "the scenes to scale up in bodies and in frames")
    _add(mode, "--count", _at_least(1), "100000", "the number of boxes in the packed pile")

    mode = add_mode("frozen", frozen)
    _add(mode, "--seconds", _at_least(1), "60", "how much longer the long frozen bake is than the short one")

    add_mode("destruction", destruction)

    add_mode("service", service)

    mode = add_mode("fetch", fetch)
    _add(mode, "--count", _at_least(1), "10000", "the number of boxes in the bake")
    _add(mode, "--fetches", _at_least(1), "50", "how many frames to fetch, one at a time")

    mode = add_mode("queue", queue)
    _add(mode, "--workers", _at_least(1), "200", "the number of servers, each with one worker")
    _add(mode, "--jobs", _at_least(1), "20000", "the number of queued jobs")
    _add(mode, "--bake-ms", _at_least(0), "1000", "how long a bake takes on average, in milliseconds")

    add_mode("blender", blender)

    names_a_mode = arguments and (not arguments[0].startswith("-") or arguments[0] in ("-h", "--help"))
    return parser.parse_args(arguments if names_a_mode else ["race", *arguments])


def _add(parser: ArgumentParser, flag: str, read: Callable[[str], object], default: str, meaning: str) -> None:
    parser.add_argument(flag, type=read, default=default, help=f"{meaning} (default: {default})")


def _at_least(lowest: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not text.isdecimal() or int(text) < lowest:
            raise ArgumentTypeError(f"{text!r} is not a whole number of {lowest} or more")
        return int(text)

    return read


def _thread_counts(text: str) -> list[int]:
    return list(map(_at_least(1), text.split(",")))


def _size(text: str) -> float:
    try:
        size = float(text)
    except ValueError:
        size = math.nan
    if not 0 < size < math.inf:
        raise ArgumentTypeError(f"{text!r} is not a positive number")
    return size


def _names(text: str, kind: str, known: Collection[str]) -> list[str]:
    names = text.split(",")
    for name in names:
        if name not in known:
            raise ArgumentTypeError(f"there is no {kind} {name!r}: choose from {', '.join(known)}")
    return names


def _loads(text: str) -> list[Load]:
    return [LOADS[name] for name in _names(text, "load", LOADS)]


def _parts(text: str) -> list[str]:
    return _names(text, "part", scale.PARTS)


def _program(text: str) -> str:
    found = shutil.which(os.path.expanduser(text))
    if found is None:
        raise ArgumentTypeError(f"{text!r} is missing or not executable")
    return found


def _engine(text: str) -> Engine:
    name, _, command = text.partition("=")
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise ArgumentTypeError(f"cannot split {command!r} into words: {error}") from None
    if not name.strip() or not words:
        raise ArgumentTypeError(f"{text!r} is not of the form 'NAME=PROGRAM [FLAG ...]'")
    return Engine(name.strip(), _program(words[0]), tuple(words[1:]))
