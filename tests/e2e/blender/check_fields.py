"""Each force field moves bodies as it does in Blender's own simulation."""

import numpy as np
import pytest
from stage import assert_moves_as_in_blender, assign, bake, body, field, key, last_position, play
from tumble_blender.api import bpy

ALONE = [False] * 20
MAX = {"use_max_distance": True, "distance_max": 3.2}
MIN = {"use_min_distance": True, "distance_min": 1.5}
RADIAL = {"use_radial_min": True, "radial_falloff": 1, "use_radial_max": True}
FIELDS = {
    "wind": ("WIND", {"strength": 60}),
    "wind with a falloff": ("WIND", {"strength": 200, "falloff_power": 1, **MAX}),
    "wind in a tube": ("WIND", {"strength": 90, "falloff_type": "TUBE", "radial_min": 1, "radial_max": 3, **RADIAL}),
    "wind in a cone": ("WIND", {"strength": 90, "falloff_type": "CONE", "radial_min": 40, "radial_max": 99, **RADIAL}),
    "wind on one side": ("WIND", {"strength": 60, "z_direction": "POSITIVE"}),
    "force": ("FORCE", {"strength": 60}),
    "force with a falloff": ("FORCE", {"strength": 200, "falloff_power": 2, **MIN}),
    "force with a max distance": ("FORCE", {"strength": 60, **MAX}),
    "force with flow": ("FORCE", {"strength": 90, "flow": 2, "falloff_power": 0.5}),
    "force from a line": ("FORCE", {"strength": 60, "shape": "LINE", "falloff_power": 0.5}),
    "force from a plane": ("FORCE", {"strength": 60, "shape": "PLANE", "falloff_power": 0.5}),
    "gravitation": ("FORCE", {"strength": -150, "use_gravity_falloff": True}),
    "vortex": ("VORTEX", {"strength": 5}),
    "vortex with a falloff": ("VORTEX", {"strength": 9, "falloff_power": 0.5}),
    "vortex at a point": ("VORTEX", {"strength": 20, "shape": "POINT"}),
    "harmonic": ("HARMONIC", {"strength": 30, "harmonic_damping": 0.05, "rest_length": 1}),
}
BRAKES = {
    "drag": ("DRAG", {"linear_drag": 1, "quadratic_drag": 0.01}),
    "magnet": ("MAGNET", {"strength": 0.7}),
    "magnet with a plane": ("MAGNET", {"strength": 0.7, "shape": "PLANE"}),
    "charge with flow": ("CHARGE", {"flow": 1}),
}


@pytest.fixture(autouse=True)
def weightless(scene):
    scene.use_gravity = False


def probes():
    """Bodies of unequal masses, on both sides of the origin, which do not collide."""
    places = {1: (1, 0.5, 2), 2: (-2, 1, -1.5), 4: (0.5, -3, 2.5)}
    return [body(f"{mass} kg", at, mass=mass, collision_collections=ALONE) for mass, at in places.items()]


def tilted(kind, settings):
    return assign(field(kind, (0.1, 0.2, -0.1), **settings), rotation_euler=(0.2, -0.1, 0.7), scale=(2, 2, 2))


@pytest.mark.parametrize("case", FIELDS)
def test_a_field(case):
    tilted(*FIELDS[case])
    assert_moves_as_in_blender(*probes(), within=0.05)


@pytest.mark.parametrize("case", BRAKES)
def test_a_field_that_acts_on_speed(scene, case):
    assign(scene, use_gravity=True, gravity=(2, 1, -2))
    bodies = probes()
    tilted(*BRAKES[case])
    assert np.abs(np.ptp(play(*bodies)[:, 0, :3, 3], axis=0) - [1, 0.5, 1]).max() > 0.15, "the field does too little"
    assert_moves_as_in_blender(*bodies, within=0.04)


def test_keys_on_a_field_and_its_weight(scene):
    scene.rigidbody_world.effector_weights.wind = 0.5
    wind = assign(field("WIND"), rotation_euler=(1, 0.5, 0))
    key(wind.field, "strength", {5: 0, 8: 400, 15: 400, 16: 0})
    key(wind, "rotation_euler", {5: (1, 0.5, 0), 15: (0, 1, 0)})
    key(scene.rigidbody_world.effector_weights, "all", {5: 1, 20: 0.5})
    assert_moves_as_in_blender(*probes(), within=0.03)


def test_a_field_at_every_point_of_a_mesh():
    bpy.ops.mesh.primitive_plane_add(size=3)
    bpy.ops.object.forcefield_toggle()
    assign(bpy.context.object.field, strength=20, shape="POINTS")
    assert_moves_as_in_blender(*probes(), within=0.05)


@pytest.mark.parametrize("switch", ["excluded", "disabled", "object disabled", "hidden", "not chosen", "negative"])
def test_a_field_that_is_switched_off(scene, switch):
    crate, wind = body("crate"), field("WIND", strength=72, flow=0)
    group = bpy.data.collections.new("weather")
    scene.collection.children.link(group)
    group.objects.link(wind)
    scene.collection.objects.unlink(wind)
    layer, weights = bpy.context.view_layer.layer_collection.children["weather"], scene.rigidbody_world.effector_weights
    layer.exclude, layer.hide_viewport = switch == "excluded", switch == "hidden"
    group.hide_viewport, wind.hide_viewport = switch == "disabled", switch == "object disabled"
    weights.collection = bpy.data.collections.new("none") if switch == "not chosen" else None
    weights.wind = -1 if switch == "negative" else 1
    theirs = last_position(crate)
    assert theirs[2] == pytest.approx(1.5 if switch == "hidden" else 0, abs=0.05)
    bake()
    assert last_position(crate) == pytest.approx(theirs, abs=0.02)


@pytest.mark.parametrize("on_child", [False, True])
def test_a_field_moves_with_its_body(scene, on_child):
    """Blender cannot order such a field in its dependency graph, so the reference is one with the same path as keys."""
    assign(scene, use_gravity=True, gravity=(0, 0, -4))
    other = assign(body("other", (1.5, 0, -1)), lock_location=(False, False, True))
    keyed = field("FORCE", strength=300, falloff_power=1)
    key(keyed, "location", {frame: (0, 0, 1 - 2 * ((frame - 1.5) / 24) ** 2) for frame in range(1, 26)})
    theirs = play(other)[:, 0]
    bpy.data.objects.remove(keyed)
    carrier = body("carrier", (0, 0, 1), linear_damping=0)
    if on_child:
        assign(field("FORCE"), parent=carrier)
    else:
        bpy.ops.object.forcefield_toggle()
        # In Blender, a body with a field of its own feels no other.
        field("WIND", (0, 0, 1), strength=500, use_max_distance=True, distance_max=0.5, shape="POINT")
    assign((carrier.children or [carrier])[0].field, strength=300, falloff_power=1)
    bake()
    ours = play(other, carrier)
    assert np.abs(ours[:, 0] - theirs).max() < 0.03
    assert ours[-1, 1, :3, 3] == pytest.approx([0, 0, -1], abs=1e-3)


def cloud(count):
    """Pairs of bodies that are 0.3 m apart."""
    model = body("model", linear_damping=0, collision_collections=ALONE)
    copies = []
    for place in np.random.default_rng(1).uniform(-30, 30, (count, 3)):
        for shift in (0, 0.3):
            copies.append(assign(model.copy(), location=np.add(place, [shift, 0, 0])))
            bpy.context.scene.collection.objects.link(copies[-1])
    return copies


def test_turbulence_is_as_strong_and_as_fine_as_in_blender(scene):
    def measure():
        pushes = np.diff(play(*bodies)[:, :, :3, 3], axis=0)[0]
        return np.sqrt((pushes**2).mean()), (pushes[::2] * pushes[1::2]).sum() / (pushes[::2] ** 2).sum()

    scene.rigidbody_world.point_cache.frame_end = 2
    bodies = cloud(200)
    field("TURBULENCE", strength=2400, size=1)
    strength, likeness = measure()
    bake()
    ours = measure()
    assert ours[0] == pytest.approx(strength, rel=0.2)
    assert ours[1] == pytest.approx(likeness, abs=0.1)


@pytest.mark.skipif(bpy.app.version >= (4, 0), reason="Later versions draw the noise more often, which evens it out")
def test_noise_is_as_strong_as_in_blender(scene):
    def measure():
        pushes = np.diff(play(crate)[:, 0, 2, 3], 2) * 24**3
        return pushes.mean(), pushes.std()

    scene.rigidbody_world.point_cache.frame_end = 250
    crate = body("crate", linear_damping=0)
    field("WIND", strength=0, flow=0, noise=10)
    theirs = measure()
    bake()
    assert measure() == pytest.approx(theirs, abs=0.7)


def test_a_field_that_is_left_out_gets_a_warning():
    body("crate")
    field("TEXTURE").name = "clouds"
    bake('"clouds": the force field is left out, because its type is Texture')
