"""Turns baked world matrices into each object's own keys."""

import numpy as np

from .. import matrices
from ..api import Action, Floats, Object, Scene, bpy
from ..export.targets import Target
from ..problems import Warnings
from . import actions, originals, rotations, simulation

# Of a value's own size. Blender keeps seven digits, and loses some with each parent.
_ROUNDING = 1e-5
_VISIBLE = 1e-3


def write(scene: Scene, frames: range, worlds: dict[Target, Floats], warnings: Warnings) -> None:
    """Replaces the scene's bake, and turns Blender's simulation off."""
    names = {target.obj: f"{target.obj.name} Tumble" for target in worlds}  # Fails now if one has been deleted.
    by_object = {target.obj: world for target, world in worlds.items()}
    made: list[tuple[Object, Action, Floats | None]] = []
    try:
        for target, world in worlds.items():
            local, parent_inverse = _local(target, world, by_object, warnings)
            made.append((target.obj, _action(target, frames, local), parent_inverse))
        originals.clear(scene)
    except BaseException:
        bpy.data.batch_remove([action for _, action, _ in made])
        raise
    for obj, action, parent_inverse in made:
        originals.install(obj, action, parent_inverse)
        action.name = names[obj]  # Not sooner, since the last bake had this name.
    scene.tumble.world_was_enabled = scene.rigidbody_world.enabled
    simulation.suspend(scene)
    _check_playback(scene, frames[-1], by_object, warnings)


def _local(
    target: Target, world: Floats, worlds: dict[Object, Floats], warnings: Warnings
) -> tuple[Floats, Floats | None]:
    """Matrices in the parent's space, and a new parent inverse if they need one."""
    if target.parent_space is None:
        return world, None
    space = target.parent_space if target.carrier is None else worlds[target.carrier] @ target.parent_space
    local = np.linalg.inv(space) @ world
    if not matrices.is_sheared(local):
        return local, None
    # What turns under a stretched parent would need shear, which keys lack. The parent inverse can undo the stretch.
    local = space[0] @ local
    if matrices.is_sheared(local):
        warnings.add(target.obj, "the parent's stretch changes, which keys cannot undo, so the body plays distorted")
        local = matrices.without_shear(local)
    return local, target.parent_inverse @ np.linalg.inv(space[0])


def _action(target: Target, frames: range, local: Floats) -> Action:
    scales, turns = matrices.scale_and_rotation(local, target.scale)
    if np.abs(scales / scales[0] - 1).max() < _ROUNDING:
        scales = np.broadcast_to(scales[0], scales.shape)
    rotation = rotations.channels(target.rotation_mode, target.rotation, matrices.quaternions(turns))
    channels = {"location": local[:, :3, 3], rotations.property_of(target.rotation_mode): rotation, "scale": scales}
    return actions.create(target.action, np.arange(frames.start, frames.stop, dtype=float), channels)


def _check_playback(scene: Scene, frame: int, worlds: dict[Object, Floats], warnings: Warnings) -> None:
    """Blender has more ways to move an object than a bake can foresee."""
    current, subframe = scene.frame_current, scene.frame_subframe
    scene.frame_set(frame)
    for obj, world in worlds.items():
        error = np.abs(np.array(obj.matrix_world) - world[-1]).max()
        if error > _VISIBLE * matrices.axis_lengths(world[-1]).max() + _ROUNDING * np.abs(world[-1]).max():
            warnings.add(obj, "does not play as baked: look for a soloed NLA track, or a parent that follows a body")
    scene.frame_set(current, subframe=subframe)
