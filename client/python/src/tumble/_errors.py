"""The exceptions, and the warning."""

import sys
import warnings
from collections.abc import Iterable


class TumbleError(Exception):
    """The base of the exceptions. `code` is the name of a gRPC status, such as "NOT_FOUND".

    If the server refused one field, `field` is its path, such as "scene.bodies[2].mass", and `reason` is a word for
    what is wrong, such as "missing". error.proto lists them. Otherwise both are None.
    """

    code = "UNKNOWN"
    field: str | None = None
    reason: str | None = None


class InvalidInputError(TumbleError, ValueError):
    """A scene, an option or a range is wrong or past a limit. The message names the field."""

    code = "INVALID_ARGUMENT"


class UnavailableError(TumbleError):
    """The server is unreachable, draining or full. Worth retrying."""

    code = "UNAVAILABLE"


class AuthenticationError(TumbleError):
    """The credentials are missing or wrong, or the server's certificate is not trusted."""

    code = "UNAUTHENTICATED"


class RevisionError(TumbleError):
    """The scene pins another solver revision, or the server's changed during a stream."""

    code = "FAILED_PRECONDITION"


class JobNotFoundError(TumbleError):
    """The job is unknown, deleted or expired."""

    code = "NOT_FOUND"


class CancelledError(TumbleError):
    """The job was cancelled, or the client or the stream was closed."""

    code = "CANCELLED"


class DivergedError(TumbleError):
    """The bake diverged. The message names the frame and the body."""

    code = "ABORTED"


class DataLossError(TumbleError):
    """The stored bake or its stream is damaged."""

    code = "DATA_LOSS"


class ProgramError(TumbleError):
    """`tumble` or `tumble-server` is needed on this machine, but is missing or fails."""


class SceneWarning(UserWarning):
    """Something is odd about a scene, but does not stop the bake."""


_KINDS: dict[str, type[TumbleError]] = {
    "ABORTED": DivergedError,
    "ALREADY_EXISTS": InvalidInputError,
    "CANCELLED": CancelledError,
    "DATA_LOSS": DataLossError,
    "FAILED_PRECONDITION": RevisionError,
    "INVALID_ARGUMENT": InvalidInputError,
    "NOT_FOUND": JobNotFoundError,
    "OUT_OF_RANGE": InvalidInputError,
    "RESOURCE_EXHAUSTED": UnavailableError,
    "UNAUTHENTICATED": AuthenticationError,
    "UNAVAILABLE": UnavailableError,
}


def broken_stream(cause: str) -> DataLossError:
    return DataLossError(f"the server's stream is broken: {cause}")


def error_for(code: str, message: str) -> TumbleError:
    error = _KINDS.get(code, TumbleError)(message)
    error.code = code
    return error


def warn(messages: Iterable[str]) -> None:
    """Points at the line that called into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(message, SceneWarning, stacklevel=level)
