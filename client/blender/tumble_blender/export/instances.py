"""Converts the instances of Geometry Nodes and of particles to bodies."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import matrices
from ..api import Context, Floats, Json, Object, Scene, bpy
from ..problems import BakeError, Warnings
from . import bodies
from .animation import may_change
from .clock import Clock
from .meshes import Geometry, geometry_of
from .order import by_name
from .shapes import Shapes

_MAX_INSTANCE_FRAMES = 2**24  # Geometry Nodes work out an index in 32-bit floats, which are exact up to this.
_MESHED = ("MESH", "CURVE", "SURFACE", "FONT", "META", "EMPTY")  # What these show comes as instances of meshes.
_DEACTIVATION = (0.4, 0.5)  # Blender's default thresholds, in m/s and rad/s.


@dataclass(frozen=True)
class Instance:
    prototype: int
    matrix: Floats
    birth: int  # The simulated frame in which it appears, from 0.
    velocity: list[float]


@dataclass(eq=False)
class Instancer:
    obj: Object
    instances: list[Instance] = field(default_factory=list)  # In order of birth.
    meshes: list[Any] = field(default_factory=list)  # A copy of each prototype, which has no users yet.
    geometries: list[Geometry] = field(default_factory=list)

    def ids(self) -> list[str]:
        return [f"{self.obj.name_full}[{index}]" for index in range(len(self.instances))]

    @property
    def is_active(self) -> bool:
        return bool(self.obj.tumble_instances.type == "ACTIVE")


def find(scene: Scene) -> list[Object]:
    # Reading the settings of an object that has none would store them on it.
    found = (obj for obj in scene.objects if obj.is_property_set("tumble_instances") and obj.tumble_instances.enabled)
    return by_name(found)


def instancing_particles(obj: Object) -> list[Any]:
    """Returns the modifiers of the particle systems that show objects."""
    shown = (each for each in obj.modifiers if each.type == "PARTICLE_SYSTEM" and each.show_viewport)
    return [each for each in shown if each.particle_system.settings.render_type in ("OBJECT", "COLLECTION")]


def read(context: Context, instancers: list[Instancer], clock: Clock, warnings: Warnings) -> None:
    """Fills the instancers. The scene may be left at any frame."""
    if not instancers:
        return
    readers = {each.obj: _Reader(each, warnings) for each in instancers}
    emitters = {obj: systems for obj in readers if (systems := _emitters(obj))}
    systems = [system for own in emitters.values() for system in own]
    # Particles are simulated only if they are played from their start.
    start = min([clock.frames.start, *(int(system.settings.frame_start) for system in systems)])
    births = [int(system.settings.frame_end) + 1 for system in systems]
    if systems:
        context.scene.frame_set(start)
    for system in systems:
        system.seed = system.seed  # This empties its cache, which is wrong wherever the user has jumped over frames.
    for frame in range(start, min(max([clock.frames.start, *births]), clock.frames[-1]) + 1):
        context.scene.frame_set(frame)
        birth = frame - clock.frames.start
        for instance in context.evaluated_depsgraph_get().object_instances if birth >= 0 else ():
            obj = instance.parent.original if instance.is_instance else None
            if obj in readers and (birth == 0 or (obj in emitters and instance.particle_system)):
                readers[obj].add(instance, birth)
    for instancer in instancers:
        _check(instancer, clock, warnings)


def _check(instancer: Instancer, clock: Clock, warnings: Warnings) -> None:
    obj = instancer.obj
    if not instancer.instances:
        warnings.add(obj, "has Tumble Instances, but shows no instance of a mesh in the viewport")
    if not instancer.is_active and may_change(obj):
        warnings.add(obj, "is animated, but its Passive instances collide where they are in the first frame")
    if any(each.particle_system.settings.display_percentage < 100 for each in instancing_particles(obj)):
        warnings.add(obj, "shows only some of its particles in the viewport, and only those are baked")
    if clock.lead_in and any(system.settings.frame_start < clock.frames.start for system in _emitters(obj)):
        warnings.add(obj, "emits particles before the Simulation Start, and they stand still until then")
    if instancer.is_active and len(instancer.instances) * (len(clock.frames) + 1) > _MAX_INSTANCE_FRAMES:
        raise BakeError(
            f'"{obj.name}" has too many instances for so many frames. '
            f"The two numbers multiplied must stay under {_MAX_INSTANCE_FRAMES:,}."
        )


def _emitters(obj: Object) -> list[Any]:
    systems = (modifier.particle_system for modifier in instancing_particles(obj))
    return [system for system in systems if system.settings.type == "EMITTER" and obj.tumble_instances.type == "ACTIVE"]


class _Reader:
    def __init__(self, instancer: Instancer, warnings: Warnings) -> None:
        self._instancer, self._warnings = instancer, warnings
        self._seen: set[tuple[Any, ...]] = set()
        self._by_content: dict[tuple[Any, ...], int] = {}
        self._by_address: dict[tuple[int, int], int | None] = {}  # An address is valid only within one frame.

    def add(self, instance: Any, birth: int) -> None:
        if self._instancer.is_active and instance.object.type not in _MESHED:
            self._warnings.add(self._instancer.obj, "has instances that are not meshes, and the bake leaves them out")
        system = instance.particle_system
        identity = (instance.object.name, *instance.persistent_id)
        is_proxy = self._instancer.obj.instance_type == "COLLECTION" and instance.object.original.hide_render
        if instance.object.type != "MESH" or is_proxy or (system and identity in self._seen):
            return
        matrix = np.array(instance.matrix_world, float)
        if not matrices.is_invertible(matrix) or (prototype := self._prototype(instance.object, birth)) is None:
            return
        self._seen.add(identity)
        velocity = [0.0, 0.0, 0.0]
        if system and system.settings.type == "EMITTER":
            # The last two ids that are used are the particle's and its system's. Child particles follow the others.
            index = [each for each in instance.persistent_id if each < 2**31 - 1][-2]
            velocity = list(system.particles[index].velocity) if index < len(system.particles) else velocity
        if self._instancer.is_active and matrices.is_sheared(matrix):
            self._warnings.add(self._instancer.obj, "has sheared instances, and the bake removes their shear")
            matrix = matrices.without_shear(matrix)
        self._instancer.instances.append(Instance(prototype, matrix, birth, velocity))

    def _prototype(self, obj: Object, birth: int) -> int | None:
        """None for a mesh without vertices."""
        address, instancer = (birth, obj.data.as_pointer()), self._instancer
        if address not in self._by_address:
            geometry = geometry_of(obj.data)
            materials = [slot.name for slot in obj.material_slots]
            content = (obj.name, geometry.points.tobytes(), geometry.corners.tobytes(), *materials)
            if content not in self._by_content and len(geometry.points):
                self._by_content[content] = len(instancer.geometries)
                instancer.geometries.append(geometry)
                if instancer.is_active:
                    instancer.meshes.append(_copy_of_mesh(obj))
            self._by_address[address] = self._by_content.get(content)
        return self._by_address[address]


def _copy_of_mesh(obj: Object) -> Any:
    mesh = bpy.data.meshes.new_from_object(obj)
    for index, slot in enumerate(obj.material_slots):
        if slot.link == "OBJECT":
            mesh.materials[index] = slot.material and slot.material.original
    return mesh


def describe(instancer: Instancer, shapes: Shapes, clock: Clock) -> list[Json]:
    name, settings = instancer.obj.name_full, instancer.obj.tumble_instances
    own_shapes = [
        shapes.of_geometry(f"{name} (mesh {index})", settings.collision_shape, geometry)
        for index, geometry in enumerate(instancer.geometries)
    ]
    common = {"kind": settings.type.lower(), **bodies.surface(name, settings)}
    if instancer.is_active:
        common["density"] = settings.density
        common |= {
            f"{kind}_damping": bodies.decay_rate(getattr(settings, f"{kind}_damping")) for kind in ("linear", "angular")
        }
        if settings.use_start_deactivated:
            common["freeze"] = bodies.freezing(*_DEACTIVATION, clock)
    described = []
    for body_id, instance in zip(instancer.ids(), instancer.instances, strict=True):
        body: Json = {
            "id": body_id,
            "shape": own_shapes[instance.prototype],
            "matrix": matrices.flat(instance.matrix),
            **common,
        }
        if instancer.is_active and instance.birth > 0:
            time = clock.seconds(instance.birth)
            body |= {"birth": time, "release_time": time, "velocity": instance.velocity}
        elif instancer.is_active and settings.use_start_deactivated:
            body["start_frozen"] = True
        elif instancer.is_active:
            body["velocity"] = instance.velocity
        described.append(body)
    return described
