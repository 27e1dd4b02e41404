"""Type aliases for the fields of the generated scene classes in tumble.v1.scene_types."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

Vector: TypeAlias = Sequence[float] | NDArray[Any]
"""A flat list of numbers. A quaternion is [x, y, z, w]."""

Matrix: TypeAlias = Vector | Sequence[Vector]
"""A 4 by 4 matrix with the translation in its last column, or a flat list of 16 numbers in column-major order."""

Triples: TypeAlias = Vector | Sequence[Vector]
"""Rows of three numbers, or the same numbers in one flat list."""

Flags: TypeAlias = Sequence[bool] | NDArray[Any]
"""True or False for each axis."""
