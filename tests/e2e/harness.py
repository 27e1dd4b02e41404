"""Runs the real programs, and calls the server as a stock Python client would."""

import contextlib
import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import grpc
import numpy as np
import pytest
from google.protobuf import json_format, symbol_database

from tumble.v1 import bake_service_pb2, job_pb2, scene_pb2

ROOT = Path(__file__).resolve().parents[2]
TUMBLE = Path(os.environ["TUMBLE_BIN"], "tumble")
TUMBLE_SERVER = TUMBLE.with_name("tumble-server")
PATIENCE = 120  # The timeout in seconds for anything that should take only a moment.
METRICS = ("--metrics-listen", "127.0.0.1:0")

SANITIZED = os.environ.get("TUMBLE_SANITIZED") == "1"
weighs_memory = pytest.mark.skipif(SANITIZED, reason="AddressSanitizer delays the reuse of freed memory")
ON_A_FARM = os.environ.get("TUMBLE_FARM") == "1"  # The start_server fixture then uses PostgreSQL and an S3 store.
METHODS = bake_service_pb2.DESCRIPTOR.services_by_name["BakeService"].methods_by_name

for variable in [name for name in os.environ if name.startswith("TUMBLE_")]:
    del os.environ[variable]

sys.path.append(str(ROOT / "scripts"))  # For farm_parts.

OPENUSD = ROOT / ".tools/usd/bin"
needs_openusd = pytest.mark.skipif(not OPENUSD.exists(), reason="scripts/install-tools gets it if it has micromamba")
os.environ["TUMBLE_USD_PYTHON"] = str(OPENUSD / "python")


def folder_only(reason):
    """Marks a test that makes sense only for a server with a data folder."""
    return pytest.mark.skipif(ON_A_FARM, reason=reason)


def ball(name, position, **fields):
    return {"id": name, "shape": {"sphere": {"radius": 0.25}}, "position": position, **fields}


def drop(**settings):
    return {"settings": {"to": 2, **settings}, "bodies": [ball("ball", [0, 0, 1])]}


def rain(count, to, prefix="drop"):
    """Balls that fall freely and never collide, which gives much output for little work."""
    bodies = [ball(f"{prefix}{i}", [i % 200, i // 200, 0]) for i in range(count)]
    return {"settings": {"to": to, "substeps": 4, "ground": {"enabled": False}}, "bodies": bodies}


def heap(count, to):
    """Spinning boxes that fall on each other, and a joint that breaks, so that a checkpoint has much to store."""
    box = {"box": {"half": [0.2, 0.15, 0.1]}}
    places = [[i % 3 * 0.5 + i * 0.003, i // 3 % 3 * 0.5, 0.3 + i // 9 * 0.5] for i in range(count)]
    bodies = [
        {"id": f"box{i}", "shape": box, "position": at, "angular_velocity": [i % 4, 1, 0]}
        for i, at in enumerate(places)
    ]
    joints = [{"id": "hook", "type": "JOINT_TYPE_BALL", "a": bodies[-1]["id"], "break_force": 50}]
    forces = [{"body": bodies[-1]["id"], "force": [0, 0, -100], "start": to / 2, "duration": 0.1}]
    return {"settings": {"to": to}, "bodies": bodies, "joints": joints, "forces": forces}


def overstretched_chain(prefix: str = "link") -> dict[str, Any]:
    """Keys pull a straight chain of 2 m to 2.5 m, which opens each of its eleven joints by about 0.045 m."""
    shape = {"sphere": {"radius": 0.08}}
    bodies = [ball(f"bead{i}", [0.1 + 0.2 * i, 0, 0], shape=shape) for i in range(10)]
    keys = [{"time": 0, "position": [2, 0, 0]}, {"time": 1, "position": [2.5, 0, 0]}]
    bodies.append(ball("handle", [2, 0, 0], shape=shape, kind="KIND_PASSIVE", keys=keys))
    joints = [
        {"id": f"{prefix}{i}", "type": "JOINT_TYPE_BALL", "a": body["id"], "anchor": [0.2 * i, 0, 0]}
        | ({"b": bodies[i - 1]["id"]} if i else {})
        for i, body in enumerate(bodies)
    ]
    return {"settings": {"to": 2, "ground": {"enabled": False}}, "bodies": bodies, "joints": joints}


def endless(name="ball"):
    """A scene that would take hours to bake, at most of a second per frame."""
    bodies = [ball(f"{name}{i}", [i, 0, 0.25]) for i in range(100)]
    return {"settings": {"to": 1000, "substeps": 100_000, "freeze": {"enabled": False}}, "bodies": bodies}


def restless():
    """A scene that would quickly write gigabytes."""
    scene = rain(1000, to=2000)
    for i, body in enumerate(scene["bodies"]):
        body["angular_velocity"] = [1, i / 100, 2]
    scene["settings"]["gravity"] = [0, 0, 0]
    return scene


def change_catalog(data, statement):
    with contextlib.closing(sqlite3.connect(data / "jobs.sqlite")) as catalog, catalog:
        catalog.execute(statement)


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def to_message(scene):
    return json_format.ParseDict(scene, scene_pb2.Scene())


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return result


def run(*arguments, **options):
    command = [TUMBLE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False, **options)


def bake(scene, output, *flags):
    """Returns the summary of a bake that must succeed. `scene` is a path or a dict."""
    piped = isinstance(scene, dict)
    text = json.dumps(scene) if piped else None
    done = run("bake", "-" if piped else scene, "-o", output, "--json", *flags, input=text)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def reference(scene, folder):
    """Returns the matrices and the summary of an uninterrupted bake, made without a server."""
    output = folder / f"reference-{time.monotonic_ns()}.npy"
    summary = bake(scene, output)
    return np.load(output), summary


def run_server(*flags, **options):
    """Runs a server that is expected to exit at once, and returns the finished process."""
    command = [TUMBLE_SERVER, "--listen", "127.0.0.1:0"] if "--listen" not in flags else [TUMBLE_SERVER]
    command += map(str, flags)
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False, **options)


class Server:
    """A tumble-server process. `address` is None if it exited instead of listening."""

    def __init__(self, folder, *flags, listen="127.0.0.1:0", prefix=(), **options):
        self.log_path = folder / f"server-{time.monotonic_ns()}.log"
        with self.log_path.open("w") as log:
            command = [*prefix, TUMBLE_SERVER, "--listen", listen, *map(str, flags)]
            self.process = subprocess.Popen(command, stderr=log, **options)
        self.killed = False
        self.farm = None  # The farm_parts.Farm, if a fixture has put the server in one.
        wait_until(lambda: self.log("^listening$") or self.process.poll() is not None)
        self.address = next((line["address"] for line in self.log("^listening$")), None)
        self.channel = self.connect() if self.address else None

    def connect(self, credentials=None):
        """Opens a channel that shares its connection with no other."""
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        if credentials:
            return grpc.secure_channel(self.address, credentials, options)
        return grpc.insecure_channel(self.address, options)

    def log(self, pattern=""):
        """Returns the log lines whose message matches, as dicts."""
        lines = [json.loads(line) for line in self.log_path.read_text().split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if re.search(pattern, line["message"])]

    def wait_for_log(self, pattern, count=1):
        """Waits until `count` messages match, and returns the match in the last of them."""
        wait_until(lambda: len(self.log(pattern)) >= count)
        return re.search(pattern, self.log(pattern)[count - 1]["message"])

    def rpc(self, name, request=None, *, channel=None, timeout=PATIENCE, metadata=None, **fields):
        """Calls an RPC. Without `request`, it builds one from `fields`, in which a scene is a dict."""
        method, types = METHODS[name], symbol_database.Default()
        if "scene" in fields:
            fields["scene"] = to_message(fields["scene"])
        request = request or types.GetSymbol(method.input_type.full_name)(**fields)
        channel = channel or self.channel
        open_call = channel.unary_stream if method.server_streaming else channel.unary_unary
        parse = types.GetSymbol(method.output_type.full_name).FromString
        call = open_call(f"/tumble.v1.BakeService/{name}", type(request).SerializeToString, parse)
        return call(request, timeout=timeout, metadata=metadata)

    def call(self, request, **options):
        """Bakes a BakeRequest, or a scene as a dict."""
        if isinstance(request, dict):
            return self.rpc("Bake", scene=request, **options)
        return self.rpc("Bake", request, **options)

    def submit(self, scene, **fields):
        return self.rpc("SubmitJob", scene=scene, **fields).id

    def job(self, job_id):
        return self.rpc("GetJob", job_id=job_id)

    def job_ids(self, **fields):
        return [job.id for job in self.rpc("ListJobs", **fields).jobs]

    def wait_for_state(self, job_id, state):
        wait_until(lambda: self.job(job_id).state == job_pb2.JobState.Value(f"JOB_STATE_{state.upper()}"))
        return self.job(job_id)

    def finish(self, scene):
        return self.wait_for_state(self.submit(scene), "succeeded")

    def stream(self, job_id, channel=None, **options):
        options["matrix_encoding"] = "MATRIX_ENCODING_BYTES"
        return self.rpc("StreamJob", channel=channel, job_id=job_id, stream=options)

    def fetch(self, job_id, **options):
        return Received(self.stream(job_id, **options))

    def cli(self, *arguments, **options):
        return run(*arguments, "--server", self.address, **options)

    def metrics(self):
        """Returns the value of each metric, by name. The server needs --metrics-listen."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.log("^serving metrics$")[0]["url"], timeout=PATIENCE) as page:
            samples = [line.rsplit(" ", 1) for line in page.read().decode().splitlines() if line[0] != "#"]
        return {name: float(value) for name, value in samples}

    def is_serving(self, service=b""):
        request = b"\x0a" + bytes([len(service)]) + service
        return self.channel.unary_unary("/grpc.health.v1.Health/Check")(request, timeout=PATIENCE) == b"\x08\x01"

    def memory_mib(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024

    def kill(self):
        self.killed = True
        self.process.kill()
        self.process.wait(PATIENCE)

    def stop(self):
        """Stops the server, and checks that it exits cleanly, whatever the test did to it."""
        if self.channel:
            self.channel.close()
        self.process.send_signal(signal.SIGTERM)
        try:
            assert self.process.wait(PATIENCE) == 0 or self.killed, self.log_path.read_text()
            assert not re.search("Sanitizer|runtime error", self.log_path.read_text())
        finally:
            self.process.kill()


class Received:
    """Reads a whole stream, and checks the order of its messages."""

    def __init__(self, stream):
        messages = list(stream)
        self.events = [message.WhichOneof("event") for message in messages]
        assert re.fullmatch("header( more_ids)*( frames( breaks)*)+( more_report)* summary", " ".join(self.events))
        self.header, self.summary = messages[0].header, messages[-1].summary
        self.report = self.summary.report
        for message in messages:
            self.report.MergeFrom(message.more_report)
        self.ids = [*self.header.ids, *(name for message in messages for name in message.more_ids.ids)]
        self.chunks = [chunk for message in messages for chunk in message.frames.chunks]
        self.frames = range(self.chunks[0].frame, self.chunks[-1].frame + 1)
        self.breaks, next_frame = [], self.frames.start
        for message in messages:
            whole = [c for c in message.frames.chunks if c.first_body + c.body_count == self.header.body_count]
            next_frame += sum(chunk.sample == 0 for chunk in whole)
            assert next_frame == self.frames.stop or all(event.frame < next_frame for event in message.breaks.breaks)
            self.breaks += message.breaks.breaks
        samples = self.header.samples
        self.matrices = np.full(((len(self.frames) - 1) * samples + 1, self.header.body_count, 16), np.nan)
        for chunk in self.chunks:
            numbers = np.frombuffer(chunk.matrix_bytes, "<f8") if chunk.matrix_bytes else np.array(chunk.matrices)
            bodies = slice(chunk.first_body, chunk.first_body + chunk.body_count)
            self.matrices[(chunk.frame - self.frames.start) * samples + chunk.sample, bodies] = numbers.reshape(-1, 16)
        assert np.isfinite(self.matrices).all()


def failure(call):
    """Reads a stream to its end, or calls a function, and returns the status code and message that it fails with."""
    try:
        result = call() if callable(call) else call
        for _ in result if isinstance(result, Iterator) else ():
            pass
    except grpc.RpcError as error:
        return error.code(), error.details()
    raise AssertionError("the call succeeded")
