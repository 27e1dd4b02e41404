"""Finds the bodies whose mass comes from a material, and estimates it for the force fields."""

from collections.abc import Mapping

import numpy as np

from ..api import Object, Scene
from . import fracture
from .animation import world_matrix
from .bodies import Motion
from .meshes import Meshes

_DENSITIES = {"CONCRETE": 2400, "BRICK": 1900, "GLASS": 2500, "WOOD": 500}  # Those of Tumble's materials, in kg/m³.


def materials(scene: Scene, motions: Mapping[Object, Motion], cut: list[Object]) -> dict[Object, str]:
    """Returns the material of each simulated body that has Mass from Material."""
    glued = fracture.glued(scene, motions) if scene.tumble.glue_use_density else []
    chosen = {obj: scene.tumble.glue_material for obj in glued if motions[obj].simulated}
    chosen |= {obj: obj.tumble_fracture.material if obj.tumble_fracture.use_density else None for obj in cut}
    return {obj: material for obj, material in chosen.items() if material}


def estimate(obj: Object, material: str, meshes: Meshes) -> float:
    """Weighs the mesh, which may differ from the collision shape that Tumble weighs."""
    points, triangles, _ = meshes.read(obj, "FINAL")
    a, b, c = (points - points.mean(axis=0))[triangles].reshape(-1, 3, 3).swapaxes(0, 1)
    volume = abs((np.cross(a, b) * c).sum() / 6 * np.linalg.det(world_matrix(obj)))
    # Rounded to float32, because the last bits of a sum differ between machines and would change the bake.
    return float(np.float32(volume * _DENSITIES[material]) or obj.rigid_body.mass)
