"""Tells where a scene's bodies are in a stage, for the layer that moves them. client/io/usd/stage.h has the fields."""

from pxr import Gf, Sdf, Usd, UsdGeom

from tumble_usd.instancers import Instancer
from tumble_usd.preview_meshes import PreviewMeshes
from tumble_usd.render_meshes import render_meshes
from tumble_usd.stage import Json, Stage, ancestors, resets_stack
from tumble_usd.visibility import shown_below

# The writer sets the first of these itself, and the others belong to one layer.
_OWN_METADATA = {"upAxis", "metersPerUnit", "timeCodesPerSecond", "startTimeCode", "endTimeCode", "defaultPrim"}
_OWN_METADATA |= {"subLayers", "subLayerOffsets", "layerRelocates", "primOrder", "comment", "documentation"}


def describe(path: str, request: Json) -> Json:
    """The request has the bodies' `ids`, those of them that are `fractured` or `passive`, and the scene's clock.

    With `for_preview`, the answer also has the meshes of the bodies that stay whole.
    """
    stage = Stage(path)
    stage.start_at(round(request["from"] * stage.rate, 6))
    usd = stage.usd
    finder = _Finder(stage, request)
    return {
        "bodies": [finder.body(name) for name in request["ids"]],
        "instancers": finder.instancers,
        "shown": finder.shown.all(),
        "files": stage.files(),
        "metres": stage.metres,
        "up_axis": stage.up_axis,
        "rate": stage.rate,
        "metadata": _metadata(usd),
        "default_prim": _default_prim(usd),
    }


def _metadata(usd: Usd.Stage) -> str:
    """As text, the rest of what a stage takes from its root layer alone, such as its expression variables."""
    source, copy = usd.GetRootLayer().pseudoRoot, Sdf.Layer.CreateAnonymous(".usda")
    for key in set(source.ListInfoKeys()) - _OWN_METADATA:
        copy.pseudoRoot.SetInfo(key, source.GetInfo(key))
    return str(copy.ExportToString().partition("(")[2].rpartition(")")[0].strip())


def _default_prim(usd: Usd.Stage) -> str:
    """A layer needs one to be referenced. If the stage has none, a lone prim at its root will do."""
    roots = usd.GetPseudoRoot().GetChildren()
    prim = usd.GetDefaultPrim() or (roots[0] if len(roots) == 1 else None)
    return str(prim.GetPath())[1:] if prim else ""


class _Finder:
    def __init__(self, stage: Stage, request: Json) -> None:
        self.instancers: list[Json] = []
        self.shown = PreviewMeshes(stage, self._is_body)
        self._stage, self._for_preview = stage, request["for_preview"]
        self._ids, self._fractured, self._passive = (set(request[name]) for name in ("ids", "fractured", "passive"))
        self._frames = range(request["frames"])
        self._step = stage.rate / request["fps"]
        self._instances: dict[str, tuple[Instancer, int, int]] = {}  # By id: its instancer, and both their indices.
        self._paths: dict[int, list[dict[int, Gf.Matrix4d]]] = {}  # By instancer, then frame, then id.

    def body(self, name: str) -> Json | None:
        root = self._prim(name)
        found: Json
        if root:
            found = {"prim": self._place(root)}
            times = self._times(self._stage.moves(root)) if name in self._passive else []
            path = [self._stage.world(root, time) for time in times]
        else:
            self._add_instancer(self._prim(name.rpartition("/")[0]))
            if name not in self._instances:
                return None
            instancer, number, index = self._instances[name]
            root = instancer.prototypes[instancer.prototype_indices[index]]
            found = {"instancer": number, "instance": index}
            path = self._path_of(instancer, number, index) if name in self._passive else []
        if path:
            found["path"] = [self._stage.in_metres(matrix) for matrix in path]
        if name not in self._fractured:
            shown = self.shown.index_for(root) if self._for_preview else None
            return found if shown is None else {**found, "shown": shown}
        geometry = shown_below(self._stage, root, self._is_body, "render")
        replaced = {*geometry, *shown_below(self._stage, root, self._is_body, "proxy")} if "prim" in found else set()
        if (
            root == self._stage.usd.GetDefaultPrim()
            and (children := root.GetFilteredChildren(Usd.TraverseInstanceProxies()))
            and not root.IsA(UsdGeom.Gprim)
        ):
            found = {"prim": self._place(children[0])}  # Beside it, a reference to the layer would miss the pieces.
        return {
            **found,
            "meshes": render_meshes(self._stage, root, geometry),
            "replaced": [self._place(prim) for prim in sorted(replaced, key=Usd.Prim.GetPath)],
        }

    def _times(self, moves: bool) -> list[float]:
        return [self._stage.start + frame * self._step for frame in (self._frames if moves else [0])]

    def _path_of(self, instancer: Instancer, number: int, index: int) -> list[Gf.Matrix4d]:
        """An instance that is gone has a scale of 0."""
        if number not in self._paths:
            self._paths[number] = [
                dict(zip(instancer.ids_at(time), instancer.matrices_at(time), strict=False))
                for time in self._times(self.instancers[number]["moves"])
            ]
        return [frame.get(instancer.ids[index], Gf.Matrix4d(0)) for frame in self._paths[number]]

    def _prim(self, name: str) -> Usd.Prim | None:
        is_path = name.startswith("/") and Sdf.Path.IsValidPathString(name) and Sdf.Path(name).IsPrimPath()
        prim = self._stage.usd.GetPrimAtPath(name) if is_path else None
        return prim if prim and prim.IsActive() else None

    def _is_body(self, prim: Usd.Prim) -> bool:
        return str(prim.GetPath()) in self._ids or resets_stack(prim)

    def _place(self, prim: Usd.Prim) -> Json:
        stage, parent = self._stage, prim.GetParent()
        instances = [above for above in ancestors(parent) if above.IsInstance()] if prim.IsInstanceProxy() else []
        stem = str(prim.GetPath())
        while any(stage.usd.GetPrimAtPath(stem + suffix) for suffix in ("_pieces", "_sheared")):
            stem += "_"
        return {
            "path": str(prim.GetPath()),
            "stem": stem,
            "parent": stage.in_metres(stage.world(parent)),
            "parent_moves": stage.moves(parent),
            "is_xformable": prim.IsA(UsdGeom.Xformable),
            "hints_above": [str(above.GetPath()) for above in ancestors(parent) if above.HasAttribute("extentsHint")],
            "instances_above": [str(above.GetPath()) for above in instances],
        }

    def _add_instancer(self, prim: Usd.Prim | None) -> None:
        if not prim or not prim.IsA(UsdGeom.PointInstancer):
            return
        if any(known["prim"]["path"] == str(prim.GetPath()) for known in self.instancers):
            return
        stage = self._stage
        instancer = Instancer(stage, prim)
        for index in range(len(instancer.ids)):
            self._instances[instancer.body_id(index)] = (instancer, len(self.instancers), index)
        prototypes = [
            {"path": str(one.GetPath()), "matrix": stage.in_metres(stage.relative(one, one.GetParent()))}
            for one in instancer.prototypes
        ]
        self.instancers.append(
            {
                "prim": self._place(prim),
                "moves": bool(instancer.time_samples(is_passive=True)),
                "prototypes": prototypes,
                "prototype_indices": instancer.prototype_indices,
                "ids": instancer.ids,
                "matrices": [stage.in_metres(matrix) for matrix in instancer.matrices_at(stage.start)],
            }
        )
