"""The scenes in examples/ and in the docs."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest

from gltf_files import Baked
from harness import ROOT, bake


@pytest.mark.parametrize("scene", sorted((ROOT / "examples").glob("*.*")), ids=lambda path: path.name)
def test_an_example_has_the_same_bytes_embedded_and_remote(server, tmp_path, scene):
    embedded = bake(scene, tmp_path / "embedded.npy", "--threads", 1)
    remote = bake(scene, tmp_path / "remote.npy", "--server", server.address)
    assert embedded["warnings"] == []
    assert embedded["settled"] == (scene.stem != "tennis_racket")
    assert embedded["checksum"] == remote["checksum"]
    assert (tmp_path / "embedded.npy").read_bytes() == (tmp_path / "remote.npy").read_bytes()


def test_the_seesaw_lobs_its_shot_into_the_crates(tmp_path):
    baked = Baked(ROOT / "examples/seesaw.gltf", tmp_path)
    moved = [name for name in baked.ids if name.startswith("Crate") and np.ptp(baked.path(name), axis=0).max() > 0.5]
    assert len(moved) >= 3


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/guides/motion.md",
        *(f"docs/reference/{topic}.md" for topic in ("scene", "shapes", "joints", "rigs")),
    ],
)
def test_the_scene_on_a_page_bakes_and_settles(tmp_path, page):
    scene = re.search(r"```json\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]
    assert bake(json.loads(scene), tmp_path / "out.npy")["settled"]


def test_the_python_on_the_api_page_runs(server, tmp_path):
    page = (ROOT / "docs/reference/api.md").read_text()
    generate, program = (re.search(f"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("sh", "python"))
    (tmp_path / "proto").symlink_to(ROOT / "proto")
    subprocess.run(generate, shell=True, cwd=tmp_path, check=True)
    command = [sys.executable, "-c", program.replace("127.0.0.1:50051", server.address)]
    assert subprocess.check_output(command, cwd=tmp_path, env={}, text=True) == "True 0.5\n"
