"""Each collision shape has the position and size of its mesh."""

import math

import pytest
from stage import assign, bake, body, exported, floor, last_position, play
from tumble_blender.api import Matrix, Scene, bpy

KINDS = ["BOX", "SPHERE", "CAPSULE", "CYLINDER", "CONE", "CONVEX_HULL", "MESH"]


@pytest.mark.parametrize("offset", [(0, 0, 0), (2, 1, 3)])
def test_every_shape_rests_on_its_lowest_point(offset: tuple[float, float, float]) -> None:
    floor()
    bodies = [body(kind, (4 * at - 12, 0, 1.2 - 2 * offset[2]), collision_shape=kind) for at, kind in enumerate(KINDS)]
    for obj in bodies:
        obj.data.transform(Matrix.Translation(offset))
        obj.scale = (-2, 2, 2)
    bake()
    assert play(*bodies)[-1, :, 2, 3] == pytest.approx(1 - 2 * offset[2], abs=0.005)


@pytest.mark.parametrize(("kind", "reach"), [("BOX", 1.5), ("CYLINDER", 1.5), ("CAPSULE", 1 + 0.5 * 2**0.5)])
def test_a_tilted_shape_has_its_own_outline(kind: str, reach: float) -> None:
    floor()
    tilted = body("tilted", (0, 0, 2), collision_shape=kind)
    tilted.data.transform(Matrix.Diagonal((1, 1, 3, 1)))
    assign(tilted, rotation_euler=(math.pi / 4, 0, 0), lock_rotation=(True, True, True))
    bake()
    assert last_position(tilted)[2] == pytest.approx((reach + 0.5 * (kind != "CAPSULE")) / 2**0.5, abs=0.005)


def test_a_cone_points_up() -> None:
    floor()
    cone = body("cone", (0, 0, 1), collision_shape="CONE")
    assign(cone, rotation_euler=(math.pi / 2 + math.atan(0.5), 0, 0))
    bake()
    assert last_position(cone)[2] == pytest.approx(0.5 * math.sin(math.atan(0.5)), abs=0.005)


@pytest.mark.parametrize(("kind", "height"), [("MESH", 0.5), ("CONVEX_HULL", 2.5)])
def test_a_mesh_is_hollow_and_a_hull_is_not(kind: str, height: float) -> None:
    funnel = body("funnel", (0, 0, 1), "cone", type="PASSIVE", collision_shape=kind)
    assign(funnel, scale=(4, 4, -2))
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_mode(type="FACE")
    bpy.ops.mesh.select_face_by_sides(number=32, extend=False)
    bpy.ops.mesh.delete(type="ONLY_FACE")
    bpy.ops.object.mode_set(mode="OBJECT")
    ball = body("ball", (0, 0, 2.6), collision_shape="SPHERE")
    bake()
    assert last_position(ball)[2] == pytest.approx(height * 2**0.5 if kind == "MESH" else height, abs=0.01)


@pytest.mark.parametrize(("source", "top"), [("BASE", 0.5), ("DEFORM", 1), ("FINAL", 2)])
def test_the_mesh_source(source: str, top: float) -> None:
    stand = body("stand", type="PASSIVE", collision_shape="CONVEX_HULL", mesh_source=source)
    assign(stand.modifiers.new("lift", "DISPLACE"), direction="Z")
    repeat = assign(stand.modifiers.new("repeat", "ARRAY"), relative_offset_displace=(0, 0, 1))
    crate = body("crate", (0, 0, 2.6))
    assert last_position(crate)[2] == pytest.approx(top + 0.5, abs=0.05), "Blender itself differs"
    bake()
    assert last_position(crate)[2] == pytest.approx(top + 0.5, abs=0.005)
    assert repeat.show_viewport


def test_a_compound_parent_collides_as_its_children() -> None:
    floor()
    body("under", (0, 0, 0.5), type="PASSIVE")
    table = assign(body("table", (0, 0, 2.5), collision_shape="COMPOUND"), scale=(2, 2, 2))
    legs = [assign(body(f"leg{x}", (x, 0, -0.5)), parent=table) for x in (-1, 1)]
    assert bake()["ids"] == ["floor", "table", "under"]
    assert play(table, *legs)[-1, :, 2, 3] == pytest.approx([2, 1, 1], abs=0.005)


def test_equal_meshes_are_sent_once() -> None:
    rocks = [body(f"rock{x}", (2 * x, 0, 0), "ico_sphere", collision_shape="CONVEX_HULL") for x in range(4)]
    rocks[1].data = rocks[0].data
    rocks[3].data.vertices[0].co.z -= 0.1
    described = exported()
    assert [each["shape"]["ref"] for each in described["bodies"]] == ["rock0", "rock0", "rock0", "rock3"]
    assert len(described["shapes"]) == 2


@pytest.mark.parametrize("kind", ["BOX", "CYLINDER", "CONVEX_HULL", "MESH"])
def test_a_plane_is_a_floor(kind: str) -> None:
    assign(body("plane", mesh="plane", type="PASSIVE", collision_shape=kind), scale=(9, 9, 9))
    crate = body("crate", (0, 0, 1))
    bake()
    assert last_position(crate) == pytest.approx([0, 0, 0.5], abs=0.005)


@pytest.mark.parametrize(("center", "topples"), [("SHAPE", False), ("ORIGIN", True)])
def test_the_center_of_mass(scene: Scene, center: str, topples: bool) -> None:
    floor()
    crate = body("crate", (0, 0, 0.5))
    crate.data.transform(Matrix.Translation((1, 0, 0)))
    scene.tumble.center_of_mass = center
    bake()
    assert (last_position(crate)[2] < 0.4) == topples


@pytest.mark.parametrize(("tilt", "height"), [(0, 1.5), (math.pi / 4, 0.5 + 0.5 * 2**0.5), (math.pi / 2, 0.5)])
def test_a_stretched_capsule_keeps_round_ends(tilt: float, height: float) -> None:
    floor()
    pill = body("pill", (0, 0, 1.6), collision_shape="CAPSULE")
    assign(pill, scale=(1, 0.5, 3), rotation_euler=(tilt, 0, 0), lock_rotation=(True, True, True))
    bake()
    assert last_position(pill)[2] == pytest.approx(height, abs=0.005)
