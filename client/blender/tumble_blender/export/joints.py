"""Converts rigid body constraints to joints."""

import math
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .. import matrices
from ..api import Floats, Json, Object, Scene
from ..keys.simulation import is_compound_child
from ..problems import BakeError, Warnings
from .animation import Sampler, animates, warn_if_animated, world_matrix
from .clock import Clock

_AXES = {f"{kind[:3]}_{axis}": f"{kind}_{axis}" for kind in ("linear", "angular") for axis in "xyz"}
_Z_AS_X = [2, 0, 1]  # Blender's hinge turns about Z, and Tumble's about X.
_FULL_TURN = 2 * math.pi - 1e-5
_UNBREAKABLE = 1e20  # Stands in for the Threshold while Breakable is keyed off.
_IDLE: Json = {"spring": {}, "motor": {"max_force": 0}}  # Stand in while a spring or a motor is keyed off.
_STEADY = tuple(f"rigid_body_constraint.{name}" for name in ("limit_", "use_limit_", "disable_collisions"))


class _State(NamedTuple):
    """The settings of a constraint that keys can change."""

    enabled: bool
    threshold: float | None
    drives: dict[tuple[str, str], Json]  # By the name of the axis, and "spring" or "motor".


class Joints:
    def __init__(self, scene: Scene, objects: list[Object], sampler: Sampler) -> None:
        """Call before the sampler plays."""
        self._world, self._objects, self._sampler = scene.rigidbody_world, objects, sampler
        self._seconds_per_frame = scene.render.fps_base / scene.render.fps
        sampler.watch(objects, self._state, animates("rigid_body_constraint."))

    def describe(self, bodies: Collection[Object], clock: Clock, warnings: Warnings) -> list[Json]:
        """Returns a joint for each period in which a constraint is enabled."""
        substep = 1 / (clock.rate * self._world.substeps_per_frame)
        joints = []
        for obj in self._objects:
            warn_if_animated(obj, _STEADY, warnings)
            samples = self._sampler.samples(obj, self._state)
            if not any(state.enabled for state in samples) or not (joint := _describe(obj, bodies, warnings)):
                continue
            if len(samples) == 1:
                joints.append(_with_states(joint, [(0, samples[0])], substep))
                continue
            states = clock.per_step(samples)
            periods = [run for run in clock.runs([state.enabled for state in states]) if run.value]
            for number, period in enumerate(periods, 1):
                changes = [(run.start, run.value) for run in clock.runs(states, period.steps)]
                name = joint["id"] if number == 1 else f"{joint['id']} ({number})"
                joints.append(_with_states(joint, changes, substep) | period.timing() | {"id": name})
        return joints

    def _state(self, obj: Object) -> _State:
        constraint = obj.rigid_body_constraint
        drives = {}
        for axis, name in _AXES.items():
            if constraint.type == "GENERIC_SPRING" and (spring := self._spring(constraint, axis)):
                drives[name, "spring"] = spring
            if constraint.type == "MOTOR" and (motor := _motor(constraint, axis)):
                drives[name, "motor"] = motor
        return _State(constraint.enabled, constraint.breaking_threshold if constraint.use_breaking else None, drives)

    def _spring(self, constraint: Any, axis: str) -> Json:
        suffix = axis.removeprefix("lin_")
        if not getattr(constraint, f"use_spring_{suffix}"):
            return {}
        stiffness, damping = (getattr(constraint, f"spring_{name}_{suffix}") for name in ("stiffness", "damping"))
        if constraint.spring_type == "SPRING1":
            # The 2.7 type has no damper. It limits the speed of the return instead, to that which this damping gives.
            substep = self._seconds_per_frame / self._world.substeps_per_frame
            damping = self._world.solver_iterations * substep / max(1 - damping, 1e-6)
        return {"stiffness": stiffness, "damping": damping}


def _with_states(joint: Json, changes: Sequence[tuple[float, _State]], substep: float) -> Json:
    """Returns the joint with its first state, and a key for each change. `changes` has the time of each state."""
    places = sorted({place for _, state in changes for place in state.drives})
    breaks = any(state.threshold is not None for _, state in changes)

    def strength(state: _State) -> Json:
        """Blender's Threshold is an impulse in one of its substeps, and Tumble's strength is a force."""
        force = (_UNBREAKABLE if state.threshold is None else state.threshold) / substep
        return {"break_force": force, "break_torque": force}

    first = changes[0][1]
    joint = joint | ({**strength(first), "impact_time": substep} if breaks else {})
    for axis, kind in places:
        joint[axis] = joint[axis] | {kind: first.drives.get((axis, kind), _IDLE[kind])}
    keys: list[Json] = []
    for (_, before), (time, state) in pairwise(changes):
        if state.threshold != before.threshold:
            keys.append({"time": time, **strength(state)})
        for axis, kind in (place for place in places if state.drives.get(place) != before.drives.get(place)):
            keys.append({"time": time, "axis": axis, kind: state.drives.get((axis, kind), _IDLE[kind])})
    return joint | {"keys": keys} if keys else joint


def _describe(obj: Object, bodies: Collection[Object], warnings: Warnings) -> Json | None:
    """Returns what keys cannot change, or None if the constraint has no effect."""
    constraint = obj.rigid_body_constraint
    first, second = _body_of(constraint.object1), _body_of(constraint.object2)
    if first not in bodies or second not in bodies or first == second:
        warnings.add(obj, "the constraint is left out, because it does not join two bodies of the Rigid Body World")
        return None
    matrix = world_matrix(obj)
    if not matrices.is_invertible(matrix):
        raise BakeError(f'The constraint "{obj.name}" has a scale of 0, so its axes are undefined.')
    axes = matrices.unit_axes(matrices.without_shear(matrix))
    axes *= np.sign(np.linalg.det(axes))
    return {
        "id": obj.name_full,
        "a": second.name_full,
        "b": first.name_full,
        "frame_a": _frame(second, matrix[:3, 3], axes[:, _Z_AS_X] if constraint.type == "HINGE" else axes),
        "collide": not constraint.disable_collisions,
        **_type_and_axes(constraint),
    }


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
            return {"type": "generic"} | {name: {} for name in _AXES.values()}
    return {"type": "generic"} | {
        name: _limits(constraint, axis, reverse=axis.startswith("ang")) for axis, name in _AXES.items()
    }


def _limits(constraint: Any, axis: str, reverse: bool = False) -> Json:
    low, high = (getattr(constraint, f"limit_{axis}_{end}") for end in ("lower", "upper"))
    if not getattr(constraint, f"use_limit_{axis}") or low > high:  # In Blender, Lower > Upper means no limit.
        return {}
    if axis.startswith("ang") and high - low >= _FULL_TURN:  # Blender measures angles within one turn.
        return {}
    return {"limits": [-high, -low] if reverse else [low, high]}


def _motor(constraint: Any, axis: str) -> Json:
    kind, direction = axis.split("_")
    if direction != "x" or not getattr(constraint, f"use_motor_{kind}"):
        return {}
    speed = getattr(constraint, f"motor_{kind}_target_velocity")
    # Despite its name, Blender applies Max Impulse as a force.
    return {"speed": -speed, "max_force": getattr(constraint, f"motor_{kind}_max_impulse")}
