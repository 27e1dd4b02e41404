"""Describes the machine and the program that the figures were measured on."""

import os
import platform
import re
from pathlib import Path

from bench.engine import Engine
from bench.failure import BenchError
from bench.server import serve


def describe(tumble: Engine) -> str:
    cores = len(os.sched_getaffinity(0))
    return f"CPU: {_cpu()}. Cores: {cores}. Vector target: {_vector_target(tumble)}. Program: {tumble.version()}."


def _cpu() -> str:
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1] if model else platform.machine()


def _vector_target(tumble: Engine) -> str:
    """Starts a server, because only its log names the instruction set."""
    try:
        with serve(tumble, threads=1) as server:
            return server.vector_target
    except BenchError as error:
        return f"unknown ({error})"
