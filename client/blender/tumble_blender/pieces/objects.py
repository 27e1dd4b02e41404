"""Makes the keyed objects of each whole's pieces, in a collection of their own."""

from typing import Any

import numpy as np

from ..api import Floats, Json, Material, Object, Scene, bpy
from ..export.shot import Shot
from ..export.wholes import Whole
from ..keys import actions, channels, curves, originals, overrides
from ..paths import Path
from . import cracks, made
from .glb import Glb
from .meshes import MeshMaker

_NO_ROTATION, _NO_SCALE = np.array([1.0, 0, 0, 0]), np.ones(3)


class PieceMaker:
    def __init__(
        self, scene: Scene, shot: Shot, summary: Json, baked: Floats, in_betweens: dict[int, Path], glb: Glb
    ) -> None:
        """`baked` has the matrices of all bodies in the simulated frames."""
        self._scene, self._summary, self._baked, self._glb = scene, summary, baked, glb
        self._shot, self._in_betweens = shot, in_betweens
        self._bodies: dict[str, dict[str, int]] = {}  # For each whole's id, the ids and indices of its pieces.
        uncut = {body["id"] for body in shot.scene["bodies"] if "fracture" not in body}
        for index, name in enumerate(summary["ids"]):
            if name not in uncut:
                self._bodies.setdefault(name.rpartition("/")[0], {})[name] = index

    def replace(self, whole: Whole) -> None:
        """Adds the pieces, and hides the whole."""
        bodies = self._bodies[whole.obj.name_full]
        baked = self._baked[:, list(bodies.values())]
        to_whole = np.linalg.inv(whole.motion.path[0]) @ baked[0]
        paths = [
            self._shot.world_path(whole.motion.lead_in @ to_whole[index], baked[:, index], self._in_betweens.get(body))
            for index, body in enumerate(bodies.values())
        ]
        keys = channels.fit([channels.Request(path, "QUATERNION", _NO_ROTATION, _NO_SCALE) for path in paths])
        collection = made.record(self._scene, bpy.data.collections.new(f"{whole.obj.name} Pieces"))
        meshes = MeshMaker(whole, self._inside_material(whole))
        pieces = []
        for index, (name, body) in enumerate(bodies.items()):
            mesh = meshes.make(name, self._glb.faces(body), to_whole[index])
            pieces.append(self._add_object(collection, whole, mesh, keys[index]))

        # The inner faces would show through glass, so an uncut copy stands in until the first crack.
        if whole.obj.tumble_fracture.material == "GLASS":
            name = f"{whole.obj.name} Intact"
            mesh = meshes.make_whole(name, to_whole[0])
            intact = self._add_object(collection, whole, mesh, keys[0])
            cracked = cracks.first_frame(bodies, baked, self._summary["breaks"], self._shot.clock.frames)
            cracks.swap(intact, pieces, cracked)
        made.home_of(self._scene, whole.obj).children.link(collection)
        originals.override(whole.obj, overrides.for_hiding())

    def _add_object(self, collection: Any, whole: Whole, mesh: Any, keys: channels.Keys) -> Object:
        clip = actions.create(curves.Clip(None), {actions.OBJECT: keys})
        action = clip.action
        obj = made.stand_in(whole.obj, mesh.name, mesh)
        obj.rotation_mode, action.name = "QUATERNION", f"{obj.name} Tumble"
        curves.assign(obj, clip)
        collection.objects.link(obj)
        for block in (obj, mesh, action):
            made.record(self._scene, block)
        return obj

    def _inside_material(self, whole: Whole) -> Material:
        settings = whole.obj.tumble_fracture
        own = next(filter(None, whole.materials), None) if settings.material == "GLASS" else None
        return settings.inside or own or made.plain_inside(self._scene)
