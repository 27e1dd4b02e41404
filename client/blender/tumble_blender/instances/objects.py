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
        prototypes.objects.link(made.record(scene, bpy.data.objects.new(f"{index:06} {source.name}", mesh)))
        made.record(scene, mesh)
    table = made.record(scene, playback.table(name, instancer, baked))
    obj = made.record(scene, bpy.data.objects.new(name, table))
    obj.tumble_cut_from = source.name
    player = playback.player(name, len(instancer.instances), frames, prototypes)
    obj.modifiers.new("Tumble", "NODES").node_group = made.record(scene, player)
    made.home_of(scene, source).objects.link(obj)
    originals.override(source, _hiding(scene, source))


def _hiding(scene: Scene, obj: Object) -> list[Setting]:
    """The object's own mesh stays as visible as it was."""
    if obj.instance_type != "NONE":
        return overrides.for_hiding()
    switches = ("show_viewport", "show_render")
    particles = instancing_particles(obj)
    settings = [overrides.of_part(modifier, switch, False) for modifier in particles for switch in switches]
    for view in ("viewport", "render") if particles else ():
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
