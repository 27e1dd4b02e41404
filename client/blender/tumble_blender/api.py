"""Imports Blender's modules, which have no type stubs, and defines aliases that document the untyped values."""

from typing import Any

import bpy  # type: ignore[import]
import numpy as np
from mathutils import Matrix  # type: ignore[import]
from mathutils.bvhtree import BVHTree  # type: ignore[import]
from numpy.typing import NDArray

__all__ = ["Action", "BVHTree", "Context", "Curve", "Floats", "Json", "Material", "Matrix", "Object", "Scene", "bpy"]

Action = Any
Context = Any
Curve = Any
Material = Any
Object = Any
Scene = Any

Floats = NDArray[np.float64]
Json = dict[str, Any]
