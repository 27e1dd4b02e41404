"""Which geometry counts, by its visibility and its purpose."""

from collections.abc import Callable

from pxr import Usd, UsdGeom

from tumble_usd.stage import Stage, ancestors, subtree

_OTHER = {"proxy": "render", "render": "proxy"}


def shown_below(stage: Stage, root: Usd.Prim, skip: Callable[[Usd.Prim], bool], purpose: str) -> list[Usd.Prim]:
    """The geometry at or below `root`. Of an asset that has both proxy and render geometry, it takes `purpose`.

    What is hidden, or is a guide, counts only if there is nothing else, as for a collider that is never drawn.
    """
    found = [prim for prim in subtree(root, skip) if prim.IsA(UsdGeom.Gprim)]
    drawable = [prim for prim in found if _purpose_of(prim) != "guide"] or found
    shown = [prim for prim in drawable if is_shown(stage, prim)] or drawable
    assets = assets_of(shown)
    return [prim for prim in shown if prim not in assets or _purpose_of(prim) == purpose]


def is_shown(stage: Stage, prim: Usd.Prim) -> bool:
    """Whether it is ever drawn."""
    imageable = UsdGeom.Imageable(prim)
    times = (stage.start, *stage.visibility_samples(prim))
    return _purpose_of(prim) != "guide" and any(imageable.ComputeVisibility(time) != "invisible" for time in times)


def warn_if_it_appears(stage: Stage, prim: Usd.Prim) -> None:
    imageable = UsdGeom.Imageable(prim)
    if len({imageable.ComputeVisibility(time) for time in stage.visibility_samples(prim)}) > 1:
        stage.warn(prim, "its visibility is animated, but it collides for the whole bake")


def assets_of(geometry: list[Usd.Prim]) -> dict[Usd.Prim, Usd.Prim]:
    """The asset of each prim that has a counterpart: the nearest ancestor that its proxy and render geometry share."""
    own = {name: [prim for prim in geometry if _purpose_of(prim) == name] for name in _OTHER}
    holders = {name: {above for prim in own[name] for above in ancestors(prim)} for name in _OTHER}
    nearest = {
        prim: next((above for above in ancestors(prim) if above in holders[other]), None)
        for name, other in _OTHER.items()
        for prim in own[name]
    }
    shared = {nearest[prim] for prim in own["proxy"]} & {nearest[prim] for prim in own["render"]}
    return {prim: asset for prim, asset in nearest.items() if asset and asset in shared}


def _purpose_of(prim: Usd.Prim) -> str:
    return str(UsdGeom.Imageable(prim).ComputePurpose())
