"""A server's replies about jobs, scenes and itself. Each class has the same fields as its protobuf message."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, TypeAlias, TypeVar

import grpc
from google.protobuf.message import Message

from tumble._errors import TumbleError, error_for
from tumble._fields import enum_words, is_repeated

JobState: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]
_Record = TypeVar("_Record")


@dataclass(frozen=True, slots=True)
class Job:
    """The state of a job at the moment when the server was asked. Call `Client.status` for a newer one.

    `solved_frames` out of `frame_count` is its progress. `checksum`, `settled` and `settled_frame` are set once it has
    succeeded, and `error` says why it failed. Jobs with the same `bake_key` share one bake, and `cached` says that
    another job had already started it. An `attached` job belongs to a `bake` or `stream` call, and ends with that call.
    The server keeps a finished job until at least `expire_time`. It belongs to its `project`, or else to its `owner`,
    who submitted it. job.proto describes every field.
    """

    id: str
    state: JobState
    request_id: str
    label: str
    priority: int
    attached: bool
    cached: bool
    bake_key: str
    solver_revision: int
    body_count: int
    frame_count: int
    first_frame: int
    solved_frames: int
    solve_seconds: float
    stored_bytes: int
    checksum: str
    settled: bool
    settled_frame: int | None
    error: TumbleError | None
    create_time: datetime
    expire_time: datetime | None
    owner: str
    project: str


@dataclass(frozen=True, slots=True)
class Validation:
    """The result of `Client.validate`. `cached` is True if the server already has this scene's finished bake."""

    body_count: int
    frame_count: int
    warnings: tuple[str, ...]
    bake_key: str
    cached: bool


@dataclass(frozen=True, slots=True)
class Limits:
    """The maximum sizes that a server accepts, and how long it keeps bakes. server_info.proto describes each field."""

    request_bytes: int
    bodies: int
    joints: int
    items: int
    frames: int
    substeps: int
    mesh_size: int
    nesting: int
    output_bytes: int
    solve_seconds: float
    queue_length: int
    open_calls: int
    waiting_request_bytes: int
    quota_bytes: int
    retention_seconds: float
    memory_bytes: int
    owner_percent: int


@dataclass(frozen=True, slots=True)
class ServerInfo:
    """A server's version, load and limits. `durable` says that its jobs survive a restart.

    `trouble` says why the server cannot take work, and is empty if it can. In a `farm`, `servers` and `farm_workers`
    count all of its servers. `owner`, `role` and `project` describe the caller. server_info.proto has the details.
    """

    version: str
    solver_revision: int
    vector_target: str
    workers: int
    threads: int
    durable: bool
    running_bakes: int
    queued_bakes: int
    stored_bytes: int
    limits: Limits
    name: str
    trouble: str
    farm: bool
    servers: int
    farm_workers: int
    owner: str
    role: str
    project: str


def to_record(cls: type[_Record], message: Message) -> _Record:
    return cls(**{name: _read(message, name) for name in cls.__annotations__})


def _read(message: Message, name: str) -> object:
    field, value = message.DESCRIPTOR.fields_by_name[name], getattr(message, name)
    if is_repeated(field):
        return tuple(value)
    if (field.message_type or field.containing_oneof) and not message.HasField(name):
        return None
    if field.enum_type:
        return enum_words(field.enum_type).get(value, str(value))
    match field.message_type and field.message_type.name:
        case "Timestamp":
            return value.ToDatetime(UTC)
        case "JobError":
            code = next((code.name for code in grpc.StatusCode if code.value[0] == value.code), "UNKNOWN")
            return error_for(code, value.message)
        case "Limits":
            return to_record(Limits, value)
    return value
