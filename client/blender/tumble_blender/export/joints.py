"""Rigid body constraints."""

from collections.abc import Collection
from typing import Any

import numpy as np

from .. import matrices
from ..api import Floats, Json, Object
from ..keys.simulation import is_part
from ..problems import BakeError, Warnings
from .animation import warn_of_animated, world_matrix

_AXES = {f"{kind[:3]}_{axis}": f"{kind}_{axis}" for kind in ("linear", "angular") for axis in "xyz"}
_Z_AS_X = [2, 0, 1]  # Blender's hinge turns about Z, and Tumble's about X.


def describe(obj: Object, bodies: Collection[Object], step_rate: float, warnings: Warnings) -> Json | None:
    """`step_rate` is Blender's substeps in a second. Gives None for a constraint that holds nothing."""
    constraint = obj.rigid_body_constraint
    warn_of_animated(obj, ("rigid_body_constraint.",), warnings)
    if not constraint.enabled:
        return None
    first, second = _whole(constraint.object1), _whole(constraint.object2)
    if first not in bodies or second not in bodies or first == second:
        warnings.add(obj, "the constraint is left out, since it does not join two of the world's rigid bodies")
        return None
    placement = world_matrix(obj)
    if not matrices.is_invertible(placement):
        raise BakeError(f'The constraint "{obj.name}" has a scale of 0, so it has no axes.')
    axes = matrices.unit_axes(matrices.without_shear(placement))
    axes *= np.sign(np.linalg.det(axes))
    joint = {
        "id": obj.name_full,
        "a": second.name_full,
        "b": first.name_full,
        "frame_a": _frame(second, placement[:3, 3], axes[:, _Z_AS_X] if constraint.type == "HINGE" else axes),
        "collide": not constraint.disable_collisions,
        **_freedoms(constraint),
    }
    if constraint.use_breaking:  # The threshold is the impulse of one substep.
        joint["break_force"] = joint["break_torque"] = constraint.breaking_threshold * step_rate
    if constraint.type == "GENERIC_SPRING" and constraint.spring_type == "SPRING1":
        warnings.add(obj, "the Blender 2.7 spring type is baked as the 2.8 one, whose damping differs")
    return joint


def _whole(obj: Object) -> Object:
    return _whole(obj.parent) if obj is not None and is_part(obj) else obj


def _frame(body: Object, anchor: Floats, axes: Floats) -> Json:
    placement = world_matrix(body)
    if matrices.is_sheared(placement):
        placement = matrices.without_shear(placement)
    x, y, _ = (matrices.unit_axes(placement).T @ axes).T
    turn = matrices.quaternions(np.column_stack([x, y, np.cross(x, y)]))  # A mirrored body mirrors X and Y alone.
    position = np.linalg.solve(placement[:3, :3], anchor - placement[:3, 3])
    return {"position": position.tolist(), "rotation": np.roll(turn, -1).tolist()}


def _freedoms(constraint: Any) -> Json:
    """Tumble measures the second body from the first. Blender does too, but for most angles and for motors."""
    match constraint.type:
        case "FIXED":
            return {"type": "fixed"}
        case "POINT":
            return {"type": "ball"}
        case "HINGE":
            return {"type": "hinge", **_limits(constraint, "ang_z", reverse=True)}
        case "SLIDER":
            return {"type": "slider", **_limits(constraint, "lin_x")}
        case "PISTON":
            return {"type": "generic"} | {_AXES[axis]: _limits(constraint, axis) for axis in ("lin_x", "ang_x")}
        case "MOTOR":
            return {"type": "generic"} | {name: _motor(constraint, axis) for axis, name in _AXES.items()}
    return {"type": "generic"} | {
        name: _limits(constraint, axis, reverse=axis.startswith("ang")) | _spring(constraint, axis)
        for axis, name in _AXES.items()
    }


def _limits(constraint: Any, axis: str, reverse: bool = False) -> Json:
    low, high = (getattr(constraint, f"limit_{axis}_{end}") for end in ("lower", "upper"))
    if not getattr(constraint, f"use_limit_{axis}") or low > high:  # Blender leaves crossed limits free.
        return {}
    return {"limits": [-high, -low] if reverse else [low, high]}


def _spring(constraint: Any, axis: str) -> Json:
    suffix = axis.removeprefix("lin_")
    if constraint.type != "GENERIC_SPRING" or not getattr(constraint, f"use_spring_{suffix}"):
        return {}
    return {"spring": {name: getattr(constraint, f"spring_{name}_{suffix}") for name in ("stiffness", "damping")}}


def _motor(constraint: Any, axis: str) -> Json:
    kind, direction = axis.split("_")
    if direction != "x" or not getattr(constraint, f"use_motor_{kind}"):
        return {}
    speed = getattr(constraint, f"motor_{kind}_target_velocity")
    # In spite of its name, Blender applies Max Impulse as a force.
    return {"motor": {"speed": -speed, "max_force": getattr(constraint, f"motor_{kind}_max_impulse")}}
