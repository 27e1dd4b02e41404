"""Exports the whole scene: its settings, bodies, joints, fields and rigs."""

import math
from dataclasses import dataclass

import numpy as np

from ..api import Context, Floats, Json, Object, Scene, bpy
from ..keys import originals, simulation
from ..paths import Path
from ..pieces import made
from ..problems import BakeError, Warnings
from . import bodies, deformation, fracture, instances, rigs, targets, wholes
from .animation import Sampler, animated_paths, animates, warn_if_animated
from .clock import Clock, keyed_frames, speed
from .fields import Fields, has_field
from .instances import Instancer
from .joints import Joints
from .meshes import Meshes, is_deforming
from .order import by_name
from .rigs import Armature, Rig
from .shapes import Shapes
from .targets import Target
from .wholes import Whole

# Tumble's substeps for each of Blender's, which also iterates within a substep. It maps one default to the other.
_SUBSTEP_FACTOR = 2


@dataclass(frozen=True)
class Shot:
    scene: Json  # Long lists of numbers may be NumPy arrays.
    clock: Clock
    targets: list[Target]
    wholes: list[Whole]
    rigs: list[Rig]
    instancers: list[Instancer]

    def world_path(self, lead_in: Floats, baked: Floats, in_betweens: Path | None) -> Path:
        """Joins a body's matrices in the frames before the simulation, in the simulated ones, and between those."""
        path = Path(np.array(self.clock.keyed_frames, float), np.concatenate([lead_in, baked]))
        return path.joined(in_betweens) if in_betweens else path

    def world_paths(self, baked: Floats, in_betweens: dict[int, Path], ids: list[str]) -> dict[Target, Path]:
        """Returns each target's path through all keyed frames, given what was baked for all bodies."""
        indices = {name: index for index, name in enumerate(ids)}
        bodies = {target: indices[target.body_id] for target in self.targets}
        return {
            one: self.world_path(one.lead_in, baked[:, body], in_betweens.get(body)) for one, body in bodies.items()
        }

    def poses(self, baked: Floats, ids: list[str]) -> dict[Rig, Floats]:
        """The same for each rig, as `Rig.poses`."""
        lead_in = self.clock.lead_in
        return {rig: np.concatenate([rig.poses[:lead_in], select(baked, ids, rig.ids())]) for rig in self.rigs}

    def close(self) -> None:
        _remove_unused_meshes(self.instancers)


def select(baked: Floats, ids: list[str], wanted: list[str]) -> Floats:
    """Returns the matrices of some of the bodies, given those of all."""
    indices = {name: index for index, name in enumerate(ids)}
    return baked[:, [indices[name] for name in wanted]]


def read(context: Context, warnings: Warnings) -> Shot:
    """Exports the scene as it was before any earlier bake. Once the shot is closed, the scene is unchanged.

    But a scene that has only bones or instances gets a Rigid Body World, which has the frames to bake.
    """
    scene = context.scene
    members = by_name(set(simulation.members(scene)).difference(made.objects(scene)))
    armatures, instancers = rigs.find(scene), [Instancer(obj) for obj in instances.find(scene)]
    if (armatures or instancers) and not scene.rigidbody_world:
        bpy.ops.rigidbody.world_add()
        cache = scene.rigidbody_world.point_cache
        cache.frame_start, cache.frame_end = scene.frame_start, scene.frame_end
    if not ((members or armatures or instancers) and scene.rigidbody_world):
        raise BakeError(f'The scene "{scene.name}" has no rigid bodies. Add some with Object > Rigid Body.')
    if "rigidbody_world.enabled" in animated_paths(scene):
        raise BakeError("The Rigid Body World's checkbox is animated, so the bake cannot turn it off. Delete its keys.")
    frames = keyed_frames(scene)
    try:
        with originals.unbaked(scene):
            shot = _Reader(context, members, armatures, frames, warnings).shot(instancers)
    except BaseException:
        _remove_unused_meshes(instancers)
        raise
    if bpy.app.autoexec_fail:  # Checked last, because Blender sets this only when it has tried to run a driver.
        warnings.add(scene, "Blender has blocked the file's Python drivers or scripts, so the bake ran without them")
    return shot


def _remove_unused_meshes(instancers: list[Instancer]) -> None:
    for instancer in instancers:
        bpy.data.batch_remove([mesh for mesh in instancer.meshes if not mesh.users])
        instancer.meshes.clear()


class _Reader:
    def __init__(
        self, context: Context, members: list[Object], armatures: list[Object], frames: range, warnings: Warnings
    ) -> None:
        """Plays the scene once, to sample all that is animated."""
        self._context, self._scene, self._members, self._warnings = context, context.scene, members, warnings
        scene = context.scene
        context.evaluated_depsgraph_get()  # A scene that no window shows is not animated until it has a depsgraph.
        self._sampler = sampler = Sampler(scene, frames)
        body_objects = [obj for obj in members if not simulation.is_compound_child(obj)]
        bodies.watch(body_objects, sampler)
        constraints = getattr(scene.rigidbody_world.constraints, "all_objects", [])
        self._joints = Joints(scene, by_name(obj for obj in constraints if obj.rigid_body_constraint), sampler)
        self._fields = Fields(context, sampler)
        self._armatures = [Armature(obj, sampler) for obj in armatures]
        sampler.watch([scene], speed, animates("rigidbody_world.time_scale"))
        sampler.watch([scene], _gravity, animates("gravity", "use_gravity", "rigidbody_world.effector_weights."))
        sampler.play()
        self._clock = Clock(scene, frames, sampler.samples(scene, speed))
        self._motions = {obj: bodies.motion_of(obj, sampler, self._clock, warnings) for obj in body_objects}
        self._simulated = dict.fromkeys(obj for obj, motion in self._motions.items() if motion.simulated)

    def shot(self, instancers: list[Instancer]) -> Shot:
        context, scene, clock, motions = self._context, self._scene, self._clock, self._motions
        instances.read(context, instancers, clock, self._warnings)
        scene.frame_set(clock.frames.start)
        active = [each for each in instancers if each.is_active and each.instances]
        skeletons = [armature.rig(self._simulated, clock, self._warnings) for armature in self._armatures]
        edited = [*self._simulated, *(each.obj for each in active), *(rig.obj for rig in skeletons)]
        if not edited:
            raise BakeError(
                "There is nothing to bake. At least one rigid body must be Active, Dynamic and not Animated."
            )
        for obj in edited:
            originals.require_editable(obj)
        for obj, motion in motions.items():
            if motion.follows_keys and targets.simulated_ancestor(obj, self._simulated):
                self._warnings.add(obj, "has a simulated parent, but collides as if its parent were not simulated")
            if motion.damping and skeletons:
                self._warnings.add(obj, "has an animated Damping, which slows the spring bones down too")
        cut = fracture.find(self._members, motions, self._warnings)
        described = self._describe(cut, instancers) | {"rigs": [rigs.describe(rig, clock) for rig in skeletons]}
        looks = [wholes.read(context, obj, motions[obj]) for obj in cut]
        keyed = dict.fromkeys(obj for obj in self._simulated if obj not in cut)
        return Shot(described, clock, targets.collect(scene, keyed, motions, clock), looks, skeletons, active)

    def _describe(self, cut: list[Object], instancers: list[Instancer]) -> Json:
        scene, clock, motions, warnings = self._scene, self._clock, self._motions, self._warnings
        shapes = self._shapes()
        center = {"center_of_mass": [0, 0, 0]} if scene.tumble.center_of_mass == "ORIGIN" else {}
        described = {}
        for obj, motion in motions.items():
            body = bodies.describe(obj, motion, clock, warnings) | center
            if obj in cut:
                described[obj] = fracture.describe(obj, body | {"shape": shapes.as_rendered(obj)})
            else:
                described[obj] = body | {"shape": shapes.of(obj)}
        for obj in fracture.weighed_by_material(scene, motions, cut):
            del described[obj]["mass"]  # Tumble gives a body without a mass the density of its material.
        copies = [body | center for instancer in instancers for body in instances.describe(instancer, shapes, clock)]
        fields = self._fields.describe(self._simulated, cut, clock, warnings)
        # In Blender, a body that has a field of its own feels none.
        for body in [*(described[obj] for obj in self._simulated if not has_field(obj)), *copies] if fields else ():
            body["charge"] = 1
        holds = [joint for obj, motion in motions.items() for joint in bodies.holds(obj, motion)]
        return {
            "settings": self._settings(),
            "joints": self._joints.describe(motions, clock, warnings) + holds,
            "fields": fields + bodies.keyed_damping(motions, described),
            "bodies": [*described.values(), *copies],
            "glue": fracture.glue(scene, motions, cut, warnings),
            "shapes": shapes.shared,
        }

    def _shapes(self) -> Shapes:
        passive = []
        for obj in filter(is_deforming, self._members):
            if obj in self._motions and obj not in self._simulated:
                passive.append(obj)
            else:
                role = "a simulated body" if obj in self._motions else "a part of a Compound Parent"
                self._warnings.add(
                    obj, f"the mesh is Deforming, but {role} keeps the shape that it has at the first frame"
                )
        meshes = Meshes(self._context)
        deforming = deformation.sample(self._scene, passive, meshes, self._clock)
        return Shapes(meshes, self._members, deforming, self._warnings)

    def _settings(self) -> Json:
        """Like Blender's own simulation, this treats one unit as one metre, whatever the Unit Scale."""
        scene, clock = self._scene, self._clock
        warn_if_animated(scene, ("rigidbody_world.substeps_per_frame",), self._warnings)
        keys = clock.step_keys(clock.world_per_step(self._sampler.samples(scene, _gravity)))
        return {
            **clock.range_settings(),
            "substeps": _SUBSTEP_FACTOR * scene.rigidbody_world.substeps_per_frame,
            "gravity": max((key["gravity"] for key in keys), key=lambda gravity: math.hypot(*gravity)),
            "gravity_keys": keys if len(keys) > 1 else [],
            "ground": {"enabled": False},
            "seed": scene.tumble.seed,
            # These are the lowest possible values, so that each body's own deactivation settings decide.
            "freeze": {"enabled": False, "speed": 0, "spin": 0, "frames": 1},
        }


def _gravity(scene: Scene) -> Json:
    weights = scene.rigidbody_world.effector_weights
    weight = weights.all * weights.gravity if scene.use_gravity else 0
    return {"gravity": [weight * component for component in scene.gravity]}
