"""Applies --fracture, --material and --anchor to the bodies."""

from pxr import Usd

from tumble_usd.body import Bodies
from tumble_usd.errors import BadInputError
from tumble_usd.materials import WATER_DENSITY
from tumble_usd.names import Names
from tumble_usd.stage import Json, ancestors

_MATERIALS = ("concrete", "brick", "glass", "wood")


def read_counts(names: Names, flags: Json) -> dict[Usd.Prim, int]:
    counts, unnamed = names.read("--fracture", flags["fractures"])
    if unnamed is not None:
        raise BadInputError("--fracture: give NAME=PIECES, such as Wall=300")
    for count in counts.values():
        if not count.isdecimal() or not 1 <= int(count) < 2**31:
            raise BadInputError(f'--fracture: "{count}" is not a whole number of 1 or more')
    for flag in ("material", "anchor"):
        if flags[f"{flag}s"] and not counts:
            raise BadInputError(f"--{flag} needs --fracture")
    return {prim: int(count) for prim, count in counts.items()}


def add_fractures(bodies: Bodies, names: Names, flags: Json, counts: dict[Usd.Prim, int]) -> list[Json]:
    """Returns the scene's glue."""
    materials, default = names.read("--material", flags["materials"])
    for word in filter(None, [*materials.values(), default]):
        if word.lower() not in _MATERIALS:
            raise BadInputError(f'--material: "{word}" is not concrete, brick, glass or wood')
    cut = [body for body in bodies.all() if body.is_active and body.owner in counts]
    owners = {body.owner for body in cut}
    for flag, fault in (("fracture", "is not an active body"), ("material", "is not cut by --fracture")):
        for name in (setting.rpartition("=")[0] for setting in flags[f"{flag}s"] if "=" in setting):
            if owners.isdisjoint(names.matching(f"--{flag}", name)):
                raise BadInputError(f'--{flag}: "{name}" {fault}')
    anchors = [anchor for name in flags["anchors"] for anchor in _bodies_named(bodies, names, name)]
    glue = []
    for body in cut:
        material = materials.get(body.owner, default or "concrete").lower()
        body.fields["fracture"] = {"pieces": counts[body.owner], "material": material}
        for name in (
            "center_of_mass",
            "inertia",
            *(["density"] if body.fields.get("density") == WATER_DENSITY else []),
        ):
            body.fields.pop(name, None)
        for placement in body.placements.values() if anchors else ():
            glue.append({"material": material, "bodies": list(dict.fromkeys([placement["id"], *anchors]))})
    return glue


def _bodies_named(bodies: Bodies, names: Names, name: str) -> list[str]:
    """The ids of the bodies that a name matches, and of those below a group that it matches."""
    named = set(names.matching("--anchor", name))
    found = [body for body in bodies.all() if not named.isdisjoint(ancestors(body.owner))]
    if not found:
        raise BadInputError(f'--anchor: "{name}" is not a body')
    return [placement["id"] for body in found for placement in body.placements.values()]
