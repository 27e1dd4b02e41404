"""Follows a job's state on a stream until the job has ended. If the connection drops, it reconnects."""

import contextlib
import math
import threading
import time
from collections.abc import Iterator
from typing import Any

import grpc

from tumble._connection import Connection
from tumble._errors import DataLossError
from tumble._records import Job, to_record
from tumble.v1 import bake_service_pb2 as wire
from tumble.v1 import job_pb2

_FIRST_ANSWER_SECONDS = 5.0  # The shortest wait for the job's state, so that a timeout of 0 still gets one answer.
_FOREVER_SECONDS = 1e8  # Longer times could overflow gRPC's deadlines and Python's timers.


def wait_for_end(connection: Connection, request: wire.WatchJobRequest, timeout: float | None) -> Job:
    deadline = time.monotonic() + timeout if timeout is not None and timeout < _FOREVER_SECONDS else math.inf
    first_answer_by = max(deadline, time.monotonic() + _FIRST_ANSWER_SECONDS)
    retries = connection.new_retries()
    while True:
        job, failure = None, None
        seconds = (deadline if retries.persistent else first_answer_by) - time.monotonic()
        with connection.open_stream("WatchJob", request, None if math.isinf(seconds) else seconds) as call:
            try:
                for serialised in _read_until(call, deadline):
                    job = to_record(Job, job_pb2.Job.FromString(serialised))
            except grpc.RpcError:
                failure = connection.read_failure(call)
        if job and job.state not in ("queued", "running"):
            return job
        if not failure:
            raise DataLossError("the stream from the server is damaged: it ended before the job")
        retries.persistent |= failure.busy  # The job carries on, so a full server is no reason to stop waiting.
        repeat = retries.should_repeat(failure, progressed=job is not None)
        seconds = (deadline if retries.persistent else first_answer_by) - time.monotonic()
        cut_short = seconds <= 0 and (repeat or job is not None) and retries.persistent
        if cut_short or (call.code() == grpc.StatusCode.DEADLINE_EXCEEDED and deadline < math.inf):
            raise TimeoutError(f"the job has not finished after {timeout} s")
        if not repeat or seconds <= 0:
            raise failure.error
        retries.pause(seconds)


def _read_until(call: Any, deadline: float) -> Iterator[bytes]:
    """Yields the call's messages, and cancels it at the deadline, but never before the first message."""
    with contextlib.ExitStack() as stack:
        for index, serialised in enumerate(call):
            if index == 0 and deadline < math.inf:
                timer = threading.Timer(deadline - time.monotonic(), call.cancel)
                timer.daemon = True
                timer.start()
                stack.callback(timer.cancel)
            yield serialised
