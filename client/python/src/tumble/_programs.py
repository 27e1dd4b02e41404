"""Finds Tumble's programs on this machine, and runs a private server for one client."""

import json
import os
import secrets
import shutil
import subprocess
import tempfile
import time
import weakref
from typing import IO

from tumble._errors import ProgramError

_TIMEOUT_SECONDS = 30  # How long the server may take to start, or to stop.

# These lift the server's limits. As with a local `tumble bake`, only the solver's own limits apply.
_FLAGS = """--listen 127.0.0.1:0 --log-format json --drain-seconds 0 --checkpoint-interval 365d --quota 0 --retention 0
    --max-solve-time 0 --max-frames 10000000 --max-output-size 100000T --max-bodies 1000000000
    --max-joints 1000000000 --max-items 1000000000 --max-mesh-size 1000000000 --max-memory 0"""

# Runs the server, and sends SIGTERM to its process group once the pipe on standard input closes. That happens however
# Python ends, even by SIGKILL.
_STOP_WITH_PARENT = 'exec 3<&0; (read -r _ <&3; kill 0) & exec "$@"'


def find_program(name: str, purpose: str) -> str:
    folder = os.environ.get("TUMBLE_BIN")
    if path := shutil.which(name, path=folder or None):
        return os.path.abspath(path)
    place = f"in TUMBLE_BIN ({folder})" if folder else "on PATH; add its folder to PATH, or set TUMBLE_BIN to it"
    raise ProgramError(f"{purpose} needs the program {name}, which is not {place}")


class PrivateServer:
    """A server on loopback for one client. A random token keeps the machine's other users out."""

    def __init__(self) -> None:
        program = find_program("tumble-server", "baking locally (neither server= nor TUMBLE_SERVER names a server)")
        self.token = secrets.token_hex(32)
        with tempfile.NamedTemporaryFile("w") as tokens, tempfile.TemporaryFile() as log:
            print(self.token, file=tokens, flush=True)
            process = subprocess.Popen(
                ["/bin/sh", "-c", _STOP_WITH_PARENT, "sh", program, *_FLAGS.split(), "--token-file", tokens.name],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=log,
                env={name: value for name, value in os.environ.items() if not name.startswith("TUMBLE_SERVER_")},
                start_new_session=True,  # Otherwise Ctrl-C at a Python prompt would stop it.
            )
            self.stop = weakref.finalize(self, _stop, process, os.getpid())
            try:
                self.address = _wait_for_address(program, process, log)
            except BaseException:
                self.stop()
                raise


def _wait_for_address(program: str, process: subprocess.Popen[bytes], log: IO[bytes]) -> str:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while True:
        gave_up = process.poll() is not None or time.monotonic() > deadline
        lines = os.pread(log.fileno(), 1 << 20, 0).decode(errors="replace").split("\n")[:-1]
        entries = [json.loads(line) if line.startswith('{"') else {"message": line} for line in lines]
        for entry in entries:
            if entry["message"] == "listening":
                return str(entry["address"])
        if gave_up:
            raise ProgramError(f"{program} did not start: {entries[-1]['message'] if entries else 'its log is empty'}")
        time.sleep(0.005)


def _stop(process: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() != owner:  # A forked child must not stop its parent's server.
        return
    with process:
        process.terminate()
        try:
            process.wait(_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
