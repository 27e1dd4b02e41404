"""Converts the joints of UsdPhysics."""

import math
from typing import Any

from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics

from tumble_usd.body import Bodies, Body
from tumble_usd.physics import Physics, period_fields
from tumble_usd.primitives import z_along
from tumble_usd.stage import Json, rotation_of

FREE_AXES: Json = {f"{kind}_{axis}": {} for kind in ("linear", "angular") for axis in "xyz"}

_TYPES = ("Fixed", "Revolute", "Prismatic", "Spherical", "Distance", "D6")
_AXES = dict(zip(("TransX", "TransY", "TransZ", "RotX", "RotY", "RotZ"), FREE_AXES, strict=True))
_UNLIMITED = 1e12  # The widest limit that a scene accepts.
_MAX_FORCE = 1e30  # Files also write the largest 32-bit number for no limit.


def read_joints(bodies: Bodies, physics: Physics) -> list[Json]:
    found = [(kind, descriptor) for kind in _TYPES for descriptor in physics.of_type(f"{kind}Joint")]
    found.sort(key=lambda entry: str(entry[1].primPath))
    return [joint for kind, descriptor in found for joint in _JointReader(bodies, descriptor).read(kind)]


class _JointReader:
    """UsdPhysics measures body 1 from body 0, and Tumble measures `a` from `b`. Only `b` can be the world."""

    def __init__(self, bodies: Bodies, descriptor: Any) -> None:
        self._bodies = bodies
        self._stage = bodies.stage
        self._descriptor = descriptor
        self._prim = bodies.stage.usd.GetPrimAtPath(descriptor.primPath)
        self._sign = 1  # -1 if `a` is body 0.
        self._is_mirrored = False  # Whether both ends are. The joint then moves as its mirror image.

    def read(self, kind: str) -> list[Json]:
        descriptor, stage = self._descriptor, self._stage
        periods = self._bodies.clock.periods(self._prim.GetAttribute("physics:jointEnabled"))
        if not periods:
            return []
        for path in (descriptor.rel0, descriptor.rel1):
            if path and not ((target := stage.usd.GetPrimAtPath(path)) and target.IsActive()):
                stage.warn(self._prim, f"its body {path} is not in the stage, so the joint is left out")
                return []
        targets = [stage.usd.GetPrimAtPath(path) for path in (descriptor.rel0, descriptor.rel1) if path]
        if any(target.IsA(UsdGeom.PointInstancer) for target in targets):
            stage.warn(self._prim, "a joint cannot hold a PointInstancer, and is left out")
            return []
        self._is_mirrored = [stage.world(target).IsLeftHanded() for target in targets] == [True, True]
        ends = [self._end(1, descriptor.rel1), self._end(0, descriptor.rel0)]
        if ends[0][0] is ends[1][0] or not any(body and body.is_active for body, _ in ends):
            return []
        if ends[0][0] is None and self._slides_and_turns(kind):  # Its axes must stay those of body 0.
            ends[0] = self._end(1, descriptor.rel1, self._bodies.add(self._prim, is_active=False, follows_keys=False))
        if ends[0][0] is None:
            ends.reverse()
            self._sign = -1
        shared: Json = {"collide": descriptor.collisionEnabled}
        for name, (body, frame) in zip("ab", ends, strict=True):
            shared |= {f"frame_{name}": frame} | ({name: str(body.prim.GetPath())} if body else {})
        for field, limit, power in (
            ("break_force", descriptor.breakForce, 1),
            ("break_torque", descriptor.breakTorque, 2),
        ):
            if limit < _MAX_FORCE:
                shared[field] = limit * stage.kilograms * stage.metres**power
        is_always = periods == [(stage.start / stage.rate, math.inf)]
        timings = [{}] if is_always else [period_fields(*period) for period in periods]
        joints = [shared | fields | timing for timing in timings for fields in self._constraints(kind)]
        path = descriptor.primPath
        return [{"id": f"{path}#{index}" if index else str(path), **joint} for index, joint in enumerate(joints)]

    def _slides_and_turns(self, kind: str) -> bool:
        free = self._generic()[0] if kind == "D6" else {}
        return all(any(name.startswith(motion) for name in free) for motion in ("linear", "angular"))

    def _end(self, side: int, path: Sdf.Path, stand_in: Body | None = None) -> tuple[Body | None, Json]:
        """The body, and the joint's frame in its space. The parser's own frames have only 32 bits in the world."""
        stage = self._stage
        target = stage.usd.GetPrimAtPath(path) if path else None
        body = stand_in or (self._body_of(target) if target else None)
        space = stage.world(target) if target else Gf.Matrix4d(1)
        if body:
            space = space * stage.world(body.prim).GetInverse()
        position = space.Transform(Gf.Vec3d(stage.value(self._prim, f"physics:localPos{side}")))
        turn = Gf.Quatd(stage.value(self._prim, f"physics:localRot{side}")).GetNormalized()
        axis = getattr(self._descriptor, "axis", UsdPhysics.Axis.X).name
        frame = z_along("YZX".index(axis)) * Gf.Matrix4d().SetRotate(turn)  # A joint's axis is X in Tumble.
        if target:
            mirror = Gf.Matrix4d().SetScale(Gf.Vec3d(1, 1, -1 if self._is_mirrored else 1))
            frame *= mirror * Gf.Matrix4d().SetRotate(rotation_of(stage.world(target)))
        if body:  # A scale turns the axes of a frame in Tumble, and does not in UsdPhysics.
            frame *= stage.world(body.prim).GetInverse()
        rotation = rotation_of(frame)
        return body, {
            "position": [*position * stage.metres],
            "rotation": [*rotation.GetImaginary(), rotation.GetReal()],
        }

    def _body_of(self, target: Usd.Prim) -> Body | None:
        body = self._bodies.around(target)
        if body is None and self._stage.moves(target):  # The joint hangs from an animated Xform.
            return self._bodies.add(target, is_active=False)
        return body

    def _constraints(self, kind: str) -> list[Json]:
        descriptor = self._descriptor
        if kind in ("Revolute", "Prismatic"):
            axis = self._axis(descriptor.limit, descriptor.drive, "RotX" if kind == "Revolute" else "TransX")
            return [
                {"type": "fixed"} if axis is None else {"type": "hinge" if kind == "Revolute" else "slider", **axis}
            ]
        if kind == "Spherical":
            return [self._ball(descriptor.limit.lower, descriptor.limit.upper)]
        if kind == "Distance":
            return [self._distance(descriptor.limit.lower, descriptor.limit.upper)]
        return self._generic() if kind == "D6" else [{"type": "fixed"}]

    def _ball(self, towards_y: float, towards_z: float) -> Json:
        if towards_y == towards_z or max(towards_y, towards_z) < 0:
            return {"type": "ball"} | ({"limits": [0, math.radians(towards_y)]} if 0 <= towards_y < 180 else {})
        if min(towards_y, towards_z) > 0:
            self._stage.warn(self._prim, "its cone angles differ, so they limit a pyramid and not an elliptic cone")
        swings = {"angular_z": math.radians(towards_y), "angular_y": math.radians(towards_z)}
        limited = {name: {"limits": [-angle, angle]} if angle >= 0 else {} for name, angle in swings.items()}
        return {"type": "generic", "angular_x": {}, **limited}

    def _distance(self, low: float, high: float) -> Json:
        """A negative distance is no limit."""
        metres = self._stage.metres
        longest = min(high * metres, _UNLIMITED) if high >= 0 else _UNLIMITED
        return {"type": "distance", "limits": [min(max(low * metres, 0), longest), longest]}

    def _generic(self) -> list[Json]:
        limits = {pair.first.name: pair.second for pair in self._descriptor.jointLimits}
        drives = {pair.first.name: pair.second for pair in self._descriptor.jointDrives}
        axes = {field: self._axis(limits.get(name), drives.get(name), name) for name, field in _AXES.items()}
        joints: list[Json] = [{"type": "generic", **{field: axis for field, axis in axes.items() if axis is not None}}]
        if "Distance" in limits:
            joints.append(self._distance(limits["Distance"].lower, limits["Distance"].upper))
        if "Distance" in drives:
            self._stage.warn(self._prim, "a drive on its distance is ignored")
        return joints

    def _axis(self, limit: Any, drive: Any, name: str) -> Json | None:
        """None if it is locked. The parser's `enabled` is false for a limit on one side, so this reads the numbers."""
        is_angular = name.startswith("Rot")
        # A mirror reverses rotations, and Tumble reverses Z to keep the frame right-handed.
        sign = -self._sign if self._is_mirrored and is_angular != name.endswith("Z") else self._sign
        unit = math.radians(1) if is_angular else self._stage.metres
        fields: Json = {}
        if limit and limit.lower > limit.upper:
            return None
        if limit and min(abs(limit.lower), abs(limit.upper)) * unit < _UNLIMITED:
            ends = (sign * end * unit for end in (limit.lower, limit.upper))
            fields["limits"] = sorted(max(-_UNLIMITED, min(end, _UNLIMITED)) for end in ends)
        if drive and drive.enabled and (drive.stiffness > 0 or drive.damping > 0):
            force = self._stage.kilograms * self._stage.metres ** (2 if is_angular else 1)
            # An angular drive is per degree. That of an acceleration gives radians, as in PhysX.
            gain = (1 / unit if is_angular else 1) if drive.acceleration else force / unit
            fields["spring"] = {
                "stiffness": min(drive.stiffness * gain, _MAX_FORCE),
                "damping": min(drive.damping * gain, _MAX_FORCE),
                "rest": sign * drive.targetPosition * unit,
                "speed": sign * drive.targetVelocity * unit,
                "per_mass": drive.acceleration,
            } | ({"max_force": drive.forceLimit * force} if drive.forceLimit * force < _MAX_FORCE else {})
        return fields
