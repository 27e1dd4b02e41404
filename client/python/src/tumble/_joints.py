"""What holds bodies together. joint.proto documents each field."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from tumble._values import Vector


@dataclass(slots=True, kw_only=True)
class Spring:
    """Pulls a joint towards its rest position."""

    stiffness: float | None = None
    damping: float | None = None
    rest: float | None = None
    speed: float | None = None
    slack: float | None = None
    max_force: float | None = None
    per_mass: bool = False


@dataclass(slots=True, kw_only=True)
class Motor:
    """Drives a joint at one speed. With a speed of 0 it is a brake."""

    speed: float | None = None
    max_force: float | None = None


@dataclass(slots=True, kw_only=True)
class JointFrame:
    """One end of a joint, in its body's placement space. Its X is the joint's axis."""

    position: Vector | None = None
    rotation: Vector | None = None


@dataclass(slots=True, kw_only=True)
class JointAxis:
    """One of the six ways in which a generic joint may move. An empty one is free."""

    limits: Vector | None = None
    spring: Spring | None = None
    motor: Motor | None = None


@dataclass(slots=True)
class Joint:
    """Holds the body with the id `a` to that with the id `b`, or to the world."""

    id: str
    type: Literal["fixed", "ball", "hinge", "slider", "distance", "generic", "tube", "cone", "angle"]
    a: str
    b: str | None = None
    _: KW_ONLY
    anchor: Vector | None = None
    axis: Vector | None = None
    anchor_a: Vector | None = None
    frame_a: JointFrame | None = None
    frame_b: JointFrame | None = None
    limits: Vector | None = None
    twist_limits: Vector | None = None
    spring: Spring | None = None
    motor: Motor | None = None
    linear_x: JointAxis | None = None
    linear_y: JointAxis | None = None
    linear_z: JointAxis | None = None
    angular_x: JointAxis | None = None
    angular_y: JointAxis | None = None
    angular_z: JointAxis | None = None
    break_force: float | None = None
    break_torque: float | None = None
    collide: bool = False
