"""Arithmetic on NumPy arrays of 4 by 4 matrices that multiply column vectors."""

import numpy as np

from .api import Floats

# The largest cosine between two axes that does not count as shear. Blender's float32 rounding stays well below it.
_SHEAR_TOLERANCE = 1e-4


def flat(matrix: Floats) -> list[float]:
    """Returns the 16 numbers in column-major order, as Tumble expects them."""
    numbers: list[float] = matrix.T.ravel().tolist()
    return numbers


def axis_lengths(matrices: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("...ij,...ij->...j", matrices[..., :3, :3], matrices[..., :3, :3]))
    return lengths


def unit_axes(matrices: Floats) -> Floats:
    return matrices[..., :3, :3] / axis_lengths(matrices)[..., None, :]


def _determinants(axes: Floats) -> Floats:
    """This is faster than np.linalg.det, which calls LAPACK once for each matrix."""
    (a, b, c), (d, e, f), (g, h, i) = np.moveaxis(axes, (-2, -1), (0, 1))
    determinants: Floats = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    return determinants


def is_invertible(matrices: Floats) -> bool:
    if not np.isfinite(matrices).all() or not axis_lengths(matrices).all():
        return False
    return bool((np.abs(_determinants(unit_axes(matrices))) > 1e-6).all())


def is_mirrored(matrix: Floats) -> bool:
    return bool(_determinants(matrix[:3, :3]) < 0)


def is_sheared(matrices: Floats) -> bool:
    axes = unit_axes(matrices)
    return bool(np.abs(axes.swapaxes(-1, -2) @ axes - np.eye(3)).max() > _SHEAR_TOLERANCE)


def without_shear(matrices: Floats) -> Floats:
    """Makes the axes perpendicular by polar decomposition. The translation, the scale and any mirroring are kept."""
    left, _, right = np.linalg.svd(unit_axes(matrices))
    square = matrices.copy()
    square[..., :3, :3] = (left @ right) * axis_lengths(matrices)[..., None, :]
    return square


def scale_and_rotation(matrices: Floats, scale_like: Floats) -> tuple[Floats, Floats]:
    """Returns scales and 3 by 3 rotations. Where possible, the scales are negative on the same axes as `scale_like`."""
    axes = unit_axes(matrices)
    signs = np.broadcast_to(np.where(scale_like < 0, -1.0, 1.0), axes.shape[:-1]).copy()
    signs[..., 0] *= np.sign(_determinants(axes)) * signs.prod(axis=-1)
    return axis_lengths(matrices) * signs, axes * signs[..., None, :]


def quaternions(rotations: Floats) -> Floats:
    """Converts 3 by 3 rotations to unit quaternions (w, x, y, z), whose sign is arbitrary."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(rotations, (-2, -1), (0, 1))
    # Each row is a multiple of the quaternion, and the longest is the most accurate.
    rows = [
        [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
        [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
        [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
        [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
    ]
    table = np.moveaxis(np.array(rows), (0, 1), (-2, -1))
    longest = table.diagonal(axis1=-2, axis2=-1).argmax(axis=-1)
    best = np.take_along_axis(table, longest[..., None, None], axis=-2)[..., 0, :]
    unit: Floats = best / np.linalg.norm(best, axis=-1, keepdims=True)
    return unit
