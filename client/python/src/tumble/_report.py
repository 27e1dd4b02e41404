"""What may be wrong with a bake. report.proto documents each field."""

from dataclasses import dataclass, field, fields

import numpy as np
from numpy.typing import NDArray

from tumble.v1 import report_pb2


@dataclass(frozen=True, slots=True)
class Mover:
    """A body that has not come to rest, with its speed and spin in the bake's last frame."""

    body: str
    frame: int
    speed: float
    spin: float


@dataclass(frozen=True, slots=True)
class Overlap:
    """Two bodies that are `depth` metres inside each other."""

    a: str
    b: str | None
    """None is the ground."""
    depth: float
    frame: int


@dataclass(frozen=True, slots=True)
class Fall:
    """A body that fell out of the world."""

    body: str
    frame: int


@dataclass(frozen=True, slots=True)
class EnergyGain:
    """Joules that came from no source in the scene."""

    body: str
    frame: int
    energy: float


@dataclass(frozen=True, slots=True)
class Break:
    """A joint that gave way, with the time and the number of the first frame at or after it."""

    joint: str
    time: float
    frame: int
    a: str
    b: str | None
    """None is the world."""


@dataclass(frozen=True, slots=True)
class Report:
    """What may be wrong with the whole bake, whatever the range of frames."""

    moving: tuple[Mover, ...]
    deepest_overlap: Overlap | None
    fallen: tuple[Fall, ...]
    energy_gains: tuple[EnergyGain, ...]
    breaks: tuple[Break, ...]
    kinetic_energy: NDArray[np.float64] = field(repr=False, hash=False)
    """Joules, from the bake's first frame. Each is the highest of `frames_per_energy` frames."""
    frames_per_energy: int

    def __eq__(self, other: object) -> bool:
        """The generated one would raise on the array."""
        if not isinstance(other, Report):
            return NotImplemented
        pairs = ((getattr(self, item.name), getattr(other, item.name)) for item in fields(self))
        return all(np.array_equal(a, b) if isinstance(a, np.ndarray) else a == b for a, b in pairs)


def to_break(sent: report_pb2.Break) -> Break:
    return Break(sent.joint, sent.time, sent.frame, sent.a, _second_of(sent))


def to_report(first: report_pb2.Report, more: list[report_pb2.Report]) -> Report:
    parts, overlap = [first, *more], first.deepest_overlap
    deepest = Overlap(overlap.a, _second_of(overlap), overlap.depth, overlap.frame)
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
    )


def _second_of(pair: report_pb2.Break | report_pb2.Overlap) -> str | None:
    return pair.b if pair.HasField("b") else None
