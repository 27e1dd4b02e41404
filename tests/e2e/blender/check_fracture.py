"""Bake cuts an object into pieces that look like it, glue holds bodies together, and Clear leaves nothing behind."""

from pathlib import Path
from typing import Any
from unittest.mock import ANY, MagicMock

import numpy as np
import pytest
from stage import assign, bake, body, empty, field, floor, key, last_position, play, reopen, snapshot
from tumble_blender.api import BVHTree, Floats, Json, Object, Scene, bpy
from tumble_blender.panel import FracturePanel

WEAK = 1e-4  # In megapascals: any landing breaks it.


def fractured(obj: Object, **settings: Any) -> Object:
    assign(obj.tumble_fracture, **{"enabled": True, "pieces": 12, **settings})
    return obj


def pieces_of(name: str) -> list[Object]:
    return [obj for obj in bpy.data.objects if obj.name.startswith(f"{name}/")]


def surface(obj: Object) -> dict[str, Any]:
    """Returns the triangles as they render at the current frame, in world space, by triangle and corner."""
    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    mesh, matrix = evaluated.to_mesh(), np.array(evaluated.matrix_world)
    mesh.calc_loop_triangles()
    if bpy.app.version < (4, 1):
        mesh.calc_normals_split()
    loops = np.array([triangle.loops for triangle in mesh.loop_triangles])
    points = np.array([mesh.vertices[loop.vertex_index].co for loop in mesh.loops])[loops]
    normals = np.array([loop.normal for loop in mesh.loops])[loops] @ np.linalg.inv(matrix[:3, :3])
    uvs = next(layer for layer in mesh.uv_layers if layer.active_render).data
    names = [slot.name for slot in evaluated.material_slots] or [""]
    return {
        "points": points @ matrix[:3, :3].T + matrix[:3, 3],
        "normals": normals,
        "uvs": np.array([corner.uv for corner in uvs])[loops],
        "generated": (points - obj.data.texspace_location) / obj.data.texspace_size,
        "materials": np.array([names[triangle.material_index] for triangle in mesh.loop_triangles]),
    }


def unit(vectors: Floats) -> Any:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def volume_and_center(*objects: Object) -> Floats:
    a, b, c = np.concatenate([surface(obj)["points"] for obj in objects]).swapaxes(0, 1)
    volumes = (np.cross(a, b) * c).sum(axis=1) / 6
    return np.array([volumes.sum(), *(volumes @ (a + b + c) / 4 / volumes.sum())])


def everything() -> Json:
    kinds = ("meshes", "materials", "collections")
    return snapshot() | {kind: {block.name: block.users for block in getattr(bpy.data, kind)} for kind in kinds}


@pytest.mark.parametrize("material", ["CONCRETE", "BRICK", "WOOD"])
def test_the_pieces_fill_the_object_wherever_it_is(scene: Scene, material: str) -> None:
    """The object is concave, and follows its parent from before the simulation starts until its release."""
    crate = fractured(body("crate [1]", (1, 2, 3)), material=material, focus=empty("focus", (2, 4, 6)))
    assign(crate, parent=empty("hand", scale=(2, 2, 2)), scale=(1, 0.5, 1.5), rotation_euler=(0.3, 0.2, 0.1))
    assign(crate.modifiers.new("tube", "WIREFRAME"), thickness=0.3)
    key(crate.parent, "rotation_euler", {1: (0, 0, 0), 10: (0, 0, 1)})
    key(crate.rigid_body, "kinematic", {10: True, 11: False})
    scene.rigidbody_world.point_cache.frame_start = 5
    expected = {}
    for frame in (1, 5, 9):
        scene.frame_set(frame)
        expected[frame] = volume_and_center(crate)
    bake()
    assert len(pieces_of(crate.name)) > 6
    assert (crate.hide_viewport, crate.hide_render) == (True, True)
    for frame, whole in expected.items():
        scene.frame_set(frame)
        assert volume_and_center(*pieces_of(crate.name)) == pytest.approx(whole, abs=1e-3)


@pytest.mark.parametrize(("mesh", "scale"), [("uv_sphere", (-1, 2, 1.5)), ("cube", (2, 1, -1))])
def test_outer_faces_keep_their_look_and_inner_ones_get_their_own(mesh: str, scale: tuple[float, ...]) -> None:
    vase = fractured(body("vase", (1, 2, 3), mesh), inside=bpy.data.materials.new("clay"))
    assign(vase, scale=scale, rotation_euler=(0.3, 0.2, 0.1))
    assign(vase.modifiers.new("finer", "SUBSURF"), subdivision_type="SIMPLE", levels=2 * (mesh == "cube"))
    for name in ("red", "blue"):
        vase.data.materials.append(bpy.data.materials.new(name))
    for face in vase.data.polygons:
        assign(face, material_index=face.index % 2, use_smooth=mesh == "uv_sphere")
    for corner in assign(vase.data.uv_layers.new(name="second"), active_render=True).data:
        corner.uv = (corner.uv.y**2, corner.uv.x**2)
    whole = surface(vase)
    points = whole["points"].reshape(-1, 3)
    tree = BVHTree.FromPolygons(points.tolist(), np.arange(len(points)).reshape(-1, 3).tolist())
    bake()
    for piece in map(surface, pieces_of("vase")):
        a, b, c = piece["points"].swapaxes(0, 1)
        areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
        inner = piece["materials"] == "clay"
        u, v, w = piece["uvs"][inner].swapaxes(0, 1)
        assert np.abs(np.cross(v - u, w - u)).sum() == pytest.approx(areas[inner].sum(), rel=1e-3)
        assert inner.any()
        for index in np.flatnonzero(~inner & (areas > 1e-5)):
            _, _, source, distance = tree.find_nearest(piece["points"][index].mean(axis=0))
            assert distance < 1e-4
            assert piece["materials"][index] == whole["materials"][source]
            weights = piece["points"][index] @ np.linalg.pinv(whole["points"][source])
            for name in ("uvs", "generated"):
                assert piece[name][index] == pytest.approx(weights @ whole[name][source], abs=2e-3), name
            assert unit(piece["normals"][index]) == pytest.approx(unit(weights @ whole["normals"][source]), abs=0.01)


def test_glass_shows_no_crack_until_it_lands(scene: Scene) -> None:
    floor()
    pane = assign(fractured(body("pane", (0, 0, 2)), material="GLASS", strength=WEAK), scale=(1, 0.2, -1))
    pane.rotation_euler = (0.2, 0.4, 0)
    bake()
    pieces, intact = pieces_of("pane"), bpy.data.objects["pane Intact"]
    for frame, shown in ((1, [intact]), (10, [intact]), (25, pieces)):
        scene.frame_set(frame)
        assert {obj for obj in (intact, *pieces) if not obj.hide_render} == set(shown)
        assert {obj for obj in (intact, *pieces) if obj.visible_get()} == set(shown)
        assert volume_and_center(*shown)[0] == pytest.approx(0.2, abs=1e-4)
    scene.frame_set(10)
    assert volume_and_center(intact)[3] == pytest.approx(2 - 9.81 / 2 * (9 / 24) ** 2, abs=0.02)


def test_a_second_bake_replaces_the_pieces_and_clear_removes_them(scene: Scene, tmp_path: Path) -> None:
    floor()
    crate = fractured(body("crate", (0, 0, 2)), strength=WEAK)
    key(crate, "color", {1: (1, 0, 0, 1)})
    crate.modifiers.new("edges", "BEVEL")
    fractured(body("pane", (3, 0, 2)), material="GLASS")
    assign(body("rider", (6, 0, 0)), parent=crate)
    key(crate, "location", {1: (0, 0, 2), 25: (0, 9, 2)})
    scene.collection.children.link(scene.rigidbody_world.collection)
    before, checksum = everything(), bake()["checksum"]
    bpy.data.materials["Tumble Inside"].roughness = 0.125
    baked = everything() | {"scene": ANY}  # The summary has the time that the bake took.
    assert bake()["checksum"] == checksum
    assert everything() == baked
    reopen(tmp_path)
    assert bake()["checksum"] == checksum
    assert bpy.data.materials["Tumble Inside"].roughness == 0.125
    reopen(tmp_path)
    assert last_position(bpy.data.objects["rider"]) == pytest.approx([6, 0, 0.5], abs=0.01)
    bpy.ops.tumble.clear()
    assert everything() == before


def test_clear_keeps_what_the_user_made_from_the_pieces(scene: Scene) -> None:
    crate = fractured(body("crate"))
    bake()
    copied, renamed, deleted = pieces_of("crate")[:3]
    panel = MagicMock()
    FracturePanel.draw(panel, MagicMock(scene=scene, object=copied))
    panel.layout.column().row().prop.assert_any_call(crate.tumble_fracture, "pieces")
    souvenir = assign(copied.copy(), name="souvenir")
    bpy.data.collections["crate Pieces"].objects.link(souvenir)
    renamed.name = "chip"
    with bpy.context.temp_override(selected_objects=[deleted]):
        bpy.ops.object.delete()
    bpy.ops.tumble.clear()
    assert set(bpy.data.objects) == set(scene.objects) == {crate, souvenir}
    assert set(bpy.data.meshes) == {crate.data, souvenir.data}
    assert list(bpy.data.actions) == [souvenir.animation_data.action]
    assert souvenir.data.materials[-1].name == "Tumble Inside"


def test_glue_holds_precut_pieces_to_a_passive_body_by_its_strength(scene: Scene) -> None:
    """A concrete beam of 2 m, made of two cubes, stresses its root with 0.28 MPa."""
    beam = [body("post", type="PASSIVE"), body("root", (1, 0, 0)), body("tip", (2, 0, 0))]
    outsider = body("outsider", (0, 1, 0))
    scene.tumble.glue_collection = bpy.data.collections.new("beam")
    bake("is the Glue collection, but has no rigid bodies")
    for obj in beam:
        scene.tumble.glue_collection.objects.link(obj)
    bake()
    assert last_position(beam[2]) == pytest.approx([2, 0, 0], abs=1e-3)
    assert last_position(outsider)[2] < -1
    scene.tumble.glue_strength = 0.1
    bake("own weight")
    assert last_position(beam[2])[2] < -1
    scene.tumble.glue_use_density = False
    bake()
    assert last_position(beam[2]) == pytest.approx([2, 0, 0], abs=1e-3)


def test_anchored_pieces_hang_from_a_passive_body() -> None:
    fractured(body("post", type="PASSIVE"))
    shelf = fractured(body("shelf", (1, 0, 0)), anchored=True)
    bake('"post": is not simulated, so it is not fractured')
    assert np.ptp(play(*pieces_of("shelf")), axis=0).max() < 1e-3
    shelf.tumble_fracture.anchored = False
    bake("is not simulated")
    assert (play(*pieces_of("shelf"))[-1, :, 2, 3] < -1).all()


def test_a_force_field_pushes_the_mass_of_the_material() -> None:
    assign(fractured(body("log"), material="WOOD"), scale=(2, 1, 1))
    field("FORCE", (-5, 0, 0), strength=24_000)
    bpy.context.scene.use_gravity = False
    bake()
    assert play(*pieces_of("log"))[-1, :, 0, 3].mean() > 0


@pytest.mark.parametrize("baked", [False, True])
def test_an_open_mesh_is_refused_and_nothing_is_lost(baked: bool) -> None:
    crate = fractured(body("crate"))
    if baked:
        bake()
    crate.vertex_groups.new(name="corner").add([0], 1, "REPLACE")
    assign(crate.modifiers.new("hole", "MASK"), vertex_group="corner", invert_vertex_group=True)
    before = everything()
    with pytest.raises(RuntimeError, match=r'^Error: "crate": Fracture needs a closed mesh.* near the point'):
        bpy.ops.tumble.bake()
    assert everything() == before
