"""Fixtures and helpers for the tests of the Python package."""

import importlib
import sys
from collections.abc import Iterator
from types import ModuleType

import numpy as np
import pytest

from harness import ROOT, TUMBLE, Server

PROJECT = ROOT / "client/python"


def import_from_source() -> ModuleType:
    """Imports the package from its sources, on top of the `tumble.v1` modules that the harness imported from the build.

    test_python_install.py tests the package with the modules that its own build generates.
    """
    del sys.modules["tumble"]
    sys.path.insert(0, str(PROJECT / "src"))
    return importlib.import_module("tumble")


tumble = import_from_source()


@pytest.fixture(autouse=True)
def programs(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TUMBLE_BIN", str(TUMBLE.parent))


@pytest.fixture
def client(server: Server) -> Iterator[tumble.Client]:
    with tumble.Client(server.address) as connected:
        yield connected


def as_npy(matrices: np.ndarray) -> np.ndarray:
    return matrices.swapaxes(-1, -2).reshape(*matrices.shape[:-2], 16)
