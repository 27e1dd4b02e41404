"""The order in which objects are exported."""

from collections.abc import Iterable

from ..api import Object


def by_name(objects: Iterable[Object]) -> list[Object]:
    """Sorts the objects, because their order affects the result and Blender's own order can change."""
    return sorted(objects, key=lambda obj: str(obj.name_full))
