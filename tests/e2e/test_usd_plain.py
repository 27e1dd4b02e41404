"""Stages without physics, composition, bad stages, and the commands that read a stage."""

import json
import shutil

import numpy as np
import pytest

from gltf_files import CUBE_POINTS, Baked
from harness import ROOT, bake, needs_openusd, run
from usd_stages import COLLIDER, convert, cube, floor, mesh, openusd, prim, save, tuples

pytestmark = needs_openusd

GROUND = floor(apis=())


def kinds(scene):
    return {name: body["kind"].removeprefix("KIND_").lower() for name, body in scene["bodies"].items()}


def test_flags_pick_prims_by_path_or_name_and_the_rest_get_the_other_kind(tmp_path):
    rocks = prim("Scope", "rocks", *(prim("Xform", f"rock{i}", mesh("geo"), at=(2 * i, 0, 1)) for i in range(2)))
    hidden = mesh("hidden", 'token visibility = "invisible"')
    path = save(tmp_path / "shot.usda", GROUND, rocks, hidden, mesh("door", at={0: (0, 5, 0), 9: (0, 6, 0)}))
    scene, warnings = convert(path, "--active", "/World/rocks/*")
    assert kinds(scene) == {"floor": "passive", "rocks/rock0": "active", "rocks/rock1": "active", "door": "passive"}
    assert (warnings, len(scene["shapes"])) == ("", 2)  # One hull for both rocks, and the door's mesh.
    assert kinds(convert(path, "--passive", "floor")[0]) == {
        "floor": "passive",
        "rocks/rock0/geo": "active",
        "rocks/rock1/geo": "active",
        "door": "passive",
    }
    scene, _ = convert(
        path, "--active", "rock?", "--active", "door", "--passive", "rock1", "--passive", "hidden", "--shape", "sphere"
    )
    assert kinds(scene) == {"rocks/rock0": "active", "rocks/rock1": "passive", "hidden": "passive", "door": "active"}
    assert scene["bodies"]["door"]["release_time"] == 9 / 24
    assert scene["bodies"]["door"]["shape"] == {"sphere": {"radius": 0.5}}


def test_an_asset_collides_as_its_proxy_and_is_one_body(tmp_path):
    render = mesh("render", 'uniform token purpose = "render"', scale=(3, 3, 3))
    asset = prim("Xform", "statue", render, mesh("proxy", 'uniform token purpose = "proxy"'), at=(0, 0, 2))
    baked = Baked(save(tmp_path / "shot.usda", GROUND, asset), tmp_path, "--passive", "floor")
    assert baked.ids == ["/World/floor", "/World/statue"]
    assert baked.path("/World/statue")[-1, 2] == pytest.approx(0.5, abs=2e-3)


@pytest.mark.parametrize("extension", ["usda", "usdc", "usd", "usdz", "USDA"])
def test_references_variants_payloads_and_instances_compose_in_every_format(tmp_path, extension):
    sizes = "\n".join(f'"{name}" {{\n{cube("shape", size=size)}\n}}' for name, size in (("small", 1), ("large", 2)))
    save(
        tmp_path / "asset.usda",
        prim("Xform", "prop", f'variantSet "size" = {{\n{sizes}\n}}', metadata='variantSets = "size"'),
    )
    arcs = {"small": "references", "large": "payload"}
    users = [
        prim(
            "Xform",
            name,
            at=(3 * index, 0, 2),
            metadata=f"""instanceable = true
            {arc} = @./asset.usda@</World/prop>
            variants = {{string size = "{name}"}}""",
        )
        for index, (name, arc) in enumerate(arcs.items())
    ]
    text, path = save(tmp_path / "text.usda", floor(), *users), tmp_path / f"a shot é.{extension}"
    if extension == "usdz":
        openusd(
            "python",
            "-c",
            "import sys; from pxr import UsdUtils; UsdUtils.CreateNewUsdzPackage(*sys.argv[1:])",
            text,
            path,
        )
        (tmp_path / "asset.usda").unlink()
    elif extension == "USDA":
        text.rename(path)
    else:
        openusd("usdcat", text, "-o", path)
    baked = Baked(path, tmp_path, "-o", tmp_path / "out.usda")
    assert baked.ids == ["/World/floor", "/World/small/shape", "/World/large/shape"]
    assert baked.matrices[-1, 1:, 2, 3] == pytest.approx([0.5, 1], abs=2e-3)


def skinned_lift():
    """A joint lifts it by 1 in a second, and a blend shape by 0.5 more."""
    identity = "((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))"
    animation = prim(
        "SkelAnimation",
        "animation",
        'uniform token[] joints = ["root"]',
        "float3[] translations.timeSamples = {0: [(0, 0, 0)], 24: [(0, 0, 1)]}",
        "quatf[] rotations = [(1, 0, 0, 0)]",
        "half3[] scales = [(1, 1, 1)]",
        'uniform token[] blendShapes = ["swell"]',
        "float[] blendShapeWeights.timeSamples = {0: [0], 24: [1]}",
    )
    binding = {"apis": ["SkelBindingAPI"]}
    rests = [f"uniform matrix4d[] {kind}Transforms = [{identity}]" for kind in ("bind", "rest")]
    source = "rel skel:animationSource = </World/lift/skeleton/animation>"
    skeleton = prim("Skeleton", "skeleton", 'uniform token[] joints = ["root"]', *rests, source, animation, **binding)
    skin = mesh(
        "skin",
        "rel skel:skeleton = </World/lift/skeleton>",
        'int[] primvars:skel:jointIndices = [0] (interpolation = "constant")',
        'float[] primvars:skel:jointWeights = [1] (interpolation = "constant")',
        'uniform token[] skel:blendShapes = ["swell"]',
        "rel skel:blendShapeTargets = </World/lift/skin/swell>",
        prim("BlendShape", "swell", f"uniform vector3f[] offsets = {tuples([(0, 0, 0.5)] * 8)}"),
        at=(9, 9, 9),  # A skinned mesh is placed by its skeleton alone.
        **binding,
    )
    return prim("SkelRoot", "lift", skeleton, skin)


def lifting_instancer(*lines, **options):
    content = ("rel prototypes = </World/lift/shape>", "int[] protoIndices = [0]", *lines, mesh("shape", **options))
    return prim("PointInstancer", "lift", *content)


LIFTED = CUBE_POINTS + np.array([0, 0, 1.5])
LIFTS = {
    "transform": mesh("lift", at={0: (0, 0, 0), 24: (0, 0, 1.5)}),
    "child": prim("Xform", "lift", mesh("platform", at={0: (0, 0, 0), 24: (0, 0, 1.5)})),
    "points": mesh(
        "lift",
        f"point3f[] points.timeSamples = {{0: {tuples(CUBE_POINTS)}, 24: {tuples(LIFTED)}}}",
    ),
    "skin": skinned_lift(),
    "spline under samples": prim(
        "Xform",
        "lift",
        mesh(
            "geo",
            "double xformOp:translateZ.spline = {\n0: 0; post linear,\n24: 1.49; post held,\n}",
            'uniform token[] xformOpOrder = ["xformOp:translateZ"]',
        ),
        at={0: (0, 0, 0), 12: (0, 0, 0.01)},
    ),
    "prototype": lifting_instancer("point3f[] positions = [(0, 0, 0)]", at={0: (0, 0, 0), 24: (0, 0, 1.5)}),
    "velocities": lifting_instancer(
        "point3f[] positions.timeSamples = {0: [(0, 0, 0)]}", "vector3f[] velocities.timeSamples = {0: [(0, 0, 1.5)]}"
    ),
    "instance": lifting_instancer("point3f[] positions.timeSamples = {0: [(0, 0, 0)], 24: [(0, 0, 1.5)]}"),
}


@pytest.mark.parametrize("lift", LIFTS.values(), ids=LIFTS)
@pytest.mark.parametrize("flags", [(), ("--passive", "lift")], ids=["rest", "named"])
def test_whatever_is_animated_lifts_a_box(tmp_path, lift, flags):
    path = save(tmp_path / "shot.usda", lift, cube("box", size=0.2, apis=(), at=(0, 0, 0.6)))
    baked = Baked(path, tmp_path, "--active", "box", *flags)
    assert baked.warnings == []
    assert baked.path("/World/box")[-1] == pytest.approx([0, 0, 2.1], abs=5e-3)


def test_without_a_time_range_the_bake_lasts_as_long_as_the_animation(tmp_path):
    path = save(
        tmp_path / "shot.usda", mesh("door", at={0: (0, 0, 0), 120: (1, 0, 0)}), startTimeCode=None, endTimeCode=None
    )
    assert convert(path, "--passive", "door")[0]["settings"]["to_time"] == 5
    scene, _ = convert(path, "--passive", "door", "--to", 1, "--fps", 10)
    assert len(scene["bodies"]["door"]["keys"]) == 12


BAD_STAGES = {
    "missing reference": ([prim("Xform", "a", metadata="references = @./gone.usda@")], {}, "gone.usda"),
    "missing payload": ([prim("Xform", "a", metadata="payload = @./gone.usda@")], {}, "gone.usda"),
    "missing in an instance": (
        [prim("Xform", "a", metadata="instanceable = true; references = @./asset.usda@")],
        {},
        "gone.usda",
    ),
    "missing prim": ([prim("Xform", "a", metadata="references = </Gone>")], {}, "</Gone>"),
    "syntax": (["def Cube {"], {}, "Expected"),
    "topology": ([mesh("a", faces=[(0, 1, 9)])], {}, "/World/a: is not a valid mesh"),
    "not a number": ([mesh("a", points=CUBE_POINTS * np.nan)], {}, "/World/a: has a point that is not a finite"),
    "transform": ([mesh("a", at=(np.inf, 0, 0))], {}, "/World/a: its transform"),
    "units": ([], {"metersPerUnit": 0}, "metersPerUnit: must be above 0"),
    "prototype": ([prim("PointInstancer", "a", "rel prototypes = </Gone>")], {}, "its prototype /Gone does not exist"),
}


@pytest.mark.parametrize(("prims", "metadata", "cause"), BAD_STAGES.values(), ids=BAD_STAGES)
def test_a_broken_stage_gives_status_2_and_the_cause(tmp_path, prims, metadata, cause):
    save(tmp_path / "asset.usda", prim("Xform", "inner", metadata="references = @./gone.usda@"))
    path = save(tmp_path / "shot.usda", mesh("rock"), *prims, **metadata)
    done = run("bake", path, "--active", "rock", "-o", tmp_path / "out.npy")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert done.stderr.startswith(f"tumble: {path}: ")
    assert cause in done.stderr
    assert not (tmp_path / "out.npy").exists()


def test_a_damaged_file_or_a_missing_sublayer_gives_status_2(tmp_path):
    openusd("usdcat", save(tmp_path / "shot.usda", cube("box")), "-o", tmp_path / "whole.usdc")
    files = {
        "cut.usdc": (tmp_path / "whole.usdc").read_bytes()[:300],
        "empty.usd": b"",
        "marked.usda": b"\xef\xbb\xbf#usda 1.0\n",
        "other.usdz": b"not a package",
        "layers.usda": b"#usda 1.0\n(\nsubLayers = [@./gone.usda@, @./shot.usda@]\n)\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    for name in [*files, "absent.usd"]:
        done = run("validate", tmp_path / name)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "say what moves with --active"),
        (("--active", "boulder"), 'no prim is named "boulder"; the stage has /World, /World/rock'),
        (("--active", "rock", "--shape", "blob"), '"blob" is not box'),
        (("--fracture", "rock=few"), '"few" is not a whole number'),
        (("--fracture", "rock=5", "--material", "cheese"), '"cheese" is not concrete'),
        (("--active", "rock", "--spring", "5"), "is not glTF"),
        (("--active", "rock", "--usd-units", "cm"), "keeps its units"),
    ],
)
def test_a_bad_flag_gives_status_2_and_the_cause(tmp_path, flags, cause):
    done = run("bake", save(tmp_path / "shot.usda", mesh("rock")), *flags, "-o", tmp_path / "out.usda")
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_submit_and_batch_read_a_stage_and_a_changed_layer_is_baked_again(tmp_path, server):
    shutil.copytree(ROOT / "examples/usd", tmp_path / "set")
    yard, flags = tmp_path / "set/yard.usda", ("--active", "Crate?", "--to", 42)
    checksum = bake(yard, tmp_path / "local.usda", *flags)["checksum"]
    job = server.cli("submit", yard, *flags).stdout.strip()
    fetched = server.cli("fetch", job, "--source", yard, "-o", tmp_path / "fetched.usda", "--json")
    assert json.loads(fetched.stdout)["checksum"] == checksum
    assert (tmp_path / "fetched.usda").read_text() == (tmp_path / "local.usda").read_text()

    batch = ("batch", yard, "-o", tmp_path / "takes", "--format", "usdc", *flags)
    assert run(*batch).returncode == 0
    assert (tmp_path / "takes/yard.usdc").read_bytes().startswith(b"PXR-USDC")
    assert run(*batch, "--pending").stdout.strip() == ""
    assert run(*batch, "--pending", "--usd-no-sublayer").stdout.strip() != ""
    with (tmp_path / "set/crate.usda").open("a") as layer:
        layer.write("# Changed.\n")
    assert run(*batch, "--pending").stdout.strip() != ""


def test_an_object_stays_whole_if_its_mesh_repeats_its_name_and_meshes_in_a_group_do_not(tmp_path):
    table = prim("Xform", "table", mesh("tableShape"), prim("Xform", "leg", mesh("leg"), at=(0, 0, -1)))
    rocks = prim("Xform", "rocks", mesh("rock1", at=(5, 0, 0)), mesh("rock2", at=(9, 0, 0)))
    scene, warnings = convert(save(tmp_path / "shot.usda", table, rocks), "--active", "table*", "--active", "rock*")
    assert ([*scene["bodies"]], warnings) == (["table", "rocks/rock1", "rocks/rock2"], "")


def test_a_proxy_stands_in_only_for_its_own_asset(tmp_path):
    render, proxy = (mesh(purpose, f'uniform token purpose = "{purpose}"') for purpose in ("render", "proxy"))
    assets = {"cup": [render], "jar": [render], "statue": [render, proxy, mesh("plinth")]}
    props = prim("Xform", "props", *(prim("Xform", name, *content) for name, content in assets.items()))
    path = save(tmp_path / "shot.usda", GROUND, props)
    assert [*convert(path, "--passive", "floor")[0]["bodies"]] == [
        "floor",
        "props/cup/render",
        "props/jar/render",
        "props/statue",
    ]
    parts = convert(path, "--passive", "props")[0]["bodies"]["props"]["shape"]["compound"]["parts"]
    assert len(parts) == 4


def test_what_appears_later_collides_with_a_warning_and_what_resets_its_transform_is_no_part(tmp_path):
    appears = mesh("shelf", 'token visibility.timeSamples = {0: "invisible", 5: "inherited"}')
    fixed = mesh("post", 'uniform token[] xformOpOrder = ["!resetXformStack!"]')
    scene, warnings = convert(
        save(tmp_path / "shot.usda", appears, prim("Xform", "cart", mesh("geo"), fixed)), "--active", "cart"
    )
    assert kinds(scene) == {"shelf": "passive", "cart": "active", "cart/post": "passive"}
    assert "/World/shelf: its visibility is animated" in warnings


def test_flags_set_a_static_collider_in_motion_and_name_what_does_not_collide(tmp_path):
    path = save(tmp_path / "shot.usda", floor(), mesh("wall", apis=[COLLIDER], at=(0, 0, 0.5)), mesh("rug"))
    scene, warnings = convert(path, "--fracture", "wall=5")
    assert kinds(scene) == {"floor": "passive", "wall": "active"}
    assert "/World/rug: the stage has physics" in warnings
