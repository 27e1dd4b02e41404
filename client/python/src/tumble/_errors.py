"""The package's exceptions and its warning class."""

import sys
import warnings
from collections.abc import Iterable


class TumbleError(Exception):
    """The base class of the package's exceptions. `code` is the name of the gRPC status, such as "NOT_FOUND".

    If the server rejected one field, `field` is its path, such as "scene.bodies[2].mass", and `reason` says what is
    wrong with it, such as "missing" (error.proto lists the reasons). Otherwise both are None.
    """

    code = "UNKNOWN"
    field: str | None = None
    reason: str | None = None


class InvalidInputError(TumbleError, ValueError):
    """The scene, an option or the frame range is invalid, or a limit was exceeded. The message names the field."""

    code = "INVALID_ARGUMENT"


class UnavailableError(TumbleError):
    """The server is unreachable, shutting down or full. Retry later."""

    code = "UNAVAILABLE"


class AuthenticationError(TumbleError):
    """The credentials are missing or wrong, or the server's certificate is not trusted."""

    code = "UNAUTHENTICATED"


class PermissionDeniedError(TumbleError):
    """The credentials are valid, but their role does not allow the call."""

    code = "PERMISSION_DENIED"


class RevisionError(TumbleError):
    """The scene pins a different solver revision, or the server's revision changed during a stream."""

    code = "FAILED_PRECONDITION"


class JobNotFoundError(TumbleError):
    """The job is unknown, was deleted or has expired."""

    code = "NOT_FOUND"


class CancelledError(TumbleError):
    """The job was cancelled, or the client or the stream was closed."""

    code = "CANCELLED"


class DivergedError(TumbleError):
    """The simulation diverged. The message names the frame and the body."""

    code = "ABORTED"


class DataLossError(TumbleError):
    """The stored bake is damaged, or the frames were damaged in transit."""

    code = "DATA_LOSS"


class ProgramError(TumbleError):
    """The program `tumble` or `tumble-server` is missing on this machine, or failed."""


class SceneWarning(UserWarning):
    """The scene has a likely mistake that does not stop the bake."""


_CLASS_BY_CODE = {cls.code: cls for cls in TumbleError.__subclasses__() if cls is not ProgramError} | {
    "ALREADY_EXISTS": InvalidInputError,
    "OUT_OF_RANGE": InvalidInputError,
    "RESOURCE_EXHAUSTED": UnavailableError,
}


def error_for(code: str, message: str) -> TumbleError:
    error = _CLASS_BY_CODE.get(code, TumbleError)(message)
    error.code = code
    return error


def warn(messages: Iterable[str]) -> None:
    """Issues each message as a SceneWarning, attributed to the user's line that called into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(message, SceneWarning, stacklevel=level)
