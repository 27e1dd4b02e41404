"""Writes small glTF files, and inspects Tumble's output with Khronos' validator and three.js."""

import base64
import json
import struct
import subprocess

import numpy as np

from harness import PATIENCE, ROOT, bake

PHYSICS, SHAPES = "KHR_physics_rigid_bodies", "KHR_implicit_shapes"
POINTER, INSTANCING = "KHR_animation_pointer", "EXT_mesh_gpu_instancing"
CUBE_POINTS = np.array([[x, y, z] for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
CUBE_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
CUBE_CORNERS = [corner for a, b, c, d in CUBE_FACES for corner in (a, b, c, a, c, d)]
Z_UP_TO_Y_UP = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


def turn(axis, angle):
    return [*(np.array(axis) / np.linalg.norm(axis) * np.sin(angle / 2)), np.cos(angle / 2)]


class Gltf:
    def __init__(self):
        self.json = {"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": []}]}
        self.data = b""

    def add(self, kind, item, owner=None):
        items = (self.json if owner is None else owner).setdefault(kind, [])
        items.append(item)
        return len(items) - 1

    def shared(self, kind, item, extension=PHYSICS):
        return self.add(kind, item, self.use(extension))

    def use(self, extension):
        self.json["extensionsUsed"] = sorted({extension, *self.json.get("extensionsUsed", [])})
        return self.json.setdefault("extensions", {}).setdefault(extension, {})

    def accessor(self, values, dtype="<f4"):
        array = np.array(values, dtype).reshape(len(values), -1)
        view = self.add("bufferViews", {"buffer": 0, "byteOffset": len(self.data), "byteLength": array.nbytes})
        self.data += array.tobytes() + bytes(-array.nbytes % 4)
        kinds = {"componentType": {"<f4": 5126, "<u2": 5123}[dtype], "type": TYPES[array.shape[1]]}
        bounds = {"min": array.min(0).tolist(), "max": array.max(0).tolist()}
        return self.add("accessors", {"bufferView": view, "count": len(array), **kinds, **bounds})

    def mesh(self, points=CUBE_POINTS, corners=CUBE_CORNERS, **attributes):
        attributes["POSITION"] = self.accessor(points)
        return self.add(
            "meshes", {"primitives": [{"attributes": attributes, "indices": self.accessor(corners, "<u2")}]}
        )

    def morph(self, mesh, *targets):
        """Gives the mesh's first primitive these morph targets, each of which is a shift for every point."""
        self.json["meshes"][mesh]["primitives"][0]["targets"] = [{"POSITION": self.accessor(each)} for each in targets]

    def node(self, name, at=None, parent=None, motion=None, collider=None, joint=None, trigger=None, **fields):
        physics = {"motion": motion, "collider": collider, "joint": joint, "trigger": trigger}
        if physics := {key: value for key, value in physics.items() if value is not None}:
            self.use(PHYSICS)
            fields["extensions"] = {PHYSICS: physics}
        node = self.add("nodes", {"name": name, **({"translation": at} if at else {}), **fields})
        if parent is None:
            self.add("nodes", node, self.json["scenes"][0])
        else:
            self.add("children", node, self.json["nodes"][parent])
        return node

    def collider(self, kind, material=None, collision_filter=None, **sizes):
        collider = {"geometry": {"shape": self.shared("shapes", {"type": kind, kind: sizes}, SHAPES)}}
        if material:
            collider["physicsMaterial"] = self.shared("physicsMaterials", material)
        if collision_filter:
            collider["collisionFilter"] = self.shared("collisionFilters", collision_filter)
        return collider

    def floor(self, **options):
        return self.node("floor", [0, -0.5, 0], collider=self.collider("box", size=[40, 1, 40], **options))

    def animate(self, node, path, keys, interpolation="LINEAR", clip="shot"):
        """`keys` maps times to values, or for a spline to (in, value, out). Without a node, `path` is a pointer."""
        if not any(known["name"] == clip for known in self.json.get("animations", [])):
            self.add("animations", {"name": clip})
        animation = next(known for known in self.json["animations"] if known["name"] == clip)
        values = [part for key in keys.values() for part in (key if interpolation == "CUBICSPLINE" else [key])]
        values = np.ravel(values) if path == "weights" else values
        sampler = {"input": self.accessor([*keys]), "output": self.accessor(values), "interpolation": interpolation}
        target = {"node": node, "path": path}
        if node is None:
            self.json["extensionsUsed"] = sorted({POINTER, *self.json.get("extensionsUsed", [])})
            target = {"path": "pointer", "extensions": {POINTER: {"pointer": path}}}
        self.add("channels", {"sampler": self.add("samplers", sampler, animation), "target": target}, animation)

    def instance(self, node, **attributes):
        """Each attribute has a value for each instance, such as TRANSLATION."""
        self.json["extensionsUsed"] = sorted({INSTANCING, *self.json.get("extensionsUsed", [])})
        accessors = {name: self.accessor(values) for name, values in attributes.items()}
        self.json["nodes"][node].setdefault("extensions", {})[INSTANCING] = {"attributes": accessors}

    def save(self, path, uri=None):
        embedded = "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
        binary = path.suffix == ".glb"
        buffers = {"buffers": [{"byteLength": len(self.data), **({} if binary else {"uri": uri or embedded})}]}
        content = json.dumps({**(buffers if self.data else {}), **self.json}).encode()
        if binary:
            content += b" " * (-len(content) % 4)
            chunks = [(b"JSON", content), (b"BIN\0", self.data)]
            content = b"".join(struct.pack("<I", len(data)) + kind + data for kind, data in chunks if data)
            content = b"glTF" + struct.pack("<II", 2, 12 + len(content)) + content
        path.write_bytes(content)
        return path


class Written:
    """A .glb file that Tumble wrote."""

    def __init__(self, path):
        content = path.read_bytes()
        size = struct.unpack_from("<I", content, 12)[0]
        self.json, self.data = json.loads(content[20 : 20 + size]), content[28 + size :]

    def view(self, index):
        view = self.json["bufferViews"][index]
        return self.data[view["byteOffset"] :][: view["byteLength"]]

    def floats(self, index):
        accessor = self.json["accessors"][index]
        width = next(width for width, name in TYPES.items() if name == accessor["type"])
        offset = self.json["bufferViews"][accessor["bufferView"]]["byteOffset"] + accessor.get("byteOffset", 0)
        return np.frombuffer(self.data, "<f4", accessor["count"] * width, offset).reshape(-1, width)

    def indices(self, index):
        accessor = self.json["accessors"][index]
        return np.frombuffer(self.view(accessor["bufferView"]), "<u4", accessor["count"], accessor["byteOffset"])

    def channels(self):
        """The times and values of the first clip, by node name and path."""
        clip, found = self.json["animations"][0], {}
        for channel in clip["channels"]:
            sampler, target = clip["samplers"][channel["sampler"]], channel["target"]
            name = self.json["nodes"][target["node"]]["name"]
            found[name, target["path"]] = self.floats(sampler["input"])[:, 0], self.floats(sampler["output"])
        return found


class Baked:
    """`self[id]` is that body's 4x4 matrix in each sample, and `times` has when each one plays."""

    def __init__(self, scene, folder, *flags):
        scene = scene.save(folder / "scene.glb") if isinstance(scene, Gltf) else scene
        self.summary = bake(scene, folder / "baked.npy", *flags)
        self.ids, self.warnings = self.summary["ids"], self.summary["warnings"]
        flat = np.load(folder / "baked.npy")
        self.matrices = flat.reshape(len(flat), -1, 4, 4).swapaxes(2, 3)
        self.times = np.linspace(0, self.summary["frames"] - 1, len(flat)) / self.summary["fps"]

    def __getitem__(self, name):
        return self.matrices[:, self.ids.index(name)]

    def path(self, name):
        return self[name][:, :3, 3]


def inspect_gltf(path, times=()):
    command = ["node", ROOT / "tests/node/inspect_gltf.mjs", path, *map(str, times)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, timeout=PATIENCE, check=True).stdout)


def assert_plays(path, baked, turned=None, node_of=lambda name: name):
    """Asserts that the validator finds no error, and that three.js puts every body where the .npy file does."""
    seen = inspect_gltf(path, baked.times)
    assert seen["errors"] == []
    played = np.array([[frame[node_of(name)] for name in baked.ids] for frame in seen["frames"]])
    expected = baked.matrices if turned is None else turned @ baked.matrices
    assert abs(played.reshape(expected.shape).swapaxes(2, 3) - expected).max() < 1e-5
    return seen
