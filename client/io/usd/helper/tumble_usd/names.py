"""Finds the prims that the flags name."""

from collections import Counter
from collections.abc import Iterable
from fnmatch import fnmatchcase

from pxr import Usd, UsdGeom

from tumble_usd.errors import BadInputError
from tumble_usd.stage import ancestors, listed


class Names:
    def __init__(self, prims: list[Usd.Prim]) -> None:
        self._prims = prims
        self._steps = [str(prim.GetPath()).split("/") for prim in prims]

    def matching(self, flag: str, pattern: str) -> list[Usd.Prim]:
        """A pattern is a path, or the last names of one. A wildcard stays within one name."""
        wanted = pattern.rstrip("/").split("/")
        found = {
            prim: None
            for prim, steps in zip(self._prims, self._steps, strict=True)
            if len(steps) >= len(wanted) and all(map(fnmatchcase, steps[-len(wanted) :], wanted))
        }
        if not found:
            known = listed(["/".join(steps) for steps in sorted(self._steps, key=len)]) or "none"
            raise BadInputError(f'{flag}: no prim is named "{pattern}"; the stage has {known}')
        # An object's name is often repeated below it: inside an instance, or by its mesh, as Blender and Maya do.
        shapes = Counter(prim.GetParent() for prim in found if prim.IsA(UsdGeom.Gprim))
        return [
            prim
            for prim in found
            if not (prim.IsInstanceProxy() and any(above in found for above in ancestors(prim.GetParent())))
            and not (prim.IsA(UsdGeom.Gprim) and prim.GetParent() in found and shapes[prim.GetParent()] == 1)
        ]

    def choose(self, settings: Iterable[tuple[str, str, str]]) -> dict[Usd.Prim, str]:
        """Each setting is a flag, a pattern and a value. The most specific pattern wins, and then the last."""
        chosen: dict[Usd.Prim, str] = {}
        for flag, pattern, value in sorted(settings, key=lambda setting: _specificity(setting[1])):
            chosen |= dict.fromkeys(self.matching(flag, pattern), value)
        return chosen

    def read(self, flag: str, settings: list[str]) -> tuple[dict[Usd.Prim, str], str | None]:
        """Reads [NAME=]VALUE. Returns the values of prims, and the last value that has no name."""
        split = [setting.rpartition("=") for setting in settings]
        unnamed = [value for _, sign, value in split if not sign]
        return self.choose((flag, name, value) for name, sign, value in split if sign), unnamed[-1] if unnamed else None


def _specificity(pattern: str) -> tuple[bool, int]:
    return not any(sign in pattern for sign in "*?["), len(pattern.replace("*", ""))
