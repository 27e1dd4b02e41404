"""Runs the tumble-server from the same folder as a given tumble program, on loopback."""

import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.engine import Engine
from bench.failure import BenchError

STARTUP_SECONDS = 60


@dataclass(frozen=True)
class Server:
    address: str
    vector_target: str


@contextmanager
def serve(tumble: Engine, threads: int, *flags: str) -> Iterator[Server]:
    program = Path(tumble.program).resolve().with_name("tumble-server")
    command = [str(program), "--listen", "127.0.0.1:0", "--threads", str(threads), "--drain-seconds", "0", *flags]
    with tempfile.NamedTemporaryFile(prefix="tumble-bench-") as log:
        try:
            process = subprocess.Popen(command, stderr=log)
        except OSError as error:
            raise BenchError(f"cannot run {program}: {error.strerror}") from None
        with process:
            try:
                yield _wait_until_listening(process, Path(log.name))
            finally:
                process.terminate()


def _wait_until_listening(process: subprocess.Popen[bytes], log: Path) -> Server:
    deadline = time.monotonic() + STARTUP_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        text = log.read_text()
        if listening := re.search(r'"listening","address":"(\S+)"}', text):
            target = re.search(r"solver revision \d+ on (\w+)", text)
            return Server(listening[1], target[1] if target else "unknown")
        time.sleep(0.01)
    raise BenchError(f"tumble-server did not start: {log.read_text().strip() or 'no message'}")
