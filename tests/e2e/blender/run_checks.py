"""Runs pytest in Blender, with the add-on enabled: blender -b -P run_checks.py -- check_shapes.py"""

import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
sys.dont_write_bytecode = True
sys.path[:0] = [str(HERE), str(HERE.parent), str(HERE.parents[2] / "client/blender")]

import bpy  # type: ignore[import]  # noqa: E402

bpy.ops.preferences.addon_enable(module="tumble_blender")
flags = ["-q", "--tb=short", "-p", "no:cacheprovider", "-p", "stage", "--noconftest"]
sys.exit(int(pytest.main([*flags, *sys.argv[sys.argv.index("--") + 1 :]])))
