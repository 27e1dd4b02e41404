"""Lists what a bake makes for its pieces in the .blend file, and removes it. A user's copy of a piece is not listed."""

from typing import Any

from ..api import Material, Object, Scene, bpy

_INSIDE_NAME = "Tumble Inside"
_INSIDE_COLOR = (0.62, 0.58, 0.5, 1)


def record(scene: Scene, block: Any) -> Any:
    """Lists an object, a mesh, an action or a collection, and returns it."""
    scene.tumble.made.add().block = block
    return block


def objects(scene: Scene) -> list[Object]:
    return [entry.block for entry in scene.tumble.made if isinstance(entry.block, bpy.types.Object)]


def remove(scene: Scene) -> None:
    """A mesh, an action or a collection stays if the user has found another use for it."""
    pieces = objects(scene)
    others = [entry.block for entry in scene.tumble.made if not isinstance(entry.block, bpy.types.Object | None)]
    scene.tumble.made.clear()
    bpy.data.batch_remove(pieces)
    bpy.data.batch_remove([block for block in others if _is_unused(block)])


def _is_unused(block: Any) -> bool:
    return not (block.objects or block.children) if isinstance(block, bpy.types.Collection) else not block.users


def plain_inside(scene: Scene) -> Material:
    """Returns the material for inner faces that were given none. It outlives Bake Again, since the user may edit it."""
    if scene.tumble.plain_inside is None:
        scene.tumble.plain_inside = bpy.data.materials.new(_INSIDE_NAME)
        scene.tumble.plain_inside.diffuse_color = _INSIDE_COLOR
    return scene.tumble.plain_inside


def remove_plain_inside_if_unused(scene: Scene) -> None:
    material = scene.tumble.plain_inside
    if material and material.users == 1:  # The scene's own pointer is a user.
        bpy.data.materials.remove(material)
