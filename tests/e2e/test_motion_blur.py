"""glTF and USD between the frames, as three.js and OpenUSD play them."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from motion_blur import Floats, assert_blurs, errors

from gltf_files import Baked, Gltf, Written, inspect_gltf, turn
from harness import Server, bake, needs_openusd, run
from usd_stages import read_usd

Json = dict[str, Any]
SAMPLES = 23  # A prime, so that the times that are checked fall between the added keys.
FAR = (6, 0, 8)
FORMATS = ["glb", pytest.param("usda", marks=needs_openusd)]


def box(half: list[float], **fields: Any) -> Json:
    return {"shape": {"box": {"half": half}}, **fields}


def shard(**fields: Any) -> Json:
    """Its origin is 10 m from its centre of mass."""
    return {"shape": {"compound": {"parts": [box([0.15, 0.1, 0.02], position=FAR)]}}, **fields}


WHEEL = {"shape": {"cylinder": {"radius": 0.3, "half_height": 0.05}}}
PLANK = [1, 0.1, 0.02]
FLAT = {"rotation": [True, True, False]}
SWERVE = [
    {"time": time, "position": [x, 0, 0], "rotation": turn([0, 1, 0], angle)}
    for time, x, angle in [(0, 0, 0), (0.045, 1, 2), (0.05, 0.5, 4), (0.06, 0, 6), (0.21, 1, 7)]
]
# Each body with its size, which is the middle one of its dimensions.
BODIES: dict[str, tuple[Json, float]] = {
    "wheel": (WHEEL | {"angular_velocity": [0, 0, 120]}, 0.6),
    "strobed wheel": (WHEEL | {"angular_velocity": [0, 0, 60 * np.pi], "gravity_scale": 0}, 0.6),
    "turbine": (WHEEL | {"angular_velocity": [0, 0, 2000]}, 0.6),
    "braked wheel": (WHEEL | {"angular_velocity": [0, 0, 120], "angular_damping": 4}, 0.6),
    "kicked wheel": (WHEEL, 0.6),
    "shard": (shard(angular_velocity=[0, 10, 0]), 0.2),
    "slow shard": (shard(angular_velocity=[4, 6, -3]), 0.2),
    "fast shard": (shard(angular_velocity=[50, 70, -30]), 0.2),
    "plank": (box(PLANK, angular_velocity=[25, 30, 10]), 0.2),
    "flipping plank": (box(PLANK, angular_velocity=[1, 100, 1]), 0.2),
    "damped plank": (box(PLANK, angular_velocity=[60, 30, 10], angular_damping=1), 0.2),
    "slow plank": (box(PLANK, angular_velocity=[6, 4, 4]), 0.2),
    "mirrored plank": (box([1, 1, 1], scale=[-1, 0.1, 0.02], angular_velocity=[25, 30, 10]), 0.2),
    "locked plank": (box(PLANK, rotation=turn([1, 1, 0], 1), angular_velocity=[0, 0, 50], lock=FLAT), 0.2),
    "debris": (box([0.005] * 3, velocity=[1, 2, 3]), 0.01),
    "dragged debris": (box([0.005] * 3, velocity=[9, 20, 3], linear_damping=2), 0.01),
    "flail": (box([0.2, 0.1, 0.05], angular_velocity=[0, 50, 0], velocity=[-20, 0, 0], gravity_scale=0), 0.2),
    "puppet": (box([0.1] * 3, kind="passive", keys=SWERVE), 0.2),
}


def fliers(**settings: Any) -> Json:
    bodies = [{"id": name, "layers": [name], "collides_with": [name], **body} for name, (body, _) in BODIES.items()]
    return {
        "settings": {"to": 0.3, "up_axis": "y", "ground": {"enabled": False}, **settings},
        "bodies": bodies,
        "impulses": [{"body": "kicked wheel", "time": 0.1, "angular_impulse": [0, 0, 5]}],
        "joints": [{"id": "hinge", "type": "hinge", "a": "flail", "anchor": [0, 0, 0.4], "axis": [0, 1, 0]}],
    }


def sampled(scene: Json, folder: Path, *flags: object) -> Baked:
    """The truth: the same simulation, read at many more times."""
    return Baked(scene | {"settings": scene["settings"] | {"samples": SAMPLES}}, folder, *flags)


def play(path: Path, truth: Baked) -> dict[str, Floats]:
    """Returns each body's matrices at the times of the truth."""
    if path.suffix == ".usda":
        bodies = read_usd(path, truth.summary["first_frame"] + truth.times * truth.summary["fps"])["bodies"]
        return {name: np.swapaxes(body["matrices"], 1, 2) for name, body in bodies.items()}
    seen = inspect_gltf(path, truth.times)
    assert seen["errors"] == []
    names = seen["frames"][0]
    return {name: np.reshape([each[name] for each in seen["frames"]], (-1, 4, 4)).swapaxes(1, 2) for name in names}


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize(
    "settings",
    [{}, {"first_frame": 1001, "samples": 2, "retime": [{"frame": 1004, "time": 0.05}, {"frame": 1008, "time": 0.3}]}],
    ids=["plain", "retimed"],
)
def test_free_flight_plays_within_a_degree_and_a_percent(tmp_path: Path, extension: str, settings: Json) -> None:
    scene = fliers(**settings)
    if settings:
        del scene["impulses"]  # It would strike between two samples, which is no free flight.
    bake(scene, tmp_path / f"out.{extension}", "--usd-prims")
    truth = sampled(scene, tmp_path)
    played = play(tmp_path / f"out.{extension}", truth)
    for name, (_, size) in BODIES.items():
        assert_blurs(played[name], truth[name], size, FAR if "shard" in name else (0, 0, 0), name)
        assert abs(played[name] - truth[name])[::SAMPLES].max() < 1e-5, name


def test_a_wheel_turns_as_physics_says(tmp_path: Path) -> None:
    """The truth here is the closed form, and owes nothing to the solver."""
    bake(fliers(), tmp_path / "out.npy", "--in-betweens", tmp_path / "keys.npy")
    keys = np.load(tmp_path / "keys.npy")
    wheel = keys[keys[:, 0] == 0]
    times = wheel[:, 1] / 30
    assert len(wheel) in range(9 * 3, 9 * 4 + 1)
    assert wheel[:, 2:4] == pytest.approx(np.transpose([np.cos(120 * times), np.sin(120 * times)]), abs=1e-6)
    assert wheel[:, 15] == pytest.approx(-9.80665 / 2 * times**2, abs=1e-9)
    assert (keys[:, 1] % 1 > 0).all()
    assert (np.lexsort([keys[:, 1], keys[:, 0]]) == np.arange(len(keys))).all()


def glued_plank() -> Json:
    plank = box([1, 0.2, 0.1], id="plank", angular_velocity=[30, 40, 20], fracture={"pieces": 6, "strength": 1e12})
    return {"settings": {"to": 0.2, "up_axis": "y", "ground": {"enabled": False}}, "bodies": [plank]}


@pytest.mark.parametrize("extension", FORMATS)
def test_glued_pieces_circle_their_common_centre(tmp_path: Path, extension: str) -> None:
    bake(glued_plank(), tmp_path / f"out.{extension}")
    truth = sampled(glued_plank(), tmp_path)
    played = play(tmp_path / f"out.{extension}", truth)
    assert len(truth.ids) > 3
    for name in truth.ids:
        assert_blurs(played[name], truth[name], 0.4, name=name)


def test_bodies_in_a_source_file_blur_under_any_parent(tmp_path: Path) -> None:
    gltf = Gltf()
    cube = gltf.mesh()
    parents = {
        "stretched": gltf.node("stretch", [0, 0, 0], scale=[1, 2, 0.5], rotation=turn([0, 1, 1], 0.4)),
        "mirrored": gltf.node("mirror", [0, 20, 0], scale=[-2, 2, 2]),
        "carried": gltf.node("carousel", [0, 40, 0]),
        "root": None,
        "fractured": None,
    }
    gltf.animate(parents["carried"], "rotation", {0.11 * i: turn([0, 1, 0], 2 * i) for i in range(4)})
    nodes = {
        name: gltf.node(f"rock {name}", [5, 0, 20 * i], parent, mesh=cube, scale=[0.4, 0.2, 0.1])
        for i, (name, parent) in enumerate(parents.items())
    }
    child = gltf.node("rock child", [20, 0, 0], nodes["root"], mesh=cube)
    gltf.node("rock grandchild", [0, 20, 0], child, mesh=cube)
    source = gltf.save(tmp_path / "set.glb")
    assert run("convert", source, "--active", "rock*", "--to", 0.3, "-o", tmp_path / "set.json").returncode == 0
    scene = json.loads((tmp_path / "set.json").read_text())
    for body in scene["bodies"]:
        body["angular_velocity"] = [0, 0, 0] if "grandchild" in body["id"] else [20, 35, 10]
        body["keys"], body["release_time"] = [], 0
        if "fractured" in body["id"]:
            body["fracture"] = {"pieces": 3, "strength": 1e12}
    bake(scene, tmp_path / "out.glb", "--source", source)
    truth = sampled(scene, tmp_path)
    played = play(tmp_path / "out.glb", truth)
    assert len(truth.ids) > 7
    for name in truth.ids:
        size = 0.2 if "/" in name else np.median(np.linalg.norm(truth[name][0, :3, :3], axis=0))
        assert_blurs(played[name], truth[name], size, name=name)


def test_a_fetched_range_blurs_as_the_whole_bake_does(tmp_path: Path, server: Server) -> None:
    job = server.cli("submit", "-", input=json.dumps(fliers())).stdout.strip()
    assert server.cli("fetch", job, "--frames", "4:9", "-o", tmp_path / "out.glb").returncode == 0
    truth = sampled(fliers(), tmp_path)
    truth.matrices, truth.times = truth.matrices[4 * SAMPLES :], truth.times[: -4 * SAMPLES]
    played = play(tmp_path / "out.glb", truth)
    for name in ("wheel", "plank", "debris"):
        assert_blurs(played[name], truth[name], BODIES[name][1], name=name)


def test_what_plays_well_enough_gets_no_more_keys(tmp_path: Path) -> None:
    door = {"shape": {"compound": {"parts": [box([0.5, 0.02, 1], position=[0.5, 0, 0])]}}, "position": [0, 9, 2]}
    bodies = [
        box([0.25] * 3, id="crate", position=[0, 0, 9], velocity=[1, 0, 3], angular_velocity=[3, 4, 5]),
        box([0.005] * 3, id="crumb", position=[2, 0, 0.005]),
        box([0.005] * 3, id="sliding crumb", position=[3, 0, 0.005], velocity=[0, 1, 0], friction=0),
        door | {"id": "door", "angular_velocity": [0, 0, 12], "velocity": [0, 6, 0]},
    ]
    hinge = {"id": "hinge", "type": "hinge", "a": "door", "anchor": [0, 9, 2], "axis": [0, 0, 1]}
    scene = {"settings": {"to": 1}, "bodies": bodies, "joints": [hinge]}
    bake(scene, tmp_path / "out.npy", "--in-betweens", tmp_path / "keys.npy")
    assert np.load(tmp_path / "keys.npy").shape == (0, 18)


def test_bouncing_bodies_do_not_overshoot(tmp_path: Path) -> None:
    random = np.random.default_rng(0)
    beads = [
        {"id": f"bead{i}", "shape": {"sphere": {"radius": 0.005}}, "position": [i, random.uniform(0.006, 0.5), 0]}
        | {"bounce": random.uniform(0, 0.9), "velocity": [0, 0, i % 3]}
        for i in range(40)
    ]
    scene = {"settings": {"to": 1.5, "up_axis": "y"}, "bodies": beads}
    bake(scene, tmp_path / "out.glb", "--in-betweens", tmp_path / "keys.npy")
    truth = sampled(scene, tmp_path)
    keys = np.load(tmp_path / "keys.npy")
    assert len(keys) > 1000
    for index, name in enumerate(truth.ids):
        heights, own = truth.path(name)[:, 1], keys[keys[:, 0] == index]
        for frame, height in own[:, [1, 15]]:
            passed = heights[int(frame) * SAMPLES :][: SAMPLES + 1]
            assert passed.min() - 1e-4 < height < passed.max() + 1e-4, (name, frame)


def test_a_replayed_body_looks_and_blurs_as_in_its_take(tmp_path: Path) -> None:
    scene = glued_plank()
    scene["bodies"].append(shard(id="shard", position=[0, 50, 0], angular_velocity=[4, 6, -3]))
    take = Baked(scene, tmp_path, "-o", tmp_path / "take.glb")
    replays = [
        {
            "body": name,
            "keys": [{"time": t, "matrix": m.T.ravel().tolist()} for t, m in zip(take.times, take[name], strict=True)],
        }
        for name in take.ids
    ]
    bake(scene | {"replays": replays}, tmp_path / "again.glb")
    before, after = Written(tmp_path / "take.glb"), Written(tmp_path / "again.glb")
    assert (after.json["meshes"], after.json["materials"]) == (before.json["meshes"], before.json["materials"])
    truth = sampled(scene, tmp_path)
    played = play(tmp_path / "again.glb", truth)
    assert_blurs(played["shard"], truth["shard"], 0.2, FAR)
    for name in take.ids[:-1]:
        assert_blurs(played[name], truth[name], 0.4, name=name)


def test_bodies_that_are_kept_from_a_job_blur_as_they_did(tmp_path: Path) -> None:
    scene, cache = fliers(), ("--cache", tmp_path)
    job = bake(scene, tmp_path / "take.npy", *cache)["job"]
    bake(scene, tmp_path / "out.glb", *cache, "--take", job, "--keep", "*")
    truth = sampled(scene, tmp_path)
    played = play(tmp_path / "out.glb", truth)
    for name, (_, size) in BODIES.items():
        if name != "braked wheel":  # A replay does not show how fast its body slows down within a frame.
            assert_blurs(played[name], truth[name], size, FAR if "shard" in name else (0, 0, 0), name)


def test_a_body_blurs_on_its_keys_off_them_and_on_the_way_to_a_mark(tmp_path: Path) -> None:
    hand = box([0.01] * 3, id="hand", keys=SWERVE, release_time=0.1, animated=[{"start": 0.3, "duration": 0.1}])
    scene = {
        "settings": {"to": 0.6, "up_axis": "y", "ground": {"enabled": False}},
        "bodies": [hand, box([0.01] * 3, id="dart", position=[0, 0, 5])],
        "targets": [{"body": "dart", "time": 0.6, "position": [1, 1, 5]}],
    }
    bake(scene, tmp_path / "out.glb")
    truth = sampled(scene, tmp_path)
    played = play(tmp_path / "out.glb", truth)
    assert_blurs(played["dart"], truth["dart"], 0.02)
    is_smooth = abs(truth.times - 0.3) > 1.001 / 30  # It jumps back to its keys then.
    assert_blurs(played["hand"][is_smooth], truth["hand"][is_smooth], 0.02)
    assert errors(played["hand"][::SAMPLES], truth["hand"][::SAMPLES])[1] < 1e-5
