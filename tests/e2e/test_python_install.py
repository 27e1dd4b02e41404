"""Installs the Python package in each way, with no package index, and runs its manual."""

import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from harness import PATIENCE, ROOT, TUMBLE, Server

EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)


def run(*command: object, cwd: Path, **variables: str) -> str:
    """Without the harness's PYTHONPATH, whose messages would hide a lack of the package's own."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "GIT_"))}
    options = {"env": environment | variables, "capture_output": True, "text": True, "timeout": PATIENCE}
    done = subprocess.run(list(map(str, command)), cwd=cwd, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(source: object, folder: Path) -> Path:
    """Gives the Python of a new environment. The system's packages must satisfy the dependencies."""
    venv.create(folder, system_site_packages=True, symlinks=True)
    python = folder / "bin/python"
    run(python, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-cache-dir", source, cwd=folder)
    return python


def check_examples(examples: list[str], python: Path) -> None:
    """The comment after each print is what it must print."""
    program = "\n".join(examples)
    printed = run(python, "-Bc", program, cwd=ROOT, TUMBLE_BIN=str(TUMBLE.parent))
    assert printed.splitlines() == re.findall(r"print\(.*\)  # (.*)", program)


@pytest.fixture(scope="module")
def repository(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The working tree's files, less those that git ignores once they are committed."""
    folder = tmp_path_factory.mktemp("repository")
    for part in ("proto/tumble", "client/python"):
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns(".*_cache", "__pycache__"))
    author = ["-c", "user.name=Test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Package"], ["clean", "-fdx"]):
        run("git", *command, cwd=folder)
    assert not (folder / "client/python/src/tumble/v1").exists()
    return folder


def test_the_manual_runs_on_a_wheel_made_of_the_sdist(repository: Path, server: Server, tmp_path: Path) -> None:
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, "client/python", cwd=repository)
    (wheel,) = tmp_path.glob("tumble-*-py3-none-any.whl")
    python = install(wheel, tmp_path / "venv")
    (package,) = tmp_path.glob("venv/lib/*/site-packages/tumble")
    assert (package / "py.typed").exists()
    assert (package / "v1/scene_pb2.pyi").exists()
    check_examples([example.replace("127.0.0.1:50051", server.address) for example in EXAMPLES], python)


def test_it_installs_from_a_git_url(repository: Path, tmp_path: Path) -> None:
    check_examples(EXAMPLES[:1], install(f"git+file://{repository}#subdirectory=client/python", tmp_path / "venv"))
