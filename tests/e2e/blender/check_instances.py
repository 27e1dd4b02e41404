"""The instances of Geometry Nodes and of particles become bodies, and come back as instances."""

import numpy as np
import pytest
from stage import assign, bake, body, floor, reopen, snapshot
from tumble_blender.api import bpy
from tumble_blender.instances.nodes import Group


def shown(frame, subframe=0):
    """The world matrix of each instance of a mesh, and the number of its vertices."""
    bpy.context.scene.frame_set(frame, subframe=subframe)
    found = [
        (np.array(each.matrix_world), len(each.object.data.vertices))
        for each in bpy.context.evaluated_depsgraph_get().object_instances
        if each.is_instance and each.object.type == "MESH" and each.object.data.polygons
    ]
    return np.array([matrix for matrix, _ in found]).reshape(-1, 4, 4), [count for _, count in found]


def prototype(name, mesh="cube", **sizes):
    getattr(bpy.ops.mesh, f"primitive_{mesh}_add")(location=(50, 0, 0), **sizes)
    return assign(bpy.context.object, name=name)


def scatter(**settings):
    """Four tilted boxes of 0.5 by 0.5 by 1 m, one of them mirrored, on the corners of a plane that is 2 m up."""
    bpy.ops.mesh.primitive_plane_add(size=4, location=(0, 0, 2))
    obj = assign(bpy.context.object, name="scatter")
    group = Group("scatter")
    is_first = group.math("LESS_THAN", group.add("GeometryNodeInputIndex"), 1)
    scale = group.add("ShaderNodeCombineXYZ", {0: group.math("SUBTRACT", 0.5, is_first), 1: 0.5, 2: 1})
    inputs = {"Points": group.input, "Instance": group.add("GeometryNodeMeshCube"), "Rotation": (1.2, 0.2, 0)}
    instances = group.add("GeometryNodeInstanceOnPoints", inputs | {"Scale": scale})
    obj.modifiers.new("scatter", "NODES").node_group = group.finish(instances)
    assign(obj.tumble_instances, enabled=True, **settings)
    return obj


def exported_bake(folder):
    assert bpy.ops.tumble.export(filepath=str(folder / "bake.npy")) == {"FINISHED"}
    baked = np.load(folder / "bake.npy")
    return baked.reshape(len(baked), -1, 4, 4).swapaxes(2, 3)


def everything():
    kinds = ("meshes", "collections", "node_groups")
    return snapshot(), [sorted(getattr(bpy.data, kind).keys()) for kind in kinds]


def test_geometry_nodes_instances_fall_and_play_as_instances(scene, tmp_path):
    scene.rigidbody_world.point_cache.frame_end = 60
    floor()
    scatter()
    before, start = everything(), shown(1)[0]
    baked = exported_bake(tmp_path)[:, 1:]
    assert everything() == before
    assert bake()["bodies"] == 5
    reopen(tmp_path)
    assert shown(1)[0] == pytest.approx(start, abs=1e-5)
    for frame in (9, 17, 30, 60):
        assert shown(frame)[0] == pytest.approx(baked[frame - 1], abs=1e-4)
    assert shown(99)[0][:, 2, 3] == pytest.approx([0.25] * 4, abs=2e-3)
    assert shown(17, 0.5)[0] == pytest.approx(baked[16:18].mean(0), abs=0.01)
    assert len(bpy.context.scene.objects) == 3

    assert bake()["bodies"] == 5
    assert shown(60)[0] == pytest.approx(baked[-1], abs=1e-4)
    bpy.ops.tumble.clear()
    bpy.context.scene.frame_set(1)
    assert everything() == before


def test_passive_instances_are_obstacles_that_stay_as_they_are():
    scatter(type="PASSIVE")
    bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, 3))
    lid = assign(bpy.context.object, scale=(6, 6, 0.2))
    bpy.ops.rigidbody.object_add()
    start = shown(1)[0]
    bake()
    assert shown(25)[0] == pytest.approx(start)
    assert 2.3 < lid.matrix_world.translation.z < 2.7


def test_a_collection_instance_keeps_each_mesh_and_its_material(scene):
    kit = bpy.data.collections.new("kit")
    for place, obj in enumerate([prototype("die", size=1), prototype("ball", "ico_sphere")]):
        obj.location = (3 * place, 0, 0)
        obj.data.materials.append(None)
        assign(obj.material_slots[0], link=("DATA", "OBJECT")[place], material=bpy.data.materials.new(obj.name))
        kit.objects.link(obj)
        scene.collection.objects.unlink(obj)
    bpy.ops.object.collection_instance_add(collection="kit", location=(0, 0, 5))
    bpy.context.object.tumble_instances.enabled = True
    kit.objects.link(bpy.data.objects.new("lamp", bpy.data.lights.new("lamp", "POINT")))
    kit.objects.link(assign(bpy.data.objects.new("proxy", obj.data), hide_render=True))
    bpy.context.object.pass_index = 7
    bake("has instances that are not meshes")
    assert bpy.data.objects["kit Instances"].pass_index == 7
    matrices, counts = shown(25)
    assert (sorted(counts), matrices[:, 2, 3].max() < 0.5) == ([8, 42], True)
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    assert {each.object.active_material.name for each in instances if each.is_instance} == {"die", "ball"}


@pytest.mark.parametrize("kind", ["EMITTER", "HAIR"])
def test_particles_become_bodies_at_their_birth(scene, kind):
    scene.rigidbody_world.point_cache.frame_end = 80
    floor()
    pebble = prototype("pebble", size=1)
    bpy.ops.mesh.primitive_plane_add(size=8, location=(0, 0, 1))
    source = bpy.context.object
    settings = source.modifiers.new("rain", "PARTICLE_SYSTEM").particle_system.settings
    assign(settings, type=kind, count=10, frame_end=20, normal_factor=3, particle_size=0.2, hair_length=1)
    assign(settings, render_type="OBJECT", instance_object=pebble, normal_factor=3 if kind == "EMITTER" else 0.25)
    source.tumble_instances.enabled = True
    theirs = [shown(frame)[0] for frame in range(1, 13)]
    checksum = bake()["checksum"]
    scene.frame_set(17)  # A jump spoils Blender's cache of the particles.
    assert bake()["checksum"] == checksum
    assert [len(shown(frame)[0]) for frame in range(1, 13)] == list(map(len, theirs))
    if kind == "EMITTER":
        assert np.sort(shown(12)[0][:, 2, 3]) == pytest.approx(np.sort(theirs[-1][:, 2, 3]), abs=0.05)
    assert shown(80)[0][:, 2, 3] == pytest.approx([0.1] * 10, abs=2e-3)
    assert source.visible_get()


def test_an_object_without_instances_gets_a_warning():
    scatter()
    prototype("bare").tumble_instances.enabled = True
    bake('"bare": has Tumble Instances, but shows no instance')


@pytest.mark.parametrize("fractures", [False, True])
def test_an_object_that_instances_its_child_stays_visible_unless_it_is_cut(fractures):
    source = assign(body("source"), instance_type="VERTS")
    child = assign(prototype("chip", size=0.1), parent=source, location=(0, 0, 0))
    assign(source.tumble_instances, enabled=True, collision_collections=[False] * 20)
    assign(source.tumble_fracture, enabled=fractures, pieces=4)
    before = everything()
    bake()
    assert (len(shown(1)[0]), source.visible_get(), child.visible_get()) == (8, not fractures, False)
    bpy.ops.tumble.clear()
    assert everything() == before


def test_a_copy_of_the_baked_instances_outlives_the_bake(scene):
    scatter()
    bake()
    expected = shown(20)[0]
    scene.collection.objects.link(bpy.data.objects["scatter Instances"].copy())
    bpy.ops.tumble.clear()
    bpy.data.objects.remove(bpy.data.objects["scatter"])
    assert shown(20)[0] == pytest.approx(expected)
