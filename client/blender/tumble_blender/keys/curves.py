"""All access to the F-curves of actions.

From Blender 4.4, an action has a slot for each thing that it animates, and a channel bag with each slot's curves. From
5.0, that is the only way to them.
"""

from typing import Any, NamedTuple

from ..api import Action, Curve, Object, bpy

_HAS_SLOTS = bpy.app.version >= (4, 4)
_NO_SLOT = 0  # The handle that Blender gives when an action is assigned without a slot, and so does not play.


class Clip(NamedTuple):
    """The part of an action that animates one thing."""

    action: Action  # It may be None.
    handle: int | None = None  # That of its slot. None stands for the first, and is all there is before Blender 4.4.


def clip_of(user: Any) -> Clip:
    """`user` is animation data, an NLA strip or None."""
    return Clip(user.action, user.action_slot_handle if _HAS_SLOTS else None) if user else Clip(None)


def assign(obj: Object, clip: Clip) -> None:
    animation = obj.animation_data_create()
    animation.action = clip.action
    if _HAS_SLOTS and clip.action:
        animation.action_slot = _slot(clip)


def read(clip: Clip) -> list[Curve]:
    bag = _bag(clip)
    return list(bag.fcurves) if bag else []


def find(clip: Clip, path: str, index: int) -> Curve:
    bag = _bag(clip)
    return bag.fcurves.find(path, index=index) if bag else None


def remove(clip: Clip, curve: Curve) -> None:
    _bag(clip).fcurves.remove(curve)


def add(clip: Clip, path: str, index: int = 0, group: str = "") -> Curve:
    """The clip must be one that `writable` or `copy` has returned."""
    bag = _bag(clip)
    if not _HAS_SLOTS:
        return bag.fcurves.new(path, index=index, action_group=group)
    curve = bag.fcurves.new(path, index=index)
    if group:
        curve.group = bag.groups.get(group) or bag.groups.new(group)
    return curve


def writable(clip: Clip, name: str) -> Clip:
    """Returns the clip with an action, a slot and a channel bag. Any that it lacks is made, with this name."""
    action = clip.action or bpy.data.actions.new(name)
    if not _HAS_SLOTS:
        return Clip(action)
    slot = _slot(Clip(action, clip.handle)) or action.slots.new("OBJECT", name)
    layer = action.layers[0] if action.layers else action.layers.new("Layer")
    strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
    strip.channelbag(slot, ensure=True)
    return Clip(action, slot.handle)


def copy(clip: Clip, name: str) -> Clip:
    """Returns a clip with a new action, which has the curves of this one, and none of other slots."""
    copied = Clip(clip.action.copy() if clip.action else None, clip.handle)
    if _HAS_SLOTS and copied.action:
        own = _slot(copied)
        for slot in [slot for slot in copied.action.slots if slot != own]:
            copied.action.slots.remove(slot)
    return writable(copied, name)


def _slot(clip: Clip) -> Any:
    if clip.handle == _NO_SLOT:
        return None
    return next((slot for slot in clip.action.slots if clip.handle in (None, slot.handle)), None)


def _bag(clip: Clip) -> Any:
    """Returns whatever has the clip's `fcurves`, or None."""
    if not (_HAS_SLOTS and clip.action):
        return clip.action
    slot = _slot(clip)
    bags = (strip.channelbag(slot) for layer in clip.action.layers for strip in layer.strips if slot)
    return next(filter(None, bags), None)
