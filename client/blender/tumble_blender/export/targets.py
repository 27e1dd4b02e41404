"""Records what keys/writing.py needs to know about each simulated object, as it was before the bake."""

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from .. import matrices
from ..api import Floats, Object, Scene
from ..keys import curves, rotations
from ..keys.curves import Clip
from ..paths import SampledMatrix
from ..problems import BakeError
from .animation import Sampler, has_plain_parent, parent_may_move, world_matrix
from .bodies import Motion
from .clock import Clock

_PARENT_SAMPLES = 4  # In each frame, so that keys can undo a parent's motion between the frames too.


@dataclass(frozen=True, eq=False)
class Target:
    obj: Object
    body_id: str
    lead_in: Floats  # Its world matrices in the keyed frames before the simulation starts.
    clip: Clip
    rotation_mode: str
    rotation: Floats
    scale: Floats
    parent_inverse: Floats
    middle: Floats  # Of its bounding box, in its own space, as (x, y, z, 1).
    width: float  # The middle one of that box's three dimensions, in world space.
    ancestor: Object | None  # The nearest ancestor that is simulated.
    # From the space of the object's keys to that of `ancestor`, or else to world space. None if it has no parent.
    parent_space: SampledMatrix | None


def simulated_ancestor(obj: Object, simulated: Collection[Object]) -> Object | None:
    parent = obj.parent
    return parent if parent is None or parent in simulated else simulated_ancestor(parent, simulated)


def collect(scene: Scene, simulated: Collection[Object], motions: dict[Object, Motion], clock: Clock) -> list[Target]:
    """The scene must be at the first simulated frame, and may be left at another."""
    poses = {obj: _pose(obj) for obj in simulated}
    ancestors = {obj: simulated_ancestor(obj, simulated) for obj in simulated}
    spaces = _parent_spaces(scene, {obj: ancestor for obj, ancestor in ancestors.items() if obj.parent}, clock)
    return [
        Target(obj, obj.name_full, motions[obj].lead_in, *poses[obj], ancestors[obj], spaces.get(obj))
        for obj in simulated
    ]


def _pose(obj: Object) -> tuple[Clip, str, Floats, Floats, Floats, Floats, float]:
    rotation = np.array(getattr(obj, rotations.property_of(obj.rotation_mode))[:])
    low, high = np.array(obj.bound_box[0][:]), np.array(obj.bound_box[6][:])
    middle, width = np.append((low + high) / 2, 1), sorted(obj.dimensions)[1]
    parent_inverse = np.array(obj.matrix_parent_inverse, float)
    clip = curves.clip_of(obj.animation_data)
    return clip, obj.rotation_mode, rotation, np.array(obj.scale[:]), parent_inverse, middle, width


def _parent_spaces(scene: Scene, ancestors: dict[Object, Object | None], clock: Clock) -> dict[Object, SampledMatrix]:
    sampler = Sampler(scene, clock.keyed_frames, _PARENT_SAMPLES)
    sampler.watch(ancestors, _parent_space, parent_may_move)
    sampler.watch(filter(None, ancestors.values()), world_matrix)
    with ExitStack() as undo:
        for constraint in (constraint for obj in ancestors for constraint in obj.constraints):
            undo.callback(setattr, constraint, "mute", constraint.mute)
            constraint.mute = True
        sampler.play()
    spaces = {}
    for obj, ancestor in ancestors.items():
        space = sampler.values(obj, _parent_space)
        above = np.eye(4)[None] if ancestor is None else sampler.values(ancestor, world_matrix)
        samples = _PARENT_SAMPLES
        if not (matrices.is_invertible(space) and matrices.is_invertible(above)):
            # A parent that is mirrored from one frame to the next has a scale of 0 only between them.
            space, above, samples = space[::samples], above[::samples], 1
        if not (matrices.is_invertible(space) and matrices.is_invertible(above)):
            raise BakeError(f'The parent of "{obj.name}" has a scale of 0 in some frame, so it cannot be baked.')
        spaces[obj] = SampledMatrix(clock.keyed_frames, samples, np.linalg.inv(above) @ space)
    return spaces


def _parent_space(obj: Object) -> Floats:
    if has_plain_parent(obj):
        space: Floats = world_matrix(obj.parent) @ np.array(obj.matrix_parent_inverse, float)
    else:  # Blender does not expose the space of a bone, vertex or path parent. With constraints muted, this is it.
        space = world_matrix(obj) @ np.linalg.pinv(np.array(obj.matrix_basis, float))
    return space
