"""The types that several parts of a scene share."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

Vector: TypeAlias = Sequence[float] | NDArray[Any]
"""A flat list of numbers. A quaternion is [x, y, z, w]."""

Matrix: TypeAlias = Vector | Sequence[Vector]
"""4 rows of 4 with the translation in the last column, or 16 numbers in column-major order."""

Triples: TypeAlias = Vector | Sequence[Vector]
"""Rows of 3, or the same numbers in one flat list."""

Flags: TypeAlias = Sequence[bool] | NDArray[Any]
"""True or False for each axis."""
