"""The settings that a bake must override, so that nothing but the bake moves or shows what was simulated."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..api import Floats, Matrix, Object
from . import actions


class Setting(NamedTuple):
    """One value of one attribute. These are stored in .blend files as JSON lists, so the fields must not change."""

    owner: str  # "object", "animation", "constraint", "driver" or "path".
    name: str  # The name of the constraint or the driver, the path from the object, or else "".
    attribute: str
    value: Any


_NEUTRAL = {
    "delta_location": [0, 0, 0],
    "delta_rotation_euler": [0, 0, 0],
    "delta_rotation_quaternion": [1, 0, 0, 0],
    "delta_scale": [1, 1, 1],
}
_OVERRIDE_NLA = {"action_blend_type": "REPLACE", "action_extrapolation": "HOLD", "action_influence": 1}


def for_baking(obj: Object, parent_inverse: Floats | None) -> list[Setting]:
    # The transform is listed with its current values, because playing the keys overwrites it and Clear must restore it.
    # The rotation mode comes first, because setting it converts the rotation.
    settings = [
        Setting("object", "", attribute, _NEUTRAL.get(attribute) or _plain(getattr(obj, attribute)))
        for attribute in ("rotation_mode", *actions.TRANSFORM)
    ]
    if parent_inverse is not None:
        settings.append(Setting("object", "", "matrix_parent_inverse", parent_inverse.tolist()))
    settings += [Setting("constraint", constraint.name, "mute", True) for constraint in obj.constraints]
    return settings + _for_action(obj, [actions.OBJECT])


def for_bones(obj: Object, bones: Collection[Any]) -> list[Setting]:
    attributes = ("rotation_mode", *(name for name in actions.TRANSFORM if name not in _NEUTRAL))
    settings = [of_part(bone, name, _plain(getattr(bone, name))) for bone in bones for name in attributes]
    settings += [of_part(constraint, "mute", True) for bone in bones for constraint in bone.constraints]
    return settings + _for_action(obj, {owner_of(bone) for bone in bones})


def blends_with_strips(obj: Object) -> bool:
    """Whether the object's action plays in a way that a bake cannot keep, since its keys must replace all else."""
    animation = obj.animation_data
    is_layered = animation and animation.action and animation.nla_tracks
    return bool(is_layered) and any(getattr(animation, name) != value for name, value in _OVERRIDE_NLA.items())


def for_hiding() -> list[Setting]:
    return [Setting("object", "", attribute, True) for attribute in ("hide_render", "hide_viewport")]


def of_part(part: Any, attribute: str, value: Any) -> Setting:
    """`part` belongs to an object, as a bone or a modifier does."""
    return Setting("path", part.path_from_id(), attribute, value)


def owner_of(bone: Any) -> str:
    return f"{bone.path_from_id()}."


def _for_action(obj: Object, owners: Collection[str]) -> list[Setting]:
    if not obj.animation_data:
        return []
    conflicting = [name for name, driver in _drivers(obj).items() if actions.is_replaced(driver.data_path, owners)]
    muted = [Setting("driver", name, "mute", True) for name in conflicting]
    return [Setting("animation", "", *setting) for setting in _OVERRIDE_NLA.items()] + muted


def swap(obj: Object, settings: list[Setting]) -> list[Setting]:
    """Applies the settings, and returns their previous values. It skips any whose owner has been deleted."""
    owned = [(owner, setting) for setting in settings if (owner := _owner(obj, setting)) is not None]
    previous = [setting._replace(value=_plain(getattr(owner, setting.attribute))) for owner, setting in owned]
    for owner, (_, _, attribute, value) in owned:
        if _plain(getattr(owner, attribute)) != value:
            setattr(owner, attribute, Matrix(value) if attribute == "matrix_parent_inverse" else value)
    return previous


def _owner(obj: Object, setting: Setting) -> Any:
    if setting.owner == "path":
        with suppress(ValueError):
            return obj.path_resolve(setting.name)
        return None
    if setting.owner == "constraint":
        return obj.constraints.get(setting.name)
    if setting.owner == "driver":
        return _drivers(obj).get(setting.name)
    return obj.animation_data if setting.owner == "animation" else obj


def _drivers(obj: Object) -> dict[str, Any]:
    drivers = obj.animation_data.drivers if obj.animation_data else []
    return {f"{driver.data_path}[{driver.array_index}]": driver for driver in drivers}


def _plain(value: Any) -> Any:
    if isinstance(value, Matrix):
        return np.array(value).tolist()
    return value if isinstance(value, str | int | float) else list(value[:])
