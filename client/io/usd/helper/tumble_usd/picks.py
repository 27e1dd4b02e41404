"""Makes bodies from the prims that --active, --passive and --fracture pick."""

from pxr import Sdf, Usd, UsdGeom, UsdPhysics

from tumble_usd.body import Bodies, Body
from tumble_usd.errors import BadInputError
from tumble_usd.instancers import Instancer, add_instances
from tumble_usd.materials import set_mass, surface_fields
from tumble_usd.names import Names
from tumble_usd.shapes import FITS
from tumble_usd.stage import Json, ancestors, carriers, resets_stack, subtree
from tumble_usd.surfaces import Surface, has_surface
from tumble_usd.visibility import assets_of, is_shown, shown_below


class Picks:
    """`flags` has the list of each flag's values. `fractured` has the prims that --fracture names."""

    def __init__(self, bodies: Bodies, names: Names, flags: Json, fractured: set[Usd.Prim]) -> None:
        self._bodies = bodies
        self._stage = bodies.stage
        self._flags = flags
        self._fractured = fractured
        chosen = names.choose((f"--{kind}", name, kind) for kind in ("active", "passive") for name in flags[kind])
        self._is_active = {prim: True for prim in fractured if not prim.HasAPI(UsdPhysics.RigidBodyAPI)}
        self._is_active |= {prim: kind == "active" for prim, kind in chosen.items()}
        self._has_physics = bool(bodies.by_path)
        for body in bodies.all():  # A flag can set a static collider in motion.
            picked = self._picked_above(body.owner)
            is_static = not body.is_active and not body.prim.HasAPI(UsdPhysics.RigidBodyAPI)
            if is_static and picked and self._is_active[picked]:
                bodies.by_path.pop(body.owner.GetPath(), None)
        self._with_physics: set[Sdf.Path] = set(bodies.by_path)
        for prim in fractured - set(chosen):
            if prim.GetPath() in self._with_physics:
                self._is_active.pop(prim, None)
        self._fits, self._default_fit = names.read("--shape", flags["shapes"])
        for word in filter(None, [*self._fits.values(), self._default_fit]):
            if word.lower() not in FITS:
                raise BadInputError(f'--shape: "{word}" is not box, sphere, capsule, cylinder, hull or mesh')

    def add_bodies(self, prims: list[Usd.Prim]) -> None:
        if not self._is_active:
            if self._flags["shapes"]:
                raise BadInputError("--shape needs --active or --passive")
            return
        if not (self._flags["active"] and self._flags["passive"]):
            self._pick_the_rest(prims)
        for prim in prims:
            if prim in self._is_active:
                self._add(prim, self._is_active[prim])
            elif prim.IsA(UsdGeom.PointInstancer) and (picked := self._picked_above(prim)):
                self._add(prim, self._is_active[picked])
        if not self._bodies.all():
            raise BadInputError("none of the prims that --active and --passive name has geometry")

    def _picked_above(self, prim: Usd.Prim) -> Usd.Prim | None:
        return next((above for above in carriers(prim) if above in self._is_active), None)

    def _pick_the_rest(self, prims: list[Usd.Prim]) -> None:
        """With only one of the two flags, what it does not name gets the other kind. What is animated is passive."""
        stage = self._stage
        may_be_active = not self._flags["active"] and bool(self._flags["passive"])
        geometry = [prim for prim in prims if has_surface(prim) or prim.IsA(UsdGeom.PointInstancer)]
        left = [prim for prim in geometry if not self._picked_above(prim) and is_shown(stage, prim)]
        if self._has_physics:
            for prim in (prim for prim in left if not self._is_within_physics(prim)):
                stage.warn(prim, "the stage has physics, so this collides only if you name it with --passive")
            return
        assets = assets_of(left)
        rest: dict[Usd.Prim, bool] = {}
        for prim in left:
            if prim.IsA(UsdGeom.PointInstancer):
                owner, moves = prim, bool(Instancer(stage, prim).time_samples(is_passive=False))
            else:
                owner, moves = assets.get(prim) or self._instance_of(prim), Surface(stage, prim).may_deform()
            rest[owner] = rest.get(owner, may_be_active) and not (moves or stage.moves(prim))
        # The geometry of an asset that has no purpose is part of it too.
        whole = set(assets.values())
        self._is_active |= {
            prim: kind
            for prim, kind in rest.items()
            if prim in whole or not has_surface(prim) or whole.isdisjoint(carriers(prim))
        }

    def _instance_of(self, prim: Usd.Prim) -> Usd.Prim:
        """The instance that has no other geometry, which can stay an instance, or else the prim."""
        instance = (
            next((above for above in ancestors(prim) if above.IsInstance()), None) if prim.IsInstanceProxy() else None
        )
        others = (one for one in subtree(instance) if one != prim and one.IsA(UsdGeom.Boundable))
        return instance if instance and next(others, None) is None else prim

    def _is_within_physics(self, prim: Usd.Prim) -> bool:
        return any(above.GetPath() in self._with_physics for above in carriers(prim))

    def _is_taken(self, prim: Usd.Prim) -> bool:
        return prim in self._is_active or prim.GetPath() in self._with_physics or resets_stack(prim)

    def _add(self, prim: Usd.Prim, is_active: bool) -> None:
        bodies = self._bodies
        if self._is_within_physics(prim):
            self._stage.warn(prim, "it already has physics in the stage, so --active and --passive do not affect it")
        elif prim.IsA(UsdGeom.PointInstancer):
            instancer = Instancer(self._stage, prim)
            kinds = dict.fromkeys(range(len(instancer.prototypes)), is_active)
            for body in add_instances(bodies, instancer, kinds, follows_keys=True):
                self._fill(body, shown_below(self._stage, body.prim, lambda _: False, "proxy"))
        elif geometry := shown_below(self._stage, prim, self._is_taken, "proxy"):
            if only := bodies.add(prim, is_active=is_active):
                self._fill(only, geometry)
        elif is_active and not any(
            self._is_taken(one) or one.IsA(UsdGeom.PointInstancer) for one in subtree(prim) if one != prim
        ):
            self._stage.warn(prim, "it has no geometry, and is left out")

    def _fit_for(self, body: Body, geometry: list[Usd.Prim]) -> str:
        """A --shape without a name applies only to active bodies that stay whole. The others need their surface."""
        if named := [above for above in ancestors(body.owner) if above in self._fits]:
            return self._fits[named[0]].lower()
        if not body.is_active or body.owner in self._fractured:
            return "mesh"
        is_primitive = len(geometry) == 1 and not geometry[0].IsA(UsdGeom.Mesh)
        return (self._default_fit or ("mesh" if is_primitive else "hull")).lower()

    def _fill(self, body: Body, geometry: list[Usd.Prim]) -> None:
        bodies, stage = self._bodies, self._stage
        fit = self._fit_for(body, geometry)
        carried = {body.prim: (body, list[Usd.Prim]())}
        for prim in geometry:
            if carrier := bodies.carrier_of(body, prim):
                carried.setdefault(carrier.prim, (carrier, []))[1].append(prim)
        for carrier, prims in carried.values():
            if fit == "mesh":
                found = [bodies.shapes.exact(prim, carrier.prim, is_passive=not body.is_active) for prim in prims]
            else:
                found = [bodies.shapes.fitted(prims, carrier.prim, fit)]
            carrier.colliders = [collider for collider in found if collider]
            for collider in carrier.colliders:
                collider.part |= surface_fields(stage, collider.prim)
            if not carrier.colliders:
                carrier.placements.clear()
                if prims:
                    stage.warn(carrier.prim, "it has no faces, and is left out")
        if body.is_active:
            set_mass(stage, body, body.prim)
            for placement in (placement for placement in body.placements.values() if "keys" in placement):
                placement["release_time"] = bodies.clock.release_time(body.owner, placement["keys"])
