"""Reads a bake's stream to its end. If the connection drops, it reconnects and resumes from the next frame."""

import logging
from collections.abc import Generator
from typing import TypeAlias

import grpc

from tumble._assembler import Assembler
from tumble._connection import Connection
from tumble._results import Frame, Header, Summary
from tumble.v1 import bake_service_pb2 as wire

Events: TypeAlias = Generator[Header | Frame | Summary, None, None]

_log = logging.getLogger("tumble")


def read_events(connection: Connection, request: wire.BakeRequest | wire.StreamJobRequest) -> Events:
    """Yields the header, each frame and the summary. Closing or dropping the generator cancels the call."""
    method = "Bake" if isinstance(request, wire.BakeRequest) else "StreamJob"
    request.stream.matrix_encoding = wire.MATRIX_ENCODING_BYTES
    assembler = Assembler(request.stream)
    retries = connection.new_retries()
    while True:
        frames_before = assembler.frame_count
        with connection.open_stream(method, request) as call:
            try:
                for serialised in call:
                    yield from assembler.add(wire.BakeResponse.FromString(serialised))
                break
            except grpc.RpcError:
                failure = connection.read_failure(call)
        if not retries.should_repeat(failure, progressed=assembler.frame_count > frames_before):
            raise failure.error
        if retries.just_dropped:
            _log.warning("reconnecting after %d frames: %s", assembler.frame_count, failure.error)
        retries.pause()
        assembler.resume(request.stream)
    yield assembler.finish()
