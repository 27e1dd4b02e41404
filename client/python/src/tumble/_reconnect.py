"""Reads a bake's stream to its end. If the connection drops, it reconnects and resumes from the next frame."""

import itertools
import logging
import time
from collections.abc import Generator
from typing import TypeAlias

import grpc

from tumble._assembler import Assembler
from tumble._connection import ACCEPTED_KEY, ENDED_KEY, Connection, has_key
from tumble._errors import UnavailableError
from tumble._results import Frame, Header, Summary
from tumble.v1 import bake_service_pb2 as wire

Events: TypeAlias = Generator[Header | Frame | Summary, None, None]

_MIN_BACKOFF_SECONDS = 0.05
_MAX_BACKOFF_SECONDS = 1.0
_log = logging.getLogger("tumble")


def read_events(connection: Connection, request: wire.BakeRequest | wire.StreamJobRequest) -> Events:
    """Yields the header, each frame and the summary. Closing or dropping the generator cancels the call."""
    method = "Bake" if isinstance(request, wire.BakeRequest) else "StreamJob"
    request.stream.matrix_encoding = wire.MATRIX_ENCODING_BYTES
    assembler = Assembler(request.stream)
    retry_seconds = connection.options.retry_seconds
    dropped_at: float | None = None
    backoff = _MIN_BACKOFF_SECONDS
    for attempt in itertools.count():
        start, frames_before = time.monotonic(), assembler.frame_count
        with connection.open_stream(method, request) as call:
            try:
                for serialised in call:
                    yield from assembler.add(wire.BakeResponse.FromString(serialised))
                break
            except grpc.RpcError:
                error = connection.to_error(call)
        if attempt == 0 and connection.wait_for_startup(call):
            continue
        accepted = has_key(call.initial_metadata(), ACCEPTED_KEY)
        if accepted and not has_key(call.trailing_metadata(), ENDED_KEY):
            error = UnavailableError(f"the connection was lost: {error}")
        dropped = error.code == "UNAVAILABLE" or (not accepted and error.code == "RESOURCE_EXHAUSTED")
        now = time.monotonic()
        # A call that delivered frames, or that stayed open for long, was healthy. So the retry period starts again.
        if accepted and (dropped_at is None or assembler.frame_count > frames_before or now - start > retry_seconds):
            dropped_at, backoff = now, _MIN_BACKOFF_SECONDS
        if not dropped or dropped_at is None or now - dropped_at >= retry_seconds:
            raise error
        if backoff == _MIN_BACKOFF_SECONDS:
            _log.warning("reconnecting after %d frames: %s", assembler.frame_count, error)
        connection.pause(backoff)
        backoff = min(2 * backoff, _MAX_BACKOFF_SECONDS)
        assembler.resume(request.stream)
    yield assembler.finish()
