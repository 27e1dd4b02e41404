"""Suspends Blender's own simulation, which would override the baked keys, and resumes it."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..api import Object, Scene


def members(scene: Scene) -> list[Object]:
    """Returns the rigid bodies of the scene's Rigid Body World, even while it is suspended."""
    world = scene.rigidbody_world
    collections = [each for each in (scene.tumble.detached_collection, world and world.collection) if each]
    objects = dict.fromkeys(obj for collection in collections for obj in collection.all_objects)
    return [obj for obj in objects if obj.rigid_body and obj.type == "MESH"]


def is_compound_child(obj: Object) -> bool:
    """Whether the object is a child shape of a Compound Parent, and so not a body of its own."""
    body = obj.parent.rigid_body if obj.parent else None
    return body is not None and body.collision_shape == "COMPOUND"


@contextmanager
def own_time(scene: Scene) -> Iterator[None]:
    """Turns Time Stretching off, so that frames are those of the simulation. Then returns to the current frame."""
    frame, subframe, stretched = scene.frame_current, scene.frame_subframe, scene.render.frame_map_new
    is_stretched = stretched != scene.render.frame_map_old
    try:
        if is_stretched:
            scene.render.frame_map_new = scene.render.frame_map_old
        yield
    finally:
        if is_stretched:
            scene.render.frame_map_new = stretched
        scene.frame_set(frame, subframe=subframe)


def suspend(scene: Scene) -> None:
    world = scene.rigidbody_world
    world.enabled = False
    # If a body follows an active body, even a disabled world creates a dependency cycle, and the follower plays one
    # frame late. Taking the collection out of the world avoids that.
    bodies = (obj for obj in members(scene) if not is_compound_child(obj))
    if world.collection and any(_follows_an_active_body(obj, {obj}) for obj in bodies):
        _reattach(scene)
        scene.tumble.detached_collection, world.collection = world.collection, None


def resume(scene: Scene, enabled: bool) -> None:
    if scene.rigidbody_world:
        _reattach(scene)
        scene.rigidbody_world.enabled = enabled
    scene.tumble.detached_collection = None


def _reattach(scene: Scene) -> None:
    """Puts the collection back into the world, and updates it with any bodies added or removed in the meantime."""
    world, collection = scene.rigidbody_world, scene.tumble.detached_collection
    if collection is None:
        return
    known = set(collection.all_objects)
    for obj in members(scene):
        if obj not in known:
            collection.objects.link(obj)
    for obj in [obj for obj in collection.objects if obj.type == "MESH" and not obj.rigid_body]:
        if len(obj.users_collection) > 1:
            collection.objects.unlink(obj)  # Otherwise Blender would give it a rigid body again.
    world.collection, scene.tumble.detached_collection = collection, None


def _follows_an_active_body(obj: Object, seen: set[Object]) -> bool:
    leaders = {obj.parent, *(getattr(constraint, "target", None) for constraint in obj.constraints)} - {None} - seen
    seen |= leaders
    return any(
        (leader.rigid_body and leader.rigid_body.type == "ACTIVE") or _follows_an_active_body(leader, seen)
        for leader in leaders
    )
