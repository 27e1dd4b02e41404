"""Reads a bake's stream to its end, and calls again from the next frame after a drop."""

import itertools
import logging
import time
from collections.abc import Generator
from typing import TypeAlias

import grpc

from tumble._assembler import Assembler
from tumble._connection import ACCEPTED_KEY, ENDED_KEY, Connection, has_key
from tumble._errors import UnavailableError
from tumble._load import SceneLike, naming_the_line
from tumble._results import Frame, Header, Summary
from tumble.v1 import bake_service_pb2 as wire

Events: TypeAlias = Generator[Header | Frame | Summary, None, None]

_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 1.0
_log = logging.getLogger("tumble")


def follow_scene(connection: Connection, request: wire.BakeRequest, scene: SceneLike) -> Events:
    with naming_the_line(scene):
        yield from follow(connection, request)


def follow(connection: Connection, request: wire.BakeRequest | wire.StreamJobRequest) -> Events:
    """Closing or dropping the generator cancels the call."""
    method = "Bake" if isinstance(request, wire.BakeRequest) else "StreamJob"
    request.stream.matrix_encoding = wire.MATRIX_ENCODING_BYTES
    assembler = Assembler(request.stream)
    patience = connection.options.retry_seconds
    dropped_at: float | None = None
    pause = _FIRST_PAUSE
    for attempt in itertools.count():
        start, frames_before = time.monotonic(), assembler.frame_count
        with connection.open_stream(method, request) as call:
            try:
                for serialised in call:
                    yield from assembler.take(wire.BakeResponse.FromString(serialised))
                break
            except grpc.RpcError:
                error = connection.explain(call)
        if attempt == 0 and connection.server_came_up(call):
            continue
        accepted = has_key(call.initial_metadata(), ACCEPTED_KEY)
        if accepted and not has_key(call.trailing_metadata(), ENDED_KEY):
            error = UnavailableError(f"the connection was lost: {error}")
        dropped = error.code == "UNAVAILABLE" or (not accepted and error.code == "RESOURCE_EXHAUSTED")
        now = time.monotonic()
        # A stream that brought frames, or waited long for them, was healthy, so this drop is a new one.
        if accepted and (dropped_at is None or assembler.frame_count > frames_before or now - start > patience):
            dropped_at, pause = now, _FIRST_PAUSE
        if not dropped or dropped_at is None or now - dropped_at >= patience:
            raise error
        if pause == _FIRST_PAUSE:
            _log.warning("reconnecting after %d frames: %s", assembler.frame_count, error)
        connection.pause(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)
        assembler.resume(request.stream)
    yield assembler.finish()
