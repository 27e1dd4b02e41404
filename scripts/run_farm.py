"""Runs a farm until it is interrupted, for scripts/farm. The arguments are the programs' folder and server flags."""

import contextlib
import json
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from farm_parts import HOST, Farm, PartError, running_parts

SERVERS = 3
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Server:
    def __init__(self, command: list[str], environment: dict[str, str], log_path: Path) -> None:
        self.log_path = log_path
        with log_path.open("w") as log:
            # Its own session keeps Ctrl-C from it, so that it gets each signal only once.
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True)

    def wait_for_address(self) -> str:
        while self.process.poll() is None:
            for line in self.log_path.read_text().split("\n")[:-1]:
                if line.startswith("{") and (entry := json.loads(line))["message"] == "listening":
                    return str(entry["address"])
            time.sleep(0.05)
        raise PartError(f"A server did not start:\n{self.log_path.read_text()}")


def stop(servers: list[Server]) -> None:
    """Drains the servers. Another Ctrl-C ends their streams at once."""

    def ask_to_stop(*_: object) -> None:
        for server in servers:
            server.process.terminate()

    for request in STOP_SIGNALS:
        signal.signal(request, ask_to_stop)
    ask_to_stop()
    for server in servers:
        server.process.wait()


def write_settings(farm: Farm, path: Path) -> dict[str, str]:
    """Returns the variables that put a server in the farm, and saves them for a shell."""
    settings = {"TUMBLE_SERVER_DATABASE": farm.database_url, "TUMBLE_SERVER_OBJECT_STORE": farm.store_url}
    settings |= farm.store.environment
    path.touch(mode=0o600)
    path.write_text("".join(f"export {name}={shlex.quote(value)}\n" for name, value in settings.items()))
    return settings


def describe(servers: list[Server], programs: Path, settings_path: Path) -> str:
    addresses = [server.wait_for_address() for server in servers]
    rows = [f"  {at}  pid {s.process.pid}  log {s.log_path}" for at, s in zip(addresses, servers, strict=True)]
    table = "\n".join(rows)
    return f"""The farm is running. Any of its servers takes any call:
{table}

Use it from another terminal:
  export PATH={shlex.quote(str(programs))}:$PATH TUMBLE_SERVER={addresses[0]}
  tumble batch examples/building.json -o takes/ --vary seed=1..6
  tumble jobs --server {addresses[-1]}

Kill a server to see the others take over, or add one:
  (source {shlex.quote(str(settings_path))} && tumble-server --listen {HOST}:0)

Press Ctrl-C to stop the farm and remove its jobs."""


def run(programs: Path, flags: list[str]) -> None:
    servers: list[Server] = []
    received: list[int] = []
    for request in STOP_SIGNALS:
        signal.signal(request, lambda number, _: received.append(number))
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tumble-farm-")))
        folder.chmod(0o711)  # PostgreSQL may run as another user.
        farm = stack.enter_context(running_parts(folder)).new_farm("tumble")
        environment = farm.environment | write_settings(farm, folder / "settings") | {"TMPDIR": str(folder)}
        environment |= {"TUMBLE_SERVER_LISTEN": f"{HOST}:0", "TUMBLE_SERVER_LOG_FORMAT": "json"}
        stack.callback(stop, servers)
        for number in range(1, SERVERS + 1):
            servers.append(Server([str(programs / "tumble-server"), *flags], environment, folder / f"{number}.log"))
        print(describe(servers, programs, folder / "settings"), flush=True)
        while not received:
            time.sleep(0.1)


if __name__ == "__main__":
    try:
        run(Path(sys.argv[1]).resolve(), sys.argv[2:])
    except (PartError, OSError) as error:
        sys.exit(str(error))
