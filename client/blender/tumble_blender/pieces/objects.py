"""Makes the keyed objects of each whole's pieces, in a collection of their own."""

from typing import Any

import numpy as np

from .. import matrices
from ..api import Action, Floats, Json, Material, Object, Scene, bpy
from ..export.shot import Shot
from ..export.wholes import Whole
from ..keys import actions, originals, rotations
from . import cracks, made
from .glb import Glb
from .meshes import MeshMaker

_SCALE_DIGITS = 6  # Rounding errors would otherwise give a constant scale a key in every frame.


class PieceMaker:
    def __init__(self, scene: Scene, shot: Shot, summary: Json, baked: Floats, glb: Glb) -> None:
        """`baked` has the matrices of all bodies in the simulated frames."""
        self._scene, self._summary, self._baked, self._glb = scene, summary, baked, glb
        self._clock = shot.clock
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
        channels = _channels(np.concatenate([whole.motion.lead_in[:, None] @ to_whole, baked]))
        collection = made.record(self._scene, bpy.data.collections.new(f"{whole.obj.name} Pieces"))
        meshes = MeshMaker(whole, self._inside_material(whole))
        frames = np.array(self._clock.keyed_frames, float)
        pieces = []
        for index, (name, body) in enumerate(bodies.items()):
            mesh = meshes.make(name, self._glb.faces(body), to_whole[index])
            action = actions.create(None, frames, {path: values[:, index] for path, values in channels.items()})
            pieces.append(self._add_object(collection, whole, mesh, action))

        # The inner faces would show through glass, so an uncut copy stands in until the first crack.
        if whole.obj.tumble_fracture.material == "GLASS":
            name = f"{whole.obj.name} Intact"
            mesh = meshes.make_whole(name, to_whole[0])
            action = actions.create(None, frames, {path: values[:, 0] for path, values in channels.items()})
            intact = self._add_object(collection, whole, mesh, action)
            cracks.swap(intact, pieces, cracks.first_frame(bodies, baked, self._summary["breaks"], self._clock.frames))
        self._home_of(whole.obj).children.link(collection)
        originals.hide(whole.obj)

    def _add_object(self, collection: Any, whole: Whole, mesh: Any, action: Action) -> Object:
        obj = bpy.data.objects.new(mesh.name, mesh)
        obj.rotation_mode, obj.tumble_cut_from, action.name = "QUATERNION", whole.obj.name, f"{obj.name} Tumble"
        originals.assign(obj, action, None)
        collection.objects.link(obj)
        for block in (obj, mesh, action):
            made.record(self._scene, block)
        return obj

    def _home_of(self, obj: Object) -> Any:
        """Prefers the object's own collection. In the Rigid Body World's, Blender would make each piece a body."""
        world = self._scene.tumble.detached_collection or self._scene.rigidbody_world.collection
        allowed = set(self._scene.collection.children_recursive) - {world, *world.children_recursive}
        own = (each for each in obj.users_collection if each in allowed and not (each.library or each.override_library))
        return next(own, self._scene.collection)

    def _inside_material(self, whole: Whole) -> Material:
        settings = whole.obj.tumble_fracture
        own = next(filter(None, whole.materials), None) if settings.material == "GLASS" else None
        return settings.inside or own or made.plain_inside(self._scene)


def _channels(worlds: Floats) -> dict[str, Floats]:
    """Returns the values of each transform property. Like `worlds`, they are indexed by frame and piece."""
    scales, turns = matrices.scale_and_rotation(worlds, np.ones(3))
    starts = np.tile([1.0, 0, 0, 0], (worlds.shape[1], 1))
    return {
        "location": worlds[..., :3, 3],
        "rotation_quaternion": rotations.channels("QUATERNION", starts, matrices.quaternions(turns)),
        "scale": scales.round(_SCALE_DIGITS),
    }
