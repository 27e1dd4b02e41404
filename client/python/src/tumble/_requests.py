"""Makes requests of a caller's arguments, with the checks that a scene's fields get."""

from typing import TypeVar

from tumble._encode import AnyMessage, encode
from tumble._load import SceneLike, default_label, to_message
from tumble._records import Job
from tumble.v1 import bake_service_pb2 as wire

_Run = TypeVar("_Run", wire.BakeRequest, wire.SubmitJobRequest)


def about(job: Job | str, request: AnyMessage) -> AnyMessage:
    return encode({"job_id": job.id if isinstance(job, Job) else job}, request)


def validate_request(scene: SceneLike) -> wire.ValidateSceneRequest:
    request = wire.ValidateSceneRequest()
    request.scene.CopyFrom(to_message(scene))
    return request


def bake_request(request: _Run, scene: SceneLike, threads: int, priority: int, label: str | None) -> _Run:
    run = {"threads": threads, "priority": priority, "label": default_label(scene) if label is None else label}
    encode(run, request.run)
    request.scene.CopyFrom(to_message(scene))
    return request


def stream_job_request(job: Job | str, first: int | None, last: int | None) -> wire.StreamJobRequest:
    request = about(job, wire.StreamJobRequest())
    encode({"first_frame": first, "last_frame": last, "allow_partial_summary": last is not None}, request.stream)
    return request
