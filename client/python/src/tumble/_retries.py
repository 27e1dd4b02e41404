"""Decides whether to repeat a call, and paces the repeats. The rules are those of client/sdk/retries.h."""

import enum
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from tumble._errors import TumbleError

BRIEF_SECONDS = 5.0
_FIRST_PAUSE_SECONDS = 0.05
_MAX_PAUSE_SECONDS = 1.0

# A balancer hangs up when it has chosen a dead server, but so does a server that wants other TLS settings. This is long
# enough for several new connections, and short enough to report the mistake promptly.
_HUNG_UP_SECONDS = 1.0


class Loss(enum.Enum):
    """Why a call got no real answer."""

    NONE = enum.auto()  # It was answered, or a repeat would fail in the same way.
    UNREACHABLE = enum.auto()  # It was never sent.
    HUNG_UP = enum.auto()  # It was never sent, because the peer closed the new connection without a word.
    DROPPED = enum.auto()  # The server exited or the connection broke, so the call may have been carried out.


@dataclass(frozen=True)
class Failure:
    error: TumbleError
    loss: Loss = Loss.NONE
    accepted: bool = False  # The server began the stream.

    @property
    def busy(self) -> bool:
        return not self.accepted and self.error.code == "RESOURCE_EXHAUSTED"


class Retries:
    """A call that was lost is repeated for a few seconds, in which a server can start or a balancer can choose another.

    Once a server has accepted a stream, the address is known to be right, so the stream is `persistent`: it gets all of
    `retry_seconds`. `connect` waits for a connection, for at most the given number of seconds.
    """

    def __init__(self, retry_seconds: float, connect: Callable[[float], object]) -> None:
        self.persistent = False
        self.just_dropped = False  # Whether the last attempt was a healthy stream, and not a failure to reconnect.
        self._retry_seconds = retry_seconds
        self._connect = connect
        self._pause = _FIRST_PAUSE_SECONDS
        self._attempt_start = time.monotonic()
        self._failing_since: float | None = None
        self._seconds_left = 0.0

    def should_repeat(self, failure: Failure, *, progressed: bool = False) -> bool:
        now = time.monotonic()
        # A stream that delivered something, or stayed open for long, was healthy. So the retry period starts again.
        lasted = now - self._attempt_start > self._retry_seconds
        self.just_dropped = failure.accepted and (not self.persistent or progressed or lasted)
        self.persistent |= failure.accepted
        if self.just_dropped or self._failing_since is None:
            self._failing_since, self._pause = now, _FIRST_PAUSE_SECONDS
        self._seconds_left = self._seconds_allowed(failure) - (now - self._failing_since)
        return self._seconds_left > 0

    def pause(self, at_most: float = math.inf) -> None:
        """Sleeps, and meanwhile keeps the channel reconnecting: an idle one would only try every few seconds."""
        limit = min(_MAX_PAUSE_SECONDS, self._seconds_left, at_most)
        end = time.monotonic() + min(self._pause, limit)
        self._connect(limit)
        time.sleep(max(0, end - time.monotonic()))
        self._pause = min(2 * self._pause, _MAX_PAUSE_SECONDS)
        self._attempt_start = time.monotonic()

    def _seconds_allowed(self, failure: Failure) -> float:
        if self.persistent:
            return self._retry_seconds if failure.error.code == "UNAVAILABLE" or failure.busy else 0
        if failure.loss is Loss.NONE:
            return 0
        return min(self._retry_seconds, _HUNG_UP_SECONDS if failure.loss is Loss.HUNG_UP else BRIEF_SECONDS)
