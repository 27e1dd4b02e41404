"""Exports the whole scene: its settings, bodies, joints and fields."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..api import Context, Floats, Json, Object, Scene, bpy
from ..keys import originals, simulation
from ..paths import Path
from ..pieces import made
from ..problems import BakeError, Warnings
from . import bodies, deformation, fields, fracture, joints, masses, targets, wholes
from .animation import Clock, Sampler, animated_paths, warn_if_animated, world_matrix
from .meshes import Meshes, is_deforming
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


def read(context: Context, warnings: Warnings) -> Shot:
    """Exports the scene as it was before any earlier bake, and leaves it unchanged."""
    scene = context.scene
    members = _by_name(set(simulation.members(scene)).difference(made.objects(scene)))
    if not (members and scene.rigidbody_world):
        raise BakeError(f'The scene "{scene.name}" has no rigid bodies. Add some with Object > Rigid Body.')
    if "rigidbody_world.enabled" in animated_paths(scene):
        raise BakeError("The Rigid Body World's checkbox is animated, so the bake cannot turn it off. Delete its keys.")
    clock = Clock.of(scene)
    with originals.unbaked(scene):
        shot = _read_unbaked(context, members, clock, warnings)
    if bpy.app.autoexec_fail:  # Checked last, because Blender sets this only when it has tried to run a driver.
        warnings.add(scene, "Blender has blocked the file's Python drivers or scripts, so the bake ran without them")
    return shot


def _read_unbaked(context: Context, members: list[Object], clock: Clock, warnings: Warnings) -> Shot:
    scene = context.scene
    body_objects = [obj for obj in members if not simulation.is_compound_child(obj)]
    effectors = _by_name(fields.find(context))
    context.evaluated_depsgraph_get()  # A scene that no window shows is not animated until it has a depsgraph.
    sampler = Sampler(scene, clock.keyed_frames)
    sampler.watch(body_objects, world_matrix)
    sampler.watch(body_objects, bodies.is_kinematic)
    sampler.watch(effectors, fields.state)
    sampler.play()
    scene.frame_set(clock.frames.start)

    motions = {obj: bodies.motion_of(obj, sampler, clock, warnings) for obj in body_objects}
    simulated = dict.fromkeys(obj for obj in motions if motions[obj].simulated)
    if not simulated:
        raise BakeError("There is nothing to bake. At least one rigid body must be Active, Dynamic and not Animated.")
    for obj in simulated:
        originals.require_editable(obj)
    for obj, motion in motions.items():
        if (motion.released or not motion.simulated) and targets.simulated_ancestor(obj, simulated):
            warnings.add(obj, "has a simulated parent, but collides as if its parent were not simulated")

    cut = fracture.find(members, motions, warnings)
    described = _describe(context, members, motions, cut, clock, warnings)
    materials = masses.materials(scene, motions, cut)
    weighed = {obj: body for obj, body in zip(motions, described["bodies"], strict=True) if obj in materials}
    if effectors:  # Blender's fields are forces, and some of Tumble's are accelerations.
        meshes = Meshes(context)
        for obj, body in weighed.items():
            body["mass"] = masses.estimate(obj, materials[obj], meshes)
    for obj in effectors:
        fields.add(obj, scene, sampler, clock, described, warnings)
    for body in weighed.values():  # Tumble gives a body without a mass the density of its material.
        del body["mass"]
    looks = [wholes.read(context, obj, motions[obj]) for obj in cut]
    keyed = dict.fromkeys(obj for obj in simulated if obj not in cut)
    return Shot(described, clock, targets.collect(scene, keyed, motions, clock), looks)


def _describe(
    context: Context,
    members: list[Object],
    motions: dict[Object, bodies.Motion],
    cut: list[Object],
    clock: Clock,
    warnings: Warnings,
) -> Json:
    scene = context.scene
    world = scene.rigidbody_world
    warn_if_animated(scene, ("rigidbody_world.", "gravity", "use_gravity"), warnings)
    shapes = _shapes(context, members, motions, clock, warnings)
    center = {"center_of_mass": [0, 0, 0]} if scene.tumble.center_of_mass == "ORIGIN" else {}
    step_rate = clock.rate * world.substeps_per_frame
    constraints = _by_name(obj for obj in getattr(world.constraints, "all_objects", []) if obj.rigid_body_constraint)
    described = []
    for obj, motion in motions.items():
        body = bodies.describe(obj, motion, clock, warnings) | center
        if obj in cut:
            described.append(fracture.describe(obj, body | {"shape": shapes.as_rendered(obj)}))
        else:
            described.append(body | {"shape": shapes.of(obj)})
    return {
        "settings": _settings(scene, clock),
        "joints": [joint for obj in constraints if (joint := joints.describe(obj, motions, step_rate, warnings))],
        "bodies": described,
        "glue": fracture.glue(scene, motions, cut, warnings),
        "shapes": shapes.shared,
        "forces": [],
        "fields": [],
    }


def _shapes(
    context: Context, members: list[Object], motions: dict[Object, bodies.Motion], clock: Clock, warnings: Warnings
) -> Shapes:
    passive = []
    for obj in filter(is_deforming, members):
        if obj in motions and not motions[obj].simulated:
            passive.append(obj)
        else:
            role = "a simulated body" if obj in motions else "a part of a Compound Parent"
            warnings.add(obj, f"the mesh is Deforming, but {role} keeps the shape that it has at the first frame")
    meshes = Meshes(context)
    return Shapes(meshes, members, deformation.sample(context.scene, passive, meshes, clock), warnings)


def _by_name(objects: Iterable[Object]) -> list[Object]:
    """Sorts the objects, because their order affects the result and Blender's own order can change."""
    return sorted(objects, key=lambda obj: str(obj.name_full))


def _settings(scene: Scene, clock: Clock) -> Json:
    """Like Blender's own simulation, this treats one unit as one metre, whatever the Unit Scale."""
    world = scene.rigidbody_world
    weight = world.effector_weights.all * world.effector_weights.gravity if scene.use_gravity else 0
    return {
        "fps": clock.rate,
        "first_frame": clock.frames.start,
        "to": clock.seconds(len(clock.frames) - 1),
        "substeps": _SUBSTEP_FACTOR * world.substeps_per_frame,
        "gravity": [weight * component for component in scene.gravity],
        "ground": {"enabled": False},
        # These are the lowest possible values, so that each body's own deactivation settings decide.
        "freeze": {"enabled": False, "speed": 0, "spin": 0, "frames": 1},
    }
