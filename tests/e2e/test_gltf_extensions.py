"""The glTF extensions that change geometry or motion, other than those for physics."""

import json
import subprocess

import numpy as np
import pytest

from gltf_files import CUBE_POINTS, INSTANCING, PHYSICS, POINTER, Baked, Gltf, Written, inspect_gltf, turn
from harness import PATIENCE, run

G = 9.81
DRACO, MESHOPT = "KHR_draco_mesh_compression", "EXT_meshopt_compression"
COMPRESSORS = {
    DRACO: ["draco_transcoder"],
    MESHOPT: ["gltfpack", "-kn", "-c"],
    f"{MESHOPT} with filters": ["gltfpack", "-kn", "-cc", "-vpn"],
}


def kinematic(node):
    return f"/nodes/{node}/extensions/{PHYSICS}/motion/isKinematic"


def plain_drop():
    gltf = Gltf()
    gltf.node("floor", [0, -0.5, 0], mesh=gltf.mesh(CUBE_POINTS * [20, 1, 20]))
    gltf.node("rock", [0, 2, 0], mesh=gltf.mesh(CUBE_POINTS * [1, 0.6, 2]))
    return gltf


@pytest.mark.parametrize(
    ("name", "owner", "status"),
    [
        ("VENDOR_bent_space", "nodes", 2),
        ("VENDOR_unheard_of", None, 2),
        ("VENDOR_glitter", "materials", 0),
        ("KHR_texture_basisu", None, 0),
        ("KHR_lights_punctual", "nodes", 0),
    ],
)
def test_an_unknown_required_extension_is_refused_unless_it_is_about_looks(tmp_path, name, owner, status):
    gltf = plain_drop()
    gltf.json |= {"materials": [{}], "extensionsUsed": [name]}
    if owner:
        gltf.json[owner][0]["extensions"] = {name: {}}
    assert run("validate", gltf.save(tmp_path / "a.glb"), "--active", "rock").returncode == 0
    gltf.json["extensionsRequired"] = [name]
    done = run("validate", gltf.save(tmp_path / "a.glb"), "--active", "rock")
    assert (done.returncode, f'requires the extension "{name}"' in done.stderr) == (status, status == 2)


def pillars():
    gltf = Gltf()
    node = gltf.node("pillar", [0, 0, 1], mesh=gltf.mesh(), collider={"geometry": {"mesh": 0}})
    gltf.instance(node, TRANSLATION=[[3, 0, 0], [6, 1, 0]], SCALE=[[1, 4, 1], [3, 1, 1]])
    for x in (0, 3, 7):
        gltf.node(f"ball{x}", [x, 4, 1], motion={}, collider=gltf.collider("sphere"))
    return gltf


def test_each_instance_collides_and_scenery_stays_instanced(tmp_path):
    gltf = pillars()
    baked = Baked(gltf, tmp_path, "-o", tmp_path / "out.glb")
    assert baked.path("ball0")[-1, 1] < -5
    assert [baked.path(name)[-1, 1] for name in ("ball3", "ball7")] == pytest.approx([2.5, 2], abs=2e-3)
    written = Written(tmp_path / "out.glb").json
    assert (len(written["nodes"]), written["nodes"][0]) == (4, gltf.json["nodes"][0])
    assert inspect_gltf(tmp_path / "out.glb")["errors"] == []


def test_instances_that_are_simulated_become_nodes(tmp_path):
    gltf = plain_drop()
    gltf.instance(1, TRANSLATION=[[0, 0, 0], [4, 0, 0]], ROTATION=[turn([1, 0, 0], 0), turn([0, 0, 1], np.pi / 2)])
    baked = Baked(gltf, tmp_path, "--active", "rock*", "-o", tmp_path / "out.glb")
    assert len(baked.ids) == 3
    assert baked.matrices[-1, 1:, :2, 3] == pytest.approx(np.array([[0, 0.3], [4, 0.5]]), abs=2e-3)
    written = Written(tmp_path / "out.glb").json
    assert INSTANCING not in json.dumps(written)
    assert {channel["target"]["node"] for channel in written["animations"][0]["channels"]} == {2, 3}
    assert inspect_gltf(tmp_path / "out.glb")["errors"] == []


@pytest.mark.parametrize("tie", [None, "child", "joint", "animation"])
def test_instances_with_a_motion_are_one_body_if_something_counts_on_that(tmp_path, tie):
    gltf = Gltf()
    node = gltf.node("crate", mesh=gltf.mesh(), motion={}, collider=gltf.collider("box"))
    gltf.instance(node, TRANSLATION=[[-2, 0, 0], [2, 0, 0]])
    if tie == "child":
        gltf.node("lid", [0, 1, 0], node, collider=gltf.collider("box"))
    elif tie == "joint":
        weld = gltf.shared("physicsJoints", {"limits": [{"linearAxes": [0, 1, 2], "min": 0, "max": 0}]})
        gltf.node("hook", joint={"connectedNode": node, "joint": weld})
    elif tie == "animation":
        gltf.animate(node, "translation", {0: [0, 0, 0], 1: [0, 1, 0]})
    baked = Baked(gltf, tmp_path, "--to", 1)
    heights = {None: [-G / 2] * 2, "child": [-G / 2], "joint": [0], "animation": [1]}[tie]
    assert (baked.matrices[-1, :, 1, 3], baked.warnings) == (pytest.approx(heights, abs=0.01), [])


def test_instances_morph_with_their_node(tmp_path):
    gltf = pillars()
    gltf.morph(0, np.tile([0, 0.25, 0], (8, 1)))
    gltf.animate(0, "weights", {0: [0], 1: [1]})
    baked = Baked(gltf, tmp_path, "-o", tmp_path / "out.glb")
    assert [baked.path(name)[-1, 1] for name in ("ball3", "ball7")] == pytest.approx([3.5, 2.25], abs=2e-3)
    assert inspect_gltf(tmp_path / "out.glb")["errors"] == []


def test_a_pointer_moves_a_node_as_a_channel_does(tmp_path):
    def bake(by_pointer):
        gltf = Gltf()
        lift = gltf.node("lift", collider=gltf.collider("box"))
        gltf.node("rider", [0, 1, 0], motion={}, collider=gltf.collider("box"))
        target = (None, f"/nodes/{lift}/translation") if by_pointer else (lift, "translation")
        gltf.animate(*target, {0: [0, 0, 0], 4: [0, 2, 0]})
        return Baked(gltf, tmp_path)

    baked = bake(True)
    assert baked.path("rider")[-1, 1] == pytest.approx(3, abs=2e-3)
    assert baked.summary["checksum"] == bake(False).summary["checksum"]


def test_a_pointer_to_is_kinematic_releases_a_body_and_takes_it_back(tmp_path):
    gltf = Gltf()
    thrown, held = (
        gltf.node(name, [0, 0, z], motion={"isKinematic": True}, collider=gltf.collider("sphere"))
        for name, z in (("thrown", 0), ("held", 5))
    )
    gltf.animate(thrown, "translation", {0: [0, 0, 0], 3: [6, 0, 0]})
    for node in (thrown, held):
        gltf.animate(None, kinematic(node), {0: 1, 1: 0, 2: 1}, "STEP")
    baked = Baked(gltf, tmp_path)
    assert baked.warnings == []
    assert baked.path("thrown")[[30, 45, 90], :2] == pytest.approx(np.array([[2, 0], [3, -G / 8], [6, 0]]), abs=0.01)
    assert baked.path("held")[[30, 45, 90], 1] == pytest.approx([0, -G / 8, -G / 2], abs=0.02)


def test_a_pointer_moves_the_target_of_a_drive(tmp_path):
    gltf = Gltf()
    cube = gltf.node("cube", motion={"gravityFactor": 0}, collider=gltf.collider("box"))
    drive = {"type": "linear", "mode": "acceleration", "axis": 0, "stiffness": 400, "damping": 40}
    gltf.node("rail", joint={"connectedNode": cube, "joint": gltf.shared("physicsJoints", {"drives": [drive]})})
    gltf.animate(None, f"/extensions/{PHYSICS}/physicsJoints/0/drives/0/positionTarget", {0: 0.5, 1: -2}, "STEP")
    assert Baked(gltf, tmp_path, "--to", 2).path("cube")[[29, 60], 0] == pytest.approx([0.5, -2], abs=1e-3)


def test_any_other_pointer_into_physics_gets_a_warning(tmp_path):
    gltf = pillars()
    mass = f"/nodes/1/extensions/{PHYSICS}/motion/mass"
    gltf.json["materials"] = [{}]
    gltf.animate(None, mass, {0: 1, 1: 2})
    gltf.animate(None, "/materials/0/alphaCutoff", {0: 0, 1: 1})
    gltf.json["extensionsRequired"] = [POINTER]
    (warning,) = Baked(gltf, tmp_path, "--to", 0.2).warnings
    assert warning.startswith(f'"{mass}" is animated')


def compressed(kind, folder):
    source, packed = plain_drop().save(folder / "plain.glb"), folder / "packed.glb"
    subprocess.run([*COMPRESSORS[kind], "-i", source, "-o", packed], timeout=PATIENCE, check=True)
    assert kind.split()[0] in Written(packed).json["extensionsRequired"]
    return packed


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_a_compressed_mesh_collides_and_stays_compressed(tmp_path, kind):
    packed = compressed(kind, tmp_path)
    baked = Baked(packed, tmp_path, "--active", "rock", "-o", tmp_path / "out.glb")
    assert baked.path("rock")[-1] == pytest.approx([0, 0.3, 0], abs=0.02)
    written = Written(tmp_path / "out.glb")
    assert written.json["meshes"] == Written(packed).json["meshes"]
    again = Baked(tmp_path / "out.glb", tmp_path, "--active", "rock")
    assert again.summary["checksum"] == baked.summary["checksum"]


@pytest.mark.parametrize(("kind", "cause"), [(DRACO, "Draco data"), (MESHOPT, "meshopt data")])
def test_damaged_compression_is_named(tmp_path, kind, cause):
    packed = compressed(kind, tmp_path)
    size = len(Written(packed).data)
    packed.write_bytes(packed.read_bytes()[:-size] + b"\x07" * size)
    done = run("validate", packed, "--active", "rock")
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
