"""Reads the pieces' faces from the .glb file that `tumble bake` wrote. It is no reader for other glTF files."""

import json
import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..api import Floats

_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3}
_TYPES = {5125: "<u4", 5126: "<f4"}


class Faces(NamedTuple):
    """Each is indexed by triangle, and then by corner. They are in the piece's own space."""

    outer: Floats
    inner: Floats
    inner_normals: Floats
    inner_uvs: Floats


class Glb:
    def __init__(self, content: bytes) -> None:
        (json_size,) = struct.unpack_from("<I", content, 12)
        self._json = json.loads(content[20 : 20 + json_size])
        self._binary = memoryview(content)[28 + json_size :]

    def faces(self, body: int) -> Faces:
        """`body` is an index into the bake's ids."""
        nodes = self._json["nodes"]
        own = [nodes[body], *(nodes[child] for child in nodes[body].get("children", []))]
        primitives = [
            each for node in own if "mesh" in node for each in self._json["meshes"][node["mesh"]]["primitives"]
        ]
        inner = [each for each in primitives if "TEXCOORD_0" in each["attributes"]]  # A plain shape has none.
        outer = [each for each in primitives if each not in inner]
        return Faces(
            self._corners(outer, "POSITION", 3),
            self._corners(inner, "POSITION", 3),
            self._corners(inner, "NORMAL", 3),
            self._corners(inner, "TEXCOORD_0", 2),
        )

    def _corners(self, primitives: list[Any], attribute: str, width: int) -> Floats:
        parts = [self._read(each["attributes"][attribute])[self._read(each["indices"])] for each in primitives]
        corners: Floats = np.concatenate([np.empty((0, 1, width)), *parts])
        return corners.reshape(-1, 3, width)

    def _read(self, index: int) -> NDArray[Any]:
        accessor = self._json["accessors"][index]
        start = self._json["bufferViews"][accessor["bufferView"]]["byteOffset"] + accessor["byteOffset"]
        width = _WIDTHS[accessor["type"]]
        numbers = np.frombuffer(self._binary, _TYPES[accessor["componentType"]], accessor["count"] * width, start)
        return numbers.reshape(-1, width)
