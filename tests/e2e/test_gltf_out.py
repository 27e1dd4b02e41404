"""glTF output, checked with Khronos' validator and played with three.js."""

import base64
import json

import numpy as np
import pytest

from awkward_scene import SHAPES, awkward_scene, place_of
from gltf_files import CUBE_POINTS, Z_UP_TO_Y_UP, Baked, Gltf, Written, assert_plays, inspect_gltf, turn
from harness import bake, ball, drop, run

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


@pytest.mark.parametrize(("name", "up_axis", "offset"), [("a.glb", "z", 0), ("a.GLTF", "y", 0), ("a.glb", "z", 1e5)])
def test_every_shape_placement_and_id_arrives_upright(tmp_path, name, up_axis, offset):
    baked = Baked(awkward_scene(offset, up_axis=up_axis), tmp_path, "-o", tmp_path / name)
    turned = Z_UP_TO_Y_UP if up_axis == "z" else np.eye(4)
    seen = assert_plays(tmp_path / name, baked, turned)
    assert seen["warnings"] == []
    for body, (_, low, high, volume) in SHAPES.items():
        corners = np.sort((np.array([low, high]) + place_of(body, offset)) @ turned[:3, :3].T, axis=0)
        assert np.allclose(seen["bounds"][body], corners, rtol=0, atol=1e-5), body
        assert seen["volumes"][body] == pytest.approx(volume, rel=0.04), body


def test_quaternions_are_continuous_and_what_stands_still_has_no_keys(tmp_path):
    scene = drop(to=4)
    scene["bodies"].insert(0, ball("top", [5, 0, 0.25], angular_velocity=[0, 0, 40], friction=0))
    scene["bodies"] += [ball("asleep", [2, 0, 0.25], start_frozen=True), ball("post", [3, 0, 0], kind="passive")]
    bake(scene, tmp_path / "out.glb")
    written = Written(tmp_path / "out.glb")
    channels = written.channels()
    assert len(written.json["animations"]) == 1
    assert {name for name, _ in channels} == {"top", "ball"}
    assert [path for name, path in channels if name == "ball"] == ["translation"]
    assert channels["ball", "translation"][0][-1] < 2
    times, spins = channels["top", "rotation"]
    assert times[-1] == 4
    assert (spins[1:] * spins[:-1]).sum(axis=1).min() > 0.7
    assert len(written.json["meshes"]) == 2


@pytest.mark.parametrize("scene", [{}, drop(to=0)], ids=["no bodies", "one frame"])
def test_a_bake_in_which_nothing_moves_is_valid(tmp_path, scene):
    bake({"settings": {"to": 1}, **scene}, tmp_path / "out.glb")
    assert inspect_gltf(tmp_path / "out.glb")["errors"] == []
    assert "animations" not in Written(tmp_path / "out.glb").json


def parented_set():
    """Bodies under a stretched, turning parent, under a mirror, and under each other."""
    gltf = Gltf()
    cube = gltf.mesh()
    gltf.node("floor", [0, -0.5, 0], mesh=cube, scale=[30, 1, 30])
    crane = gltf.node("crane", [0, 2, 0], scale=[1, 2, 0.5], rotation=turn([0, 0, 1], 0.3))
    gltf.node("jib", [0, 3, 0], crane, mesh=cube)
    gltf.animate(crane, "rotation", {0: turn([0, 0, 1], 0.3), 1: turn([0, 1, 1], 1)})
    rock = gltf.node("rock sheared", [4, 0, 0], crane, mesh=cube, rotation=turn([1, 1, 0], 0.7))
    gltf.node("rock on rock", [2, 2, 0], rock, mesh=cube)
    mirror = gltf.node("mirror", [-4, 1, 0], scale=[-1, 1, 1])
    gltf.node(
        "rock mirrored", None, mirror, mesh=cube, matrix=[0, 0.6, 0.8, 0, 1, 0, 0, 0, 0, -0.8, 0.6, 0, 1, 2, 3, 1]
    )
    gltf.animate(gltf.node("camera"), "translation", {0: [0, 0, 0], 2: [0, 0, 8]})
    return gltf


PICKED = ("--active", "rock*", "--to", 2)


def test_parented_bodies_are_right_in_world_space_and_the_file_is_kept(tmp_path):
    gltf = parented_set()
    gltf.json["materials"] = [{"name": "slate", "extras": {"asset": 7}}]
    gltf.json["meshes"][0]["primitives"][0]["material"] = 0
    baked = Baked(gltf, tmp_path, *PICKED, "-o", tmp_path / "out.glb")
    assert baked.path("rock on rock")[-1, 1] < baked.path("rock on rock")[0, 1] - 1
    seen = assert_plays(tmp_path / "out.glb", baked)
    assert seen["frames"][30]["camera"][14] == pytest.approx(4)
    written = Written(tmp_path / "out.glb")
    assert written.data.startswith(gltf.data)
    assert [written.json[key] for key in ("meshes", "materials")] == [gltf.json["meshes"], gltf.json["materials"]]
    assert written.json["animations"][1:] == gltf.json["animations"]
    assert not {"floor", "jib"} & {name for name, _ in written.channels()}


def test_our_own_file_bakes_again_to_the_same_motion_and_one_clip(tmp_path):
    first = Baked(parented_set(), tmp_path, *PICKED, "-o", tmp_path / "first.gltf")
    again = Baked(tmp_path / "first.gltf", tmp_path, *PICKED, "-o", tmp_path / "again.glb")
    assert again.ids == first.ids
    assert abs(again.matrices[:10] - first.matrices[:10]).max() < 1e-9
    assert [clip["name"] for clip in Written(tmp_path / "again.glb").json["animations"]] == ["Tumble", "shot"]
    assert_plays(tmp_path / "again.glb", again)


def test_a_skin_keeps_its_mesh_and_gets_the_simulated_bones(tmp_path):
    gltf, joints = Gltf(), []
    for i in range(4):
        joints.append(gltf.node(f"bone{i}", [0, 0.5, 0], joints[-1] if joints else None))
    gltf.animate(joints[0], "rotation", {0: turn([0, 0, 1], 0), 0.3: turn([0, 0, 1], 1.2)})
    weights = {"JOINTS_0": gltf.accessor([[3, 0, 0, 0]] * 8, "<u2"), "WEIGHTS_0": gltf.accessor([[1, 0, 0, 0]] * 8)}
    gltf.node(
        "body", mesh=gltf.mesh(CUBE_POINTS, **weights), skin=gltf.add("skins", {"name": "tail", "joints": joints})
    )
    baked = Baked(gltf, tmp_path, "-o", tmp_path / "out.glb")
    assert_plays(tmp_path / "out.glb", baked, node_of=lambda name: name.removeprefix("tail/"))
    written = Written(tmp_path / "out.glb")
    assert written.json["skins"] == gltf.json["skins"]
    assert ("bone2", "rotation") in written.channels()


def test_files_beside_the_source_are_embedded(tmp_path):
    gltf = parented_set()
    gltf.json["images"] = [{"uri": "maps/wood%20grain.png"}, {"uri": "lost.png"}, {"uri": "set.bin"}]
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps/wood grain.png").write_bytes(PNG)
    (tmp_path / "set.bin").write_bytes(gltf.data)
    summary = bake(gltf.save(tmp_path / "set.gltf", "set.bin"), tmp_path / "out.glb", *PICKED)
    written = Written(tmp_path / "out.glb")
    assert written.view(written.json["images"][0]["bufferView"]) == PNG
    assert written.json["images"][1:] == gltf.json["images"][1:]
    assert [warning.partition(" is not embedded")[0] for warning in summary["warnings"]] == ["images[1]", "images[2]"]


def test_a_fetched_job_and_an_edited_scene_go_back_into_their_source(tmp_path, server):
    source = parented_set().save(tmp_path / "set.glb")
    bake(source, tmp_path / "direct.glb", *PICKED)
    job = server.cli("submit", source, *PICKED).stdout.strip()
    assert server.cli("fetch", job, "-o", tmp_path / "fetched.glb", "--source", source).returncode == 0
    assert (tmp_path / "fetched.glb").read_bytes() == (tmp_path / "direct.glb").read_bytes()

    assert run("convert", source, *PICKED, "-o", tmp_path / "set.json").returncode == 0
    scene = json.loads((tmp_path / "set.json").read_text())
    scene["bodies"].append(ball("extra", [50, 0, 0]))
    summary = bake(scene, tmp_path / "edited.glb", "--source", source)
    assert 'no node for "extra"' in summary["warnings"][0]
    assert Written(tmp_path / "edited.glb").channels().keys() == Written(tmp_path / "direct.glb").channels().keys()


@pytest.mark.parametrize(("up_axis", "cause"), [("y", 'no node for any body, such as "ball"'), ("z", "Y up")])
def test_a_source_of_another_scene_is_refused(tmp_path, up_axis, cause):
    source = parented_set().save(tmp_path / "set.glb")
    done = run("bake", "-", "-o", tmp_path / "out.glb", "--source", source, input=json.dumps(drop(up_axis=up_axis)))
    assert (done.returncode, cause in done.stderr, (tmp_path / "out.glb").exists()) == (2, True, False)
