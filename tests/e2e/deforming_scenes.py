"""Scenes with meshes that deform."""

from typing import Any

import numpy as np

from gltf_files import CUBE_CORNERS, CUBE_POINTS, Gltf, turn
from harness import ball

FRAMES = 240
_RINGS, _SIDES, _BONES = 101, 100, 20
_SWELLING = {0.5: 1, 1: 2, 1.5: 2, 2: 0.5}  # The size of a cube by time.


def swelling() -> dict[str, Any]:
    """A passive body with a rigid part, and a stretched part that grows, pauses and shrinks."""
    keys = [{"time": time, "points": [*(size * CUBE_POINTS).flat]} for time, size in _SWELLING.items()]
    mesh = {"points": [*CUBE_POINTS.flat], "triangles": CUBE_CORNERS, "keys": keys}
    parts = [{"shape": {"mesh": mesh}, "scale": [2, 1, 1]}, {"shape": {"box": {"half": [0.01, 2.5, 0.01]}}}]
    blob = {"id": "blob", "kind": "KIND_PASSIVE", "shape": {"compound": {"parts": parts}}, "position": [0, 0, 1]}
    return {"settings": {"to": 2.5, "fps": 10}, "bodies": [blob]}


def swelling_points(time: float) -> np.ndarray:
    """Where the points of that mesh are in the world."""
    return np.interp(time, [*_SWELLING], [*_SWELLING.values()]) * CUBE_POINTS * [2, 1, 1] + [0, 0, 1]


def _tube() -> tuple[np.ndarray, np.ndarray]:
    """The points and the corners of 20,000 triangles, around the Y axis from 0 to 2."""
    ring, side = np.divmod(np.arange(_RINGS * _SIDES), _SIDES)
    angle = 2 * np.pi * side / _SIDES
    points = np.column_stack([0.2 * np.sin(angle), 2 * ring / (_RINGS - 1), 0.2 * np.cos(angle)])
    here, beside = (ring * _SIDES + side)[:-_SIDES], (ring * _SIDES + (side + 1) % _SIDES)[:-_SIDES]
    return points, np.column_stack([here, beside, beside + _SIDES, here, beside + _SIDES, here + _SIDES]).ravel()


def character_gltf() -> Gltf:
    """A skinned tube that whips about, beside a rock. Each triangle has points of its own, as with flat shading."""
    gltf = Gltf()
    bones: list[int] = []
    for number in range(_BONES):
        bones.append(gltf.node(f"bone{number}", [0, 0.1 * bool(bones), 0], bones[-1] if bones else None))
        keys = {frame / 30: turn([0, 0, 1], 0.1 * np.sin(frame / 2 + number / 9)) for frame in range(FRAMES + 1)}
        gltf.animate(bones[-1], "rotation", keys)
    binds = np.array([np.eye(4)] * _BONES)
    binds[:, 3, 1] = -0.1 * np.arange(_BONES)
    skin = gltf.add("skins", {"joints": bones, "inverseBindMatrices": gltf.accessor(binds)})
    points, corners = _tube()
    share, bone = np.modf(points[corners, 1] * (_BONES - 1.001) / 2)
    joints = gltf.accessor(np.column_stack([bone, bone + 1, 0 * bone, 0 * bone]), "<u2")
    weights = gltf.accessor(np.column_stack([1 - share, share, 0 * share, 0 * share]))
    mesh = gltf.mesh(points[corners], range(len(corners)), JOINTS_0=joints, WEIGHTS_0=weights)
    gltf.node("character", mesh=mesh, skin=skin)
    gltf.node("rock", [0.6, 0.15, 0], mesh=gltf.mesh(CUBE_POINTS * 0.3))
    return gltf


def character_scene() -> dict[str, Any]:
    """The tube, swaying. Its points are arrays of 32-bit numbers, which take the most digits in JSON."""
    points, corners = _tube()
    poses = [
        points + np.outer(points[:, 1], [np.sin(frame / 9), 0.01 * np.sin(frame), 0.1 * np.cos(frame / 5)]) / 4
        for frame in range(FRAMES + 1)
    ]
    keys = [{"time": frame / 30, "points": pose.astype(np.float32)} for frame, pose in enumerate(poses)]
    mesh = {"points": keys[0]["points"], "triangles": corners, "keys": keys}
    character = {"id": "character", "kind": "passive", "shape": {"mesh": mesh}}
    return {"settings": {"to": FRAMES / 30, "up_axis": "y"}, "bodies": [character, ball("rock", [0.5, 0.25, 0])]}
