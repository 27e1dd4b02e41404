"""One bake, with no client to keep."""

from tumble._client import Client
from tumble._follow import Events, follow_scene
from tumble._gather import gather
from tumble._load import SceneLike
from tumble._requests import bake_request
from tumble._results import Bake
from tumble._stream import Stream
from tumble.v1 import bake_service_pb2 as wire


def bake(scene: SceneLike, *, threads: int = 0, priority: int = 0, label: str | None = None) -> Bake:
    """Solves a scene on the server in TUMBLE_SERVER, or else on this machine, and gives all its frames."""
    return gather(stream(scene, threads=threads, priority=priority, label=label))


def stream(scene: SceneLike, *, threads: int = 0, priority: int = 0, label: str | None = None) -> Stream:
    """As `bake`, but a frame at a time."""
    return Stream(_follow_alone(bake_request(wire.BakeRequest(), scene, threads, priority, label), scene))


def _follow_alone(request: wire.BakeRequest, scene: SceneLike) -> Events:
    with Client() as client:
        yield from follow_scene(client._connection, request, scene)
