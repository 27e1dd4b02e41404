"""Stores the actions and settings that a bake replaces in the .blend file, and restores them."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ..api import Object, Scene, bpy
from ..pieces import made
from ..problems import BakeError
from . import actions, bone_names, curves, overrides, simulation
from .curves import Clip
from .overrides import Setting


def baked_objects(scene: Scene) -> list[Object]:
    return [obj for obj in dict.fromkeys([*scene.objects, *simulation.members(scene)]) if obj.tumble_original_state]


def require_editable(obj: Object) -> None:
    if obj.library or obj.override_library:
        raise BakeError(f'"{obj.name}" is linked from a library, so it cannot be keyed. Make it local first.')
    if obj.animation_data and obj.animation_data.use_tweak_mode:
        raise BakeError(f'"{obj.name}" has an NLA strip in Tweak Mode. Exit Tweak Mode first.')


def install(obj: Object, clip: Clip, settings: list[Setting]) -> None:
    """Assigns the baked clip, and stores what it replaces on the object. Any earlier bake must have been cleared."""
    override(obj, settings)
    curves.assign(obj, clip)


def override(obj: Object, settings: list[Setting]) -> None:
    """Applies the settings until the bake is cleared, by storing what they replace on the object."""
    animation = obj.animation_data
    if obj.tumble_original_state:
        state = json.loads(obj.tumble_original_state)
    else:
        obj.tumble_original_action, handle = curves.clip_of(animation)
        state = {"had_animation_data": animation is not None, "slot": handle, "settings": []}
    stored = {tuple(setting[:3]) for setting in state["settings"]}
    state["settings"] += [setting for setting in overrides.swap(obj, settings) if setting[:3] not in stored]
    obj.tumble_original_state = json.dumps(state)
    obj.animation_data_create()  # Restoring an object creates this, and a failed bake must change nothing.


def clear(scene: Scene) -> None:
    objects = baked_objects(scene)
    for obj in objects:
        require_editable(obj)
    made.remove(scene, objects)
    removed = set()
    for obj in objects:
        had_animation_data = json.loads(obj.tumble_original_state)["had_animation_data"]
        removed.add(_restore(obj)[0].action)
        animation = obj.animation_data
        if not (had_animation_data or animation.action or animation.drivers or animation.nla_tracks):
            obj.animation_data_clear()
        obj.tumble_original_action = None  # property_unset() alone would not decrease the action's user count.
        obj.property_unset("tumble_original_action")
        obj.property_unset("tumble_original_state")
        bone_names.forget(obj)
    bpy.data.batch_remove([action for action in removed if actions.is_baked(action) and not action.users])
    if scene.tumble.summary:
        simulation.resume(scene, scene.tumble.world_was_enabled)
    scene.tumble.summary = ""


@contextmanager
def unbaked(scene: Scene) -> Iterator[None]:
    """Temporarily restores the user's own animation, with both the bake and Blender's simulation switched off."""
    world = scene.rigidbody_world
    with ExitStack() as undo:
        undo.enter_context(simulation.own_time(scene))
        if scene.tumble.detached_collection is None:
            undo.callback(simulation.resume, scene, world.enabled)
        else:
            undo.callback(setattr, world, "enabled", world.enabled)
        simulation.suspend(scene)
        for obj in baked_objects(scene):
            require_editable(obj)
            undo.callback(_reapply_bake, obj, *_restore(obj))
        yield


def _restore(obj: Object) -> tuple[Clip, list[Setting]]:
    """Restores the object's own action and settings. Returns the baked ones, as arguments for `_reapply_bake`."""
    state = json.loads(obj.tumble_original_state)
    playing, original = curves.clip_of(obj.animation_data_create()), Clip(obj.tumble_original_action, state["slot"])
    if renames := bone_names.take_renames(obj):
        state["settings"] = [[owner, renames.apply(name), *rest] for owner, name, *rest in state["settings"]]
        obj.tumble_original_state = json.dumps(state)
        actions.rename(original, playing, renames.apply)
    if actions.is_baked(playing.action):
        original = actions.with_edits(original, Clip(playing.action), f"{obj.name}Action")
        obj.tumble_original_action, state["slot"] = original
        obj.tumble_original_state = json.dumps(state)
    if playing.action is None or actions.is_baked(playing.action):  # Keep any other, since the user has chosen it.
        curves.assign(obj, original)
    return playing, overrides.swap(obj, [Setting(*setting) for setting in state["settings"]])


def _reapply_bake(obj: Object, clip: Clip, settings: list[Setting]) -> None:
    overrides.swap(obj, settings)
    curves.assign(obj, clip)
