"""`Client`, which wraps each call of the gRPC API, and the `bake` and `stream` functions that need no client."""

from collections.abc import Iterator
from typing import Self, TypeVar

from tumble._connection import Connection
from tumble._credentials import FilePath
from tumble._encode import AnyMessage, encode
from tumble._errors import CancelledError, InvalidInputError
from tumble._load import SceneLike, default_label, errors_with_line_number, to_message
from tumble._options import resolve_options
from tumble._reconnect import Events, read_events
from tumble._records import Job, JobState, ServerInfo, Validation, to_record
from tumble._results import Bake
from tumble._scene import Scene, decode
from tumble._stream import Stream, collect
from tumble._watch import wait_for_end
from tumble.v1 import bake_service_pb2 as wire
from tumble.v1 import job_pb2, scene_pb2, server_info_pb2

_SceneRequest = TypeVar("_SceneRequest", wire.BakeRequest, wire.SubmitJobRequest)


def bake(scene: SceneLike, *, threads: int = 0, priority: int = 0, label: str | None = None) -> Bake:
    """Bakes a scene and returns all of its frames, on the server in TUMBLE_SERVER or else on this machine.

    `scene` is a `Scene`, a dict in the JSON form, a protobuf message or the path of a file. `threads` is the maximum
    number of solver threads, and 0 lets the server choose. Bakes with a higher `priority` run first. `label` is shown
    in the server's list of jobs, and defaults to the file's name. A mistake in the scene raises `InvalidInputError`.
    """
    return collect(stream(scene, threads=threads, priority=priority, label=label))


def stream(scene: SceneLike, *, threads: int = 0, priority: int = 0, label: str | None = None) -> Stream:
    """Starts a bake and returns a `Stream`, which yields each frame as it is solved. See `bake` for the arguments."""
    request = _scene_request(wire.BakeRequest(), scene, threads, priority, label)

    def events() -> Events:
        with Client() as client:
            yield from client._bake_events(request, scene)

    return Stream(events())


class Client:
    """A connection to the Tumble server at `server`, given as "HOST:PORT". Several threads can share one client.

    The options are the command line's connection options, and each defaults to its environment variable: `server` to
    TUMBLE_SERVER, `tls_ca` to TUMBLE_TLS_CA, and so on. `token` is an access token, in place of `token_file`.
    If no server is given, or `server` is "", the client runs a private server on this machine until it is closed.

    Where a method takes a `job`, pass either a `Job` or its id.
    """

    def __init__(
        self,
        server: str | None = None,
        *,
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
        options = resolve_options(
            server=server,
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
        """Bakes a scene on this client's server, and returns all of its frames. See `tumble.bake` for the arguments."""
        return collect(self.stream(scene, threads=threads, priority=priority, label=label))

    def stream(self, scene: SceneLike, *, threads: int = 0, priority: int = 0, label: str | None = None) -> Stream:
        """Starts a bake, and returns a `Stream` of its frames. See `tumble.bake` for the arguments."""
        return Stream(self._bake_events(_scene_request(wire.BakeRequest(), scene, threads, priority, label), scene))

    def validate(self, scene: SceneLike) -> Validation:
        """Checks a scene without baking it. A mistake in the scene raises `InvalidInputError`."""
        request = wire.ValidateSceneRequest()
        request.scene.CopyFrom(to_message(scene))
        with errors_with_line_number(scene):
            return to_record(Validation, self._connection.call("ValidateScene", request, wire.ValidateSceneResponse))

    def submit(
        self, scene: SceneLike, *, threads: int = 0, priority: int = 0, label: str | None = None, request_id: str = ""
    ) -> Job:
        """Queues a scene as a job on the server, and returns without waiting for it.

        Submitting again with the same `request_id` returns the same job, which makes the call safe to retry. See
        `tumble.bake` for the other arguments.
        """
        request = _scene_request(wire.SubmitJobRequest(), scene, threads, priority, label)
        encode({"request_id": request_id}, request)
        with errors_with_line_number(scene):
            return to_record(Job, self._connection.call("SubmitJob", request, job_pb2.Job))

    def fetch(self, job: Job | str, *, first_frame: int | None = None, last_frame: int | None = None) -> Bake:
        """Returns a job's frames, and waits for any that are not solved yet.

        `first_frame` and `last_frame` are the scene's frame numbers, and both are included. With a `last_frame`, the
        call returns as soon as it has those frames. If the bake is still running then, `summary.partial` is True.
        """
        return collect(self.stream_job(job, first_frame=first_frame, last_frame=last_frame))

    def stream_job(self, job: Job | str, *, first_frame: int | None = None, last_frame: int | None = None) -> Stream:
        """Returns the same frames as `fetch`, as a `Stream`. Closing the stream does not stop the job."""
        request = _job_request(wire.StreamJobRequest(), job)
        encode({"first_frame": first_frame, "last_frame": last_frame}, request.stream)
        request.stream.allow_partial_summary = last_frame is not None
        return Stream(read_events(self._connection, request))

    def status(self, job: Job | str) -> Job:
        """Returns a `Job` with the job's current state."""
        return self._call_on_job("GetJob", wire.GetJobRequest(), job)

    def wait(self, job: Job | str, *, timeout: float | None = None) -> Job:
        """Waits until the job has succeeded, and returns it.

        Raises the job's error if it failed, `CancelledError` if it was cancelled, and `TimeoutError` if it has not
        finished after `timeout` seconds. If the connection drops, it tries to reconnect for `retry_seconds`.
        """
        ended = wait_for_end(self._connection, _job_request(wire.WatchJobRequest(), job), timeout)
        if ended.state != "succeeded":
            raise ended.error or CancelledError(f"job {ended.id} was cancelled")
        return ended

    def jobs(self, state: JobState | None = None) -> Iterator[Job]:
        """Iterates over the server's jobs, newest first. With a `state`, it lists only the jobs in that state."""
        request = encode({"state": state}, wire.ListJobsRequest())
        while True:
            page = self._connection.call("ListJobs", request, wire.ListJobsResponse)
            yield from (to_record(Job, job) for job in page.jobs)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def cancel(self, job: Job | str) -> Job:
        """Stops a job, and returns it with its new state. A job that has already finished is not changed."""
        return self._call_on_job("CancelJob", wire.CancelJobRequest(), job)

    def delete(self, job: Job | str) -> None:
        """Removes a job from the server. Its frames are deleted too, unless another job shares the same bake."""
        self._connection.call("DeleteJob", _job_request(wire.DeleteJobRequest(), job), wire.DeleteJobResponse)

    def scene(self, job: Job | str) -> Scene:
        """Returns the scene that was submitted for a job."""
        return self._read_scene("GetScene", _job_request(wire.GetSceneRequest(), job), wire.GetSceneResponse)

    def expand(self, scene: SceneLike) -> Scene:
        """Returns a plain scene with the same bake, in which each fractured body is replaced by its pieces."""
        request = wire.ExpandSceneRequest()
        request.scene.CopyFrom(to_message(scene))
        with errors_with_line_number(scene):
            return self._read_scene("ExpandScene", request, wire.ExpandSceneResponse)

    def info(self) -> ServerInfo:
        """Returns the server's version, load and limits."""
        response = self._connection.call("GetServerInfo", wire.GetServerInfoRequest(), server_info_pb2.ServerInfo)
        return to_record(ServerInfo, response)

    def close(self) -> None:
        """Closes the connection and any open streams. A private server is stopped, and its jobs are discarded."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _bake_events(self, request: wire.BakeRequest, scene: SceneLike) -> Events:
        with errors_with_line_number(scene):
            yield from read_events(self._connection, request)

    def _read_scene(
        self, method: str, request: AnyMessage, part_type: type[wire.GetSceneResponse] | type[wire.ExpandSceneResponse]
    ) -> Scene:
        serialised = b"".join(part_type.FromString(part).data for part in self._connection.read_all(method, request))
        return decode(scene_pb2.Scene.FromString(serialised))

    def _call_on_job(self, method: str, request: AnyMessage, job: Job | str) -> Job:
        return to_record(Job, self._connection.call(method, _job_request(request, job), job_pb2.Job))


def _job_request(request: AnyMessage, job: Job | str) -> AnyMessage:
    return encode({"job_id": job.id if isinstance(job, Job) else job}, request)


def _scene_request(
    request: _SceneRequest, scene: SceneLike, threads: int, priority: int, label: str | None
) -> _SceneRequest:
    label = default_label(scene) if label is None else label
    encode({"threads": threads, "priority": priority, "label": label}, request.run)
    request.scene.CopyFrom(to_message(scene))
    return request
