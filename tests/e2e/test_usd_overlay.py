"""The layer that a bake puts over its stage."""

import json

import numpy as np
import pytest

from gltf_files import CUBE_FACES, CUBE_POINTS, Baked, inspect_gltf
from harness import ROOT, bake, needs_openusd, run
from usd_stages import (
    BODY,
    COLLIDER,
    assert_follows,
    convert,
    cube,
    drawn,
    floor,
    mesh,
    openusd,
    prim,
    read_usd,
    save,
    tuples,
)

pytestmark = needs_openusd

SPIN = ("vector3f physics:velocity = (50, 0, 20)", "vector3f physics:angularVelocity = (100, 200, 50)")
CENTIMETRES = {"metersPerUnit": 0.01, "upAxis": "Y"}


def scattered(name, parent, apis=(), **options):
    lines = (
        f"rel prototypes = </World/{parent}/{name}/rock>",
        "int[] protoIndices = [0, 0, 0]",
        "point3f[] positions = [(0, 0, 0), (90, 0, 0), (0, 0, 90)]",
        "quath[] orientations = [(1, 0, 0, 0), (0.5, 0.5, 0.5, 0.5), (0.8, 0.6, 0, 0)]",
        "float3[] scales = [(1, 1, 1), (1, 2, 1), (-1, 1, 1)]",
        "vector3f[] angularVelocities = [(0, 0, 90), (90, 0, 0), (0, 90, 0)]",
    )
    return prim(
        "PointInstancer", name, *lines, cube("rock", size=20, apis=apis, at=(5, 0, 0), turn=(0, 30, 0)), **options
    )


@pytest.mark.parametrize("extension", ["usda", "usdc"])
def test_bodies_are_where_the_matrices_say_under_any_parent(tmp_path, extension):
    def family(name, index, apis=(BODY, COLLIDER), **options):
        nested = cube("nested", *SPIN, size=20, apis=apis, at=(0, 60, 0))
        box = prim("Xform", "box", *SPIN, cube("geo", size=20, apis=apis[1:]), nested, apis=apis[:1], turn=(10, 20, 30))
        rocks = scattered("rocks", name, apis, at=(0, 0, 200))
        return prim("Xform", name, box, rocks, **{"at": (500 * index - 1000, 100, 0), **options})

    parents = [
        family("plain", 0),
        family("turned", 1, turn=(0, 40, 10), scale=(0.5, 0.5, 0.5)),
        family("stretched", 2, apis=(), turn=(30, 0, 0), scale=(1, 2, 1.5)),  # UsdPhysics allows no shear.
        family("mirrored", 3, scale=(-1, 1, 1)),
        family("moving", 4, at={101: (1000, 0, 0), 113: (1100, 90, 0)}, turn={101: (0, 0, 0), 113: (0, 80, 0)}),
        prim("class Xform", "asset", cube("inner", *SPIN, size=20)),
        prim("Xform", "instance", metadata="instanceable = true; references = </World/asset>", at=(0, 0, -500)),
    ]
    clock = {"startTimeCode": 101, "endTimeCode": 113}
    out = tmp_path / f"out.{extension}"
    picks = ("--active", "stretched/*", "--active", "stretched/box/nested")
    baked = Baked(save(tmp_path / "shot.usda", *parents, **CENTIMETRES, **clock), tmp_path, "-o", out, *picks)
    assert len(baked.ids) == 26
    stage = assert_follows(out, baked, range(101, 114))
    assert stage["facts"] == ["Y", 0.01, 24, 101, 113]


def test_time_codes_stay_those_of_the_stage_at_another_frame_rate_and_for_a_fetched_range(tmp_path, server):
    clock = {"timeCodesPerSecond": 48, "framesPerSecond": 24, "startTimeCode": 2002, "endTimeCode": 2026}
    path = save(tmp_path / "shot.usda", cube("box", *SPIN), **clock)
    baked = Baked(path, tmp_path, "--fps", 96, "-o", tmp_path / "out.usda")
    assert_follows(tmp_path / "out.usda", baked, 2002 + np.arange(49) / 2)
    baked = Baked(path, tmp_path)
    job = server.cli("submit", path).stdout.strip()
    assert (
        server.cli("fetch", job, "--source", path, "--frames", "1005:1008", "-o", tmp_path / "out.usda").returncode == 0
    )
    baked.matrices = baked.matrices[4:8]
    assert assert_follows(tmp_path / "out.usda", baked, range(2010, 2018, 2))["facts"][2:] == [48, 2010, 2016]


def test_the_layer_holds_only_motion_keeps_instancing_and_can_be_placed_again(tmp_path):
    flags = ("--active", "/Yard/Crates/*", "--active", "Rocks", "--usd-no-sublayer", "-o", tmp_path / "fx.usda")
    baked = Baked(ROOT / "examples/usd/yard.usda", tmp_path, *flags)
    text = (tmp_path / "fx.usda").read_text()
    assert [word for word in ("def ", "subLayers", "Floor", "Ball", "Wall") if word in text] == []
    read_usd(tmp_path / "fx.usda")

    header = '#usda 1.0\n(\ndefaultPrim = "Yard"\nmetersPerUnit = 0.01\nupAxis = "Y"\nstartTimeCode = 1001\n'
    layers = f"{header}subLayers = [@./fx.usda@, @{ROOT}/examples/usd/yard.usda@]\n)\n"
    (tmp_path / "shot.usda").write_text(layers + prim("over", "Yard", at=(100, 0, 0)))
    shifted = np.eye(4)
    shifted[0, 3] = 1
    stage = assert_follows(tmp_path / "shot.usda", baked, range(1001, 1061), shifted)
    assert stage["prims"]["/Yard/Crates/Crate0"]["is_instance"]
    assert drawn(tmp_path / "shot.usda", 1060)["/Yard/Crates/Crate0/Box"]["material"] == "/Yard/Crates/Crate0/Planks"


def painted_wall():
    """Its primvars are linear in the position, so any point of any piece must have the matching values."""
    corners = CUBE_POINTS[np.ravel(CUBE_FACES)]
    binds = {"apis": ["MaterialBindingAPI"]}
    family = ('uniform token elementType = "face"', 'uniform token familyName = "materialBind"', "int[] indices = [5]")
    return mesh(
        "geo",
        "rel material:binding = </World/plaster>",
        f'texCoord2f[] primvars:map1 = {tuples(corners[:, :2])} (interpolation = "faceVarying")',
        f'double[] primvars:wear = {CUBE_POINTS[:, 2].tolist()} (interpolation = "vertex")',
        'uniform token subsetFamily:materialBind:familyType = "nonOverlapping"',
        prim("GeomSubset", "top", *family, "rel material:binding = </World/tiles>", **binds),
        scale=(200, 20, 100),
        **binds,
    )


def test_pieces_replace_the_mesh_with_its_own_materials_and_primvars(tmp_path):
    asset = prim("class Xform", "asset", painted_wall())
    wall = prim(
        "Xform", "wall", metadata="instanceable = true; references = </World/asset>", at=(0, 0, 50), scale=(-1, 1, 1)
    )
    parts = (
        floor(apis=()),
        asset,
        prim("Xform", "house", wall, at=(30, 0, 0)),
        prim("Material", "plaster"),
        prim("Material", "tiles"),
    )
    path = save(tmp_path / "shot.usda", *parts, metersPerUnit=0.01)
    outputs = ("-o", tmp_path / "out.usdc", "-o", tmp_path / "out.glb")
    baked = Baked(path, tmp_path, "--fracture", "wall=8", "--material", "brick", "--anchor", "floor", *outputs)
    assert_follows(tmp_path / "out.usdc", baked, range(25))
    assert inspect_gltf(tmp_path / "out.glb")["errors"] == []
    meshes = drawn(tmp_path / "out.usdc", 0)
    assert all(name.startswith("/World/house/wall_pieces/piece") and "outside" in name for name in meshes)
    assert {mesh["material"] for mesh in meshes.values()} == {"/World/plaster", "/World/tiles"}
    for one in meshes.values():
        local = (np.array(one["points"]) - [30, 0, 50]) / [-200, 20, 100]
        assert np.allclose(np.column_stack([one["primvars"]["map1"], one["primvars"]["wear"]]), local, atol=1e-5)
        assert one["material"] == "/World/plaster" or np.allclose(local[:, 2], 0.5, atol=1e-5)


def test_primitives_and_instances_can_be_fractured(tmp_path):
    painted = cube(
        "block", "rel material:binding = </World/paint>", size=50, apis=["MaterialBindingAPI"], at=(0, -200, 0)
    )
    parts = (
        prim("Xform", "set", scattered("rocks", "set")),
        painted,
        prim("Material", "paint"),
        prim("Scope", "block_pieces"),
    )
    path = save(tmp_path / "shot.usda", *parts, **CENTIMETRES, endTimeCode=6)
    baked = Baked(path, tmp_path, "--fracture", "rocks=3", "--fracture", "block=3", "-o", tmp_path / "out.usda")
    stage = assert_follows(tmp_path / "out.usda", baked, range(7))
    assert set(stage["bodies"]) == set(baked.ids)  # The whole instances are gone.
    assert drawn(tmp_path / "out.usda", 0)["/World/block__pieces/piece0/outside"]["material"] == "/World/paint"


@pytest.mark.parametrize("edit", ["retime", "key", "no keys"])
def test_an_edited_scene_moves_the_passive_prims_that_were_edited(tmp_path, edit):
    door = mesh("door", at={0: (5, 0, 0), 24: (6, 0, 0)})
    path = save(tmp_path / "shot.usda", floor(apis=()), door, prim("Scope", "group", mesh("rock", at=(0, 0, 2))))
    convert(path, "--active", "group")
    scene = json.loads((tmp_path / "scene.json").read_text())
    scene["bodies"][0]["matrix"][14] = -1
    if edit == "retime":
        scene["settings"]["retime"] = [{"frame": 24, "time": 0.5}]
    elif edit == "key":
        scene["bodies"][1]["keys"][7]["matrix"][13] = 1
    else:
        del scene["bodies"][1]["keys"]
    scene["bodies"].append({"id": "extra", "shape": {"sphere": {"radius": 1}}, "position": [20, 0, 5]})
    baked = Baked(scene, tmp_path, "--source", path, "-o", tmp_path / "out.usda")
    assert any('has no prim for "extra"' in warning for warning in baked.warnings)
    baked.ids.pop()
    assert_follows(tmp_path / "out.usda", baked, range(25))


def test_a_bake_never_replaces_a_layer_of_its_stage(tmp_path):
    asset = save(tmp_path / "asset.usda", cube("box"))
    path = save(tmp_path / "shot.usda", prim("Xform", "prop", metadata="references = @./asset.usda@"))
    for layer in (path, asset):
        before = layer.read_bytes()
        done = run("bake", path, "-o", layer)
        assert (done.returncode, "is one of its layers" in done.stderr, layer.read_bytes()) == (2, True, before)
    (tmp_path / "a@b").mkdir()
    bake(path.rename(tmp_path / "shot@2.usda"), tmp_path / "a@b/out.usda")
    assert "/World/prop/box" in read_usd(tmp_path / "a@b/out.usda")["prims"]


def test_the_layer_keeps_the_metadata_of_the_root_and_blocks_a_stale_extents_hint(tmp_path):
    save(tmp_path / "asset_v2.usda", mesh("box", apis=[BODY, COLLIDER]))
    hint = "float3[] extentsHint = [(-1, -1, -1), (1, 1, 1)]"
    path = save(tmp_path / "shot.usda", prim("Xform", "prop", hint, metadata='references = @`"./asset_${TAKE}.usda"`@'))
    path.write_text(path.read_text().replace("(", '(\nexpressionVariables = {string TAKE = "v2"}', 1))
    baked = Baked(path, tmp_path, "-o", tmp_path / "out.usda")
    points = drawn(tmp_path / "out.usda", 24)["/World/prop/box"]["points"]  # usdchecker cannot follow an expression.
    assert np.allclose(points, CUBE_POINTS + baked.path("/World/prop/box")[-1])
    assert "extentsHint = None" in (tmp_path / "out.usda").read_text()


def test_the_pieces_of_the_default_prim_are_inside_it(tmp_path):
    bake(save(tmp_path / "wall.usda", mesh("geo")), tmp_path / "out.usda", "--fracture", "World=4")
    shot = save(tmp_path / "shot.usda", prim("Xform", "wall", metadata="references = @./out.usda@"))
    assert set(drawn(shot, 0)) == {f"/World/wall/geo_pieces/piece{piece}/outside" for piece in range(4)}


def test_a_layer_with_pieces_is_valid_without_its_stage(tmp_path):
    bake(ROOT / "examples/usd/yard.usda", tmp_path / "fx.usdc", "--fracture", "Wall=5", "--usd-no-sublayer", "--to", 42)
    assert b"Success" in openusd("usdchecker", "--strict", tmp_path / "fx.usdc")
