"""The report of the problems that Tumble found in a bake. The classes have the same fields as in report.proto."""

from dataclasses import dataclass, field, fields

import numpy as np
from numpy.typing import NDArray

from tumble.v1 import report_pb2

# A warning leaves out a smaller gap or angle, but never both.
_MIN_GAP = 1e-4  # Metres.
_MIN_ANGLE = 1e-3  # Radians.


@dataclass(frozen=True, slots=True)
class Mover:
    """A body that is still moving at the end, with its `speed` in m/s and `spin` in rad/s in the bake's last frame.

    `frame` is the last frame in which it exceeded one of the scene's `settle` thresholds.
    """

    body: str
    frame: int
    speed: float
    spin: float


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
    """The joint between `a` and `b` broke at `time`, in seconds. If `b` is None, it is the world.

    `frame` is the first frame at or after that time.
    """

    joint: str
    time: float
    frame: int
    a: str
    b: str | None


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

    def __eq__(self, other: object) -> bool:  # The one that dataclass generates would raise on the array.
        if not isinstance(other, Report):
            return NotImplemented
        pairs = ((getattr(self, item.name), getattr(other, item.name)) for item in fields(self))
        return all(np.array_equal(a, b) if isinstance(a, np.ndarray) else a == b for a, b in pairs)


def to_break(sent: report_pb2.Break) -> Break:
    return Break(sent.joint, sent.time, sent.frame, sent.a, _body_b(sent))


def to_report(first: report_pb2.Report, more: list[report_pb2.Report]) -> Report:
    parts, overlap = [first, *more], first.deepest_overlap
    deepest = Overlap(overlap.a, _body_b(overlap), overlap.depth, overlap.frame)
    energy = np.array([joules for part in parts for joules in part.kinetic_energy], np.float64)
    energy.flags.writeable = False
    return Report(
        moving=tuple(Mover(one.body, one.frame, one.speed, one.spin) for part in parts for one in part.moving),
        deepest_overlap=deepest if first.HasField("deepest_overlap") else None,
        fallen=tuple(Fall(one.body, one.frame) for part in parts for one in part.fallen),
        energy_gains=tuple(EnergyGain(one.body, one.frame, one.energy) for part in parts for one in part.energy_gains),
        breaks=tuple(to_break(one) for part in parts for one in part.breaks),
        kinetic_energy=energy,
        frames_per_energy=first.frames_per_energy,
        joint_conflicts=tuple(_to_conflict(one) for part in parts for one in part.joint_conflicts),
    )


def conflict_warnings(report: Report | None) -> tuple[str, ...]:
    """Returns one warning if any joint was forced open, in the words of the command line."""
    if report is None or not report.joint_conflicts:
        return ()
    first, more = report.joint_conflicts[0], len(report.joint_conflicts) - 1
    amounts = [f"{first.angle:.3g} rad"] if first.angle >= _MIN_ANGLE else []
    if first.gap >= _MIN_GAP or not amounts:
        millimetres = 1000 * first.gap
        amounts.insert(0, f"{millimetres:.3g} mm" if millimetres < 999.5 else f"{millimetres:.0f} mm")
    others = f" (and {more} more)" if more else ""
    return (
        f"joint {first.joint!r} was forced open by {' and '.join(amounts)} from frame {first.frame}{others}; "
        "check the keys, locks, contacts and other joints that leave it no allowed pose",
    )


def _to_conflict(sent: report_pb2.JointConflict) -> JointConflict:
    return JointConflict(sent.joint, sent.frame, sent.gap, sent.angle, sent.a, _body_b(sent))


def _body_b(pair: report_pb2.Break | report_pb2.JointConflict | report_pb2.Overlap) -> str | None:
    return pair.b if pair.HasField("b") else None
