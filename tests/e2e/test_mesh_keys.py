"""Mesh keys outside the solver: in the output formats, and the memory that a character takes on each path."""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest

from deforming_scenes import FRAMES, character_gltf, character_scene, swelling, swelling_points
from gltf_files import Z_UP_TO_Y_UP, Baked, inspect_gltf
from harness import PATIENCE, TUMBLE, Server, bake, endless, weighs_memory

MEMORY_LIMIT_MIB = 768


def test_gltf_output_plays_the_keys_as_morph_targets(tmp_path: Path) -> None:
    baked = Baked(swelling(), tmp_path, "-o", tmp_path / "out.glb")
    seen = inspect_gltf(tmp_path / "out.glb", baked.times)
    assert (seen["errors"], seen["warnings"]) == ([], [])
    for moment, frame in zip(baked.times, seen["deformed"], strict=True):
        assert np.allclose(frame["blob deforming 0"], swelling_points(moment) @ Z_UP_TO_Y_UP[:3, :3].T, atol=1e-5)
    assert np.ptp(seen["bounds"]["blob"], axis=0)[2] == pytest.approx(5)  # The rigid part is still there.


def test_a_long_deformation_is_thinned_in_gltf_with_a_warning(tmp_path: Path) -> None:
    (warning,) = bake(swelling(), tmp_path / "out.glb", "--fps", 2000, "--substeps", 1)["warnings"]
    assert warning.startswith('body "blob" deforms in 2002 frames, but the glTF output holds only 1002 of them')
    (frame,) = inspect_gltf(tmp_path / "out.glb", [0.7505])["deformed"]
    assert np.allclose(frame["blob deforming 0"], swelling_points(0.7505) @ Z_UP_TO_Y_UP[:3, :3].T, atol=1e-5)


def peak_mib(*command: object) -> float:
    """Returns the peak resident memory of a command that must succeed.

    A small process starts it, because a child's peak begins at the size of its parent.
    """
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
    script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    output = subprocess.check_output([sys.executable, "-c", script, *map(str, command)], timeout=4 * PATIENCE)
    return int(output.splitlines()[-1]) / 1024


@weighs_memory
def test_a_character_from_gltf_fits_in_memory_and_in_a_small_page(tmp_path: Path) -> None:
    source = character_gltf().save(tmp_path / "character.glb")
    outputs = ["-o", tmp_path / "out.glb", "-o", tmp_path / "out.html"]
    assert peak_mib(TUMBLE, "bake", source, "--passive", "character", "--ground", 0, *outputs) < MEMORY_LIMIT_MIB
    assert (tmp_path / "out.html").stat().st_size < 15e6


@weighs_memory
def test_a_character_from_json_fits_in_memory_and_a_default_server(server: Server, tmp_path: Path) -> None:
    (tmp_path / "shot.json").write_text(json.dumps(character_scene(), default=np.ndarray.tolist))
    command = [TUMBLE, "bake", tmp_path / "shot.json", "-o", tmp_path / "out.npy"]
    assert peak_mib(*command) < MEMORY_LIMIT_MIB
    assert peak_mib(*command, "--server", server.address) < MEMORY_LIMIT_MIB
    assert (len(np.load(tmp_path / "out.npy")), server.memory_mib() < MEMORY_LIMIT_MIB) == (FRAMES + 1, True)


@weighs_memory
def test_a_character_in_numpy_arrays_fits_in_memory(server: Server, tmp_path: Path) -> None:
    script = """if True:
        import sys
        from deforming_scenes import character_scene
        from python_package import tumble
        scene = character_scene()
        mesh = scene["bodies"][0]["shape"]["mesh"]
        mesh["keys"] = [tumble.MeshKey(time=key["time"], points=key["points"]) for key in mesh["keys"]]
        with tumble.Client(sys.argv[1]) as client:
            client.bake(scene)"""
    environment = ["env", "-C", Path(__file__).parent, f"TUMBLE_BIN={TUMBLE.parent}"]
    assert peak_mib(*environment, sys.executable, "-B", "-c", script, server.address) < MEMORY_LIMIT_MIB

    (tmp_path / "shot.json").write_text(json.dumps(character_scene(), default=np.ndarray.tolist))
    assert bake(tmp_path / "shot.json", tmp_path / "out.npy", "--server", server.address)["cached"]


@weighs_memory
def test_a_bake_waits_until_there_is_memory_for_its_keys(start_server: Callable[..., Server]) -> None:
    """Reading either scene takes three times its 12 MB of keys, so the two do not fit in the budget together."""
    keys = [{"time": time, "points": [0, 0, time] * 5000} for time in range(100)]
    shapes = {
        "spare": {"mesh": {"points": [0, 0, 0, 1, 0, 0] + [0, 1, 0] * 4998, "triangles": [0, 1, 2], "keys": keys}}
    }
    server = start_server("--max-memory", "62M", "--workers", 2)
    first = server.wait_for_state(server.submit(endless("first") | {"shapes": shapes}), "running").id
    second = server.submit(endless("second") | {"shapes": shapes})
    server.wait_for_state(second, "queued")
    server.rpc("CancelJob", job_id=first)
    server.wait_for_state(second, "running")
    assert [line["job"] for line in server.log("^started")] == [first, second]
