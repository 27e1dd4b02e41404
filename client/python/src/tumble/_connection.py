"""The gRPC channel to a server, and the translation of gRPC's failures into the package's exceptions."""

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
from tumble._fields import enum_words
from tumble._options import Options, is_loopback
from tumble._programs import PrivateServer
from tumble._route import ROUTE_KEY, route_of
from tumble.v1 import error_pb2

# As in proto/common/wire.h.
ACCEPTED_KEY = "tumble-accepted"
ENDED_KEY = "tumble-ended"
_MAX_REQUEST_BYTES = 1 << 30

_STARTUP_SECONDS = 5.0  # How long a call waits for a server that is still starting to open its port.

_CHANNEL_OPTIONS: dict[str, int | str] = {
    # A server that vanishes without closing the connection is noticed within about a minute.
    "grpc.keepalive_time_ms": 30_000,
    "grpc.keepalive_timeout_ms": 30_000,
    "grpc.http2.max_pings_without_data": 0,
    # gRPC's default backoff grows to two minutes, which is far longer than a server takes to restart.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    # With gRPC's shared pool, a new client would inherit another client's failure to connect.
    "grpc.use_local_subchannel_pool": 1,
}

_TLS_FAILURES = ("ssl handshake failed", "tls handshake failed", "not in peer certificate", "verification check failed")
_NETWORK_FAILURES = ("refused", "timed out", "route")
_CREDENTIAL_HINTS = {  # The keys are the server's messages, from proto/common/wire.h.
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

    def call(self, method: str, request: Message, reply: type[AnyMessage], timeout: float | None = None) -> AnyMessage:
        """Makes a unary call. It is retried once if the server was still starting."""
        for attempt in (1, 2):
            try:
                message: AnyMessage = reply.FromString(self._start_call("unary_unary", method, request, timeout))
                break
            except grpc.RpcError as failure:
                if attempt == 2 or not self.wait_for_startup(failure, timeout):
                    raise self.to_error(failure) from None
        return message

    @contextlib.contextmanager
    def open_stream(self, method: str, request: Message) -> Iterator[Any]:
        """Starts a streaming call, which yields serialised messages. Leaving the context cancels it."""
        call = self._start_call("unary_stream", method, request, None)
        try:
            yield call
        finally:
            call.cancel()

    def pause(self, seconds: float) -> None:
        """Sleeps, and meanwhile keeps the channel reconnecting: an idle one would only try every few seconds."""
        end = time.monotonic() + seconds
        self._connect(seconds)
        time.sleep(max(0, end - time.monotonic()))

    def wait_for_startup(self, failure: Any, timeout: float | None = None) -> bool:
        """If the call found the port closed, waits for it to open. Returns whether to retry, as nothing was sent."""
        message = failure.details() or ""
        seconds = min(_STARTUP_SECONDS, self.options.retry_seconds, timeout or _STARTUP_SECONDS)
        return "failed to connect" in message and "refused" in message and seconds > 0 and self._connect(seconds)

    def to_error(self, failure: Any) -> TumbleError:
        """gRPC's codes can mislead: a TLS mismatch is UNAVAILABLE, and a server that shuts down is CANCELLED."""
        self._check_open()
        code, message = failure.code().name, failure.details() or ""
        server = f"server {self.options.server}"
        if code == "CANCELLED" and not has_key(failure.trailing_metadata(), ENDED_KEY):
            return UnavailableError(f"{server}: the call was dropped, probably because the server is shutting down")
        if code == "UNAVAILABLE" and "failed to connect" in message:
            if any(words in message.lower() for words in _TLS_FAILURES):
                return AuthenticationError(
                    f"{server}: TLS failed; check that the server uses TLS, that tls_ca signed its certificate, "
                    f"and that the certificate names the host ({message})"
                )
            if not any(words in message for words in _NETWORK_FAILURES):
                with_tls = "; check that the server accepts this tls_cert"
                message += with_tls if self.options.uses_tls else "; if the server uses TLS, give tls_ca or tls"
        if code == "UNAUTHENTICATED":
            message += _CREDENTIAL_HINTS.get(message, "")
        names_server = code in ("UNAVAILABLE", "RESOURCE_EXHAUSTED", "UNAUTHENTICATED")
        error = error_for(code, f"{server}: {message}" if names_server else message)
        details = dict(failure.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
        for detail in error_pb2.StatusDetails.FromString(details).details:
            if detail.Unpack(found := error_pb2.FieldError()):
                error.field = found.field
                error.reason = enum_words(error_pb2.FieldErrorReason.DESCRIPTOR).get(found.reason)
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

    def _start_call(self, kind: str, method: str, request: Message, timeout: float | None) -> Any:
        self._check_open()
        # gRPC would reject it with RESOURCE_EXHAUSTED, which callers take for a full server and retry.
        if request.ByteSize() > _MAX_REQUEST_BYTES:
            raise InvalidInputError("the scene is over 1 GiB as a message; bake it in parts, or with fewer keys")
        start = getattr(self._channel, kind)(f"/tumble.v1.BakeService/{method}")
        route = [] if self._private else [(ROUTE_KEY, route_of(request, self.options.route))]
        return start(request.SerializeToString(), metadata=self._metadata + route, timeout=timeout)


def _authorization(options: Options, token: str | None) -> list[tuple[str, str]]:
    if token is None and not options.token_file:
        return []
    if not (is_loopback(options.server) or options.uses_tls or options.allow_insecure):
        raise InvalidInputError(
            f"the token would be sent to {options.server} unencrypted; give tls or tls_ca, or allow_insecure to do so"
        )
    token = read_token(options.token_file) if token is None else check_token(token, "token: the value")
    return [("authorization", f"Bearer {token}")]


def _open_channel(options: Options) -> Any:
    settings = dict(_CHANNEL_OPTIONS)
    if is_loopback(options.server):
        settings["grpc.enable_http_proxy"] = 0  # Otherwise gRPC would send loopback traffic to http_proxy.
    if not options.uses_tls:
        return grpc.insecure_channel(options.server, list(settings.items()))
    if options.tls_name:
        settings["grpc.ssl_target_name_override"] = options.tls_name
    authorities = read_certificates("tls_ca", options.tls_ca) if options.tls_ca else system_authorities()
    identity = read_identity(options.tls_cert, options.tls_key) if options.tls_cert or options.tls_key else ()
    credentials = grpc.ssl_channel_credentials(authorities, *identity)
    return grpc.secure_channel(options.server, credentials, list(settings.items()))
