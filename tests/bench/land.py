"""Land: a passive mesh over a square grid, with each cell cut along the diagonal on which x and y both grow."""

import math
from collections.abc import Callable

import numpy as np

from bench.scenes import Body, Floats, body


def build(height: Callable[[Floats, Floats], Floats], half_width: float, cells: int) -> Body:
    """`cells` is the number along each side."""
    side = cells + 1
    lines = np.linspace(-half_width, half_width, side)
    x, y = np.meshgrid(lines, lines, indexing="ij")
    points = np.stack([x, y, height(x, y)], axis=-1)
    first_corners = np.arange(side**2).reshape(side, side)[:-1, :-1]
    triangles = first_corners[..., None] + [0, side, side + 1, 0, side + 1, 1]
    shape = {"mesh": {"points": points.ravel().tolist(), "triangles": triangles.ravel().tolist()}}
    return body(shape, [0, 0, 0], kind="passive")


def depths(land: Body, points: Floats) -> Floats:
    """How far each point is below the land's triangles, measured vertically. Points beyond its rim are left out."""
    flat = land["shape"]["mesh"]["points"]
    side = math.isqrt(len(flat) // 3)
    grid = np.reshape(flat, (side, side, 3))
    heights, half_width = grid[..., 2], grid[-1, -1, 0]
    points = points[np.abs(points[:, :2]).max(axis=1) <= half_width]
    in_cells = (points[:, :2].T + half_width) * (side - 1) / (2 * half_width)
    i, j = cell = np.minimum(in_cells.astype(int), side - 2)
    u, v = in_cells - cell
    first, next_x, next_y, last = heights[i, j], heights[i + 1, j], heights[i, j + 1], heights[i + 1, j + 1]
    rise = np.where(u >= v, u * (next_x - first) + v * (last - next_x), v * (next_y - first) + u * (last - next_y))
    below: Floats = first + rise - points[:, 2]
    return below
