"""The report of the problems that Tumble found in a bake. The classes have the same fields as in report.proto."""

from dataclasses import dataclass, field, fields

import numpy as np
from numpy.typing import NDArray

from tumble.v1 import report_pb2

# A warning leaves out a smaller gap or angle, but never both.
_MIN_GAP = 1e-4  # Metres.
_MIN_ANGLE = 1e-3  # Radians.

# A mark that was missed by more than this gets a warning.
_MAX_MISS = 0.01  # Metres.
_MAX_MISS_ANGLE = 0.02  # Radians.


@dataclass(frozen=True, slots=True)
class Mover:
    """A body that is still moving at the end, with its `speed` in m/s and `spin` in rad/s in the bake's last frame.

    `frame` is the last frame in which it was not at rest. Its fastest point then moved at `point_speed`, and would have
    been at rest under `rest_speed`, both in m/s. A body that was slower than that was not in balance. Both are 0 for a
    bone, and if the scene's `settle` has thresholds.
    """

    body: str
    frame: int
    speed: float
    spin: float
    point_speed: float = 0.0
    rest_speed: float = 0.0


@dataclass(frozen=True, slots=True)
class Overlap:
    """The bodies `a` and `b` are `depth` metres inside each other in `frame`. If `b` is None, it is the ground."""

    a: str
    b: str | None
    depth: float
    frame: int


@dataclass(frozen=True, slots=True)
class Fall:
    """A body that fell out of the world. From `frame` on, it is below everything that could have caught it."""

    body: str
    frame: int


@dataclass(frozen=True, slots=True)
class EnergyGain:
    """A body gained energy that nothing in the scene explains, first in `frame`. `energy` is the total, in joules."""

    body: str
    frame: int
    energy: float


@dataclass(frozen=True, slots=True)
class Break:
    """The joint or bond between `a` and `b` broke at `time`, in seconds. If `b` is None, it is the world.

    `joint` is empty for a bond. `frame` is the first frame at or after that time. `position` and `normal` are in world
    space, `area` is in m², and `force` is in newtons. A bake of solver revision 4 does not have those four.
    """

    joint: str
    time: float
    frame: int
    a: str
    b: str | None
    position: tuple[float, ...] = field(default=(), compare=False)
    normal: tuple[float, ...] = field(default=(), compare=False)
    area: float = field(default=0, compare=False)
    force: float = field(default=0, compare=False)


@dataclass(frozen=True, slots=True)
class JointConflict:
    """The joint between `a` and `b` was forced open, first in `frame`. If `b` is None, it is the world.

    `gap` is its largest error of position in any frame, in metres, and `angle` that of rotation, in radians.
    """

    joint: str
    frame: int
    gap: float
    angle: float
    a: str
    b: str | None


@dataclass(frozen=True, slots=True)
class PassThrough:
    """The active body `a` went through `b`, by `frame`. If `b` is None, it is the ground."""

    a: str
    b: str | None
    frame: int


@dataclass(frozen=True, slots=True)
class Mark:
    """How a target ended, in `frame`. The body was `miss` metres from its mark, and `angle` radians from its rotation.

    `push` is the hardest acceleration that steered it, in m/s², and `twist` the hardest angular one, in rad/s².
    """

    body: str
    frame: int
    miss: float
    angle: float
    push: float
    twist: float


@dataclass(frozen=True, slots=True)
class Report:
    """The problems that Tumble found. It always covers the whole bake, even if you fetched only some frames.

    `deepest_overlap` is None if nothing overlapped. `kinetic_energy` is the total in joules, from the bake's first
    frame. Each of its values is the maximum over `frames_per_energy` frames, which is 1 except in very long bakes.
    """

    moving: tuple[Mover, ...]
    deepest_overlap: Overlap | None
    fallen: tuple[Fall, ...]
    energy_gains: tuple[EnergyGain, ...]
    breaks: tuple[Break, ...]
    kinetic_energy: NDArray[np.float64] = field(repr=False, hash=False)
    frames_per_energy: int
    joint_conflicts: tuple[JointConflict, ...] = ()
    pass_throughs: tuple[PassThrough, ...] = ()
    marks: tuple[Mark, ...] = ()

    def __eq__(self, other: object) -> bool:  # The one that dataclass generates would raise on the array.
        if not isinstance(other, Report):
            return NotImplemented
        pairs = ((getattr(self, item.name), getattr(other, item.name)) for item in fields(self))
        return all(np.array_equal(a, b) if isinstance(a, np.ndarray) else a == b for a, b in pairs)


def to_break(sent: report_pb2.Break) -> Break:
    place = (tuple(sent.position), tuple(sent.normal), sent.area, sent.force)
    return Break(sent.joint, sent.time, sent.frame, sent.a, _body_b(sent), *place)


def to_report(first: report_pb2.Report, more: list[report_pb2.Report]) -> Report:
    parts, overlap = [first, *more], first.deepest_overlap
    deepest = Overlap(overlap.a, _body_b(overlap), overlap.depth, overlap.frame)
    energy = np.array([joules for part in parts for joules in part.kinetic_energy], np.float64)
    energy.flags.writeable = False
    return Report(
        moving=tuple(_to_mover(one) for part in parts for one in part.moving),
        deepest_overlap=deepest if first.HasField("deepest_overlap") else None,
        fallen=tuple(Fall(one.body, one.frame) for part in parts for one in part.fallen),
        energy_gains=tuple(EnergyGain(one.body, one.frame, one.energy) for part in parts for one in part.energy_gains),
        breaks=tuple(to_break(one) for part in parts for one in part.breaks),
        kinetic_energy=energy,
        frames_per_energy=first.frames_per_energy,
        joint_conflicts=tuple(_to_conflict(one) for part in parts for one in part.joint_conflicts),
        pass_throughs=tuple(_to_pass_through(one) for part in parts for one in part.pass_throughs),
        marks=tuple(_to_mark(one) for part in parts for one in part.marks),
    )


def report_warnings(report: Report | None) -> tuple[str, ...]:
    """Returns one warning each for joint conflicts, pass-throughs and missed marks, in the command line's words."""
    if report is None:
        return ()
    conflicts, passes = _conflict_warning(report.joint_conflicts), _pass_through_warning(report.pass_throughs)
    return conflicts + passes + _mark_warning(report.marks)


def _describe_error(metres: float, radians: float) -> str:
    amounts = [f"{radians:.3g} rad"] if radians >= _MIN_ANGLE else []
    if metres >= _MIN_GAP or not amounts:
        millimetres = 1000 * metres
        amounts.insert(0, f"{millimetres:.3g} mm" if millimetres < 999.5 else f"{millimetres:.0f} mm")
    return " and ".join(amounts)


def _conflict_warning(conflicts: tuple[JointConflict, ...]) -> tuple[str, ...]:
    if not conflicts:
        return ()
    first, others = conflicts[0], _and_the_others(len(conflicts))
    opening = _describe_error(first.gap, first.angle)
    return (
        f"joint {first.joint!r} was forced open by {opening} from frame {first.frame}{others}; "
        "check the keys, locks, contacts and other joints that leave it no allowed pose",
    )


def _pass_through_warning(passes: tuple[PassThrough, ...]) -> tuple[str, ...]:
    if not passes:
        return ()
    first, others = passes[0], _and_the_others(len(passes))
    obstacle = "the ground" if first.b is None else repr(first.b)
    return (
        f"body {first.a!r} passed through {obstacle} at frame {first.frame}{others}; "
        "check for keys that leave it no room, or raise the substeps",
    )


def _mark_warning(marks: tuple[Mark, ...]) -> tuple[str, ...]:
    missed = [mark for mark in marks if mark.miss > _MAX_MISS or mark.angle > _MAX_MISS_ANGLE]
    if not missed:
        return ()
    first, others = missed[0], _and_the_others(len(missed))
    miss = _describe_error(first.miss, first.angle)
    return (
        f"body {first.body!r} missed its mark by {miss} at frame {first.frame}{others}; "
        "clear its way, start its target earlier, or raise its max_acceleration",
    )


def _and_the_others(count: int) -> str:
    return f" (and {count - 1} more)" if count > 1 else ""


def _to_mark(sent: report_pb2.Mark) -> Mark:
    return Mark(sent.body, sent.frame, sent.miss, sent.angle, sent.push, sent.twist)


def _to_mover(sent: report_pb2.Mover) -> Mover:
    return Mover(sent.body, sent.frame, sent.speed, sent.spin, sent.point_speed, sent.rest_speed)


def _to_pass_through(sent: report_pb2.PassThrough) -> PassThrough:
    return PassThrough(sent.a, _body_b(sent), sent.frame)


def _to_conflict(sent: report_pb2.JointConflict) -> JointConflict:
    return JointConflict(sent.joint, sent.frame, sent.gap, sent.angle, sent.a, _body_b(sent))


def _body_b(
    pair: report_pb2.Break | report_pb2.JointConflict | report_pb2.Overlap | report_pb2.PassThrough,
) -> str | None:
    return pair.b if pair.HasField("b") else None
