"""glTF without physics: bodies that flags pick, animation, and skins."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from gltf_files import CUBE_POINTS, Baked, Gltf, inspect_gltf, turn
from harness import ROOT, bake, run


def quarry():
    gltf = Gltf()
    rock = gltf.mesh(CUBE_POINTS * [1, 0.4, 2] + [0, 1, 0])
    gltf.node("Floor", [0, -0.5, 0], mesh=gltf.mesh(), scale=[40, 1, 40])
    for x, name in enumerate(["Rock.1", "Rock.2", "Rock.2", ""]):
        gltf.node(name, [4 * x, 1, 0], mesh=rock)
    return gltf


@pytest.mark.parametrize(
    ("flags", "fallen"),
    [
        (["--active", "Rock*"], ["Rock.1", "Rock.2#2", "Rock.2#3"]),
        (["--passive", "Floor"], ["Rock.1", "Rock.2#2", "Rock.2#3", "node4"]),
        (["--active", "*", "--passive", "Floor", "--passive", "Rock.2"], ["Rock.1", "node4"]),
    ],
)
def test_flags_pick_nodes_by_name(tmp_path, flags, fallen):
    baked = Baked(quarry(), tmp_path, *flags)
    assert len(baked.ids) == 5
    assert [name for name in baked.ids if baked.path(name)[-1, 1] == pytest.approx(-0.8, abs=1e-3)] == fallen


@pytest.mark.parametrize(
    ("shape", "half"), [("box", 0.2), ("Sphere", 1), ("capsule", 0.5), ("cylinder", 0.5), ("mesh", 0.2)]
)
def test_a_shape_is_fitted_around_the_mesh(tmp_path, shape, half):
    baked = Baked(quarry(), tmp_path, "--active", "Rock*", "--shape", shape, "--shape", "Rock.2=hull")
    assert (baked["Rock.1"][-1] @ [0, 1, 0, 1])[1] == pytest.approx(half, abs=1e-3)
    assert baked.path("Rock.2#2")[-1, 1] == pytest.approx(-0.8, abs=1e-3)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], 'pick nodes with --active NAME or --passive NAME; its meshes are on "Floor", "Rock.1"'),
        (["--active", "rock"], '--active: no node is named "rock"; the file has "Floor", "Rock.1"'),
        (["--active", "*", "--shape", "cone"], '--shape: "cone" is not box'),
        (["--shape", "box"], "--shape needs --active or --passive"),
        (["--spring", "5"], "has no skin"),
        (["--radius", "0.1"], "has no skin"),
        (["--active", "*", "--animation", "Run"], '--animation: there is no "Run"'),
        (["--active", "*", "--fps", "0"], "--fps: "),
    ],
)
def test_a_wrong_flag_is_explained(tmp_path, flags, cause):
    done = run("validate", quarry().save(tmp_path / "quarry.glb"), *flags)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("flag", ["--spring=5", "--radius=0.1", "--stretchy"])
def test_gltf_flags_are_refused_for_other_scenes(flag):
    done = run("validate", ROOT / "examples/tentacle.json", flag)
    assert (done.returncode, "is not glTF" in done.stderr) == (2, True)


@pytest.mark.parametrize("interpolation", ["LINEAR", "STEP", "CUBICSPLINE"])
def test_keys_are_where_three_js_plays_the_animation(tmp_path, interpolation):
    gltf = quarry()
    arm = gltf.node("arm", [0, 9, 0])
    gltf.node("hand", [1, 0, 0], arm, mesh=0)
    paths = {
        "translation": [[0, 9, 0], [3, 9, 1], [0, 8, 0]],
        "rotation": [turn([0, 1, 0], 0), turn([1, 1, 0], 2), turn([0, 1, 3], 4)],
        "scale": [[1, 1, 1], [2, 1, 0.5], [1, 3, 1]],
    }
    for path, values in paths.items():
        spline = [(np.ones(len(value)) / 4, value, -np.ones(len(value)) / 2) for value in values]
        keys = dict(zip([0.21, 0.72, 1.53], spline if interpolation == "CUBICSPLINE" else values, strict=True))
        gltf.animate(arm, path, keys, interpolation, "Tumble")
    baked = Baked(gltf, tmp_path, "--active", "Rock.1", "--to", 2)
    played = [frame["hand"] for frame in inspect_gltf(tmp_path / "scene.glb", baked.times)["frames"]]
    assert abs(np.reshape(played, (-1, 4, 4)).swapaxes(1, 2) - baked["hand"]).max() < 1e-5


def test_an_animated_active_node_is_released_where_its_keys_end(tmp_path):
    gltf = Gltf()
    stone = gltf.node("stone", mesh=gltf.mesh())
    gltf.animate(stone, "translation", {0: [0, 0, 0], 1: [2, 0, 0]}, clip="throw")
    gltf.animate(stone, "translation", {0: [0, 0, 0], 1: [0, 0, 3]}, clip="other")
    baked = Baked(gltf, tmp_path, "--active", "stone", "--to", 2)
    assert baked.path("stone")[-1] == pytest.approx([4, -9.81 / 2, 0], abs=0.02)
    assert "choose with --animation" in baked.warnings[0]
    baked = Baked(gltf, tmp_path, "--active", "stone", "--to", 2, "--animation", "other", "--ground", -2)
    assert (baked.path("stone")[30, 2], baked.warnings) == (3, [])
    assert baked.path("stone")[-1, 1] > -2


def cat() -> Gltf:
    gltf = Gltf()
    joints = [gltf.node("hips")]
    for limb, x in (("tail", -1), ("ear", 1)):
        for i in range(3):
            joints.append(gltf.node(f"{limb}.{i}", [x, 0, 0], joints[-1] if i else joints[0]))
    gltf.add("skins", {"name": "cat", "joints": joints})
    gltf.animate(0, "translation", {0: [0, 0, 0], 0.2: [0, 0, 1]})
    return gltf


def test_springs_are_set_by_bone_name(tmp_path):
    def lags(*flags):
        baked = Baked(cat(), tmp_path, *flags)
        return [abs(baked.path(f"cat/{limb}.2") - baked.path("cat/hips"))[:, 2].max() for limb in ("tail", "ear")]

    tail, ear = lags()
    assert tail == pytest.approx(ear)
    assert tail > 0.2
    assert lags("--spring", "tail.0=100") == pytest.approx([tail, 0])
    assert lags("--rigid", "tail*") == pytest.approx([0, ear])
    stiff, default = lags("--spring", "100", "--spring", "tail.*=5000", "--damper", "tail.*=100")
    assert stiff < tail / 2 < default


def test_bones_collide_and_stretch_only_when_asked(tmp_path: Path) -> None:
    def rig(*flags: str) -> tuple[bool, dict[str, Any]]:
        done = run("convert", cat().save(tmp_path / "cat.glb"), *flags, "-o", tmp_path / "cat.json")
        assert (done.returncode, done.stderr) == (0, "")
        (only,) = json.loads((tmp_path / "cat.json").read_text())["rigs"]
        return only.get("stretchy", False), {bone["id"]: bone["radius"] for bone in only["bones"] if "radius" in bone}

    assert rig() == (False, {})
    assert rig("--stretchy") == (True, {})
    assert rig("--radius", "tail.1=0.1") == (False, {"tail.1": 0.1, "tail.2": 0.1})
    radii = {"ear.0": 0.2, "ear.1": 0.2, "ear.2": 0.05}
    assert rig("--radius", "0.2", "--radius", "ear.2=0.05", "--rigid", "tail.0") == (False, radii)


def test_stretchy_without_a_rig_gets_a_warning(tmp_path: Path) -> None:
    done = run("validate", quarry().save(tmp_path / "quarry.glb"), "--active", "Rock.1", "--stretchy")
    assert (done.returncode, "warning: --stretchy has no effect" in done.stderr) == (0, True)


@pytest.mark.parametrize("name", ["scene.json", "scene.txtpb", "scene.binpb"])
def test_a_converted_scene_has_the_same_bake(tmp_path, name):
    for source, flags in (
        (quarry().save(tmp_path / "a.glb"), ["--active", "R*"]),
        (ROOT / "examples/glued_wall.json", []),
    ):
        done = run("convert", source, *flags, "--to", 1, "-o", tmp_path / name)
        assert done.returncode == 0, done.stderr
        keys = [
            json.loads(run("validate", *scene, "--json").stdout)["bake_key"]
            for scene in ([source, *flags, "--to", 1], [tmp_path / name])
        ]
        assert keys[0] == keys[1]
    assert bake(tmp_path / name, tmp_path / "out.npy", "--fps", 10, "--substeps", 7)["steps"] == 70


def test_a_mesh_is_read_with_strides_sparse_values_morphs_and_fans(tmp_path):
    gltf = Gltf()
    full = 65535  # As a normalised 16-bit integer, this is 1.
    square = gltf.accessor([[0, 0, 0, 9], [full, 0, 0, 9], [full, full, 0, 9], [0, full, 0, 9]], "<u2")
    gltf.json["accessors"][square].update(type="VEC3", normalized=True)
    gltf.json["bufferViews"][-1]["byteStride"] = 8
    index, shift = (gltf.json["accessors"][gltf.accessor(*data)] for data in (([2], "<u2"), ([[0, 0, 4]],)))
    sparse = {"count": 1, "indices": index, "values": shift}
    lift = gltf.add("accessors", {"count": 4, "type": "VEC3", "componentType": 5126, "sparse": sparse})
    fan = {"attributes": {"POSITION": square}, "targets": [{"POSITION": lift}], "mode": 6}
    gltf.node("sheet", mesh=gltf.add("meshes", {"primitives": [fan], "weights": [0.5]}))
    done = run("convert", gltf.save(tmp_path / "a.glb"), "--passive", "sheet", "-o", tmp_path / "a.json")
    assert done.returncode == 0, done.stderr
    mesh = json.loads((tmp_path / "a.json").read_text())["shapes"]["mesh 0"]["mesh"]
    assert mesh == {"points": [0, 0, 0, 1, 0, 0, 1, 1, 2, 0, 1, 0], "triangles": [0, 1, 2, 0, 2, 3]}


def test_convert_names_its_formats(tmp_path):
    done = run("convert", ROOT / "examples/tentacle.json", "-o", tmp_path / "out.glb")
    assert (done.returncode, ".json, .txtpb, .binpb" in done.stderr, [*tmp_path.iterdir()]) == (2, True, [])
