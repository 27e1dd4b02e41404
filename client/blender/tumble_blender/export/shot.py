"""Puts the whole scene together."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..api import Context, Floats, Json, Object, Scene, bpy
from ..keys import originals, simulation
from ..problems import BakeError, Warnings
from . import bodies, fields, joints, targets
from .animation import Recording, animated_paths, warn_of_animated, world_matrix
from .clock import Clock
from .shapes import Shapes
from .targets import Target

# Blender also iterates within a substep, and Tumble does not. This makes one's default the other's.
_SUBSTEPS_FOR_EACH = 2


@dataclass(frozen=True)
class Shot:
    scene: Json
    clock: Clock
    columns: dict[Target, int]  # Each simulated body's place in the output.
    lead_ins: dict[Target, Floats]

    def world_matrices(self, baked: Floats) -> dict[Target, Floats]:
        """For the keyed frames, from Tumble's output."""
        square = baked.reshape(len(baked), -1, 4, 4).swapaxes(2, 3)
        return {
            target: np.concatenate([self.lead_ins[target], square[:, column]])
            for target, column in self.columns.items()
        }


def read(context: Context, warnings: Warnings) -> Shot:
    """Leaves the scene as it finds it."""
    scene = context.scene
    members = _by_name(simulation.members(scene))
    if not (members and scene.rigidbody_world):
        raise BakeError(f'The scene "{scene.name}" has no rigid bodies. Add some with Object > Rigid Body.')
    if "rigidbody_world.enabled" in animated_paths(scene):
        raise BakeError("The rigid body world's checkbox is animated, so a bake cannot turn it off. Clear its keys.")
    clock = Clock.of(scene)
    with originals.unbaked(scene):
        shot = _read_unbaked(context, members, clock, warnings)
    if bpy.app.autoexec_fail:  # Set only once a driver has been tried. Headless, Blender goes on without asking.
        warnings.add(scene, "Blender has blocked the file's Python drivers or scripts, so the bake goes without them")
    return shot


def _read_unbaked(context: Context, members: list[Object], clock: Clock, warnings: Warnings) -> Shot:
    scene = context.scene
    wholes, effectors = [obj for obj in members if not simulation.is_part(obj)], _by_name(fields.find(context))
    context.evaluated_depsgraph_get()  # Until it is asked for, a scene that no window shows does not move its objects.
    recording = Recording(scene, clock.keyed_frames)
    recording.watch(wholes, world_matrix)
    recording.watch(wholes, bodies.is_held)
    recording.watch(effectors, fields.state)
    recording.play()
    scene.frame_set(clock.frames.start)

    motions = {obj: bodies.motion_of(obj, recording, clock, warnings) for obj in wholes}
    simulated = {obj: column for column, obj in enumerate(wholes) if motions[obj].simulated}
    if not simulated:
        raise BakeError("No rigid body is Active, Dynamic and not Animated at any frame, so there is nothing to bake.")
    for obj in simulated:
        originals.require_editable(obj)
    for obj, motion in motions.items():
        if (motion.handed_over or not motion.simulated) and targets.carrier_of(obj, simulated):
            warnings.add(obj, "follows a simulated parent, but collides as if that were not simulated")

    described = _describe(context, members, motions, clock, warnings)
    for obj in effectors:
        fields.add(obj, scene, recording, clock, described, warnings)
    found = targets.collect(scene, simulated, clock)
    columns = {target: simulated[target.obj] for target in found}
    return Shot(described, clock, columns, {target: motions[target.obj].lead_in for target in found})


def _describe(
    context: Context, members: list[Object], motions: dict[Object, bodies.Motion], clock: Clock, warnings: Warnings
) -> Json:
    scene = context.scene
    world = scene.rigidbody_world
    warn_of_animated(scene, ("rigidbody_world.", "gravity", "use_gravity"), warnings)
    shapes = Shapes(context, members, warnings)
    center = {"center_of_mass": [0, 0, 0]} if scene.tumble.center_of_mass == "ORIGIN" else {}
    step_rate = clock.rate * world.substeps_per_frame
    constraints = _by_name(obj for obj in getattr(world.constraints, "all_objects", []) if obj.rigid_body_constraint)
    return {
        "settings": _settings(scene, clock),
        "joints": [joint for obj in constraints if (joint := joints.describe(obj, motions, step_rate, warnings))],
        "bodies": [
            bodies.describe(obj, motion, clock, warnings) | {"shape": shapes.of(obj)} | center
            for obj, motion in motions.items()
        ],
        "shapes": shapes.shared,
        "forces": [],
        "fields": [],
    }


def _by_name(objects: Iterable[Object]) -> list[Object]:
    """The order changes the bits of a bake."""
    return sorted(objects, key=lambda obj: str(obj.name_full))


def _settings(scene: Scene, clock: Clock) -> Json:
    """Blender's simulation takes a unit for a metre, whatever the Unit Scale."""
    world = scene.rigidbody_world
    weight = world.effector_weights.all * world.effector_weights.gravity if scene.use_gravity else 0
    return {
        "fps": clock.rate,
        "first_frame": clock.frames.start,
        "to": clock.seconds(len(clock.frames) - 1),
        "substeps": _SUBSTEPS_FOR_EACH * world.substeps_per_frame,
        "gravity": [weight * component for component in scene.gravity],
        "ground": {"enabled": False},
        "freeze": {"enabled": False, "speed": 0, "spin": 0, "frames": 1},  # The least, so that each body's apply.
    }
