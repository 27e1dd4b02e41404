"""Broken glTF files, and URIs that point to the network or outside the file's folder."""

import copy
import json
import os
import random
import socket

import pytest

from gltf_files import PHYSICS, Gltf, turn
from harness import bake, run


def valid_file():
    """A valid file that uses most of the features that Tumble reads."""
    gltf = Gltf()
    floor = gltf.floor(material={"restitution": 0.5}, collision_filter={"collisionSystems": ["set"]})
    crate = gltf.node("crate", [0, 1, 0], mesh=gltf.mesh(), motion={"mass": 2}, collider={"geometry": {"node": 1}})
    rules = {"limits": [{"linearAxes": [0, 1], "max": 2}], "drives": [{"type": "linear", "mode": "force", "axis": 0}]}
    gltf.node("pin", None, floor, joint={"connectedNode": crate, "joint": gltf.shared("physicsJoints", rules)})
    gltf.animate(floor, "rotation", {0: turn([0, 1, 0], 0), 1: turn([0, 1, 0], 1)})
    gltf.animate(None, f"/nodes/{crate}/extensions/{PHYSICS}/motion/isKinematic", {0: 1, 0.5: 0}, "STEP")
    posts = gltf.node("post", mesh=0, collider={"geometry": {"mesh": 0}})
    gltf.instance(posts, TRANSLATION=[[3, 1, 0], [5, 1, 0]])
    return gltf


def refusal(path, *flags):
    done = run("validate", path, *flags)
    assert done.returncode == 2, done.stderr
    assert done.stderr.startswith(f"tumble: {path}: ")
    return done.stderr


@pytest.mark.parametrize("name", ["cut.glb", "cut.gltf"])
def test_a_file_cut_short_says_so(tmp_path, name):
    content = valid_file().save(tmp_path / name).read_bytes()
    for size in (2, 11, 19, 40, len(content) // 2, len(content) - 1):
        (tmp_path / name).write_bytes(content[:size])
        assert "cut short" in refusal(tmp_path / name)


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("asset/version", "1.0", "export it as glTF 2.0"),
        ("nodes/1/mesh", 5, "nodes[1].mesh: must be an index into meshes"),
        ("nodes/1/translation", [1, 2], "nodes[1].translation: must be a list of 3 numbers"),
        ("nodes/2/children", [0], "form a loop"),
        ("nodes/2/children", [9], "nodes[2].children[0]: must be an index into nodes"),
        (f"nodes/1/extensions/{PHYSICS}/motion/mass", "2", "motion.mass: must be a number"),
        ("accessors/0/count", 9, "accessors[0]: runs past the end of bufferViews[0]"),
        ("bufferViews/0/byteLength", 10**6, "bufferViews[0]: runs past the end of its buffer"),
        ("bufferViews/0/byteStride", 14, "bufferViews[0].byteStride: must be a multiple of 4, up to 252"),
        ("bufferViews/0/byteStride", 256, "bufferViews[0].byteStride: must be a multiple of 4, up to 252"),
        ("animations/0/channels/0/sampler", 3, "sampler"),
        ("extras", json.loads("[" * 100 + "]" * 100), "nested more than 100 deep"),
    ],
)
def test_an_error_names_the_member(tmp_path, path, value, cause):
    gltf = valid_file()
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("/"))
    owner = gltf.json
    for step in steps:
        owner = owner[step]
    owner[last] = value
    assert cause in refusal(gltf.save(tmp_path / "bad.glb"))


def members(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from members(value[key])


def test_no_wrong_member_crashes_it(tmp_path):
    rng, original = random.Random(1), json.loads(valid_file().save(tmp_path / "valid.gltf").read_text())
    exits = set()
    for _ in range(150):
        damaged = copy.deepcopy(original)
        owner, key = rng.choice([*members(damaged)])
        owner[key] = rng.choice([None, -1, 0, 1, 2**40, 1e300, 0.5, "", [], {}, [[]], True])
        if rng.random() < 0.2:
            del owner[key]
        (tmp_path / "damaged.gltf").write_text(json.dumps(damaged))
        done = run("bake", tmp_path / "damaged.gltf", "--to", 0.1, "-o", tmp_path / "out.glb")
        assert done.returncode in (0, 2), (key, owner, done.stderr)
        exits.add(done.returncode)
    assert exits == {0, 2}


def test_no_uri_reaches_the_network(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        gltf, address = valid_file(), f"//127.0.0.1:{listener.getsockname()[1]}"
        for uri in (f"http:{address}/a.bin", f"{address}/a.bin"):
            assert "on the network" in refusal(gltf.save(tmp_path / "a.gltf", uri), "--allow-outside-files")
        gltf.json["images"] = [{"uri": f"http:{address}/a.png"}]
        bake(gltf.save(tmp_path / "a.gltf"), tmp_path / "out.gltf")
        assert json.loads((tmp_path / "out.gltf").read_text())["images"] == gltf.json["images"]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("uri", ["../data.bin", "%2e%2e/data.bin", "..\\data.bin", "link.bin", "{}", "file://{}"])
def test_a_uri_that_leaves_the_folder_needs_a_flag(tmp_path, uri):
    gltf, data = valid_file(), tmp_path / "data.bin"
    data.write_bytes(gltf.data)
    (tmp_path / "shot").mkdir()
    (tmp_path / "shot/link.bin").symlink_to(data)
    path = gltf.save(tmp_path / "shot/a.gltf", uri.format(data))
    assert "--allow-outside-files" in refusal(path)
    assert run("validate", path, "--allow-outside-files").returncode == 0
    gltf.json["images"] = [{"uri": uri.format(data)}]
    assert "--allow-outside-files" in refusal(gltf.save(path))


def test_a_buffer_that_is_missing_short_or_a_pipe_is_named(tmp_path):
    path = valid_file().save(tmp_path / "a.gltf", "a.bin")
    assert '"a.bin" cannot be read: No such file' in refusal(path)
    os.mkfifo(tmp_path / "a.bin")
    assert "not a regular file" in refusal(path)
    (tmp_path / "a.bin").unlink()
    (tmp_path / "a.bin").write_bytes(b"short")
    assert "buffers[0]: is cut short" in refusal(path)
