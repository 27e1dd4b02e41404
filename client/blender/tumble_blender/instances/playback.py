"""Stores the baked matrices of instances in a mesh, and builds the nodes that play them.

The mesh is a table, with a vertex for each instance in each frame. A vertex is the instance's position. Its rotation,
from that frame to the next, is the Euler angles `spin` times (the fraction of the frame, 1, 1), and then `rotation`.
After the last frame comes one more row, whose vertices are the scales, and whose `spin` is (prototype, birth, 0).
"""

from typing import Any

import numpy as np

from .. import matrices
from ..api import Floats, bpy
from ..export.instances import Instancer
from ..keys import rotations
from .nodes import Group


def table(name: str, instancer: Instancer, baked: Floats) -> Any:
    """`baked` has the instances' world matrices, by frame."""
    scales = matrices.scale_and_rotation(baked[0], np.ones(3))[0]
    facts = np.array([[instance.prototype, instance.birth, 0] for instance in instancer.instances])
    columns = np.zeros((3, len(baked) + 1, *scales.shape), np.float32)
    columns[:2, -1] = scales, facts
    for frame, (now, then) in enumerate(zip(baked, [*baked[1:], baked[-1]], strict=True)):
        turns = (each[:, :3, :3] / scales[:, None] for each in (now, then))
        columns[:, frame] = now[:, :3, 3], *_spins_and_rotations(*turns)
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(columns[0].size // 3)
    mesh.vertices.foreach_set("co", columns[0].ravel())
    for attribute, column in zip(("spin", "rotation"), columns[1:], strict=True):
        mesh.attributes.new(attribute, "FLOAT_VECTOR", "POINT").data.foreach_set("vector", column.ravel())
    mesh.update()
    return mesh


def _spins_and_rotations(now: Floats, then: Floats) -> tuple[Floats, Floats]:
    """The last two angles of a spin turn X to the axis of the shortest arc, and the first is the angle of that arc."""
    arcs = matrices.quaternions(then @ now.swapaxes(1, 2))
    w, x, y, z = (arcs * np.where(arcs[:, :1] < 0, -1, 1)).T
    spins = np.column_stack([2 * np.arccos(np.minimum(w, 1)), -np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    to_axis = matrices.rotations(rotations.to_quaternions("XYZ", spins * np.array([0.0, 1.0, 1.0])))
    rest = matrices.quaternions(to_axis.swapaxes(1, 2) @ now)
    return spins, rotations.channels("XYZ", np.zeros_like(spins), rest[None])[0]


def player(name: str, count: int, frames: range, prototypes: Any) -> Any:
    """Returns a node group that turns a table into instances of the objects in the collection `prototypes`."""
    group = Group(name)
    elapsed = group.math("SUBTRACT", group.add("GeometryNodeInputSceneTime", output="Frame"), frames.start)
    time = group.math("MINIMUM", group.math("MAXIMUM", elapsed, 0), len(frames) - 1)
    row, fraction = group.math("FLOOR", time), group.math("FRACT", time)
    index, position = group.add("GeometryNodeInputIndex"), group.add("GeometryNodeInputPosition")
    spin, rotation = (
        group.add("GeometryNodeInputNamedAttribute", {"Name": attribute}, data_type="FLOAT_VECTOR")
        for attribute in ("spin", "rotation")
    )

    def look_up(column: Any, in_row: Any) -> Any:
        inputs = {"Geometry": group.input, "Value": column, "Index": group.math("MULTIPLY_ADD", in_row, count, index)}
        return group.add("GeometryNodeSampleIndex", inputs, data_type="FLOAT_VECTOR")

    here = look_up(position, row)
    step = group.vector_math("SUBTRACT", look_up(position, group.math("ADD", row, 1)), here)
    places = group.vector_math("MULTIPLY_ADD", step, fraction, here)
    turns = group.vector_math(
        "MULTIPLY", look_up(spin, row), group.add("ShaderNodeCombineXYZ", {0: fraction, 1: 1, 2: 1})
    )
    prototype, birth, _ = group.add("ShaderNodeSeparateXYZ", {0: look_up(spin, len(frames))}).node.outputs
    choices = {"Collection": prototypes, "Separate Children": True, "Reset Children": True}
    instances = group.add(
        "GeometryNodeInstanceOnPoints",
        {
            "Points": group.add("GeometryNodePoints", {"Count": count, "Position": places}),
            "Instance": group.add("GeometryNodeCollectionInfo", choices),
            "Pick Instance": True,
            "Instance Index": prototype,
            "Rotation": turns,
        },
    )
    instances = group.add("GeometryNodeRotateInstances", {"Instances": instances, "Rotation": look_up(rotation, row)})
    instances = group.add(
        "GeometryNodeScaleInstances", {"Instances": instances, "Scale": look_up(position, len(frames))}
    )
    unborn = {"Geometry": instances, "Selection": group.math("GREATER_THAN", birth, time)}
    return group.finish(group.add("GeometryNodeDeleteGeometry", unborn, domain="INSTANCE"))
