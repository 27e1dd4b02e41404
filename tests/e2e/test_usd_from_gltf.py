"""A glTF file's meshes, materials and skins in USD output."""

import base64
import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gltf_files import CUBE_POINTS, Baked, Gltf, turn
from harness import needs_openusd
from usd_stages import assert_follows, drawn, read_usd

pytestmark = needs_openusd

UVS = CUBE_POINTS[:, :2] * 0.5 + 0.25


def placed(matrix, points):
    return np.array(points) @ matrix[:3, :3].T + matrix[:3, 3]


def png(color):
    data = io.BytesIO()
    Image.new("RGB", (2, 2), color).save(data, "png")
    return data.getvalue()


def test_materials_become_preview_surfaces_with_their_images(tmp_path):
    gltf = Gltf()
    (tmp_path / "bump.png").write_bytes(png((128, 128, 255)))
    gltf.add("images", {"uri": "data:image/png;base64," + base64.b64encode(png("red")).decode()})
    gltf.add("images", {"uri": "bump.png"})
    gltf.add("images", {"uri": "gone.png"})
    gltf.json |= {"samplers": [{"wrapS": 33071}], "textures": [{"source": i, "sampler": 0} for i in range(3)]}
    moved = {"KHR_texture_transform": {"offset": [0.1, 0.2], "rotation": 0.5, "scale": [2, 3]}}
    pbr = {
        "baseColorFactor": [1, 0.5, 0.25, 1],
        "baseColorTexture": {"index": 0, "extensions": moved},
        "metallicRoughnessTexture": {"index": 0},
        "metallicFactor": 0.5,
    }
    others = {"normalTexture": {"index": 1}, "emissiveTexture": {"index": 2}, "alphaMode": "MASK"}
    gltf.add("materials", {"name": 'paint "red"', "pbrMetallicRoughness": pbr, **others})
    gltf.node("crate", [0, 2, 0], mesh=gltf.mesh(TEXCOORD_0=gltf.accessor(UVS)))
    gltf.json["meshes"][0]["primitives"][0]["material"] = 0
    gltf.node("painted", [5, 2, 0], mesh=gltf.mesh(COLOR_0=gltf.accessor(CUBE_POINTS + 0.5)))
    (tmp_path / "out").mkdir()
    baked = Baked(gltf, tmp_path, "--active", "*", "--to", 0.5, "-o", tmp_path / "out/out.usda")
    assert any("images[2] is left out" in warning for warning in baked.warnings)
    assert_follows(tmp_path / "out/out.usda", baked, range(16))

    meshes = drawn(tmp_path / "out/out.usda", 15)
    crate = meshes["/Bake/crate/shape"]
    assert np.allclose(crate["points"], placed(baked["crate"][15], CUBE_POINTS))
    surface = crate["surface"]
    color = surface["diffuseColor"]
    assert Path(color["file"]).read_bytes() == png("red")
    assert Path(surface["normal"]["file"]).parent == tmp_path / "out/textures"
    assert (color["scale"], color["wrapS"], color["wrapT"]) == ([1, 0.5, 0.25, 1], "clamp", "repeat")
    assert (color["sourceColorSpace"], surface["normal"]["sourceColorSpace"]) == ("sRGB", "raw")
    assert [surface[name]["output"] for name in ("roughness", "metallic", "opacity")] == ["g", "b", "a"]
    assert (surface["metallic"]["scale"][2], surface["opacityThreshold"]) == (0.5, 0.5)

    # Both formats must look up the same texel: each by the formula of its own specification.
    def rotation(angle):
        return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])

    in_gltf = UVS * [2, 3] @ rotation(-0.5).T + [0.1, 0.2]
    st = color["st"]
    in_usd = np.multiply(crate["primvars"]["st"], st["scale"]) @ rotation(np.radians(st["rotation"])).T
    assert np.allclose(in_usd + st["translation"], in_gltf * [1, -1] + [0, 1], atol=1e-6)
    painted = meshes["/Bake/painted/shape"]
    assert painted["surface"]["diffuseColor"]["varname"] == "displayColor"
    assert np.allclose(painted["primvars"]["displayColor"], (CUBE_POINTS + 0.5) * 0.8)


def test_shared_meshes_are_instances_and_meshes_that_are_no_bodies_keep_their_animation(tmp_path):
    gltf = Gltf()
    shape = gltf.mesh()
    for index in range(3):
        gltf.node(f"rock{index}", [2 * index, 2, 0], mesh=shape)
    truck = gltf.node("truck", [0, 0, 9], mesh=gltf.mesh(CUBE_POINTS * 2))
    gltf.node("cab", [0, 2, 0], truck, mesh=shape)
    gltf.animate(gltf.node("flag", [9, 0, 0], mesh=shape), "translation", {0: [9, 0, 0], 1: [9, 3, 0]})
    baked = Baked(gltf, tmp_path, "--active", "rock*", "--passive", "truck", "--to", 1, "-o", tmp_path / "out.usda")
    stage = assert_follows(tmp_path / "out.usda", baked, range(31))
    assert [stage["bodies"][f"rock{index}"]["number"] for index in range(3)] == [0, 1, 2]
    meshes = drawn(tmp_path / "out.usda", 15)
    assert np.allclose(meshes["/Bake/truck/shape1"]["points"], CUBE_POINTS + np.array([0, 2, 9]))
    assert np.allclose(meshes["/Bake/Set/flag/shape"]["points"], CUBE_POINTS + np.array([9, 1.5, 0]))


@pytest.mark.parametrize("is_rig", [True, False])
def test_a_skin_follows_the_baked_bones_as_usdskel_or_else_as_points(tmp_path, is_rig):
    gltf = Gltf()
    armature = gltf.node("armature", [1, 2, 3], scale=[0.3] * 3)
    hips = gltf.node("hips", None, armature)
    tail = gltf.node("tail", [0, 1, 0], hips)
    binds = np.array([np.eye(4), np.eye(4)])
    binds[1, 1, 3] = -1
    matrices = gltf.accessor(binds.swapaxes(1, 2).reshape(2, 16))
    skin = gltf.add("skins", {"name": "cat", "joints": [hips, tail], "inverseBindMatrices": matrices})
    upper = CUBE_POINTS[:, 1:2] * 0.5 + 0.5
    weights = np.hstack([1 - upper, upper, upper * 0, upper * 0])
    skinning = {"JOINTS_0": gltf.accessor([[0, 1, 0, 0]] * 8, "<u2"), "WEIGHTS_0": gltf.accessor(weights)}
    gltf.node("fur", [7, 7, 7], mesh=gltf.mesh(NORMAL=gltf.accessor([[1, 0, 0]] * 8), **skinning), skin=skin)
    gltf.morph(0, [[0, 0, 1]] * 8)
    gltf.animate(hips, "rotation", {0: turn([0, 0, 1], 0), 0.5: turn([0, 0, 1], np.pi / 2)})
    gltf.animate(3, "weights", {0: [0], 0.5: [1]})
    flags = ("--spring", "50") if is_rig else ("--passive", "fur")
    flags += ("--to", 0.5, "--usd-units", "cm", "--usd-up-axis", "z", "-o", tmp_path / "out.usdc")
    baked = Baked(gltf, tmp_path, *flags)
    read_usd(tmp_path / "out.usdc")

    (fur,) = drawn(tmp_path / "out.usdc", 15).values()
    assert fur["is_skinned"] == is_rig
    turned = np.array([[0, -0.3, 0, 1], [0.3, 0, 0, 2], [0, 0, 0.3, 3], [0, 0, 0, 1]])
    joints = [baked["cat/hips"][15], baked["cat/tail"][15] @ binds[1]] if is_rig else [turned, turned]
    assert np.allclose(joints[1], turned, atol=1e-3) != is_rig
    morphed = CUBE_POINTS + np.array([0, 0, 1])
    expected = placed(joints[0], morphed) * (1 - upper) + placed(joints[1], morphed) * upper
    assert np.allclose(np.array(fur["points"])[:, [0, 2, 1]] * [1, 1, -1] / 100, expected, rtol=0, atol=1e-5)
    if not is_rig:
        assert np.allclose(fur["normals"], [0, 0, 1], atol=1e-5)


def test_a_broken_texture_costs_the_textures_and_not_the_bake(tmp_path):
    gltf = Gltf()
    pbr = {"baseColorFactor": [1, 0.5, 0.25, 1], "baseColorTexture": {"index": -1}}
    gltf.node("crate", mesh=gltf.mesh())
    gltf.json["meshes"][0]["primitives"][0]["material"] = gltf.add("materials", {"pbrMetallicRoughness": pbr})
    baked = Baked(gltf, tmp_path, "--active", "crate", "--to", 0.1, "-o", tmp_path / "out.usda")
    assert any("plain colours: materials[0].pbrMetallicRoughness.baseColorTexture" in line for line in baked.warnings)
    assert drawn(tmp_path / "out.usda", 0)["/Bake/crate/shape"]["surface"]["diffuseColor"] == [1, 0.5, 0.25]
