"""Builds scenes in Tumble's JSON format."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Body = dict[str, Any]
Joint = dict[str, Any]
Scene = dict[str, Any]


def scene(bodies: Sequence[Body], seconds: float, *, freeze: bool) -> Scene:
    return {
        "settings": {"to": seconds, "freeze": {"enabled": freeze}},
        "bodies": [{"id": f"b{i}", **fields} for i, fields in enumerate(bodies)],
    }


def with_joints(original: Scene, joints: Sequence[Joint]) -> Scene:
    return {**original, "joints": [{"id": f"j{i}", **fields} for i, fields in enumerate(joints)]}


def with_settings(original: Scene, **settings: object) -> Scene:
    return {**original, "settings": {**original["settings"], **settings}}


def frame_count(of: Scene) -> int:
    default_fps = 30
    seconds: float = of["settings"]["to"]
    return round(seconds * default_fps) + 1


def active_count(of: Scene) -> int:
    """Every load lists its active bodies first."""
    return sum(fields.get("kind") != "passive" for fields in of["bodies"])


def body(shape: dict[str, Any], position: ArrayLike, **fields: object) -> Body:
    return {"shape": shape, "position": np.asarray(position, float).tolist(), **fields}


def box(position: ArrayLike, half: ArrayLike, **fields: object) -> Body:
    return body({"box": {"half": np.full(3, half, float).tolist()}}, position, **fields)


def sphere(position: ArrayLike, radius: float, **fields: object) -> Body:
    return body({"sphere": {"radius": radius}}, position, **fields)


def capsule(position: ArrayLike, radius: float, half_height: float, **fields: object) -> Body:
    return body({"capsule": {"radius": radius, "half_height": half_height}}, position, **fields)


def hull(position: ArrayLike, points: Floats, **fields: object) -> Body:
    return body({"hull": {"points": points.ravel().tolist()}}, position, **fields)


def joint(kind: str, a: int, b: int | None, anchor: ArrayLike) -> Joint:
    """Joins the bodies with the indices `a` and `b`. None stands for the world."""
    ends = {"a": f"b{a}"} if b is None else {"a": f"b{a}", "b": f"b{b}"}
    return {"type": kind, **ends, "anchor": np.asarray(anchor, float).tolist()}


def bin_walls(half_width: float, height: float) -> list[Body]:
    middle, half_length = half_width + 0.5, half_width + 1
    return [
        box(
            [x * middle, y * middle, height / 2],
            [0.5 if x else half_length, 0.5 if y else half_length, height / 2],
            kind="passive",
        )
        for x, y in [(1, 0), (-1, 0), (0, 1), (0, -1)]
    ]


def length(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=-1)
    return lengths


def random_rotation(rng: np.random.Generator) -> list[float]:
    quaternion = rng.normal(size=4)
    return list(quaternion / length(quaternion))


def random_tilt(rng: np.random.Generator, angle: float) -> list[float]:
    axis = rng.normal(size=3)
    return [*(axis / length(axis) * np.sin(angle / 2)), np.cos(angle / 2)]
