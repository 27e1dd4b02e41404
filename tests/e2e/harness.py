"""Runs the real programs, and calls the server as a stock Python client would."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import grpc
import numpy as np
from google.protobuf import json_format

from tumble.v1 import bake_service_pb2, scene_pb2

ROOT = Path(__file__).resolve().parents[2]
TUMBLE = Path(os.environ["TUMBLE_BIN"], "tumble")
TUMBLE_SERVER = TUMBLE.with_name("tumble-server")
PATIENCE = 120  # Seconds before a test gives up on something that should take a moment.

os.environ.pop("TUMBLE_SERVER", None)


def ball(name, position, **fields):
    return {"id": name, "shape": {"sphere": {"radius": 0.25}}, "position": position, **fields}


def drop(**settings):
    return {"settings": {"to": 2, **settings}, "bodies": [ball("ball", [0, 0, 1])]}


def rain(count, to, prefix="drop"):
    """Balls that fall freely and never meet: much output for little work."""
    bodies = [ball(f"{prefix}{i}", [i % 200, i // 200, 0]) for i in range(count)]
    return {"settings": {"to": to, "substeps": 4, "ground": {"enabled": False}}, "bodies": bodies}


def endless():
    """Would take hours, and most of a second for each frame."""
    bodies = [ball(f"ball{i}", [i, 0, 0.25]) for i in range(100)]
    return {"settings": {"to": 1000, "substeps": 100_000, "freeze": {"enabled": False}}, "bodies": bodies}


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


class Server:
    def __init__(self, folder, *flags, **options):
        self.log_path = folder / f"server-{time.monotonic_ns()}.log"
        with self.log_path.open("w") as log:
            command = [TUMBLE_SERVER, "--listen", "127.0.0.1:0", *map(str, flags)]
            self.process = subprocess.Popen(command, stderr=log, **options)
        self.address = self.wait_for_log(r"listening on (\S+)\n")[1]
        self.channel = grpc.insecure_channel(self.address, [("grpc.enable_http_proxy", 0)])

    def wait_for_log(self, pattern):
        return wait_until(lambda: re.search(pattern, self.log_path.read_text()))

    def call(self, request, timeout=PATIENCE):
        """`request` is a BakeRequest, or a scene as a dict."""
        if isinstance(request, dict):
            request = bake_service_pb2.BakeRequest(scene=to_message(request))
        method = self.channel.unary_stream(
            "/tumble.v1.BakeService/Bake",
            bake_service_pb2.BakeRequest.SerializeToString,
            bake_service_pb2.BakeResponse.FromString,
        )
        return method(request, timeout=timeout)

    def is_serving(self, service=b""):
        request = b"\x0a" + bytes([len(service)]) + service
        return self.channel.unary_unary("/grpc.health.v1.Health/Check")(request, timeout=PATIENCE) == b"\x08\x01"

    def memory_mib(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024

    def stop(self):
        """A server must end cleanly whatever a test did to it."""
        self.channel.close()
        self.process.send_signal(signal.SIGTERM)
        try:
            assert self.process.wait(PATIENCE) == 0, self.log_path.read_text()
        finally:
            self.process.kill()


class Received:
    """A whole stream, checked for order on the way."""

    def __init__(self, stream):
        messages = list(stream)
        self.events = [message.WhichOneof("event") for message in messages]
        assert re.fullmatch("header( more_ids)*( frames( breaks)*)+ summary", " ".join(self.events))
        self.header, self.summary = messages[0].header, messages[-1].summary
        self.ids = [*self.header.ids, *(name for message in messages for name in message.more_ids.ids)]
        self.breaks, frames_sent = [], 0
        for message in messages:
            frames_sent += sum(c.first_body + c.body_count == self.header.body_count for c in message.frames.chunks)
            assert all(event.frame < self.header.first_frame + frames_sent for event in message.breaks.breaks)
            self.breaks += message.breaks.breaks
        self.chunks = [chunk for message in messages for chunk in message.frames.chunks]
        self.matrices = np.full((self.header.frame_count, self.header.body_count, 16), np.nan)
        for chunk in self.chunks:
            numbers = np.frombuffer(chunk.matrix_bytes, "<f8") if chunk.matrix_bytes else np.array(chunk.matrices)
            bodies = slice(chunk.first_body, chunk.first_body + chunk.body_count)
            self.matrices[chunk.frame - self.header.first_frame, bodies] = numbers.reshape(-1, 16)
        assert np.isfinite(self.matrices).all()


def failure(stream):
    """Reads a stream to its end, and returns its status code and message."""
    try:
        for _ in stream:
            pass
    except grpc.RpcError as error:
        return error.code(), error.details()
    raise AssertionError("the call succeeded")
