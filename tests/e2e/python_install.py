"""Installs the Python package with no package index."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

from harness import PATIENCE, ROOT


def run(*command: object, cwd: Path, **variables: str) -> str:
    """Runs a command without the harness's PYTHONPATH, whose generated modules would hide any the package lacks."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "GIT_"))}
    options = {"env": environment | variables, "capture_output": True, "text": True, "timeout": PATIENCE}
    done = subprocess.run(list(map(str, command)), cwd=cwd, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(source: object, folder: Path) -> Path:
    """Installs into a new virtual environment, and returns its Python. Dependencies come from the system."""
    venv.create(folder, system_site_packages=True, symlinks=True)
    python = folder / "bin/python"
    run(python, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-cache-dir", source, cwd=folder)
    return python


def copy_repository(folder: Path) -> Path:
    """Makes a git repository of the working tree's package and .proto files, without ignored or generated files."""
    for part in ("proto/tumble", "proto/generate", "client/python"):
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns(".*_cache", "__pycache__"))
    author = ["-c", "user.name=Test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Package"], ["clean", "-fdx"]):
        run("git", *command, cwd=folder)
    assert not (folder / "client/python/src/tumble/v1").exists()
    return folder


def build_wheel(repository: Path, folder: Path) -> Path:
    """Builds an sdist, and then a wheel from that sdist."""
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, "client/python", cwd=repository)
    (wheel,) = folder.glob("tumble-*-py3-none-any.whl")
    return wheel


def git_url(repository: Path) -> str:
    return f"git+file://{repository}#subdirectory=client/python"
