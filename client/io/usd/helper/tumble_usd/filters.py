"""Converts collision groups and filtered pairs."""

from collections.abc import Iterable

from pxr import Sdf, Usd, UsdPhysics

from tumble_usd.body import Bodies, Body, isolated
from tumble_usd.joints import FREE_AXES
from tumble_usd.physics import Physics
from tumble_usd.shapes import Collider
from tumble_usd.stage import Json, ancestors


def apply_filters(bodies: Bodies, physics: Physics, prims: list[Usd.Prim]) -> list[Json]:
    """Puts the colliders on layers. Returns a joint that holds nothing for each filtered pair of whole bodies.

    Each collider names all layers that it collides with, so layers for the pairs of a crowd of ragdolls would grow
    with the square of their number.
    """
    usd = bodies.stage.usd
    filters = _Filters()
    for group in (prim for prim in prims if prim.IsA(UsdPhysics.CollisionGroup)):
        filters.add_group(UsdPhysics.CollisionGroup(group))
    linked = {one.primPath: list(one.articulatedBodies) for one in physics.of_type("Articulation")}
    for path, links in linked.items():
        if not bodies.stage.value(usd.GetPrimAtPath(path), "physxArticulation:enabledSelfCollisions", True):
            filters.add_pair(path, links, path, links)
    joints: dict[str, Json] = {}
    for prim in (prim for prim in prims if prim.HasAPI(UsdPhysics.FilteredPairsAPI)):
        for target in UsdPhysics.FilteredPairsAPI(prim).GetFilteredPairsRel().GetTargets():
            a, b = sorted((prim.GetPath(), target))
            ends = [bodies.by_path.get(path, []) for path in (a, b)]
            if a in linked or b in linked or not all(end and not end[0].instancer for end in ends):
                filters.add_pair(a, linked.get(a, [a]), b, linked.get(b, [b]))
            elif a != b and any(end[0].is_active for end in ends):
                joints[f"{a} ignores {b}"] = {"type": "generic", "a": str(a), "b": str(b), **FREE_AXES}
    filters.set_layers(bodies.all())
    return [{"id": name, **joint} for name, joint in joints.items()]


class _Filters:
    """Named sets of colliders, and rules that keep sets apart. Colliders that are in the same sets share a layer."""

    def __init__(self) -> None:
        self._collections: list[tuple[str, Usd.UsdCollectionMembershipQuery]] = []
        self._sets_at: dict[Sdf.Path, set[str]] = {}
        self._rules: dict[str, list[tuple[bool, set[str]]]] = {}  # Whether it is inverted, and the sets that it names.

    def add_group(self, group: UsdPhysics.CollisionGroup) -> None:
        name = _name_of(group)
        self._collections.append((name, group.GetCollidersCollectionAPI().ComputeMembershipQuery()))
        stage = group.GetPrim().GetStage()
        others = [UsdPhysics.CollisionGroup.Get(stage, path) for path in group.GetFilteredGroupsRel().GetTargets()]
        is_inverted = bool(group.GetInvertFilteredGroupsAttr().Get())
        self._rules.setdefault(name, []).append((is_inverted, {_name_of(other) for other in others if other}))

    def add_pair(self, a: Sdf.Path, in_a: Iterable[Sdf.Path], b: Sdf.Path, in_b: Iterable[Sdf.Path]) -> None:
        for name, paths in ((a, in_a), (b, in_b)):
            for path in paths:
                self._sets_at.setdefault(path, set()).add(str(name))
        self._rules.setdefault(str(a), []).append((False, {str(b)}))

    def set_layers(self, bodies: list[Body]) -> None:
        if not self._rules:
            return
        layers: dict[frozenset[str], list[Collider]] = {}
        for body in bodies:
            for collider in body.colliders:
                layers.setdefault(self._sets_of(collider.prim, body), []).append(collider)
        names = {sets: " and ".join(sorted(sets)) or "unfiltered" for sets in layers}
        for own, colliders in layers.items():
            others = [names[sets] for sets in layers if self._allows(own, sets) and self._allows(sets, own)]
            for collider in colliders:
                collider.part["layers"] = [names[own]]
                if len(others) < len(layers):
                    collider.part |= {"collides_with": others} if others else isolated(collider.prim)

    def _sets_of(self, prim: Usd.Prim, body: Body) -> frozenset[str]:
        paths = [prim.GetPath(), *([body.instancer.GetPath()] if body.instancer else [])]
        sets = {name for name, query in self._collections if any(map(query.IsPathIncluded, paths))}
        for above in (*ancestors(prim), *ancestors(body.owner)):
            sets.update(self._sets_at.get(above.GetPath(), ()))
        return frozenset(sets)

    def _allows(self, own: frozenset[str], other: frozenset[str]) -> bool:
        rules = (rule for name in own for rule in self._rules.get(name, ()))
        return all(is_inverted != other.isdisjoint(named) for is_inverted, named in rules)


def _name_of(group: UsdPhysics.CollisionGroup) -> str:
    """Groups with the same mergeGroup are one."""
    return str(group.GetMergeGroupNameAttr().Get() or group.GetPath())
