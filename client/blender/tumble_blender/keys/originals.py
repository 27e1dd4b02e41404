"""Stores the actions and settings that a bake replaces in the .blend file, and restores them."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ..api import Action, Floats, Object, Scene, bpy
from ..pieces import made
from ..problems import BakeError
from . import actions, overrides, simulation
from .overrides import Setting


def baked_objects(scene: Scene) -> list[Object]:
    return [obj for obj in dict.fromkeys([*scene.objects, *simulation.members(scene)]) if obj.tumble_original_state]


def require_editable(obj: Object) -> None:
    if obj.library or obj.override_library:
        raise BakeError(f'"{obj.name}" is linked from a library, so it cannot be keyed. Make it local first.')
    if obj.animation_data and obj.animation_data.use_tweak_mode:
        raise BakeError(f'"{obj.name}" has an NLA strip in Tweak Mode. Exit Tweak Mode first.')


def install(obj: Object, action: Action, parent_inverse: Floats | None) -> None:
    """Assigns the baked action, and stores what it replaces on the object. Any earlier bake must have been cleared."""
    slot = _store(obj, overrides.for_baking(obj, parent_inverse))
    assign(obj, action, slot)


def hide(obj: Object) -> None:
    """Hides an object whose pieces take its place, until the bake is cleared."""
    hidden = [Setting("object", "", attribute, True) for attribute in ("hide_render", "hide_viewport")]
    _store(obj, hidden)
    obj.animation_data_create()  # Restoring an object creates this, and a failed bake must change nothing.


def _store(obj: Object, settings: list[Setting]) -> int | None:
    """Applies the settings, and stores what they replace on the object. Returns the slot of the object's action."""
    animation = obj.animation_data
    slot: int | None = getattr(animation, "action_slot_handle", None)
    state = {"had_animation_data": animation is not None, "slot": slot, "settings": overrides.swap(obj, settings)}
    obj.tumble_original_state = json.dumps(state)
    obj.tumble_original_action = animation.action if animation else None
    return slot


def clear(scene: Scene) -> None:
    objects = baked_objects(scene)
    for obj in objects:
        require_editable(obj)
    made.remove(scene)
    removed = set()
    for obj in objects:
        had_animation_data = json.loads(obj.tumble_original_state)["had_animation_data"]
        removed.add(_restore(obj)[0])
        animation = obj.animation_data
        if not (had_animation_data or animation.action or animation.drivers or animation.nla_tracks):
            obj.animation_data_clear()
        obj.tumble_original_action = None  # property_unset() alone would not decrease the action's user count.
        obj.property_unset("tumble_original_action")
        obj.property_unset("tumble_original_state")
    bpy.data.batch_remove([action for action in removed if actions.is_baked(action) and not action.users])
    if scene.tumble.summary:
        simulation.resume(scene, scene.tumble.world_was_enabled)
    scene.tumble.summary = ""


@contextmanager
def unbaked(scene: Scene) -> Iterator[None]:
    """Temporarily restores the user's own animation, with both the bake and Blender's simulation switched off."""
    world = scene.rigidbody_world
    with ExitStack() as undo:
        undo.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
        if scene.tumble.detached_collection is None:
            undo.callback(simulation.resume, scene, world.enabled)
        else:
            undo.callback(setattr, world, "enabled", world.enabled)
        simulation.suspend(scene)
        for obj in baked_objects(scene):
            require_editable(obj)
            undo.callback(_reapply_bake, obj, *_restore(obj))
        yield


def _restore(obj: Object) -> tuple[Action, int | None, list[Setting]]:
    """Restores the object's own action and settings. Returns the baked ones, as arguments for `_reapply_bake`."""
    state = json.loads(obj.tumble_original_state)
    animation = obj.animation_data_create()
    action, slot = animation.action, getattr(animation, "action_slot_handle", None)
    if actions.is_baked(action):
        actions.copy_edits_to_original(obj, action)
    if action is None or actions.is_baked(action):  # Keep any other action, since the user chose it after the bake.
        assign(obj, obj.tumble_original_action, state["slot"])
    return action, slot, overrides.swap(obj, [Setting(*setting) for setting in state["settings"]])


def _reapply_bake(obj: Object, action: Action, slot: int | None, settings: list[Setting]) -> None:
    overrides.swap(obj, settings)
    assign(obj, action, slot)


def assign(obj: Object, action: Action, slot: int | None) -> None:
    animation = obj.animation_data_create()
    animation.action = action
    slots: Any = getattr(action, "slots", None)  # From Blender 4.4, an action only plays through a slot.
    if slots:
        animation.action_slot = next((each for each in slots if each.handle == slot), slots[0])
