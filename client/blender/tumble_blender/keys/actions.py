"""Creates baked actions. Each is a copy of the object's own action, with new curves for the transform."""

import hashlib
import json
import uuid

import numpy as np

from ..api import Action, Curve, Floats, Object, bpy
from .channels import Keys

TRANSFORM = (
    *("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale"),
    *("delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale"),
)
_KEY_FIELDS = (
    *("co", "interpolation", "easing", "back", "amplitude", "period", "type"),
    *("handle_left_type", "handle_right_type", "handle_left", "handle_right"),
)
_LINEAR = bpy.types.Keyframe.bl_rna.properties["interpolation"].enum_items["LINEAR"].value


def is_replaced(path: str) -> bool:
    """Whether a curve or driver on this path would conflict with the baked keys."""
    return path in TRANSFORM or (path.startswith("constraints[") and path.endswith((".mute", ".enabled")))


def is_baked(action: Action) -> bool:
    return action is not None and bool(action.tumble_copied_curves)


def create(original: Action, keys: Keys) -> Action:
    frames, channels = keys.frames, keys.channels
    # The name is random for now, because Blender is slow to resolve a clash of names.
    action = original.copy() if original else bpy.data.actions.new(uuid.uuid4().hex)
    action.use_fake_user = action.use_frame_range = False
    for curve in [curve for curve in action.fcurves if is_replaced(curve.data_path)]:
        action.fcurves.remove(curve)
    action.tumble_copied_curves = json.dumps(_fingerprints(action))
    places = [(path, index) for path, rows in channels.items() for index in range(rows.shape[1])]
    for (path, index), points in zip(places, _keys(frames, np.hstack(list(channels.values())).T), strict=True):
        # The curves get their own group, because the user may have muted the usual one.
        _fill(action.fcurves.new(path, index=index, action_group="Tumble"), points)
    return action


def _keys(frames: Floats, curves: Floats) -> list[Floats]:
    """Returns each curve's (frame, value) rows. It keeps only the first key, and those on either side of a change."""
    points = np.empty((*curves.shape, 2), np.float32)
    points[..., 0], points[..., 1] = frames, curves
    changes = points[:, 1:, 1] != points[:, :-1, 1]
    needed = np.zeros(curves.shape, bool)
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


def copy_edits_to_original(obj: Object, baked: Action) -> None:
    """Copies to the original action any keys that the user has edited in the baked one, such as keys on Animated."""
    before, now = json.loads(baked.tumble_copied_curves), _fingerprints(baked)
    if now == before:
        return
    if obj.tumble_original_action is None:
        obj.tumble_original_action = bpy.data.actions.new(f"{obj.name}Action")
    if obj.tumble_original_action.library:
        obj.tumble_original_action = obj.tumble_original_action.copy()
    originals = obj.tumble_original_action.fcurves
    for curve in [curve for curve in originals if _name(curve) in before and _name(curve) not in now]:
        originals.remove(curve)
    for curve in baked.fcurves:
        if now.get(_name(curve)) != before.get(_name(curve)):
            place = {"data_path": curve.data_path, "index": curve.array_index}
            _copy_keys(curve, originals.find(**place) or originals.new(**place))
    baked.tumble_copied_curves = json.dumps(now)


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


def _fingerprints(action: Action) -> dict[str, str]:
    return {_name(curve): _fingerprint(curve) for curve in action.fcurves if not is_replaced(curve.data_path)}


def _fingerprint(curve: Curve) -> str:
    keys = [[np.array(getattr(key, field)).tolist() for field in _KEY_FIELDS] for key in curve.keyframe_points]
    return hashlib.sha256(json.dumps([curve.mute, curve.extrapolation, keys]).encode()).hexdigest()[:16]
