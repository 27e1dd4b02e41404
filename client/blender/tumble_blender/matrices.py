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


def quaternions(turns: Floats) -> Floats:
    """Converts 3 by 3 rotations to unit quaternions (w, x, y, z), whose sign is arbitrary."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(turns, (-2, -1), (0, 1))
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


def rotations(turns: Floats) -> Floats:
    """The inverse of `quaternions`."""
    w, x, y, z = np.moveaxis(turns, -1, 0)
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
    ]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def angles(starts: Floats, ends: Floats) -> Floats:
    """Returns the angles in radians between two lists of unit quaternions."""
    between: Floats = 2 * np.arccos(np.minimum(np.abs(np.einsum("ij,ij->i", starts, ends)), 1))
    return between


def slerp(starts: Floats, ends: Floats, fractions: Floats | float) -> Floats:
    """Interpolates two lists of unit quaternions along the shortest arcs."""
    turns = angles(starts, ends) / (2 * np.pi)
    signs = np.where(np.einsum("ij,ij->i", starts, ends) < 0, -1, 1)
    first, last = (share * np.sinc(share * turns) / np.sinc(turns) for share in (1 - fractions, fractions))
    blended: Floats = starts * first[:, None] + ends * (signs * last)[:, None]
    return blended


def rigid_axes(matrices: Floats) -> Floats:
    """Returns the 3 by 3 rotations that have the same X axis and the same XY plane."""
    x, y, _ = np.moveaxis(unit_axes(matrices), -1, 0)
    z = np.cross(x, y)
    return unit_axes(np.stack([x, np.cross(z, x), z], axis=-1))


def blend(starts: Floats, ends: Floats, fractions: Floats) -> Floats:
    """Interpolates two lists of matrices: the rotation along the shortest arc, and all else linearly."""
    first, last = rigid_axes(starts), rigid_axes(ends)
    shares = fractions[:, None, None]
    stretches = first.swapaxes(1, 2) @ starts[:, :3, :3] * (1 - shares) + last.swapaxes(1, 2) @ ends[:, :3, :3] * shares
    blended: Floats = starts + (ends - starts) * shares
    blended[:, :3, :3] = rotations(slerp(quaternions(first), quaternions(last), fractions)) @ stretches
    return blended
