"""Builds Geometry Nodes groups."""

from typing import Any

from ..api import bpy

_COLUMN_WIDTH, _ROW_HEIGHT = 220, 260


class Group:
    """A group with one geometry as its input and one as its output."""

    def __init__(self, name: str) -> None:
        self.tree = bpy.data.node_groups.new(name, "GeometryNodeTree")
        self._columns: dict[str, int] = {}
        if bpy.app.version >= (4, 0):
            for side in ("INPUT", "OUTPUT"):
                self.tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
        else:
            for sockets in (self.tree.inputs, self.tree.outputs):
                sockets.new("NodeSocketGeometry", "Geometry")
        self.input = self.add("NodeGroupInput")

    def add(self, kind: str, inputs: dict[Any, Any] | None = None, output: int | str = 0, **settings: Any) -> Any:
        """Returns an output socket. Each of `inputs` is a socket to link or a value, by its name or its position."""
        node = self.tree.nodes.new(kind)
        for name, value in settings.items():
            setattr(node, name, value)
        column = 0
        for key, value in (inputs or {}).items():
            if isinstance(value, bpy.types.NodeSocket):
                self.tree.links.new(value, socket(node.inputs, key))
                column = max(column, self._columns[value.node.name] + 1)
            else:
                socket(node.inputs, key).default_value = value
        node.location = (_COLUMN_WIDTH * column, -_ROW_HEIGHT * list(self._columns.values()).count(column))
        self._columns[node.name] = column
        return socket(node.outputs, output) if node.outputs else None

    def math(self, operation: str, *values: Any) -> Any:
        return self.add("ShaderNodeMath", dict(enumerate(values)), operation=operation)

    def vector_math(self, operation: str, *values: Any) -> Any:
        return self.add("ShaderNodeVectorMath", dict(enumerate(values)), operation=operation)

    def finish(self, geometry: Any) -> Any:
        self.add("NodeGroupOutput", {0: geometry})
        return self.tree


def socket(sockets: Any, key: int | str) -> Any:
    """Before Blender 4.1, a node has a socket of one name for each data type, and all but one are disabled."""
    enabled = [each for each in sockets if each.enabled]
    return enabled[key] if isinstance(key, int) else next(each for each in enabled if each.name == key)
