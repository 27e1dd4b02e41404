"""Skins and morph targets become mesh keys."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from gltf_files import CUBE_CORNERS, CUBE_POINTS, Baked, Gltf, inspect_gltf, turn
from harness import run

TRIANGLE = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]])
Json = dict[str, Any]


def convert(gltf: Gltf, folder: Path, *flags: object) -> tuple[Json, str]:
    """Returns the scene and the warnings."""
    done = run("convert", gltf.save(folder / "scene.glb"), *flags, "-o", folder / "scene.json")
    assert done.returncode == 0, done.stderr
    return json.loads((folder / "scene.json").read_text()), done.stderr


def only_mesh(gltf: Gltf, folder: Path, *flags: object) -> Json:
    scene, warnings = convert(gltf, folder, *(flags or ("--passive", "skin")))
    assert warnings == ""
    (shape,) = scene["shapes"].values()
    return shape["mesh"]


def key_times(mesh: Json) -> list[float]:
    return [key.get("time", 0) for key in mesh["keys"]]


def points_at(mesh: Json, moment: float) -> np.ndarray:
    columns = np.array([key["points"] for key in mesh["keys"]]).T
    return np.reshape([np.interp(moment, key_times(mesh), column) for column in columns], (-1, 3))


def skinned(points: Any = TRIANGLE, corners: Any = (0, 1, 2), **node: Any) -> Gltf:
    """Node 0 is the only joint of node 1."""
    gltf = Gltf()
    skin = gltf.add("skins", {"joints": [gltf.node("bone")]})
    joints, weights = gltf.accessor([[0] * 4] * len(points), "<u2"), gltf.accessor([[1, 0, 0, 0]] * len(points))
    gltf.node("skin", mesh=gltf.mesh(points, corners, JOINTS_0=joints, WEIGHTS_0=weights), skin=skin, **node)
    return gltf


def sliding(**node: Any) -> Gltf:
    gltf = skinned(**node)
    gltf.animate(0, "translation", {0: [0, 0, 0], 1: [3, 0, 0]})
    return gltf


def morphing(**node: Any) -> Gltf:
    """Its two targets move the first point along Z and the second along X."""
    gltf = Gltf()
    gltf.node("skin", mesh=gltf.mesh(TRIANGLE, [0, 1, 2]), **node)
    gltf.morph(0, [[0, 0, 1], [0, 0, 0], [0, 0, 0]], [[0, 0, 0], [1, 0, 0], [0, 0, 0]])
    return gltf


def arm(interpolation: str) -> Gltf:
    """A morphed and skinned cube, with bind matrices, normalised weights, and a transform that must be ignored."""
    gltf = Gltf()
    rig = gltf.node("rig", [1, 2, 3], scale=[2, 2, 2])
    upper = gltf.node("upper", [0, -0.5, 0], rig)
    lower = gltf.node("lower", [0, 0.5, 0], upper)
    binds = np.array([np.eye(4)] * 2)
    binds[:, 3, :3] = [[0, 0.5, 0], [0.1, 0, 0]]
    skin = gltf.add("skins", {"joints": [upper, lower], "inverseBindMatrices": gltf.accessor(binds)})
    weights = gltf.accessor([[share, 65535 - share, 0, 0] for share in range(1000, 65000, 8000)], "<u2")
    gltf.json["accessors"][weights]["normalized"] = True
    mesh = gltf.mesh(JOINTS_0=gltf.accessor([[0, 1, 0, 0]] * 8, "<u2"), WEIGHTS_0=weights)
    gltf.morph(mesh, CUBE_POINTS * [1, 0, 0], CUBE_POINTS[::-1] * [0, 0.2, 0.3])
    node = gltf.node("skin", [5, 0, 0], mesh=mesh, skin=skin, rotation=turn([1, 0, 1], 1), scale=[1, 2, 3])
    for target, path, values in (
        (lower, "rotation", [turn([0, 0, 1], 0), turn([0, 1, 1], 2), turn([1, 0, 0], 1)]),
        (upper, "scale", [[1, 1, 1], [1, 2, 1], [0.5, 1, 1]]),
        (node, "translation", [[5, 0, 0], [0, 4, 0], [1, 1, 1]]),
        (node, "weights", [[0.5, 0], [0, 1], [1, -1]]),
    ):
        spline = [(np.ones(len(value)) / 4, value, -np.ones(len(value)) / 2) for value in values]
        keys = dict(zip([0.11, 0.42, 0.93], spline if interpolation == "CUBICSPLINE" else values, strict=True))
        gltf.animate(target, path, keys, interpolation, "Tumble")
    return gltf


@pytest.mark.parametrize("interpolation", ["LINEAR", "STEP", "CUBICSPLINE"])
def test_the_points_are_where_three_js_shows_them(tmp_path: Path, interpolation: str) -> None:
    mesh = only_mesh(arm(interpolation), tmp_path)
    baked = Baked(tmp_path / "scene.json", tmp_path, "--to", 1.2)
    shown = inspect_gltf(tmp_path / "scene.glb", baked.times)["deformed"]
    for moment, matrix, frame in zip(baked.times, baked["skin"], shown, strict=True):
        world = points_at(mesh, moment) @ matrix[:3, :3].T + matrix[:3, 3]
        assert abs(world[mesh["triangles"]] - np.array(frame["skin"])[CUBE_CORNERS]).max() < 1e-5


def test_the_written_file_still_deforms(tmp_path: Path) -> None:
    gltf = arm("LINEAR")
    gltf.node("rock", [9, 9, 9], mesh=gltf.mesh())
    baked = Baked(gltf, tmp_path, "--passive", "skin", "--to", 1, "-o", tmp_path / "out.glb")
    source, written = (inspect_gltf(tmp_path / name, baked.times) for name in ("scene.glb", "out.glb"))
    assert written["errors"] == []
    assert np.allclose(*([frame["skin"] for frame in seen["deformed"]] for seen in (source, written)), atol=1e-6)
    assert written["frames"][-1]["rock"][13] < 5


def test_a_second_set_of_joints_counts_and_an_unskinned_primitive_follows_its_node(tmp_path: Path) -> None:
    gltf = sliding(at=[0, 0, 7])
    gltf.json["skins"][0]["joints"].append(gltf.node("still", [0, 4, 0]))
    primitives = gltf.json["meshes"][0]["primitives"]
    primitives[0]["attributes"] |= {
        "WEIGHTS_0": gltf.accessor([[0.25, 0, 0, 0]] * 3),
        "JOINTS_1": gltf.accessor([[0, 0, 0, 1]] * 3, "<u2"),
        "WEIGHTS_1": gltf.accessor([[0, 0, 0, 0.75]] * 3),
    }
    primitives.append({"attributes": {"POSITION": gltf.accessor(TRIANGLE)}})
    mesh = only_mesh(gltf, tmp_path)
    assert mesh["triangles"] == [*range(6)]
    assert np.allclose(points_at(mesh, 1), [*np.add(TRIANGLE, [0.75, 3, -7]), *TRIANGLE])


def test_pauses_get_no_keys(tmp_path: Path) -> None:
    gltf = skinned()
    gltf.animate(0, "translation", {0.5: [0, 0, 0], 1: [1, 0, 0], 2: [1, 0, 0], 2.25: [1, 1, 0], 9: [1, 1, 0]})
    gltf.json["skins"][0]["joints"].append(gltf.node("unused"))
    gltf.animate(2, "translation", {0: [0, 0, 0], 3: [1, 0, 0]})
    mesh = only_mesh(gltf, tmp_path, "--passive", "skin", "--fps", 4)
    assert key_times(mesh) == [0.5, 0.75, 1, 2, 2.25]
    assert [key["points"][:2] for key in mesh["keys"]] == [[0, 0], [0.5, 0], [1, 0], [1, 0], [1, 1]]


def test_a_fast_turn_gets_keys_between_frames(tmp_path: Path) -> None:
    gltf = skinned()
    gltf.animate(0, "rotation", {0: turn([0, 0, 1], 0), 0.1: turn([0, 0, 1], 3)})
    mesh = only_mesh(gltf, tmp_path)
    for moment in np.linspace(0, 0.1, 41):
        assert points_at(mesh, moment)[1] == pytest.approx([np.cos(30 * moment), np.sin(30 * moment), 0], abs=2e-3)


def test_a_skin_that_only_moves_with_its_node_is_rigid(tmp_path: Path) -> None:
    gltf = skinned()
    gltf.json["nodes"][0]["translation"] = [0, 2, 0]
    gltf.json["scenes"][0]["nodes"] = []
    gltf.animate(gltf.node("rig", children=[0, 1]), "rotation", {0: turn([1, 0, 0], 0), 1: turn([1, 2, 3], 2)})
    assert only_mesh(gltf, tmp_path) == {"points": [*np.add(TRIANGLE, [0, 2, 0]).flat], "triangles": [0, 1, 2]}


@pytest.mark.parametrize(
    ("of_mesh", "of_node", "animated", "expected"),
    [
        (None, None, None, [0, 1]),
        ([1, 2], None, None, [1, 3]),
        ([1, 2], [3, 0], None, [3, 1]),
        ([1, 2], [3, 0], [4, 5], [4, 6]),
    ],
)
def test_constant_weights_give_a_posed_mesh(
    tmp_path: Path, of_mesh: Any, of_node: Any, animated: Any, expected: Any
) -> None:
    gltf = morphing(**({"weights": of_node} if of_node else {}))
    gltf.json["meshes"][0] |= {"weights": of_mesh} if of_mesh else {}
    if animated:
        gltf.animate(0, "weights", {0: animated, 1: animated})
    mesh = only_mesh(gltf, tmp_path)
    assert (mesh["points"][2:4], "keys" in mesh) == (expected, False)


def test_morphs_set_the_length_and_only_the_chosen_clip_plays(tmp_path: Path) -> None:
    gltf = morphing()
    gltf.animate(0, "weights", {0: [0, 0], 5: [1, 0]}, clip="first")
    gltf.animate(0, "weights", {0: [0, 0], 1: [0, 1]}, clip="second")
    scene, warnings = convert(gltf, tmp_path, "--passive", "skin")
    assert (scene["settings"]["to_time"], '"second" is skipped' in warnings) == (5, True)
    mesh = only_mesh(gltf, tmp_path, "--passive", "skin", "--animation", "second")
    assert points_at(mesh, 0.5)[:2].tolist() == [[0, 0, 0], [1.5, 0, 0]]


def test_repeated_points_are_merged_unless_they_part(tmp_path: Path) -> None:
    gltf = skinned(CUBE_POINTS[CUBE_CORNERS], range(36))
    gltf.morph(0, [[0, 0, 1]] + [[0, 0, 0]] * 35)
    gltf.animate(1, "weights", {0: [0], 1: [1]})
    mesh = only_mesh(gltf, tmp_path)
    assert len(mesh["points"]) == 3 * 9
    assert np.array_equal(points_at(mesh, 0)[mesh["triangles"]], CUBE_POINTS[CUBE_CORNERS])


def test_a_child_that_moves_inside_a_passive_node_deforms_it(tmp_path: Path) -> None:
    gltf = Gltf()
    door = gltf.node("door", parent=gltf.node("house", [0, 0, 9]), mesh=gltf.mesh(TRIANGLE, [0, 1, 2]))
    gltf.animate(door, "translation", {0: [0, 0, 0], 1: [2, 0, 0]})
    assert np.allclose(points_at(only_mesh(gltf, tmp_path, "--passive", "house"), 0.5), np.add(TRIANGLE, [1, 0, 0]))


@pytest.mark.parametrize("geometry", [{"node": 1}, {"mesh": 0}])
def test_a_collider_of_the_physics_extension_deforms(tmp_path: Path, geometry: Json) -> None:
    mesh = only_mesh(sliding(collider={"geometry": geometry}), tmp_path, "--to", 1)
    assert np.allclose(points_at(mesh, 1), np.add(TRIANGLE, [3, 0, 0]))


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        (["--active", "skin", "--shape", "mesh"], "deforms, but an active body cannot"),
        (["--passive", "skin", "--shape", "skin=hull"], "deforms, but only a mesh shape can"),
    ],
)
def test_a_shape_that_cannot_deform_is_posed_and_warned_of(tmp_path: Path, flags: list[str], warning: str) -> None:
    gltf = skinned()
    gltf.json["nodes"][0]["translation"] = [1, 0, 0]
    still, warnings = convert(gltf, tmp_path, *flags)
    assert warnings == ""
    gltf.animate(0, "translation", {0: [1, 0, 0], 1: [3, 0, 0]})
    scene, warnings = convert(gltf, tmp_path, *flags)
    assert (scene, f'node "skin" {warning}' in warnings) == (still, True)
    (shape,) = scene["shapes"].values()
    assert next(iter(shape.values()))["points"] == [*np.add(TRIANGLE, [1, 0, 0]).flat]


def test_unnamed_meshes_that_deform_are_never_active(tmp_path: Path) -> None:
    gltf = sliding()
    gltf.node("floor", mesh=gltf.mesh())
    blob = gltf.node("blob", mesh=gltf.mesh())
    gltf.morph(2, CUBE_POINTS)
    gltf.animate(blob, "weights", {0: [0], 1: [1]})
    scene, warnings = convert(gltf, tmp_path, "--passive", "floor")
    assert {body["id"]: body["kind"] for body in scene["bodies"]} == {"floor": "KIND_PASSIVE", "blob": "KIND_PASSIVE"}
    assert warnings == 'tumble: warning: node "skin" is skinned, so it collides only if you name it with --passive\n'


def attributes(gltf: Gltf) -> Json:
    return gltf.json["meshes"][0]["primitives"][0]["attributes"]


def with_endless_targets(gltf: Gltf) -> None:
    zeros = gltf.add("accessors", {"count": 1_000_000, "type": "VEC3", "componentType": 5126})
    primitive = {"attributes": {"POSITION": zeros}, "targets": [{"POSITION": zeros}] * 5000}
    gltf.json["meshes"][0] = {"primitives": [primitive], "weights": [1] * 5000}


FAULTS: dict[str, Callable[[Gltf], object]] = {
    "must have both JOINTS_0 and WEIGHTS_0": lambda gltf: attributes(gltf).pop("WEIGHTS_0"),
    "has a negative weight": lambda gltf: attributes(gltf).update(WEIGHTS_0=gltf.accessor([[2, -1, 0, 0]] * 3)),
    "whose weights are all 0": lambda gltf: attributes(gltf).update(WEIGHTS_0=gltf.accessor([[0] * 4] * 3)),
    "must have 3 elements": lambda gltf: attributes(gltf).update(WEIGHTS_0=gltf.accessor([[1, 0, 0, 0]])),
    "uses a joint that": lambda gltf: attributes(gltf).update(JOINTS_0=gltf.accessor([[1] * 4] * 3, "<u2")),
    "skins[0]: has 2 joints, but only 1": lambda gltf: gltf.json["skins"][0].update(
        joints=[0, gltf.node("other")], inverseBindMatrices=gltf.accessor([np.eye(4)])
    ),
    "has 1 morph targets, but is given 2": lambda gltf: (
        gltf.morph(0, TRIANGLE),
        gltf.json["nodes"][1].update(weights=[1, 1]),
    ),
    "must hold 2 values": lambda gltf: (gltf.morph(0, TRIANGLE), gltf.animate(1, "weights", {0: [0, 0], 1: [1, 1]})),
    "deforms for 3000000 frames": lambda gltf: gltf.animate(0, "scale", {0: [1, 1, 1], 1e5: [2, 2, 2]}),
    "too many for a collider": with_endless_targets,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_bad_file_is_explained(tmp_path: Path, cause: str) -> None:
    gltf = sliding()
    FAULTS[cause](gltf)
    done = run("validate", gltf.save(tmp_path / "bad.glb"), "--passive", "skin")
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_keys_that_cannot_fit_are_refused_before_they_are_made(tmp_path: Path) -> None:
    gltf = skinned(np.random.default_rng(1).random((60_000, 3)), range(60_000))
    gltf.animate(0, "translation", {0: [0, 0, 0], 3000: [1, 0, 0]})
    start = time.monotonic()
    done = run("validate", gltf.save(tmp_path / "long.glb"), "--passive", "skin")
    assert (done.returncode, 'node "skin" deforms with 90001 keys of 60000 points' in done.stderr) == (2, True)
    assert time.monotonic() - start < 20  # The keys would take 130 GB.


def test_a_skin_pushes_what_is_in_its_way(tmp_path: Path) -> None:
    gltf = skinned(np.add(CUBE_POINTS, [0, 0.5, 0]), CUBE_CORNERS)
    gltf.animate(0, "translation", {0: [0, 0, 0], 2: [2, 0, 0]})
    gltf.node("crate", [1, 0.2, 0], mesh=gltf.mesh(CUBE_POINTS * 0.4))
    baked = Baked(gltf, tmp_path, "--passive", "skin", "--ground", 0)
    assert baked.path("crate")[60] == pytest.approx([2.7, 0.2, 0], abs=0.01)
