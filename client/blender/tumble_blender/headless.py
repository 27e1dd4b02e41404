"""Bakes a file without Blender's window: blender -b shot.blend -P headless.py -- -o baked.blend"""

import importlib
import sys
import traceback
from pathlib import Path


def run() -> int:
    # Blender runs this file as a script, outside its package, and the add-on may not be installed.
    folder = Path(__file__).resolve().parent
    sys.path.insert(0, str(folder.parent))
    addon = importlib.import_module(folder.name)
    if not hasattr(addon.bpy.types.Scene, "tumble"):
        addon.register()
    arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    return int(importlib.import_module(f"{folder.name}.command").main(arguments))


if __name__ == "__main__":
    try:
        sys.exit(run())
    except Exception:  # Blender itself would exit with status 0 after an exception in a script.
        traceback.print_exc()
        sys.exit(1)
