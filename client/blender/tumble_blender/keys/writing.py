"""Converts the baked world matrices to keys for each object's location, rotation and scale."""

from collections.abc import Collection, Iterator

import numpy as np

from .. import matrices
from ..api import Action, Floats, Object, Scene, bpy
from ..export.targets import Target
from ..problems import Warnings
from . import actions, originals, rotations, simulation

_ROUNDING = 1e-5  # The relative error to expect. Blender keeps seven digits, and loses some with each parent.
_VISIBLE = 1e-3  # The playback error that gets a warning, relative to the object's scale.
_BATCH = 64  # Objects per NumPy call: enough to hide the call's overhead, and few enough to fit in the CPU's cache.


def write(scene: Scene, frames: range, worlds: dict[Target, Floats], warnings: Warnings) -> None:
    """Replaces the scene's bake, and turns Blender's simulation off."""
    names = {target.obj: f"{target.obj.name} Tumble" for target in worlds}  # Raises early if an object was deleted.
    by_object = {target.obj: world for target, world in worlds.items()}
    made: list[tuple[Object, Action, Floats | None]] = []
    numbers = np.arange(frames.start, frames.stop, dtype=float)
    try:
        for batch in _batches(worlds):
            paths, parent_inverses = zip(*(_local(one, worlds[one], by_object, warnings) for one in batch), strict=True)
            channels = _channels(batch, np.stack(paths, axis=1))
            for index, target in enumerate(batch):
                own = {path: values[:, index] for path, values in channels.items()}
                made.append((target.obj, actions.create(target.action, numbers, own), parent_inverses[index]))
        originals.clear(scene)
    except BaseException:
        bpy.data.batch_remove([action for _, action, _ in made])
        raise
    for obj, action, parent_inverse in made:
        originals.install(obj, action, parent_inverse)
        action.name = names[obj]  # The previous bake's action had this name until it was cleared.
    scene.tumble.world_was_enabled = scene.rigidbody_world.enabled
    simulation.suspend(scene)
    _check_playback(scene, frames[-1], by_object, warnings)


def _batches(targets: Collection[Target]) -> Iterator[list[Target]]:
    """Splits the targets into batches that each have a single rotation mode."""
    for mode in dict.fromkeys(target.rotation_mode for target in targets):
        alike = [target for target in targets if target.rotation_mode == mode]
        for start in range(0, len(alike), _BATCH):
            yield alike[start : start + _BATCH]


def _local(
    target: Target, world: Floats, worlds: dict[Object, Floats], warnings: Warnings
) -> tuple[Floats, Floats | None]:
    """Returns the matrices in the parent's space, and a new parent inverse matrix if they need one."""
    if target.parent_space is None:
        return world, None
    space = target.parent_space if target.ancestor is None else worlds[target.ancestor] @ target.parent_space
    local = np.linalg.inv(space) @ world
    if not matrices.is_sheared(local):
        return local, None
    # A child that rotates under a non-uniformly scaled parent would need shear, which keys cannot store. So cancel the
    # parent's first-frame transform in the parent inverse matrix.
    local = space[0] @ local
    if matrices.is_sheared(local):
        warnings.add(
            target.obj, "its parent has an animated non-uniform scale, so the baked object will look distorted"
        )
        local = matrices.without_shear(local)
    return local, target.parent_inverse @ np.linalg.inv(space[0])


def _channels(batch: list[Target], local: Floats) -> dict[str, Floats]:
    """Returns the values of each transform property. Like `local`, they are indexed by frame and object."""
    scales, turns = matrices.scale_and_rotation(local, np.array([target.scale for target in batch]))
    is_steady = np.abs(scales / scales[0] - 1).max(axis=(0, 2)) < _ROUNDING
    mode, starts = batch[0].rotation_mode, np.array([target.rotation for target in batch])
    return {
        "location": local[..., :3, 3],
        rotations.property_of(mode): rotations.channels(mode, starts, matrices.quaternions(turns)),
        "scale": np.where(is_steady[:, None], scales[0], scales),
    }


def _check_playback(scene: Scene, frame: int, worlds: dict[Object, Floats], warnings: Warnings) -> None:
    """Warns if an object is not where the bake put it, since the add-on cannot override every way to move one."""
    current, subframe = scene.frame_current, scene.frame_subframe
    scene.frame_set(frame)
    for obj, world in worlds.items():
        error = np.abs(np.array(obj.matrix_world) - world[-1]).max()
        if error > _VISIBLE * matrices.axis_lengths(world[-1]).max() + _ROUNDING * np.abs(world[-1]).max():
            warnings.add(obj, "does not play as baked. Check for a soloed NLA track, or a parent that follows a body")
    scene.frame_set(current, subframe=subframe)
