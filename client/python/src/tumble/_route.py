"""The routing key by which a router picks one of several servers. It must match proto/common/route.h."""

import re
from typing import Any

import xxhash

from tumble.v1 import scene_pb2

ROUTE_KEY = "tumble-route"
ROUTE_RULE = "1 to 63 lower-case letters, digits and hyphens, not starting with a hyphen"
_ANY_ROUTE = "any"
_SCENE_ROUTE_LENGTH = 8


def is_route(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch("[a-z0-9][a-z0-9-]{0,62}", text) is not None


def route_of(request: Any, chosen: str) -> str:
    """A request about a job is routed by the job's id. Others go to the `chosen` route, or by a hash of their scene."""
    if hasattr(request, "job_id"):
        name, hyphen, _ = request.job_id.rpartition("-")
        route: str = name if hyphen else request.job_id[:_SCENE_ROUTE_LENGTH]
        return route if is_route(route) else _ANY_ROUTE
    return chosen or (_route_of_scene(request.scene) if hasattr(request, "scene") else _ANY_ROUTE)


def _route_of_scene(scene: scene_pb2.Scene) -> str:
    digest = xxhash.xxh64()

    def add(field: int, data: bytes) -> None:
        digest.update(b"%d %d " % (field, len(data)))
        digest.update(data)

    for field, value in scene.ListFields():
        if field.message_type and field.name != "shapes":
            for entry in [value] if hasattr(value, "SerializeToString") else value:
                add(field.number, entry.SerializeToString())
    for name in sorted(scene.shapes):
        add(scene.SHAPES_FIELD_NUMBER, name.encode())
        add(scene.SHAPES_FIELD_NUMBER, scene.shapes[name].SerializeToString())
    return str(digest.hexdigest())[:_SCENE_ROUTE_LENGTH]
