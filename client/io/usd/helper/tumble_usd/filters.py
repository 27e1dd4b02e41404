"""Converts collision groups and filtered pairs."""

from pxr import Sdf, Usd, UsdPhysics

from tumble_usd.body import Bodies, Body
from tumble_usd.joints import FREE_AXES
from tumble_usd.physics import Physics
from tumble_usd.stage import Json, ancestors


def apply_filters(bodies: Bodies, physics: Physics, prims: list[Usd.Prim], joints: list[Json]) -> list[Json]:
    """Puts the colliders on layers. Returns a joint that holds nothing for each filtered pair that `joints` link.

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
            filters.add_pair(links, links)
    mechanisms = _mechanisms(bodies, joints)
    added: dict[str, Json] = {}
    for prim in (prim for prim in prims if prim.HasAPI(UsdPhysics.FilteredPairsAPI)):
        for target in UsdPhysics.FilteredPairsAPI(prim).GetFilteredPairsRel().GetTargets():
            a, b = sorted((prim.GetPath(), target))
            if a != b and str(b) in mechanisms.get(str(a), ()):
                added[f"{a} ignores {b}"] = {"type": "generic", "a": str(a), "b": str(b), **FREE_AXES}
            else:  # The root of an articulation stands for all its links, except to one of them.
                in_a, in_b = (
                    linked[own] if other not in linked.get(own, [other]) else [own] for own, other in ((a, b), (b, a))
                )
                filters.add_pair(in_a, in_b)
    filters.set_layers(bodies.all())
    return [{"id": name, **joint} for name, joint in added.items()]


def _mechanisms(bodies: Bodies, joints: list[Json]) -> dict[str, set[str]]:
    """For each whole, active body, all such bodies that joints link it with. They freeze and wake together."""
    whole = [body for body in bodies.all() if body.is_active and "fracture" not in body.fields]
    groups = {str(body.prim.GetPath()): {str(body.prim.GetPath())} for body in whole if not body.instancer}
    for joint in joints:
        if joint["a"] in groups and joint.get("b") in groups:
            small, large = sorted((groups[joint["a"]], groups[joint["b"]]), key=len)
            if small is not large:
                large |= small
                groups |= dict.fromkeys(small, large)
    return groups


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

    def add_pair(self, first: list[Sdf.Path], second: list[Sdf.Path]) -> None:
        """Keeps the colliders at or below the first prims from those of the second."""
        if not first or not second:
            return
        names = [f"{paths[0]}{' and its links' if paths[1:] else ''}" for paths in (first, second)]
        for name, paths in zip(names, (first, second), strict=True):
            for path in paths:
                self._sets_at.setdefault(path, set()).add(name)
        self._rules.setdefault(names[0], []).append((False, {names[1]}))

    def set_layers(self, bodies: list[Body]) -> None:
        """A shape that collides with no other has its body's layer, which is that of no other body or instance."""
        if not self._rules and all(body.colliders for body in bodies):
            return
        owned = [(body, [(one, self._sets_of(one.prim, body)) for one in body.colliders]) for body in bodies]
        names = {sets: " and ".join(sorted(sets)) or "unfiltered" for _, own in owned for _, sets in own}
        partners = {
            own: [names[sets] for sets in names if self._allows(own, sets) and self._allows(sets, own)] for own in names
        }
        for body, own in owned:
            is_isolated = not own or not all(partners[sets] for _, sets in own)
            for placement in body.placements.values() if is_isolated else ():
                placement |= {name: [f"only {placement['id']}"] for name in ("layers", "collides_with")}
            for collider, sets in own:
                if partners[sets]:
                    collider.part["layers"] = [names[sets]]
                    if is_isolated or len(partners[sets]) < len(names):
                        collider.part["collides_with"] = partners[sets]

    def _sets_of(self, prim: Usd.Prim, body: Body) -> frozenset[str]:
        paths = [prim.GetPath(), *([body.instancer.GetPath()] if body.instancer else [])]
        sets = {name for name, query in self._collections if any(map(query.IsPathIncluded, paths))}
        for start in (prim, body.owner):
            for above in ancestors(start):
                sets.update(self._sets_at.get(above.GetPath(), ()))
                if above == body.prim and above.HasAPI(UsdPhysics.RigidBodyAPI):
                    break  # A robot's link is no part of the link above it.
        return frozenset(sets)

    def _allows(self, own: frozenset[str], other: frozenset[str]) -> bool:
        rules = (rule for name in own for rule in self._rules.get(name, ()))
        return all(is_inverted != other.isdisjoint(named) for is_inverted, named in rules)


def _name_of(group: UsdPhysics.CollisionGroup) -> str:
    """Groups with the same mergeGroup are one."""
    return str(group.GetMergeGroupNameAttr().Get() or group.GetPath())
