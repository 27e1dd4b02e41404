"""Writes small USD stages, and inspects Tumble's output with OpenUSD."""

import json
import subprocess

import numpy as np

from gltf_files import CUBE_FACES, CUBE_POINTS
from harness import OPENUSD, PATIENCE, ROOT, run

BODY, COLLIDER, MASS = "PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"


def tuples(rows):
    return "[" + ", ".join(str(tuple(float(number) for number in row)) for row in rows) + "]"


def prim(head, name, *content, apis=(), metadata="", at=None, turn=None, scale=None):
    """`head` is a type, or a specifier and a type. `at`, `turn` in degrees and `scale` may map time codes to values."""
    lines, order = list(content), []
    for operation, value in {"translate": at, "rotateXYZ": turn, "scale": scale}.items():
        if value is not None:
            order.append(f"xformOp:{operation}")
            lines.append(f"double3 xformOp:{operation}{'.timeSamples' if isinstance(value, dict) else ''} = {value}")
    if order:
        lines.append(f"uniform token[] xformOpOrder = {json.dumps(order)}")
    head = head if head.split()[0] in ("def", "over", "class") else f"def {head}"
    schemas = f"prepend apiSchemas = {json.dumps(list(apis))}" if apis else ""
    return "\n".join([f'{head} "{name}" (', schemas, metadata, ")", "{", *lines, "}"])


def mesh(name, *content, points=CUBE_POINTS, faces=CUBE_FACES, **options):
    """A cube with sides of 1, unless it is told otherwise."""
    topology = (
        f"point3f[] points = {tuples(points)}",
        f"int[] faceVertexCounts = {[len(face) for face in faces]}",
        f"int[] faceVertexIndices = {[corner for face in faces for corner in face]}",
    )
    return prim("Mesh", name, *topology, *content, **options)


def cube(name, *content, size=1, apis=(BODY, COLLIDER), **options):
    return prim("Cube", name, f"double size = {size}", *content, apis=apis, **options)


def floor(*content, apis=(COLLIDER,)):
    return cube("floor", *content, apis=apis, at=(0, 0, -0.5), scale=(100, 100, 1))


def save(path, *prims, **metadata):
    """The prims go below /World. It is in metres with Z up, and lasts one second, unless `metadata` differs."""
    defaults = {"metersPerUnit": 1, "upAxis": "Z", "timeCodesPerSecond": 24, "startTimeCode": 0, "endTimeCode": 24}
    lines = [f"{name} = {json.dumps(value)}" for name, value in (defaults | metadata).items() if value is not None]
    path.write_text("\n".join(["#usda 1.0", "(", 'defaultPrim = "World"', *lines, ")", prim("Xform", "World", *prims)]))
    return path


def convert(path, *flags):
    """Returns the scene with its bodies and joints by their last names, and the warnings."""
    done = run("convert", path, *flags, "-o", path.with_name("scene.json"))
    assert done.returncode == 0, done.stderr
    scene = json.loads(path.with_name("scene.json").read_text())
    for kind in ("bodies", "joints"):
        scene[kind] = {entry["id"].removeprefix("/World/"): entry for entry in scene.get(kind, [])}
    return scene, done.stderr


def openusd(program, *arguments):
    done = subprocess.run([OPENUSD / program, *map(str, arguments)], capture_output=True, timeout=PATIENCE, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def read_usd(path, times=()):
    openusd("usdchecker", "--strict", path)
    return json.loads(openusd("python", "-I", ROOT / "tests/e2e/read_usd.py", path, *times))


def drawn(path, time):
    return json.loads(openusd("python", "-I", ROOT / "tests/e2e/draw_usd.py", path, time))


def assert_follows(path, baked, time_codes, turned=None):
    """Asserts that usdchecker passes, and that OpenUSD puts every body where the .npy file does. Returns the stage."""
    stage = read_usd(path, time_codes)
    for name in baked.ids:
        matrices = np.swapaxes((stage["bodies"].get(name) or stage["prims"][name])["matrices"], 1, 2)
        matrices[:, :3, 3] *= stage["facts"][1]
        assert abs(matrices - (baked[name] if turned is None else turned @ baked[name])).max() < 1e-6, name
    return stage
