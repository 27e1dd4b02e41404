"""Creates baked actions. Each is a copy of the object's own action, with new curves for what is simulated."""

import hashlib
import json
import re
import uuid
from collections.abc import Callable, Collection, Mapping

import numpy as np

from ..api import Action, Curve, Floats, bpy
from . import curves
from .channels import Keys
from .curves import Clip

TRANSFORM = (
    *("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale"),
    *("delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale"),
)
_KEY_FIELDS = (
    *("co", "interpolation", "easing", "back", "amplitude", "period", "type"),
    *("handle_left_type", "handle_right_type", "handle_left", "handle_right"),
)
_LINEAR = bpy.types.Keyframe.bl_rna.properties["interpolation"].enum_items["LINEAR"].value
_BONE = re.compile(r'(pose\.bones\["(?:[^"\\]|\\.)*"\]\.)?(.*)', re.DOTALL)

OBJECT = ""  # An owner is the start of a path: this for the object, or else a pose bone's path and a dot.


def is_replaced(path: str, owners: Collection[str]) -> bool:
    """Whether a curve or driver on this path would conflict with the baked keys of these owners."""
    parts = _BONE.fullmatch(path)
    assert parts
    owner, rest = parts.groups(OBJECT)
    is_switch = rest.startswith("constraints[") and rest.endswith((".mute", ".enabled"))
    return owner in owners and (rest in TRANSFORM or is_switch)


def is_baked(action: Action) -> bool:
    return action is not None and bool(action.tumble_copied_curves)


def create(original: Clip, keys: Mapping[str, Keys]) -> Clip:
    """`keys` is by owner."""
    # The name is random for now, because Blender is slow to resolve a clash of names.
    clip = curves.copy(original, uuid.uuid4().hex)
    clip.action.use_fake_user = clip.action.use_frame_range = False
    clip.action.tumble_keyed_owners = json.dumps(list(keys))
    for curve in curves.read(clip):
        if is_replaced(curve.data_path, keys):
            curves.remove(clip, curve)
    clip.action.tumble_copied_curves = json.dumps(_fingerprints(clip))
    for owner, own in keys.items():
        places = [(owner + path, index) for path, rows in own.channels.items() for index in range(rows.shape[1])]
        for place, points in zip(places, _keys(own.frames, np.hstack(list(own.channels.values())).T), strict=True):
            # The curves get their own group, because the user may have muted the usual one.
            _fill(curves.add(clip, *place, group="Tumble"), points)
    return clip


def _keys(frames: Floats, values: Floats) -> list[Floats]:
    """Returns each curve's (frame, value) rows. It keeps only the first key, and those on either side of a change."""
    points = np.empty((*values.shape, 2), np.float32)
    points[..., 0], points[..., 1] = frames, values
    changes = points[:, 1:, 1] != points[:, :-1, 1]
    needed = np.zeros(values.shape, bool)
    needed[:, 0] = True
    needed[:, 1:] |= changes
    needed[:, :-1] |= changes
    return [rows[kept] for rows, kept in zip(points, needed, strict=True)]


def _fill(curve: Curve, points: Floats) -> None:
    keys = curve.keyframe_points
    keys.add(len(points))
    keys.foreach_set("co", points.ravel())
    keys.foreach_set("interpolation", [_LINEAR] * len(points))
    curve.update()


def rename(original: Clip, playing: Clip, new_path: Callable[[str], str]) -> None:
    """Brings the original, and what a baked clip remembers of it, up to date with the paths of its curves."""
    for curve in curves.read(original) if original.action and not original.action.library else ():
        curve.data_path = new_path(curve.data_path)
    if is_baked(baked := playing.action):
        baked.tumble_keyed_owners = json.dumps(list(map(new_path, json.loads(baked.tumble_keyed_owners))))
        copied = json.loads(baked.tumble_copied_curves)
        baked.tumble_copied_curves = json.dumps({new_path(name): value for name, value in copied.items()})


def with_edits(original: Clip, baked: Clip, name: str) -> Clip:
    """Returns the original with any keys that the user has edited in the baked clip, such as keys on Animated."""
    before, now = json.loads(baked.action.tumble_copied_curves), _fingerprints(baked)
    if now == before:
        return original
    if original.action and original.action.library:
        original = original._replace(action=original.action.copy())
    original = curves.writable(original, name)
    for curve in curves.read(original):
        if _name(curve) in before and _name(curve) not in now:
            curves.remove(original, curve)
    for curve in curves.read(baked):
        if now.get(_name(curve)) != before.get(_name(curve)):
            place = curve.data_path, curve.array_index
            _copy_keys(curve, curves.find(original, *place) or curves.add(original, *place))
    baked.action.tumble_copied_curves = json.dumps(now)
    return original


def _copy_keys(source: Curve, target: Curve) -> None:
    target.mute, target.extrapolation = source.mute, source.extrapolation
    keys = target.keyframe_points
    while keys:
        keys.remove(keys[-1], fast=True)
    keys.add(len(source.keyframe_points))
    for key, model in zip(keys, source.keyframe_points, strict=True):
        for field in _KEY_FIELDS:
            setattr(key, field, getattr(model, field))
    target.update()


def _name(curve: Curve) -> str:
    return f"{curve.data_path}[{curve.array_index}]"


def _fingerprints(baked: Clip) -> dict[str, str]:
    owners = set(json.loads(baked.action.tumble_keyed_owners))
    copied = (curve for curve in curves.read(baked) if not is_replaced(curve.data_path, owners))
    return {_name(curve): _fingerprint(curve) for curve in copied}


def _fingerprint(curve: Curve) -> str:
    keys = [[np.array(getattr(key, field)).tolist() for field in _KEY_FIELDS] for key in curve.keyframe_points]
    return hashlib.sha256(json.dumps([curve.mute, curve.extrapolation, keys]).encode()).hexdigest()[:16]
