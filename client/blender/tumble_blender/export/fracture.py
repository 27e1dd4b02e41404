"""Converts the objects' Fracture settings and the scene's Glue."""

from collections.abc import Mapping

from ..api import Json, Object, Scene
from ..keys.simulation import is_compound_child
from ..problems import BakeError, Warnings
from .animation import animated_paths, world_matrix
from .bodies import Motion

_PASCALS_PER_MEGAPASCAL = 1e6


def find(members: list[Object], motions: Mapping[Object, Motion], warnings: Warnings) -> list[Object]:
    """Returns the objects to cut, and warns of those whose Fracture cannot work as it is set."""
    found = []
    # Reading the settings of an object that has none would store them on it.
    for obj in (obj for obj in members if obj.is_property_set("tumble_fracture") and obj.tumble_fracture.enabled):
        if is_compound_child(obj):
            warnings.add(obj, "is a part of a Compound Parent, so it is not fractured")
        elif not motions[obj].simulated:
            warnings.add(obj, "is not simulated, so it is not fractured. Make it Active and Dynamic")
        else:
            found.append(obj)
    cut = set(found)
    for part in filter(is_compound_child, members):
        if part.parent in cut:
            raise BakeError(f'"{part.parent.name}" is a Compound Parent, so it cannot be fractured. Join its parts.')
    for obj in found:
        if {"hide_render", "hide_viewport"}.intersection(animated_paths(obj)):
            warnings.add(obj, "has animated visibility, so it may show along with its pieces")
    return found


def describe(obj: Object, body: Json) -> Json:
    """Returns the body's JSON with its fracture. Each piece has a centre of mass of its own."""
    settings = obj.tumble_fracture
    fracture = {"pieces": settings.pieces, "seed": settings.seed, **_own_bonds(obj)}
    if settings.focus and settings.material != "BRICK":
        fracture["focus"] = world_matrix(settings.focus)[:3, 3].tolist()
    return {key: value for key, value in body.items() if key != "center_of_mass"} | {"fracture": fracture}


def glued(scene: Scene, motions: Mapping[Object, Motion]) -> list[Object]:
    """Returns the bodies of the Glue collection."""
    collection = scene.tumble.glue_collection
    inside = set(collection.all_objects if collection else [])
    return [obj for obj in motions if obj in inside]


def glue(scene: Scene, motions: Mapping[Object, Motion], cut: list[Object], warnings: Warnings) -> list[Json]:
    settings, members = scene.tumble, glued(scene, motions)
    entries = []
    if members:
        entries.append({"bodies": _ids(members), **_bonds(settings.glue_material, settings.glue_strength)})
    elif settings.glue_collection:
        warnings.add(settings.glue_collection, "is the Glue collection, but has no rigid bodies")
    anchors = [obj for obj, motion in motions.items() if not motion.simulated]
    # The later entry wins, so an object in the Glue collection keeps its own strength between its own pieces.
    for obj in cut:
        if obj.tumble_fracture.anchored:
            entries.append({"bodies": _ids([obj, *anchors]), **_own_bonds(obj)})
        elif obj in members:
            entries.append({"bodies": _ids([obj]), **_own_bonds(obj)})
    return entries


def weighed_by_material(scene: Scene, motions: Mapping[Object, Motion], cut: list[Object]) -> list[Object]:
    """Returns the simulated bodies that have Mass from Material."""
    in_glue = glued(scene, motions) if scene.tumble.glue_use_density else []
    whole = [obj for obj in in_glue if motions[obj].simulated and obj not in cut]
    return whole + [obj for obj in cut if obj.tumble_fracture.use_density]


def _ids(objects: list[Object]) -> list[str]:
    return [obj.name_full for obj in objects]


def _own_bonds(obj: Object) -> Json:
    settings = obj.tumble_fracture
    return _bonds(settings.material, settings.strength) | {"bend": settings.bend}


def _bonds(material: str, megapascals: float) -> Json:
    strength = {"strength": megapascals * _PASCALS_PER_MEGAPASCAL} if megapascals else {}
    return {"material": material.lower(), **strength}
