"""Builds and plays scenes, inside Blender."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from tumble_blender.api import Floats, Json, Object, Scene, bpy
from tumble_blender.export import shot
from tumble_blender.problems import Warnings

Vector = Sequence[float]


def new_scene() -> Scene:
    """Resets Blender to an empty scene, with a Rigid Body World that simulates one second."""
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.rigidbody.world_add()
    bpy.context.scene.rigidbody_world.point_cache.frame_end = 25
    return bpy.context.scene


@pytest.fixture(autouse=True)
def scene(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Scene:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "caches"))  # So that no check reuses another's bake.
    return new_scene()


def assign(owner: Any, **values: Any) -> Any:
    for name, value in values.items():
        setattr(owner, name, value)
    return owner


def body(name: str, at: Vector = (0, 0, 0), mesh: str = "cube", **settings: Any) -> Object:
    """Adds a rigid body that is 1 m across. It collides as a box unless `settings` say otherwise."""
    sizes = {"cube": {"size": 1}, "plane": {"size": 1}, "cone": {"radius1": 0.5, "depth": 1}}
    getattr(bpy.ops.mesh, f"primitive_{mesh}_add")(location=at, **sizes.get(mesh, {"radius": 0.5}))
    obj = assign(bpy.context.object, name=name)
    bpy.ops.rigidbody.object_add()
    assign(obj.rigid_body, **{"collision_shape": "BOX", **settings})
    return obj


def floor(**settings: Any) -> Object:
    return assign(body("floor", (0, 0, -0.5), type="PASSIVE", **settings), scale=(40, 40, 1))


def empty(name: str, at: Vector = (0, 0, 0), **values: Any) -> Object:
    bpy.ops.object.empty_add(location=at)
    return assign(bpy.context.object, name=name, **values)


def constraint(kind: str, first: Object, second: Object, at: Vector = (0, 0, 0), **settings: Any) -> Object:
    obj = empty(kind.lower(), at)
    bpy.ops.rigidbody.constraint_add(type=kind)
    assign(obj.rigid_body_constraint, object1=first, object2=second, **settings)
    return obj


def field(kind: str, at: Vector = (0, 0, 0), **settings: Any) -> Object:
    bpy.ops.object.effector_add(type=kind, location=at)
    assign(bpy.context.object.field, **settings)
    return bpy.context.object


def key(owner: Any, name: str, values: dict[int, Any]) -> None:
    """Inserts keys with linear interpolation."""
    for frame, value in values.items():
        setattr(owner, name, value)
        owner.keyframe_insert(name, frame=frame)
    for curve in owner.id_data.animation_data.action.fcurves:
        for point in curve.keyframe_points:
            point.interpolation = "LINEAR"


def play(*objects: Object) -> Floats:
    """World matrices by frame and object, from frame 1. Without a bake this is Blender's own simulation."""
    current = bpy.context.scene
    frames = []
    for frame in range(1, current.rigidbody_world.point_cache.frame_end + 1):
        current.frame_set(frame)
        frames.append([np.array(obj.matrix_world) for obj in objects])
    current.frame_set(1)
    return np.array(frames, float)


def last_position(obj: Object) -> list[float]:
    position: list[float] = play(obj)[-1, 0, :3, 3].tolist()
    return position


def bake(*expected_warnings: str) -> Json:
    """Bakes, and expects one warning containing each argument. Falls are ignored, as many scenes have no floor."""
    assert bpy.ops.tumble.bake() == {"FINISHED"}
    summary: Json = json.loads(bpy.context.scene.tumble.summary)
    warnings = [line for line in summary["warnings"] if not line.endswith(": falls out of the world")]
    assert len(warnings) == len(expected_warnings), warnings
    for expected in expected_warnings:
        assert expected in "\n".join(warnings)
    return summary


def reopen(folder: Path) -> None:
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(folder / "shot.blend"))


def exported() -> Json:
    return shot.read(bpy.context, Warnings()).scene


def assert_moves_as_in_blender(*objects: Object, within: float = 0.02, warnings: Sequence[str] = ()) -> None:
    """Blender's own simulation is the reference for what a setting means."""
    theirs = play(*objects)
    assert np.abs(theirs - theirs[0]).max() > 4 * within, "too little moves for this to prove anything"
    bake(*warnings)
    errors = np.abs(play(*objects) - theirs).max(axis=(0, 2, 3))
    assert errors.max() < within, errors


def snapshot() -> Json:
    """Returns all the state that a bake may change."""
    current = bpy.context.scene
    current.frame_set(current.frame_current)
    world = current.rigidbody_world
    return {
        "scene": [current.frame_current, current.tumble.summary, world.enabled, repr(world.collection)],
        "objects": {obj.name: _object_state(obj) for obj in bpy.data.objects},
        "actions": {action.name: [action.users, *map(_curve_state, action.fcurves)] for action in bpy.data.actions},
    }


def _object_state(obj: Object) -> list[Any]:
    animation = obj.animation_data
    return [
        [_values(part) for part in (obj, animation, obj.rigid_body, *obj.constraints, *obj.modifiers) if part],
        [obj.parent and obj.parent.name, animation and animation.action and animation.action.name, list(obj.keys())],
        animation and list(map(_curve_state, animation.drivers)),
    ]


def _values(part: Any) -> Json:
    derived = ("matrix_local", "dimensions")
    plain = [each for each in part.bl_rna.properties if each.type not in ("POINTER", "COLLECTION")]
    names = [each.identifier for each in plain if not each.is_readonly and each.identifier not in derived]
    return {name: np.array(getattr(part, name)).tolist() for name in names}


def _curve_state(curve: Any) -> list[Any]:
    return [curve.data_path, curve.array_index, curve.mute, [point.co[:] for point in curve.keyframe_points]]
