"""Finds how deeply equal cubes overlap."""

import numpy as np
from numpy.typing import NDArray

from bench.scenes import Floats, length

PAIRS_AT_ONCE = 10_000  # Bounds the memory that a large pile takes.


def near_pairs(centres: Floats, distance: float) -> NDArray[np.intp]:
    """Returns the index pairs (lower first) whose centres are closer than `distance`, by sweep and prune along X."""
    order = np.argsort(centres[:, 0])
    swept = centres[order]
    pairs = [np.empty((0, 2), np.intp)]
    for step in range(1, len(swept)):
        offsets = swept[step:] - swept[:-step]
        if offsets[:, 0].min() >= distance:
            break
        near = np.flatnonzero(length(offsets) < distance)
        pairs.append(np.stack([order[near], order[near + step]], axis=1))
    return np.sort(np.concatenate(pairs), axis=1)


def pair_depths(centres: Floats, rotations: Floats, half: float) -> Floats:
    """Returns the overlap of each pair of cubes that are near enough to touch. A negative value is a gap."""
    halves = np.full(3, half)
    pairs = near_pairs(centres, 2 * float(length(halves)))
    depths = np.empty(len(pairs))
    for start in range(0, len(pairs), PAIRS_AT_ONCE):
        batch = slice(start, start + PAIRS_AT_ONCE)
        a, b = pairs[batch].T
        depths[batch] = _min_overlap(rotations[a], rotations[b], centres[b] - centres[a], halves)
    return depths


def ground_depths(centres: Floats, rotations: Floats, half: float) -> Floats:
    depths: Floats = np.abs(rotations[:, 2]) @ np.full(3, half) - centres[:, 2]
    return depths


def _min_overlap(a: Floats, b: Floats, offsets: Floats, halves: Floats) -> Floats:
    """The separating axis test: returns the smallest overlap of two cubes' projections on the 15 candidate axes."""
    faces_a, faces_b = a.swapaxes(1, 2), b.swapaxes(1, 2)
    edges = np.cross(faces_a[:, :, None], faces_b[:, None]).reshape(-1, 9, 3)
    axes = np.concatenate([faces_a, faces_b, edges], axis=1)
    lengths = length(axes)
    axes = axes / np.maximum(lengths, 1e-9)[..., None]
    reach = np.abs(axes @ a) @ halves + np.abs(axes @ b) @ halves
    overlaps = reach - np.abs(np.einsum("pak,pk->pa", axes, offsets))
    least: Floats = np.where(lengths > 1e-6, overlaps, np.inf).min(axis=1)  # Parallel edges give no axis.
    return least
