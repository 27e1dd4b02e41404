"""Installs the Python package in each way, with no package index, and runs its manual."""

import re
from pathlib import Path

import pytest

from harness import ROOT, TUMBLE, Server
from python_install import build_wheel, copy_repository, git_url, install, run

EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guides/python.md").read_text(), re.DOTALL)


def check_examples(examples: list[str], python: Path) -> None:
    """The comment after each print is what it must print."""
    program = "\n".join(examples)
    printed = run(python, "-Bc", program, cwd=ROOT, TUMBLE_BIN=str(TUMBLE.parent))
    assert printed.splitlines() == re.findall(r"print\(.*\)  # (.*)", program)


@pytest.fixture(scope="module")
def repository(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return copy_repository(tmp_path_factory.mktemp("repository"))


def test_the_manual_runs_on_a_wheel_made_of_the_sdist(repository: Path, server: Server, tmp_path: Path) -> None:
    python = install(build_wheel(repository, tmp_path), tmp_path / "venv")
    (package,) = tmp_path.glob("venv/lib/*/site-packages/tumble")
    assert (package / "py.typed").exists()
    assert (package / "v1/scene_pb2.pyi").exists()
    check_examples([example.replace("127.0.0.1:50051", server.address) for example in EXAMPLES], python)


def test_it_installs_from_a_git_url(repository: Path, tmp_path: Path) -> None:
    check_examples(EXAMPLES[:1], install(git_url(repository), tmp_path / "venv"))
