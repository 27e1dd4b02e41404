"""Lists what a bake adds to the .blend file for pieces and instances, and removes it. A user's copy is not listed."""

from typing import Any

from ..api import Material, Object, Scene, bpy

_INSIDE_NAME = "Tumble Inside"
_INSIDE_COLOR = (0.62, 0.58, 0.5, 1)


def record(scene: Scene, block: Any) -> Any:
    """Lists an object, a mesh, an action, a node group or a collection, and returns it."""
    scene.tumble.made.add().block = block
    return block


def objects(scene: Scene) -> list[Object]:
    return [entry.block for entry in scene.tumble.made if isinstance(entry.block, bpy.types.Object)]


def home_of(scene: Scene, obj: Object) -> Any:
    """Prefers the object's own collection. In the Rigid Body World's, Blender would make each new object a body."""
    world = scene.tumble.detached_collection or scene.rigidbody_world.collection
    allowed = set(scene.collection.children_recursive) - {world, *(world.children_recursive if world else ())}
    own = (each for each in obj.users_collection if each in allowed and not (each.library or each.override_library))
    return next(own, scene.collection)


def remove(scene: Scene, baked: list[Object]) -> None:
    """Anything but an object stays if the user has found another use for it. `baked` may have the bake's modifiers."""
    pieces = objects(scene)
    others = [entry.block for entry in scene.tumble.made if not isinstance(entry.block, bpy.types.Object | None)]
    scene.tumble.made.clear()
    for obj in baked:
        for modifier in [each for each in obj.modifiers if each.type == "NODES" and each.node_group in others]:
            obj.modifiers.remove(modifier)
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
