"""An object's matrices at whole frames and between them."""

from dataclasses import dataclass

import numpy as np

from . import matrices
from .api import Floats


@dataclass(frozen=True)
class Path:
    frames: Floats  # In rising order. They may have fractions.
    matrices: Floats

    def joined(self, other: "Path") -> "Path":
        """Returns a path with the keys of both, which must not share a frame."""
        frames = np.concatenate([self.frames, other.frames])
        order = frames.argsort(kind="stable")
        return Path(frames[order], np.concatenate([self.matrices, other.matrices])[order])

    def at(self, frames: Floats) -> Floats:
        """Interpolates as Tumble does: in a straight line, and along the shortest arc. Outside the keys, one holds."""
        places = np.interp(frames, self.frames, np.arange(len(self.frames)))
        before = places.astype(int)
        result: Floats = self.matrices[before]
        between = places > before
        if between.any():
            starts = before[between]
            fractions = places[between] - starts
            result[between] = matrices.blend(self.matrices[starts], self.matrices[starts + 1], fractions)
        return result


@dataclass(frozen=True)
class SampledMatrix:
    """A matrix that Blender animates. Its speed may jump at a frame, but it is smooth in between."""

    frames: range
    samples: int  # In each frame but the last.
    matrices: Floats  # Just one if it is constant.

    @property
    def moves_smoothly(self) -> bool:
        return len(self.matrices) > 1 and self.samples > 1

    def at(self, frames: Floats) -> Floats:
        """Lays a polynomial through the samples of each frame (Lagrange). With only one, the nearest frame holds."""
        places = (frames - self.frames.start) * self.samples
        if not self.moves_smoothly:
            return self.matrices.take(places.round().astype(int), axis=0, mode="clip")
        firsts = np.minimum(places // self.samples, len(self.frames) - 2).astype(int) * self.samples
        nodes = range(self.samples + 1)
        result = np.zeros((len(frames), 4, 4))
        for node in nodes:
            weights = np.prod([(places - firsts - other) / (node - other) for other in nodes if other != node], axis=0)
            result += weights[:, None, None] * self.matrices[firsts + node]
        return result
