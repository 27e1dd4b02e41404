"""What a server tells of jobs, scenes and itself. The .proto files document each field."""

import dataclasses
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, TypeAlias, TypeVar

import grpc
from google.protobuf.message import Message

from tumble._errors import TumbleError, error_for
from tumble._fields import is_repeated, short_words

JobState: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]
_Record = TypeVar("_Record")


@dataclass(frozen=True, slots=True)
class Job:
    """Where a job stood when the server was asked."""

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


@dataclass(frozen=True, slots=True)
class Validation:
    """What a bake of a valid scene would be."""

    body_count: int
    frame_count: int
    warnings: tuple[str, ...]
    bake_key: str
    cached: bool


@dataclass(frozen=True, slots=True)
class Limits:
    """What a server refuses, and how long it keeps bakes."""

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


@dataclass(frozen=True, slots=True)
class ServerInfo:
    """A server's version, load and limits."""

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


def to_record(kind: type[_Record], message: Message) -> _Record:
    described: Any = kind
    return kind(**{field.name: _read(message, field.name) for field in dataclasses.fields(described)})


def _read(message: Message, name: str) -> object:
    field, value = message.DESCRIPTOR.fields_by_name[name], getattr(message, name)
    if is_repeated(field):
        return tuple(value)
    if (field.message_type or field.containing_oneof) and not message.HasField(name):
        return None
    if field.enum_type:
        return short_words(field.enum_type).get(value, str(value))
    match field.message_type and field.message_type.name:
        case "Timestamp":
            return value.ToDatetime(UTC)
        case "JobError":
            code = next((code.name for code in grpc.StatusCode if code.value[0] == value.code), "UNKNOWN")
            return error_for(code, value.message)
        case "Limits":
            return to_record(Limits, value)
    return value
