"""Keeps Blender's own simulation out of the way of the keys."""

from ..api import Object, Scene


def members(scene: Scene) -> list[Object]:
    """The objects with a rigid body in the scene's world, suspended or not."""
    world = scene.rigidbody_world
    collections = [each for each in (scene.tumble.detached_collection, world and world.collection) if each]
    objects = dict.fromkeys(obj for collection in collections for obj in collection.all_objects)
    return [obj for obj in objects if obj.rigid_body and obj.type == "MESH"]


def is_part(obj: Object) -> bool:
    """Whether it is only a shape of its Compound Parent, and no body of its own."""
    body = obj.parent.rigid_body if obj.parent else None
    return body is not None and body.collision_shape == "COMPOUND"


def suspend(scene: Scene) -> None:
    world = scene.rigidbody_world
    world.enabled = False
    # Even a disabled world makes a dependency cycle of a body that follows an active one, which then lags a frame.
    if world.collection and any(_follows_an_active_body(obj, {obj}) for obj in members(scene) if not is_part(obj)):
        _reattach(scene)
        scene.tumble.detached_collection, world.collection = world.collection, None


def resume(scene: Scene, enabled: bool) -> None:
    if scene.rigidbody_world:
        _reattach(scene)
        scene.rigidbody_world.enabled = enabled
    scene.tumble.detached_collection = None


def _reattach(scene: Scene) -> None:
    """Bodies may have been added or removed meanwhile, which Blender could not note in this collection."""
    world, collection = scene.rigidbody_world, scene.tumble.detached_collection
    if collection is None:
        return
    known = set(collection.all_objects)
    for obj in members(scene):
        if obj not in known:
            collection.objects.link(obj)
    for obj in [obj for obj in collection.objects if obj.type == "MESH" and not obj.rigid_body]:
        if len(obj.users_collection) > 1:
            collection.objects.unlink(obj)  # Or Blender would give it a rigid body again.
    world.collection, scene.tumble.detached_collection = collection, None


def _follows_an_active_body(obj: Object, seen: set[Object]) -> bool:
    leaders = {obj.parent, *(getattr(constraint, "target", None) for constraint in obj.constraints)} - {None} - seen
    seen |= leaders
    return any(
        (leader.rigid_body and leader.rigid_body.type == "ACTIVE") or _follows_an_active_body(leader, seen)
        for leader in leaders
    )
