"""Runs in Blender: builds a brick wall that a keyed ram breaks, bakes it, and writes the time that took as JSON.

blender -b -P blender_shot.py -- RESULT.json BRICKS SHAPE keys|cache|tumble PROGRAM THREADS
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy  # type: ignore[import]
from mathutils import Matrix  # type: ignore[import]

FRAMES = 100
BRICKS_IN_A_COURSE = 25
RAM_STARTS = 20
BRICK = (0.4, 0.2, 0.2)
STEADY_WITHIN = 4  # Drift is measured within this many metres of the middle, as the wall's ends topple in any solver.


def add_box(size: tuple[float, ...], at: tuple[float, ...], kind: str = "ACTIVE") -> Any:
    bpy.ops.mesh.primitive_cube_add(size=1, location=at)
    bpy.context.object.data.transform(Matrix.Diagonal((*size, 1)))
    bpy.ops.rigidbody.object_add(type=kind)
    return bpy.context.object


def build(count: int, shape: str) -> list[Any]:
    """Returns the wall's bricks."""
    bpy.ops.wm.read_homefile(use_empty=True)
    add_box((40, 40, 1), (0, 0, -0.5), "PASSIVE")
    ram = add_box((1.6, 0.6, 1), (0, -2, 0.6), "PASSIVE")
    ram.rigid_body.kinematic = True
    for frame, y in [(RAM_STARTS, -2), (RAM_STARTS + 30, 2)]:
        ram.location.y = y
        ram.keyframe_insert("location", frame=frame)
    wall = [add_box(BRICK, (0, 0, 0))]
    for _ in range(count - 1):  # Copied, because calling an operator per brick would take longer than the bake.
        wall.append(wall[0].copy())
        wall[-1].data = wall[0].data.copy()
        for collection in wall[0].users_collection:
            if wall[-1].name not in collection.objects:
                collection.objects.link(wall[-1])
    for number, brick in enumerate(wall):
        course, place = divmod(number, BRICKS_IN_A_COURSE)
        brick.location = (0.402 * (place - 12 + course % 2 / 2), 0, 0.1 + 0.2 * course)
    add_box(BRICK, (0, -3, 1)).scale.x = -1
    for x in (2, 4):
        add_box(BRICK, (x, -3, 1)).data.transform(Matrix.Translation((0.5, 0, 0.3)))
    bpy.ops.object.empty_add(rotation=(0, 0, 0.3))
    parent = bpy.context.object
    add_box(BRICK, (-4, -3, 1)).parent = parent
    for obj in bpy.context.scene.rigidbody_world.collection.objects:
        obj.rigid_body.collision_shape = shape
    bpy.context.scene.frame_end = bpy.context.scene.rigidbody_world.point_cache.frame_end = FRAMES
    bpy.context.scene.frame_set(1)
    return wall


def enable_addon(program: str, threads: str) -> None:
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "client/blender"))
    bpy.ops.preferences.addon_enable(module="tumble_blender")
    preferences = bpy.context.preferences.addons["tumble_blender"].preferences
    preferences.program, preferences.threads = program, int(threads)
    preferences.use_cache = False  # Each run must solve every frame.


def bake_to_keyframes() -> None:
    """Object > Rigid Body > Bake to Keyframes, which needs a selection and a 3D view."""
    bpy.ops.object.select_all(action="SELECT")
    bpy.context.view_layer.objects.active = bpy.context.scene.rigidbody_world.collection.objects[-1]
    window = bpy.context.window_manager.windows[0]
    view = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    with bpy.context.temp_override(window=window, area=view):
        bpy.ops.rigidbody.bake_to_keyframes(frame_start=1, frame_end=FRAMES)


def measure(bake: Callable[[], object], wall: list[Any]) -> dict[str, float]:
    starts = [brick.matrix_world.translation.copy() for brick in wall]
    cpu_start, wall_start = sum(os.times()[:4]), time.perf_counter()  # Includes all threads and child processes.
    bake()
    result = {"cpu_seconds": sum(os.times()[:4]) - cpu_start, "wall_seconds": time.perf_counter() - wall_start}

    def moves(frame: int) -> list[float]:
        bpy.context.scene.frame_set(frame)
        return [(brick.matrix_world.translation - start).length for brick, start in zip(wall, starts, strict=True)]

    drift = max(move for move, start in zip(moves(RAM_STARTS), starts, strict=True) if abs(start.x) < STEADY_WITHIN)
    return result | {"drift": drift, "fallen": sum(move > BRICK[2] for move in moves(FRAMES))}


if __name__ == "__main__":
    output, count, shape, baker, *preferences = sys.argv[sys.argv.index("--") + 1 :]
    bricks = build(int(count), shape)
    enable_addon(*preferences)
    bakes = {"keys": bake_to_keyframes, "cache": bpy.ops.ptcache.bake_all, "tumble": bpy.ops.tumble.bake}
    Path(output).write_text(json.dumps(measure(bakes[baker], bricks)))
