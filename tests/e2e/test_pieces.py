"""The pieces of a fractured body in glTF, USD and the preview, and the flags that cut a glTF node."""

import json
import re

import numpy as np
import pytest
from fractured_scenes import BLOW_FRAME, small_wall
from selenium.webdriver import Keys

from gltf_files import (
    CUBE_CORNERS,
    CUBE_FACES,
    CUBE_POINTS,
    Z_UP_TO_Y_UP,
    Baked,
    Gltf,
    Written,
    assert_plays,
    inspect_gltf,
    turn,
)
from harness import bake, needs_openusd, run
from usd_stages import read_usd

UV_OF_POINT = np.array([[0.3, 0.1], [0.2, -0.4], [-0.1, 0.25]])
CUT = ("--fracture", "Wall=12", "--to", 0.2)


def painted_cube(gltf):
    """A cube with its own points on each face, as at UV seams. Half of its faces are red, and half blue."""
    primitives = []
    for faces, color in ((CUBE_FACES[:3], [1, 0, 0, 1]), (CUBE_FACES[3:], [0, 0, 1, 1])):
        points = CUBE_POINTS[np.ravel(faces)]
        normals = np.repeat(2 * points.reshape(3, 4, 3).mean(axis=1), 4, axis=0)
        lists = {"POSITION": points, "NORMAL": normals, "TEXCOORD_0": (points + normals) @ UV_OF_POINT}
        primitive = {
            "attributes": {name: gltf.accessor(values) for name, values in lists.items()},
            "indices": gltf.accessor([4 * face + i for face in range(3) for i in (0, 1, 2, 0, 2, 3)], "<u2"),
            "material": gltf.add("materials", {"name": "paint", "pbrMetallicRoughness": {"baseColorFactor": color}}),
        }
        primitives.append(primitive)
    return gltf.add("meshes", {"primitives": primitives})


def yard():
    gltf = Gltf()
    gltf.node("Wall", [0, 0.5, 0], mesh=painted_cube(gltf), scale=[2, 1, 0.25])
    gltf.node("Floor", [0, -0.5, 0], gltf.node("Set"), mesh=gltf.mesh(), scale=[8, 1, 8])
    gltf.node("Lamp")
    return gltf


def primitives_of(written, name):
    """Yields the material, the attributes and the triangles of each primitive of a node."""
    node = next(node for node in written.json["nodes"] if node["name"] == name)
    for primitive in written.json["meshes"][node["mesh"]]["primitives"] if "mesh" in node else []:
        attributes = {key: written.floats(index).astype(float) for key, index in primitive["attributes"].items()}
        yield primitive["material"], attributes, written.indices(primitive["indices"]).reshape(-1, 3)


def areas_of(points, triangles):
    a, b, c = points[triangles].swapaxes(0, 1)
    return np.cross(b - a, c - a) / 2


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("cut", "outer", "inner"),
    [
        ("Wall", [1, 1, 1], [2, 1, 0.5]),
        ("Wall", [1, 2, 0.7], [-2, 1, 0.5]),
        ("Group", [-1, 2, 0.7], [2, 1, 0.5]),
        ("Group", [1, 2, 0.7], [2, -1, 0.5]),
    ],
)
def test_outer_faces_keep_their_place_normals_uvs_and_material(tmp_path, cut, outer, inner):
    gltf = Gltf()
    group = gltf.node("Group", [1, 5, 2], rotation=turn([1, 2, 3], 0.7), scale=outer)
    gltf.node("Wall", [0.3, 0, 0.1], group, mesh=painted_cube(gltf), rotation=turn([3, 1, 1], 0.4), scale=inner)
    out = tmp_path / "out.glb"
    baked = Baked(gltf, tmp_path, "--fracture", f"{cut}=12", "--to", 0.2, "-o", out)
    assert assert_plays(out, baked)["warnings"] == []
    placed = np.reshape(inspect_gltf(tmp_path / "scene.glb", [0])["frames"][0]["Wall"], (4, 4)).T
    written, painted, volume = Written(out), np.zeros(2), 0
    assert not list(primitives_of(written, "Wall"))
    for name in baked.ids:
        to_cube = np.linalg.inv(placed) @ baked[name][0]
        linear, closure = to_cube[:3, :3], np.zeros(3)
        for material, attributes, triangles in primitives_of(written, name):
            areas = areas_of(attributes["POSITION"], triangles)
            closure += areas.sum(axis=0)
            volume += np.sum(areas * attributes["POSITION"][triangles[:, 0]]) / 3
            assert np.allclose(np.cross(areas, attributes["NORMAL"][triangles[:, 0]]), 0, atol=1e-5)
            assert np.all(np.sum(areas * attributes["NORMAL"][triangles[:, 0]], axis=1) > -1e-9)
            if written.json["materials"][material]["name"] == "concrete inside":
                flat = np.pad(attributes["TEXCOORD_0"], ((0, 0), (0, 1)))
                assert np.allclose(abs(areas_of(flat, triangles)[:, 2]), np.linalg.norm(areas, axis=1), atol=1e-5)
                continue
            points = attributes["POSITION"] @ linear.T + to_cube[:3, 3]
            normals = unit(attributes["NORMAL"] @ np.linalg.inv(linear))
            assert np.allclose(np.sum(points * normals, axis=1), 0.5, atol=1e-5)
            assert np.allclose(attributes["TEXCOORD_0"], (points + normals) @ UV_OF_POINT, atol=1e-5)
            painted[material] += np.linalg.norm(areas_of(points, triangles), axis=1).sum()
        assert np.allclose(closure, 0, atol=1e-5)
    assert painted == pytest.approx([3, 3], abs=1e-4)
    assert volume == pytest.approx(abs(np.linalg.det(placed)), rel=1e-4)


def test_a_seam_and_poles_that_differ_by_rounding_are_closed(tmp_path):
    around, down = (each.ravel() for each in np.meshgrid(np.linspace(0, 2 * np.pi, 13), np.linspace(0, np.pi, 7)))
    points = np.transpose([np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)])
    corners = [13 * row + column + i for row in range(6) for column in range(12) for i in (0, 13, 14, 0, 14, 1)]
    gltf = Gltf()
    gltf.node("Wall", mesh=gltf.mesh(points, corners))
    ids = Baked(gltf, tmp_path, *CUT, "-o", tmp_path / "out.glb").ids
    volumes = inspect_gltf(tmp_path / "out.glb")["volumes"]
    a, b, c = points[corners].reshape(-1, 3, 3).swapaxes(0, 1)
    assert sum(volumes[name] for name in ids) == pytest.approx(np.sum(a * np.cross(b, c)) / 6, rel=1e-5)


def test_a_stored_job_is_fetched_with_its_pieces(tmp_path, server):
    source = yard().save(tmp_path / "yard.glb")
    bake(source, tmp_path / "baked.glb", *CUT)
    job = server.cli("submit", source, *CUT).stdout.strip()
    assert server.cli("fetch", job, "--source", source, "-o", tmp_path / "fetched.glb").returncode == 0
    assert (tmp_path / "fetched.glb").read_bytes() == (tmp_path / "baked.glb").read_bytes()
    assert server.cli("fetch", job, "-o", tmp_path / "plain.glb").returncode == 0
    seen = inspect_gltf(tmp_path / "plain.glb")
    assert seen["errors"] == []
    assert sum(volume for name, volume in seen["volumes"].items() if name.startswith("Wall/")) == pytest.approx(0.5)


def cracked_in(baked):
    return {name for event in baked.summary["breaks"] for name in (event["a"], event["b"]) if event["b"]}


def test_glass_shows_a_crack_only_where_and_when_a_bond_breaks(tmp_path):
    scene, out = small_wall(material="GLASS"), tmp_path / "out.glb"
    scene["bodies"][0]["fracture"] = {"pieces": 40, "pattern": "concrete"}
    baked = Baked(scene, tmp_path, "-o", out)
    frames = assert_plays(out, baked, Z_UP_TO_Y_UP)["frames"]
    shown = [{name for name in baked.ids if np.any(frame[f"{name} inside"][:12])} for frame in frames]
    assert not any(shown[:BLOW_FRAME])
    assert shown[BLOW_FRAME]
    assert cracked_in(baked) <= shown[-1] < set(baked.ids)


def test_pieces_that_part_without_a_break_show_their_inner_faces(tmp_path):
    scene, out = small_wall(material="GLASS", pieces=10), tmp_path / "out.glb"
    scene["bodies"][0] |= {"position": [0, 0, 5], "angular_velocity": [0, 4, 0]}
    scene |= {"weaken": [], "glue": [{"bodies": ["wall"], "material": "glass", "duration": 0.2}]}
    baked = Baked(scene, tmp_path, "-o", out)
    assert baked.summary["breaks"] == []
    early, late = inspect_gltf(out, [0.1, 0.4])["frames"]
    assert all(not np.any(early[f"{name} inside"][:12]) and np.any(late[f"{name} inside"][:12]) for name in baked.ids)


@needs_openusd
def test_usd_has_the_pieces_with_their_materials_normals_and_uvs(tmp_path):
    out = tmp_path / "out.usda"
    baked = Baked(yard(), tmp_path, *CUT, "--anchor", "Floor", "-o", out)
    bodies = read_usd(out, [0])["bodies"]
    assert [*bodies] == baked.ids
    pieces = [body for name, body in bodies.items() if name.startswith("Wall/")]
    meshes = [mesh for piece in pieces for mesh in piece["looks"]]
    assert {tuple(mesh["color"]) for mesh in meshes if mesh["name"] != "inside"} == {(1, 0, 0), (0, 0, 1)}
    assert all(mesh["points"] == mesh["normals"] == mesh["uvs"] for mesh in meshes)
    assert all(mesh["visible"] == [mesh["name"] != "inside"] for mesh in meshes)
    corners = np.concatenate([piece["bounds"] for piece in pieces])
    assert np.allclose([corners.min(axis=0), corners.max(axis=0)], [[-1, 0, -0.125], [1, 1, 0.125]], atol=1e-5)


@needs_openusd
def test_usd_shows_inner_faces_from_the_frame_of_their_break(tmp_path):
    scene, out = small_wall(), tmp_path / "out.usda"
    scene["settings"]["first_frame"] = 100
    baked = Baked(scene, tmp_path, "-o", out)
    bodies = read_usd(out, [100, 99 + BLOW_FRAME, 100 + BLOW_FRAME])["bodies"]
    visible = {name: body["looks"][-1]["visible"] for name, body in bodies.items()}
    assert visible[baked.summary["breaks"][0]["a"]] == [False, False, True]
    assert not any(before for _, before, _ in visible.values())


def test_the_preview_shows_a_whole_wall_and_lists_its_breaks(page):
    breaks = page.open(small_wall())["breaks"]
    picture = page.picture()
    x, y = page.pixels("resting", picture).T
    shades = np.sort(np.unique(np.asarray(picture)[y, x] // 8, axis=0, return_counts=True)[1])
    assert shades[-6:].sum() > 0.9 * len(x)  # Three sides show. Pieces with shades of their own would give many more.
    page.click_on("resting")
    assert "wall/" in page.text("#selection")
    page.press(Keys.ESCAPE)
    page.find("#report summary").click()
    assert f"BROKEN BONDS ({len(breaks)})" in page.text("#report-bonds h2").upper()
    page.find("#report-bonds li button").click()
    assert page.frame() == BLOW_FRAME
    assert breaks[0]["a"] in page.text("#selection")


def converted(gltf, folder, *flags):
    done = run("convert", gltf.save(folder / "yard.glb"), "-o", folder / "yard.json", *flags)
    assert done.returncode == 0, done.stderr
    return json.loads((folder / "yard.json").read_text())


@pytest.mark.parametrize("anchor", ["Floor", "Set"])
def test_the_flags_make_a_fracture_and_its_glue(tmp_path, anchor):
    scene = converted(yard(), tmp_path, "--fracture", "Wall=30", "--material", "Wall=Brick", "--anchor", anchor)
    wall, floor = scene["bodies"]
    assert (wall["fracture"], "density" in wall) == ({"pieces": 30, "material": "PRESET_BRICK"}, False)
    assert floor["kind"] == "KIND_PASSIVE"
    assert scene["glue"] == [{"bodies": ["Wall", "Floor"], "material": "PRESET_BRICK"}]


def test_a_wildcard_passes_over_what_cannot_be_cut(tmp_path):
    bodies = converted(yard(), tmp_path, "--fracture", "*=5", "--passive", "Floor")["bodies"]
    assert [body["id"] for body in bodies if "fracture" in body] == ["Wall"]


def test_an_anchor_holds_a_wall_that_would_topple(tmp_path):
    gltf = yard()
    gltf.json["nodes"][0]["translation"] = [4.5, 0.5, 0]
    for flags, stands in (((), False), (("--anchor", "Floor"), True)):
        baked = Baked(gltf, tmp_path, *CUT, *flags)
        assert np.allclose(baked.matrices[0], baked.matrices[-1], atol=1e-4) == stands


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--fracture Wall", "--fracture: give NAME=PIECES"),
        ("--fracture Wall=0", '--fracture: "0" is not a whole number'),
        ("--fracture Wall=many", '--fracture: "many" is not a whole number'),
        ("--fracture Wall=99999999", "fracture.pieces"),
        ("--fracture Wal=5", '--fracture: no node is named "Wal"; the file has "Wall"'),
        ("--fracture Lamp=5", '--fracture: "Lamp" is not an active body'),
        ("--fracture Wall=5 --passive Wall", '--fracture: "Wall" is not an active body'),
        ("--fracture Wall=5 --material jelly", '--material: "jelly" is not concrete, brick, glass or wood'),
        ("--fracture Wall=5 --material Floor=wood", '--material: "Floor" is not cut by --fracture'),
        ("--fracture Wall=5 --anchor Flor", '--anchor: no node is named "Flor"'),
        ("--fracture Wall=5 --anchor Floor --anchor Lamp", '--anchor: "Lamp" is not a body'),
        ("--active Wall --material wood", "--material needs --fracture"),
        ("--active Wall --anchor Floor", "--anchor needs --fracture"),
    ],
)
def test_a_bad_flag_is_named(tmp_path, flags, words):
    done = run("bake", yard().save(tmp_path / "yard.glb"), "-o", tmp_path / "out.glb", *flags.split())
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    ("points", "corners", "words", "low", "high"),
    [
        (CUBE_POINTS, CUBE_CORNERS[:-6], "has a hole", [-0.5, -0.5, 0.5], [0.5] * 3),
        (
            [*CUBE_POINTS, *(CUBE_POINTS + 0.7)],
            [*CUBE_CORNERS, *(8 + corner for corner in CUBE_CORNERS)],
            "does not intersect itself",
            [0.2] * 3,
            [0.5] * 3,
        ),
    ],
)
def test_a_mesh_that_cannot_be_cut_gets_an_error_that_says_where(tmp_path, points, corners, words, low, high):
    gltf = Gltf()
    gltf.node("Wall", [5, 5, 5], mesh=gltf.mesh(points, corners), scale=[2, 3, 4])
    done = run("bake", gltf.save(tmp_path / "bad.glb"), "-o", tmp_path / "out.glb", *CUT)
    assert (done.returncode, words in done.stderr, '"Wall"' in done.stderr) == (2, True, True), done.stderr
    place = np.array(re.search(r"near the point (\S+), (\S+), (\S+) ", done.stderr).groups(), float)
    assert np.allclose(place, np.clip(place, low, high), atol=1e-3)
