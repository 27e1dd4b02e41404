"""Brings a bake's impacts and breaks into the scene, as meshes with a vertex for each."""

import csv
from pathlib import Path

import numpy as np

from .api import Scene, bpy
from .export.clock import Clock

# For each kind, its attributes other than `frame`, with their columns in tumble's table.
_ATTRIBUTES = {
    "impacts": {"speed": ["speed"], "impulse": ["impulse_x", "impulse_y", "impulse_z"]},
    "breaks": {"area": ["area"], "force": ["force"], "direction": ["normal_x", "normal_y", "normal_z"]},
}


def wanted(scene: Scene) -> list[str]:
    return [kind for kind in _ATTRIBUTES if getattr(scene.tumble, f"use_{kind}")]


def write(scene: Scene, tables: dict[str, Path], clock: Clock) -> None:
    """An object outlives Bake Again, since the user's dust is built on it. Only its vertices are replaced."""
    for kind in _ATTRIBUTES:
        if kind in tables:
            _fill(scene, kind, tables[kind], clock)
        else:
            _clear(scene, kind)


def clear(scene: Scene) -> None:
    for kind in _ATTRIBUTES:
        _clear(scene, kind)


def _clear(scene: Scene, kind: str) -> None:
    obj = getattr(scene.tumble, kind)
    if obj is None:
        return
    mesh = obj.data
    mesh.clear_geometry()
    own_users = 1 + len(obj.users_collection)  # The scene's own pointer is a user.
    if not (obj.modifiers or obj.children) and obj.users <= own_users:
        bpy.data.objects.remove(obj)
        bpy.data.batch_remove([] if mesh.users else [mesh])


def _fill(scene: Scene, kind: str, table: Path, clock: Clock) -> None:
    attributes = _ATTRIBUTES[kind]
    names = ["time", "x", "y", "z", *(name for columns in attributes.values() for name in columns)]
    with table.open(encoding="utf-8", newline="") as text:
        rows = np.array([[float(row[name]) for name in names] for row in csv.DictReader(text)]).reshape(-1, len(names))
    values = {name: rows[:, [names.index(each) for each in columns]] for name, columns in attributes.items()}
    values["frame"] = np.interp(rows[:, :1], clock.times(), clock.frames)

    if getattr(scene.tumble, kind) is None:
        name = f"Tumble {kind.title()}"
        setattr(scene.tumble, kind, bpy.data.objects.new(name, bpy.data.meshes.new(name)))
    obj = getattr(scene.tumble, kind)
    if not obj.users_collection:
        scene.collection.objects.link(obj)
    mesh = obj.data
    mesh.clear_geometry()
    mesh.vertices.add(len(rows))
    mesh.vertices.foreach_set("co", rows[:, 1:4].ravel())
    for name, numbers in values.items():
        data_type, member = ("FLOAT", "value") if numbers.shape[1] == 1 else ("FLOAT_VECTOR", "vector")
        attribute = mesh.attributes.get(name) or mesh.attributes.new(name, data_type, "POINT")
        attribute.data.foreach_set(member, numbers.ravel())
    mesh.update()
