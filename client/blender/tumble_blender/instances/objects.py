"""Makes the object that plays an instancer's bake, and hides the instances that it takes the place of."""

from ..api import Floats, Object, Scene, bpy
from ..export.instances import Instancer, instancing_particles
from ..keys import originals, overrides
from ..keys.overrides import Setting
from ..pieces import made
from . import playback
from .nodes import Group


def replace(scene: Scene, instancer: Instancer, baked: Floats, frames: range) -> None:
    """`baked` has the instances' world matrices in `frames`."""
    source = instancer.obj
    name = f"{source.name} Instances"
    prototypes = made.record(scene, bpy.data.collections.new(f"{source.name} Prototypes"))
    for index, mesh in enumerate(instancer.meshes):
        # The nodes sort them by name, so the number comes first, where no limit on its length can cut it off.
        prototypes.objects.link(bpy.data.objects.new(f"{index:06} {source.name}", mesh))
        made.record(scene, mesh)
    table = made.record(scene, playback.table(name, instancer, baked))
    obj = made.record(scene, made.stand_in(source, name, table))
    player = playback.player(name, len(instancer.instances), frames, prototypes)
    obj.modifiers.new("Tumble", "NODES").node_group = made.record(scene, player)
    made.home_of(scene, source).objects.link(obj)
    for child in source.children if source.instance_type in ("VERTS", "FACES") else ():
        originals.override(child, overrides.for_hiding())  # It would show in its own place once it is not instanced.
    originals.override(source, _hiding(scene, source))


def _hiding(scene: Scene, obj: Object) -> list[Setting]:
    """The object's own mesh stays as visible as it was."""
    switches = ("show_viewport", "show_render")
    particles = instancing_particles(obj)
    settings = [overrides.of_part(modifier, switch, False) for modifier in particles for switch in switches]
    settings.append(Setting("object", "", "instance_type", "NONE"))
    for view in ("viewport", "render") if particles or obj.instance_type != "NONE" else ():
        if not getattr(obj, f"show_instancer_for_{view}"):
            settings.append(Setting("object", "", f"hide_{view}", True))
    if any(modifier.type == "NODES" for modifier in obj.modifiers):
        group = Group(f"{obj.name} Without Instances")
        tree = group.finish(group.add("GeometryNodeDeleteGeometry", {"Geometry": group.input}, domain="INSTANCE"))
        modifier = obj.modifiers.new("Tumble", "NODES")
        modifier.node_group = made.record(scene, tree)
        modifier.show_viewport = modifier.show_render = False  # This is what a new bake returns to, to read the shot.
        settings += [overrides.of_part(modifier, switch, True) for switch in switches]
    return settings
