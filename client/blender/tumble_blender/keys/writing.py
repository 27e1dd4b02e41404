"""Converts the baked world matrices to keys for the location, rotation and scale of each object and bone."""

from collections.abc import Callable, Collection

import numpy as np

from .. import matrices
from ..api import Floats, Object, Scene, bpy
from ..export.rigs import Rig, bone_matrices
from ..export.targets import Target
from ..paths import Path
from ..problems import Warnings
from . import actions, bone_names, bones, channels, originals, overrides, simulation
from .channels import CHECKED_FRACTIONS, MAX_ANGLE, ROUNDING
from .curves import Clip

_VISIBLE = 1e-3  # The playback error that gets a warning, relative to the object's scale.
# How far a rotation mode or a moving parent may each take an object's middle from its path, relative to its width.
# Tumble's own keys take up to 0.7% of the 1% that the manual promises.
_MAX_STRAY = 0.0015
_MAX_HALVINGS = 8  # Of an interval between two keys, under a moving parent.


def write(scene: Scene, worlds: dict[Target, Path], poses: dict[Rig, Floats], warnings: Warnings) -> None:
    """Replaces the scene's bake, and turns Blender's simulation off. `poses` is as `Rig.poses`."""
    objects = [target.obj for target in worlds] + [rig.obj for rig in poses]
    names = {obj: f"{obj.name} Tumble" for obj in objects}  # Raises early if an object was deleted.
    by_object = {target.obj: world for target, world in worlds.items()}
    spaces = {target: _local(target, by_object, warnings) for target in worlds}
    max_angles = _max_angles(worlds, by_object)
    keys = channels.fit(
        [
            channels.Request(path, target.rotation_mode, target.rotation, target.scale, max_angles[target.obj])
            for target, (path, _) in spaces.items()
        ]
    )
    made: dict[Object, Clip] = {}
    try:
        for target, own in zip(spaces, keys, strict=True):
            made[target.obj] = actions.create(target.clip, {actions.OBJECT: own})
        for rig, baked in poses.items():
            made[rig.obj] = actions.create(rig.clip, bones.fit(rig, baked))
        originals.clear(scene)
    except BaseException:
        bpy.data.batch_remove([clip.action for clip in made.values()])
        raise
    for target, (_, parent_inverse) in spaces.items():
        originals.install(target.obj, made[target.obj], overrides.for_baking(target.obj, parent_inverse))
    for rig in poses:
        originals.install(rig.obj, made[rig.obj], overrides.for_bones(rig.obj, bones.keyed(rig)))
        bone_names.remember(bones.keyed(rig))
    for obj, clip in made.items():
        clip.action.name = names[obj]  # The previous bake's action had this name until it was cleared.
    scene.tumble.world_was_enabled = scene.rigidbody_world.enabled
    simulation.suspend(scene)
    with simulation.own_time(scene):
        _check_playback(scene, by_object, poses, warnings)


def _max_angles(targets: Collection[Target], worlds: dict[Object, Path]) -> dict[Object, float]:
    """An object must turn more exactly if its mesh, or a child, is far from its origin."""
    by_object = {target.obj: target for target in targets}
    angles = dict.fromkeys(by_object, MAX_ANGLE)
    for target in targets:
        middles = worlds[target.obj].matrices[[0, -1]] @ target.middle
        above: Object | None = target.obj
        while above in by_object:
            arm = np.linalg.norm(middles - worlds[above].matrices[[0, -1], :, 3], axis=1).max()
            if arm * angles[above] > _MAX_STRAY * target.width:
                angles[above] = max(_MAX_STRAY * target.width / arm, ROUNDING)
            above = by_object[above].ancestor
    return angles


def _local(target: Target, worlds: dict[Object, Path], warnings: Warnings) -> tuple[Path, Floats | None]:
    """Returns the path in the parent's space, and a new parent inverse matrix if it needs one."""
    world = worlds[target.obj]
    if target.parent_space is None:
        return world, None
    parent_space = target.parent_space

    def space_at(frames: Floats) -> Floats:
        space = parent_space.at(frames)
        return space if target.ancestor is None else worlds[target.ancestor].at(frames) @ space

    spaces = space_at(world.frames)
    local = np.linalg.inv(spaces) @ world.matrices
    on_frames = world.frames % 1 == 0  # Between them, the parent's matrix is only interpolated.
    cancelled, parent_inverse = np.eye(4), None
    if matrices.is_sheared(local[on_frames]):
        # A child that rotates under a non-uniformly scaled parent would need shear, which keys cannot store. So cancel
        # the parent's first-frame transform in the parent inverse matrix.
        cancelled, local = np.linalg.inv(spaces[0]), spaces[0] @ local
        parent_inverse = target.parent_inverse @ cancelled
    if matrices.is_sheared(local[on_frames]):
        warnings.add(
            target.obj, "its parent has an animated non-uniform scale, so the baked object will look distorted"
        )
        return Path(world.frames, matrices.without_shear(local)), parent_inverse
    path = Path(world.frames, local)
    if target.ancestor is not None or parent_space.moves_smoothly:
        jumps = np.empty(0) if target.ancestor is None else worlds[target.ancestor].frames
        path = _undoing_parent(target, path, world, lambda frames: space_at(frames) @ cancelled, jumps)
    return path, parent_inverse


def _undoing_parent(
    target: Target, local: Path, world: Path, space_at: Callable[[Floats], Floats], jumps: Floats
) -> Path:
    """Adds keys wherever a parent's motion would take the object off its path. Its speed may change at `jumps`."""
    for _ in range(_MAX_HALVINGS):
        lengths = np.diff(local.frames)
        frames = np.concatenate([jumps, *(local.frames[:-1] + share * lengths for share in CHECKED_FRACTIONS)])
        played, wanted = space_at(frames) @ local.at(frames), world.at(frames)
        strays = np.linalg.norm((played - wanted) @ target.middle, axis=1)
        noise = ROUNDING * matrices.axis_lengths(wanted).max()
        turns = matrices.angles(*(matrices.quaternions(matrices.rigid_axes(each)) for each in (played, wanted)))
        wrong = frames[(strays > max(_MAX_STRAY * target.width, noise)) | (turns > MAX_ANGLE / 2)]
        if not len(wrong):
            break
        coarse = np.unique(np.searchsorted(local.frames[1:-1], wrong))
        added = local.frames[coarse] + lengths[coarse] / 2
        local = local.joined(Path(added, np.linalg.inv(space_at(added)) @ world.at(added)))
    return local


def _check_playback(scene: Scene, worlds: dict[Object, Path], poses: dict[Rig, Floats], warnings: Warnings) -> None:
    """Warns if something is not where the bake put it, since the add-on cannot override every way to move it."""
    scene.frame_set(scene.rigidbody_world.point_cache.frame_end)
    ends = [(obj, np.array(obj.matrix_world), path.matrices[-1]) for obj, path in worlds.items()]
    ends += [(rig.obj, bone_matrices(rig.obj, rig.names), baked[-1]) for rig, baked in poses.items()]
    for obj, played, last in ends:
        if np.abs(played - last).max() > _VISIBLE * matrices.axis_lengths(last).max() + ROUNDING * np.abs(last).max():
            warnings.add(obj, "does not play as baked. Check for a soloed NLA track, or a parent that follows a body")
