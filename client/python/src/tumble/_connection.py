"""The gRPC channel to a server, and the calls on it."""

import contextlib
import secrets
from collections.abc import Iterator
from typing import Any

import grpc
from google.protobuf.message import Message

from tumble._credentials import check_token, read_certificates, read_identity, read_token, system_authorities
from tumble._encode import AnyMessage
from tumble._errors import CancelledError, InvalidInputError
from tumble._failures import read_failure
from tumble._options import Options, is_loopback
from tumble._programs import PrivateServer
from tumble._retries import Failure, Loss, Retries

# As in proto/common/wire.h.
_CALL_ID_KEY = "tumble-call-id"
_MAX_REQUEST_BYTES = 1 << 30

_CHANNEL_OPTIONS: dict[str, int | str] = {
    # A server that freezes, or vanishes without closing the connection, is noticed within about 30 s.
    "grpc.keepalive_time_ms": 15_000,
    "grpc.keepalive_timeout_ms": 15_000,
    "grpc.http2.max_pings_without_data": 0,
    # gRPC's default backoff grows to two minutes, which is far longer than a server takes to restart.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    # With gRPC's shared pool, a new client would inherit another client's failure to connect.
    "grpc.use_local_subchannel_pool": 1,
}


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

    def call(self, method: str, request: Message, reply: type[AnyMessage]) -> AnyMessage:
        """Makes a unary call, and repeats it if it is lost. A repeat never does the work twice."""
        call_id = secrets.token_hex(16) if method == "SubmitJob" and self.options.retry_seconds else None
        retries, may_have_run = self.new_retries(), False
        while True:
            try:
                serialised = self._start_call("unary_unary", method, request, None, call_id)
                break
            except grpc.RpcError as call:
                failure = self.read_failure(call)
            if method == "DeleteJob" and may_have_run and failure.error.code == "NOT_FOUND":
                serialised = b""
                break
            may_have_run |= failure.loss is Loss.DROPPED
            if not retries.should_repeat(failure):
                raise failure.error
            retries.pause()
        message: AnyMessage = reply.FromString(serialised)
        return message

    def read_all(self, method: str, request: Message) -> list[bytes]:
        """Returns the serialised messages of a short stream, which starts again if it is lost."""
        retries = self.new_retries()
        while True:
            with self.open_stream(method, request) as call:
                try:
                    return list(call)
                except grpc.RpcError:
                    failure = self.read_failure(call)
            if not retries.should_repeat(failure):
                raise failure.error
            retries.pause()

    @contextlib.contextmanager
    def open_stream(self, method: str, request: Message, timeout: float | None = None) -> Iterator[Any]:
        """Starts a streaming call, which yields serialised messages. Leaving the context cancels it."""
        call = self._start_call("unary_stream", method, request, timeout)
        try:
            yield call
        finally:
            call.cancel()

    def new_retries(self) -> Retries:
        return Retries(self.options.retry_seconds, self._connect)

    def read_failure(self, call: Any) -> Failure:
        self._check_open()
        return read_failure(call, self.options)

    def _connect(self, seconds: float) -> None:
        self._check_open()
        with contextlib.suppress(grpc.RpcError):
            self._channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=seconds, wait_for_ready=True)

    def _check_open(self) -> None:
        if self._closed:
            raise CancelledError("the client is closed") from None

    def _start_call(
        self, kind: str, method: str, request: Message, timeout: float | None, call_id: str | None = None
    ) -> Any:
        self._check_open()
        # gRPC would reject it with RESOURCE_EXHAUSTED, which callers take for a full server and retry.
        if request.ByteSize() > _MAX_REQUEST_BYTES:
            raise InvalidInputError("the scene is over 1 GiB as a message; bake it in parts, or with fewer keys")
        start = getattr(self._channel, kind)(f"/tumble.v1.BakeService/{method}")
        metadata = self._metadata + ([(_CALL_ID_KEY, call_id)] if call_id else [])
        return start(request.SerializeToString(), metadata=metadata, timeout=timeout)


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
