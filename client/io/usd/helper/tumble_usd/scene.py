"""Converts a stage to a scene. See docs/guides/usd.md."""

from tumble_usd.animation import Clock
from tumble_usd.body import Bodies
from tumble_usd.errors import BadInputError
from tumble_usd.filters import apply_filters
from tumble_usd.fractures import add_fractures, read_counts
from tumble_usd.joints import read_joints
from tumble_usd.names import Names
from tumble_usd.physics import Physics, add_physics_bodies, gravity_of
from tumble_usd.picks import Picks
from tumble_usd.stage import Json, Stage
from tumble_usd.unmapped import warn_of_unmapped


def read_scene(path: str, flags: Json) -> tuple[Json, Json]:
    """Returns the warnings with the stage's files, and the scene in its JSON form."""
    stage = Stage(path)
    prims = list(stage.prims())
    bodies = Bodies(stage, Clock(stage, flags["fps"], flags["to"]))
    physics = Physics(stage)
    add_physics_bodies(bodies, physics, prims)
    names = Names(prims)
    counts = read_counts(names, flags)
    Picks(bodies, names, flags, set(counts)).add_bodies(prims)
    if not bodies.all():
        raise BadInputError("has no rigid bodies or colliders; say what moves with --active, --passive or --fracture")
    glue = add_fractures(bodies, names, flags, counts)
    joints = read_joints(bodies, physics)
    joints += apply_filters(bodies, physics, prims, joints)
    warn_of_unmapped(stage, prims)

    ordered = []
    for prim in prims:
        own = [entry for body in bodies.by_path.get(prim.GetPath(), ()) for entry in bodies.to_json(body).items()]
        ordered += [fields for _, fields in sorted(own, key=lambda entry: entry[0])]
    settings = {**bodies.clock.settings(), "up_axis": stage.up_axis.lower(), "ground": {"enabled": False}}
    settings |= gravity_of(stage, physics)
    scene = {"settings": settings, "shapes": bodies.shapes.named, "bodies": ordered, "joints": joints, "glue": glue}
    return {"warnings": stage.warnings(), "files": stage.files()}, scene
