"""What must be known of a simulated object to give it keys later."""

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from .. import matrices
from ..api import Action, Floats, Object, Scene
from ..keys import rotations
from ..problems import BakeError
from .animation import Recording, parent_may_move, world_matrix
from .clock import Clock


@dataclass(frozen=True, eq=False)
class Target:
    obj: Object
    action: Action
    rotation_mode: str
    rotation: Floats
    scale: Floats
    parent_inverse: Floats
    carrier: Object | None  # The nearest simulated ancestor.
    parent_space: Floats | None  # From the space of its keys to the carrier's, or else the world's. One row or all.


def carrier_of(obj: Object, simulated: Collection[Object]) -> Object | None:
    parent = obj.parent
    return parent if parent is None or parent in simulated else carrier_of(parent, simulated)


def collect(scene: Scene, simulated: Collection[Object], clock: Clock) -> list[Target]:
    """The scene must be at the first simulated frame, and does not stay there."""
    poses = {obj: _pose(obj) for obj in simulated}
    carriers = {obj: carrier_of(obj, simulated) for obj in simulated}
    spaces = _parent_spaces(scene, {obj: carrier for obj, carrier in carriers.items() if obj.parent}, clock)
    return [Target(obj, *poses[obj], carriers[obj], spaces.get(obj)) for obj in simulated]


def _pose(obj: Object) -> tuple[Action, str, Floats, Floats, Floats]:
    action = obj.animation_data.action if obj.animation_data else None
    rotation = np.array(getattr(obj, rotations.property_of(obj.rotation_mode))[:])
    return action, obj.rotation_mode, rotation, np.array(obj.scale[:]), np.array(obj.matrix_parent_inverse, float)


def _parent_spaces(scene: Scene, carriers: dict[Object, Object | None], clock: Clock) -> dict[Object, Floats]:
    recording = Recording(scene, clock.keyed_frames)
    recording.watch(carriers, _parent_space, parent_may_move)
    recording.watch(filter(None, carriers.values()), world_matrix)
    with ExitStack() as undo:
        for constraint in (constraint for obj in carriers for constraint in obj.constraints):
            undo.callback(setattr, constraint, "mute", constraint.mute)
            constraint.mute = True
        recording.play()
    spaces = {}
    for obj, carrier in carriers.items():
        space = recording.values(obj, _parent_space)
        above = np.eye(4) if carrier is None else recording.values(carrier, world_matrix)
        if not (matrices.is_invertible(space) and matrices.is_invertible(above)):
            raise BakeError(f'The parent of "{obj.name}" has a scale of 0 at some frame, which keys cannot undo.')
        spaces[obj] = np.linalg.inv(above) @ space
    return spaces


def _parent_space(obj: Object) -> Floats:
    if obj.parent_type == "OBJECT" and obj.parent.type != "CURVE":
        space: Floats = world_matrix(obj.parent) @ np.array(obj.matrix_parent_inverse, float)
    else:  # Blender does not tell where a bone, vertex or path puts a child. Without constraints it can be worked out.
        space = world_matrix(obj) @ np.linalg.pinv(np.array(obj.matrix_basis, float))
    return space
