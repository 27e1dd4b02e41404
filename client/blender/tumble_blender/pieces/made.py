"""Lists what a bake adds to the .blend file for pieces and instances, and removes it. A user's copy is not listed."""

from typing import Any

from ..api import Material, Object, Scene, bpy

_INSIDE_NAME = "Tumble Inside"
_INSIDE_COLOR = (0.62, 0.58, 0.5, 1)
_RAYS = ("camera", "diffuse", "glossy", "transmission", "volume_scatter", "shadow")
_RENDER_SETTINGS = ("color", "pass_index", "is_holdout", "is_shadow_catcher", *(f"visible_{ray}" for ray in _RAYS))


def record(scene: Scene, block: Any) -> Any:
    """Lists an object, a mesh, an action, a node group or a collection, and returns it."""
    scene.tumble.made.add().block = block
    return block


def objects(scene: Scene) -> list[Object]:
    return [entry.block for entry in scene.tumble.made if isinstance(entry.block, bpy.types.Object)]


def stand_in(source: Object, name: str, mesh: Any) -> Object:
    """Returns a new object that shows some of what `source` did, and takes the same part in a render."""
    obj = bpy.data.objects.new(name, mesh)
    obj.tumble_cut_from = source.name
    for setting in _RENDER_SETTINGS:
        setattr(obj, setting, getattr(source, setting))
    return obj


def home_of(scene: Scene, obj: Object) -> Any:
    """Prefers the object's own collection. In the Rigid Body World's, Blender would make each new object a body."""
    world = scene.tumble.detached_collection or scene.rigidbody_world.collection
    allowed = set(scene.collection.children_recursive) - {world, *(world.children_recursive if world else ())}
    own = (each for each in obj.users_collection if each in allowed and not (each.library or each.override_library))
    return next(own, scene.collection)


def remove(scene: Scene, baked: list[Object]) -> None:
    """Anything but an object stays if the user has found another use for it. `baked` may have the bake's modifiers."""
    pieces = objects(scene)
    others = {entry.block for entry in scene.tumble.made if not isinstance(entry.block, bpy.types.Object | None)}
    scene.tumble.made.clear()
    for obj in baked:
        for modifier in [each for each in obj.modifiers if each.type == "NODES" and each.node_group in others]:
            obj.modifiers.remove(modifier)
    bpy.data.batch_remove(pieces)
    while unused := set(filter(_is_unused, others)):  # Nodes use a collection of prototypes, which use meshes.
        others -= unused
        collections = [block for block in unused if isinstance(block, bpy.types.Collection)]
        bpy.data.batch_remove([*unused, *(obj for each in collections for obj in each.objects if obj.users == 1)])


def _is_unused(block: Any) -> bool:
    return not block.users or (isinstance(block, bpy.types.Collection) and not (block.objects or block.children))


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
