"""Translates gRPC's failures into the package's exceptions, as client/sdk/attempt.cc does into statuses."""

from typing import Any

from tumble._errors import AuthenticationError, TumbleError, UnavailableError, error_for
from tumble._fields import enum_words
from tumble._options import Options
from tumble._retries import Failure, Loss
from tumble.v1 import error_pb2

# As in proto/common/wire.h.
_ACCEPTED_KEY = "tumble-accepted"
_ENDED_KEY = "tumble-ended"
_CREDENTIAL_HINTS = {
    "this server needs a bearer token": "; give token or token_file",
    "this server needs a client certificate": "; give tls_cert and tls_key",
}

_TLS_FAILURES = ("ssl handshake failed", "tls handshake failed", "not in peer certificate", "verification check failed")
_NETWORK_FAILURES = ("refused", "timed out", "No route")
_UNKNOWN_HOST = ("DNS resolution failed", "errors resolving")

# Besides UNAVAILABLE, gRPC has these codes and words to say that the peer went away during a call.
_CUT_OFF = {"CANCELLED": "", "UNKNOWN": "Stream removed", "INTERNAL": "RST_STREAM"}


def read_failure(call: Any, options: Options) -> Failure:
    """gRPC's codes can mislead: a TLS mismatch is UNAVAILABLE, and a server that shuts down is CANCELLED."""
    trailers = dict(call.trailing_metadata() or ())
    error, loss = _clarify(call.code().name, call.details() or "", _ENDED_KEY in trailers, options)
    accepted = _ACCEPTED_KEY in dict(call.initial_metadata() or ())
    if accepted and _ENDED_KEY not in trailers:
        return Failure(UnavailableError(f"the connection was lost: {error}"), Loss.DROPPED, accepted)
    for detail in error_pb2.StatusDetails.FromString(trailers.get("grpc-status-details-bin", b"")).details:
        if detail.Unpack(found := error_pb2.FieldError()):
            error.field = found.field
            error.reason = enum_words(error_pb2.FieldErrorReason.DESCRIPTOR).get(found.reason)
    return Failure(error, loss, accepted)


def _clarify(code: str, message: str, from_server: bool, options: Options) -> tuple[TumbleError, Loss]:
    server = f"server {options.server}"
    if not from_server and code in _CUT_OFF and _CUT_OFF[code] in message:
        dropped = "the call was dropped, probably because the server is shutting down"
        return UnavailableError(f"{server}: {dropped}"), Loss.DROPPED
    if code != "UNAVAILABLE":
        if code == "UNAUTHENTICATED":
            message += _CREDENTIAL_HINTS.get(message, "")
        names_server = code in ("RESOURCE_EXHAUSTED", "UNAUTHENTICATED")
        return error_for(code, f"{server}: {message}" if names_server else message), Loss.NONE
    if not from_server and "failed to connect" in message:
        return _failed_to_connect(server, message, options)
    dropped_call = "shutting down" in message if from_server else not any(words in message for words in _UNKNOWN_HOST)
    return UnavailableError(f"{server}: {message}"), Loss.DROPPED if dropped_call else Loss.NONE


def _failed_to_connect(server: str, message: str, options: Options) -> tuple[TumbleError, Loss]:
    if any(words in message.lower() for words in _TLS_FAILURES):
        advice = "check that the server uses TLS, that tls_ca signed its certificate"
        advice += ", and that the certificate names the host"
        return AuthenticationError(f"{server}: TLS failed; {advice} ({message})"), Loss.NONE
    if any(words in message for words in _NETWORK_FAILURES):
        return UnavailableError(f"{server}: {message}"), Loss.UNREACHABLE
    with_tls, without_tls = "check that the server accepts this tls_cert", "if the server uses TLS, give tls_ca or tls"
    return UnavailableError(f"{server}: {message}; {with_tls if options.uses_tls else without_tls}"), Loss.HUNG_UP
