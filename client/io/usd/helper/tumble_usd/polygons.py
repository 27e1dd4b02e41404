"""Splits the faces of a mesh into triangles."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pxr import Gf

Triangle = tuple[int, int, int]


def triangulate(outline: Sequence[Gf.Vec3f]) -> Iterator[Triangle]:
    """Clips ears, because a fan would cover the notch of a concave face. Yields indices into `outline`."""
    left = list(range(len(outline)))
    if len(left) > 3:
        corners = [Gf.Vec3d(point) - Gf.Vec3d(outline[0]) for point in outline]
        normal = sum((Gf.Cross(corners[index - 1], corners[index]) for index in left), Gf.Vec3d())

        def turn(a: int, b: int, c: int) -> float:
            return float(Gf.Cross(corners[b] - corners[a], corners[c] - corners[a]) * normal)

        def is_ear(a: int, b: int, c: int) -> bool:
            others = (p for p in blockers if corners[p] not in (corners[a], corners[b], corners[c]))
            return turn(a, b, c) > 0 and not any(min(turn(a, b, p), turn(b, c, p), turn(c, a, p)) >= 0 for p in others)

        # Only a corner that is not convex can lie in an ear.
        blockers = {b for b in left if turn(b - 1, b, (b + 1) % len(left)) <= 0}
        at = 1
        while blockers and len(left) > 3:
            count = len(left)
            tips = (tip % count for tip in range(at, at + count))
            at = next((tip for tip in tips if is_ear(left[tip - 1], left[tip], left[(tip + 1) % count])), 1)
            yield left[at - 1], left[at], left[(at + 1) % count]
            blockers.discard(left.pop(at))
    for index in range(2, len(left)):
        yield left[0], left[index - 1], left[index]


def is_closed(points: Sequence[Gf.Vec3f], triangles: Sequence[Triangle]) -> bool:
    """Whether the triangles enclose a volume, and are all wound one way. Points in one place count as one."""
    places: dict[tuple[float, ...], int] = {}
    welded = [places.setdefault(tuple(point), len(places)) for point in points]
    edges = Counter((welded[a], welded[b]) for x, y, z in triangles for a, b in ((x, y), (y, z), (z, x)))
    if any(edges[b, a] != count for (a, b), count in edges.items()):
        return False
    arms = [Gf.Vec3d(point) - Gf.Vec3d(points[0]) for point in points]
    volume = sum(Gf.Cross(arms[a], arms[b]) * arms[c] for a, b, c in triangles)
    return bool(abs(volume) > 1e-8 * max(arm.GetLength() for arm in arms) ** 3)  # Two faces back to back have none.
