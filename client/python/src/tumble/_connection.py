"""The channel to a server, and what its failures mean."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import grpc
from google.protobuf.message import Message

from tumble._credentials import check_token, read_certificates, read_identity, read_token, system_authorities
from tumble._encode import AnyMessage
from tumble._errors import (
    AuthenticationError,
    CancelledError,
    InvalidInputError,
    TumbleError,
    UnavailableError,
    error_for,
)
from tumble._fields import short_words
from tumble._options import Options, is_loopback
from tumble._programs import PrivateServer
from tumble._route import ROUTE_KEY, route_of
from tumble.v1 import error_pb2

# As in proto/common/wire.h.
ACCEPTED_KEY = "tumble-accepted"
ENDED_KEY = "tumble-ended"
_LARGEST_REQUEST = 1 << 30

_START_SECONDS = 5.0  # What a server is given to open its port.

_CHANNEL_OPTIONS: dict[str, int | str] = {
    # A server that vanishes without closing the connection is noticed within about a minute.
    "grpc.keepalive_time_ms": 30_000,
    "grpc.keepalive_timeout_ms": 30_000,
    "grpc.http2.max_pings_without_data": 0,
    # gRPC's own wait between tries to connect grows to two minutes, far past a server's restart.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    # Or a new client would inherit another's failure to connect.
    "grpc.use_local_subchannel_pool": 1,
}

_TLS_FAILURES = ("ssl handshake failed", "tls handshake failed", "not in peer certificate", "verification check failed")
_NETWORK_FAILURES = ("refused", "timed out", "route")
_CREDENTIAL_HINTS = {  # By the messages in proto/common/wire.h.
    "this server needs a bearer token": "; give token or token_file",
    "this server needs a client certificate": "; give tls_cert and tls_key",
}


def has_key(metadata: Any, key: str) -> bool:
    return any(name == key for name, _ in metadata or ())


class Connection:
    def __init__(self, options: Options, token: str | None) -> None:
        self._private = None if options.server else PrivateServer()
        if self._private:
            options, token = Options(self._private.address, retry_seconds=0), self._private.token
        self.options = options
        self._metadata = _authorization(options, token)
        self._channel = _open_channel(options)
        self._closed = False

    def close(self) -> None:
        self._closed = True
        self._channel.close()
        if self._private:
            self._private.stop()

    def ask(self, method: str, request: Message, answer: type[AnyMessage], timeout: float | None = None) -> AnyMessage:
        try:
            serialised = self._call_unary(method, request, timeout)
        except grpc.RpcError as failure:
            raise self.explain(failure) from None
        message: AnyMessage = answer.FromString(serialised)
        return message

    @contextlib.contextmanager
    def open_stream(self, method: str, request: Message) -> Iterator[Any]:
        """The call gives serialised messages. It is cancelled on the way out."""
        call = self._call("unary_stream", method, request, None)
        try:
            yield call
        finally:
            call.cancel()

    def pause(self, seconds: float) -> None:
        """Left alone, a channel looks at its connection only every few seconds. A waiting call keeps it trying."""
        end = time.monotonic() + seconds
        self._connect(seconds)
        time.sleep(max(0, end - time.monotonic()))

    def server_came_up(self, failure: Any, timeout: float | None = None) -> bool:
        """Whether the call found the port closed, and a server has started since. The call never left."""
        message = failure.details() or ""
        seconds = min(_START_SECONDS, self.options.retry_seconds, timeout or _START_SECONDS)
        return "failed to connect" in message and "refused" in message and seconds > 0 and self._connect(seconds)

    def explain(self, failure: Any) -> TumbleError:
        """gRPC tells of a TLS mismatch as of a server that is down, and of one that stops as of a cancelled job."""
        self._check_open()
        code, message = failure.code().name, failure.details() or ""
        server = f"server {self.options.server}"
        if code == "CANCELLED" and not has_key(failure.trailing_metadata(), ENDED_KEY):
            return UnavailableError(f"{server}: it dropped the call, as it does when it stops")
        if code == "UNAVAILABLE" and "failed to connect" in message:
            if any(words in message.lower() for words in _TLS_FAILURES):
                return AuthenticationError(
                    f"{server}: TLS failed; check that the server has it, that tls_ca signed its certificate, "
                    f"and that this names the host ({message})"
                )
            if not any(words in message for words in _NETWORK_FAILURES):
                tls = self.options.uses_tls
                message += "; does it accept this tls_cert?" if tls else "; if it has TLS, give tls_ca or tls"
        if code == "UNAUTHENTICATED":
            message += _CREDENTIAL_HINTS.get(message, "")
        of_server = code in ("UNAVAILABLE", "RESOURCE_EXHAUSTED", "UNAUTHENTICATED")
        error = error_for(code, f"{server}: {message}" if of_server else message)
        details = dict(failure.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
        for detail in error_pb2.StatusDetails.FromString(details).details:
            if detail.Unpack(found := error_pb2.FieldError()):
                error.field = found.field
                error.reason = short_words(error_pb2.FieldErrorReason.DESCRIPTOR).get(found.reason)
        return error

    def _connect(self, seconds: float) -> bool:
        self._check_open()
        try:
            self._channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=seconds, wait_for_ready=True)
        except grpc.RpcError:
            return False
        return True

    def _check_open(self) -> None:
        if self._closed:
            raise CancelledError("the client is closed") from None

    def _call_unary(self, method: str, request: Message, timeout: float | None) -> Any:
        try:
            return self._call("unary_unary", method, request, timeout)
        except grpc.RpcError as failure:
            if not self.server_came_up(failure, timeout):
                raise
        return self._call("unary_unary", method, request, timeout)

    def _call(self, kind: str, method: str, request: Message, timeout: float | None) -> Any:
        self._check_open()
        # gRPC would refuse it with the status of a full server, which callers retry.
        if request.ByteSize() > _LARGEST_REQUEST:
            raise InvalidInputError("the scene is over 1 GiB as a message; bake it in parts, or with fewer keys")
        start = getattr(self._channel, kind)(f"/tumble.v1.BakeService/{method}")
        route = [] if self._private else [(ROUTE_KEY, route_of(request, self.options.route))]
        return start(request.SerializeToString(), metadata=self._metadata + route, timeout=timeout)


def _authorization(options: Options, token: str | None) -> list[tuple[str, str]]:
    if token is None and not options.token_file:
        return []
    if not (is_loopback(options.server) or options.uses_tls or options.allow_insecure):
        raise InvalidInputError(
            f"the token would travel to {options.server} in the clear; give tls or tls_ca, or else allow_insecure"
        )
    token = read_token(options.token_file) if token is None else check_token(token, "token: this")
    return [("authorization", f"Bearer {token}")]


def _open_channel(options: Options) -> Any:
    settings = dict(_CHANNEL_OPTIONS)
    if is_loopback(options.server):
        settings["grpc.enable_http_proxy"] = 0  # http_proxy would capture it.
    if not options.uses_tls:
        return grpc.insecure_channel(options.server, list(settings.items()))
    if options.tls_name:
        settings["grpc.ssl_target_name_override"] = options.tls_name
    authorities = read_certificates("tls_ca", options.tls_ca) if options.tls_ca else system_authorities()
    identity = read_identity(options.tls_cert, options.tls_key) if options.tls_cert or options.tls_key else ()
    credentials = grpc.ssl_channel_credentials(authorities, *identity)
    return grpc.secure_channel(options.server, credentials, list(settings.items()))
