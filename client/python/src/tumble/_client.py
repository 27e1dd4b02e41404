"""The calls of a server."""

import math
import time
from collections.abc import Iterator
from typing import Self

import grpc

from tumble._connection import Connection
from tumble._credentials import FilePath
from tumble._decode import decode
from tumble._encode import encode
from tumble._errors import CancelledError, InvalidInputError, TumbleError
from tumble._follow import follow, follow_scene
from tumble._gather import gather
from tumble._load import SceneLike, naming_the_line
from tumble._options import resolve
from tumble._records import Job, JobState, ServerInfo, Validation, to_record
from tumble._requests import about, bake_request, stream_job_request, validate_request
from tumble._results import Bake
from tumble._scene import Scene
from tumble._stream import Stream
from tumble.v1 import bake_service_pb2 as wire
from tumble.v1 import job_pb2, scene_pb2, server_info_pb2

_POLL_SECONDS = 0.2
_SHORTEST_DEADLINE = 5.0  # So that wait(timeout=0) still gets one answer.


class Client:
    """A connection to a server, which threads may share.

    An option that is None comes from the command line's variable: `tls_ca` from TUMBLE_TLS_CA, and so on. If that
    leaves no server, or `server` is "", a private one runs on this machine until the client is closed or dropped.
    """

    def __init__(
        self,
        server: str | None = None,
        *,
        route: str | None = None,
        tls: bool | None = None,
        tls_ca: FilePath | None = None,
        tls_name: str | None = None,
        tls_cert: FilePath | None = None,
        tls_key: FilePath | None = None,
        token: str | None = None,
        token_file: FilePath | None = None,
        allow_insecure: bool | None = None,
        retry_seconds: float | None = None,
    ) -> None:
        if token is not None and token_file:
            raise InvalidInputError("token and token_file are both given; keep only one of them")
        options = resolve(
            server=server,
            route=route,
            tls=tls,
            tls_ca=tls_ca,
            tls_name=tls_name,
            tls_cert=tls_cert,
            tls_key=tls_key,
            token_file=token_file,
            allow_insecure=allow_insecure,
            retry_seconds=retry_seconds,
        )
        self._connection = Connection(options, token)

    def bake(self, scene: SceneLike, *, threads: int = 0, priority: int = 0, label: str | None = None) -> Bake:
        """Solves a scene, and gives all its frames. `threads` is the most to use, and 0 is the server's choice."""
        return gather(self.stream(scene, threads=threads, priority=priority, label=label))

    def stream(self, scene: SceneLike, *, threads: int = 0, priority: int = 0, label: str | None = None) -> Stream:
        """As `bake`, but a frame at a time."""
        request = bake_request(wire.BakeRequest(), scene, threads, priority, label)
        return Stream(follow_scene(self._connection, request, scene))

    def validate(self, scene: SceneLike) -> Validation:
        """Checks a scene without solving it."""
        request = validate_request(scene)
        with naming_the_line(scene):
            return to_record(Validation, self._connection.ask("ValidateScene", request, wire.ValidateSceneResponse))

    def submit(
        self, scene: SceneLike, *, threads: int = 0, priority: int = 0, label: str | None = None, request_id: str = ""
    ) -> Job:
        """Queues a scene. The same `request_id` gives the same job, so the call is safe to repeat."""
        request = bake_request(wire.SubmitJobRequest(), scene, threads, priority, label)
        encode({"request_id": request_id}, request)
        with naming_the_line(scene):
            return to_record(Job, self._connection.ask("SubmitJob", request, job_pb2.Job))

    def fetch(self, job: Job | str, *, first_frame: int | None = None, last_frame: int | None = None) -> Bake:
        """Gives a job's frames, by the scene's numbers and with both ends included. Waits for those not yet solved."""
        return gather(self.stream_job(job, first_frame=first_frame, last_frame=last_frame))

    def stream_job(self, job: Job | str, *, first_frame: int | None = None, last_frame: int | None = None) -> Stream:
        """As `fetch`, but a frame at a time."""
        return Stream(follow(self._connection, stream_job_request(job, first_frame, last_frame)))

    def status(self, job: Job | str) -> Job:
        """Tells where a job stands now."""
        return self._status(job, None)

    def wait(self, job: Job | str, *, timeout: float | None = None) -> Job:
        """Returns once the job has succeeded. Raises what `fetch` would, or TimeoutError after `timeout` seconds."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        answered_at = -math.inf
        while True:
            try:
                left = None if timeout is None else max(deadline - time.monotonic(), _SHORTEST_DEADLINE)
                job, answered_at = self._status(job, left), time.monotonic()
            except TumbleError as error:
                patient = time.monotonic() - answered_at < self._connection.options.retry_seconds
                if not (patient if error.code == "UNAVAILABLE" else error.code == "DEADLINE_EXCEEDED"):
                    raise
            else:
                if job.state == "succeeded":
                    return job
                if job.state not in ("queued", "running"):
                    raise job.error or CancelledError(f"job {job.id} was cancelled")
            if time.monotonic() >= deadline:
                raise TimeoutError(f"the job has not ended after {timeout} s")
            self._connection.pause(_POLL_SECONDS)

    def jobs(self, state: JobState | None = None) -> Iterator[Job]:
        """Gives the jobs, the newest first. It asks for a page at a time."""
        request = encode({"state": state}, wire.ListJobsRequest())
        while True:
            page = self._connection.ask("ListJobs", request, wire.ListJobsResponse)
            yield from (to_record(Job, job) for job in page.jobs)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def cancel(self, job: Job | str) -> Job:
        """Stops a job. A finished one is left as it is."""
        return to_record(Job, self._connection.ask("CancelJob", about(job, wire.CancelJobRequest()), job_pb2.Job))

    def delete(self, job: Job | str) -> None:
        """Forgets a job. A bake's files go with its last."""
        self._connection.ask("DeleteJob", about(job, wire.DeleteJobRequest()), wire.DeleteJobResponse)

    def scene(self, job: Job | str) -> Scene:
        """Gives the scene that a job bakes."""
        with self._connection.open_stream("GetScene", about(job, wire.GetSceneRequest())) as call:
            try:
                serialised = b"".join(wire.GetSceneResponse.FromString(part).data for part in call)
            except grpc.RpcError as failure:
                raise self._connection.explain(failure) from None
        return decode(scene_pb2.Scene.FromString(serialised))

    def info(self) -> ServerInfo:
        """Tells the server's version, load and limits."""
        answer = self._connection.ask("GetServerInfo", wire.GetServerInfoRequest(), server_info_pb2.ServerInfo)
        return to_record(ServerInfo, answer)

    def close(self) -> None:
        """Ends the open streams. A private server stops, and its jobs go with it."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _status(self, job: Job | str, timeout: float | None) -> Job:
        return to_record(Job, self._connection.ask("GetJob", about(job, wire.GetJobRequest()), job_pb2.Job, timeout))
