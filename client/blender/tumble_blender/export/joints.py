"""Converts rigid body constraints to joints."""

from collections.abc import Collection
from typing import Any

import numpy as np

from .. import matrices
from ..api import Floats, Json, Object
from ..keys.simulation import is_compound_child
from ..problems import BakeError, Warnings
from .animation import warn_if_animated, world_matrix

_AXES = {f"{kind[:3]}_{axis}": f"{kind}_{axis}" for kind in ("linear", "angular") for axis in "xyz"}
_Z_AS_X = [2, 0, 1]  # Blender's hinge turns about Z, and Tumble's about X.


def describe(obj: Object, bodies: Collection[Object], step_rate: float, warnings: Warnings) -> Json | None:
    """Returns None if the constraint has no effect. `step_rate` is the number of Blender's substeps per second."""
    constraint = obj.rigid_body_constraint
    warn_if_animated(obj, ("rigid_body_constraint.",), warnings)
    if not constraint.enabled:
        return None
    first, second = _body_of(constraint.object1), _body_of(constraint.object2)
    if first not in bodies or second not in bodies or first == second:
        warnings.add(obj, "the constraint is left out, because it does not join two bodies of the Rigid Body World")
        return None
    matrix = world_matrix(obj)
    if not matrices.is_invertible(matrix):
        raise BakeError(f'The constraint "{obj.name}" has a scale of 0, so its axes are undefined.')
    axes = matrices.unit_axes(matrices.without_shear(matrix))
    axes *= np.sign(np.linalg.det(axes))
    joint = {
        "id": obj.name_full,
        "a": second.name_full,
        "b": first.name_full,
        "frame_a": _frame(second, matrix[:3, 3], axes[:, _Z_AS_X] if constraint.type == "HINGE" else axes),
        "collide": not constraint.disable_collisions,
        **_type_and_axes(constraint),
    }
    if constraint.use_breaking:  # Blender's threshold is an impulse per substep, and Tumble's is a force.
        joint["break_force"] = joint["break_torque"] = constraint.breaking_threshold * step_rate
    if constraint.type == "GENERIC_SPRING" and constraint.spring_type == "SPRING1":
        warnings.add(obj, "uses the Blender 2.7 spring type. The bake uses the 2.8 type, whose damping is different")
    return joint


def _body_of(obj: Object) -> Object:
    return _body_of(obj.parent) if obj is not None and is_compound_child(obj) else obj


def _frame(body: Object, anchor: Floats, axes: Floats) -> Json:
    matrix = world_matrix(body)
    if matrices.is_sheared(matrix):
        matrix = matrices.without_shear(matrix)
    x, y, _ = (matrices.unit_axes(matrix).T @ axes).T
    turn = matrices.quaternions(np.column_stack([x, y, np.cross(x, y)]))  # Z = X cross Y, even if the body is mirrored.
    position = np.linalg.solve(matrix[:3, :3], anchor - matrix[:3, 3])
    return {"position": position.tolist(), "rotation": np.roll(turn, -1).tolist()}


def _type_and_axes(constraint: Any) -> Json:
    """Returns the joint's type and axes. Blender's motors and most of its angles have the opposite sign to Tumble's."""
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
    if not getattr(constraint, f"use_limit_{axis}") or low > high:  # In Blender, Lower > Upper means no limit.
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
    # Despite its name, Blender applies Max Impulse as a force.
    return {"motor": {"speed": -speed, "max_force": getattr(constraint, f"motor_{kind}_max_impulse")}}
