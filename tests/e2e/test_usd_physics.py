"""Stages with UsdPhysics."""

import math

import numpy as np
import pytest

from gltf_files import CUBE_FACES, CUBE_POINTS, Baked
from harness import needs_openusd
from usd_stages import BODY, COLLIDER, MASS, convert, cube, floor, mesh, prim, save, tuples

pytestmark = needs_openusd

NO_GRAVITY = prim("PhysicsScene", "scene", "float physics:gravityMagnitude = 0")
BINDS = "MaterialBindingAPI"
# An L, whose notch a fan from its first corner would cover.
OUTLINE = [(2, 1), (1, 1), (1, 2), (0, 2), (0, 0), (2, 0)]
L_POINTS = [(x, y, z) for z in (0, 1) for x, y in OUTLINE]
L_FACES = [[0, 5, 4, 3, 2, 1], [6, 7, 8, 9, 10, 11], *([i, (i + 1) % 6, (i + 1) % 6 + 6, i + 6] for i in range(6))]


def material(name, **values):
    lines = [f"float physics:{key} = {value}" for key, value in values.items()]
    return prim("Material", name, *lines, apis=["PhysicsMaterialAPI"])


def bind(name):
    return f"rel material:binding:physics = </World/{name}>"


def joint(kind, name, first, second, *content, **options):
    bodies = [f"rel physics:body{side} = </World/{body}>" for side, body in enumerate((first, second)) if body]
    return prim(f"Physics{kind}Joint", name, *bodies, *content, **options)


def drive(axis, **values):
    return "\n".join(f"float drive:{axis}:physics:{key} = {value}" for key, value in values.items())


def limit(axis, low, high):
    return f"float limit:{axis}:physics:low = {low}\nfloat limit:{axis}:physics:high = {high}"


def angle_about_z(matrices):
    return np.degrees(np.unwrap(np.arctan2(matrices[:, 1, 0], matrices[:, 0, 0])))


def test_units_axes_degrees_and_the_clock_are_honoured(tmp_path):
    velocities = ("vector3f physics:velocity = (100, 0, 0)", "vector3f physics:angularVelocity = (90, 0, 0)")
    box = cube(
        "box",
        *velocities,
        "float physics:mass = 500",
        size=20,
        apis=[BODY, COLLIDER, MASS],
        at=(0, 300, 0),
        turn=(0, 90, 0),
    )
    clock = {"timeCodesPerSecond": 48, "framesPerSecond": 24, "startTimeCode": 2002, "endTimeCode": 2050}
    units = {"metersPerUnit": 0.01, "kilogramsPerUnit": 0.001, "upAxis": "Y"}
    path = save(tmp_path / "shot.usda", prim("PhysicsScene", "scene"), box, **clock, **units)
    scene, warnings = convert(path)
    body = scene["bodies"]["box"]
    assert (warnings, body["mass"], body["shape"]["box"]["half"]) == ("", 0.5, [0.1] * 3)
    assert body["angular_velocity"] == pytest.approx([0, 0, -math.pi / 2])
    baked = Baked(path, tmp_path)
    assert [baked.summary[name] for name in ("first_frame", "frames", "fps")] == [1001, 25, 24]
    assert baked.path("/World/box")[-1] == pytest.approx([0, 3 - 9.81 / 2, -1], abs=1e-4)


def test_every_collider_rests_at_its_own_height_on_an_infinite_plane(tmp_path):
    def solid(kind, *sizes, **options):
        return lambda name, at: prim(kind, name, *sizes, apis=[BODY, COLLIDER], at=at, **options)

    def approximated(word, points=CUBE_POINTS * [1, 1, 0.5]):
        line = f'uniform token physics:approximation = "{word}"'
        apis = [BODY, COLLIDER, "PhysicsMeshCollisionAPI"]
        return lambda name, at: mesh(name, line, points=points, apis=apis, at=at)

    beads = ("point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]", "float[] widths = [0.6, 0.6, 0.6]")
    heights = {
        solid("Sphere", "double radius = 0.5", scale=(1, 1, 0.4)): 0.2,
        solid("Capsule", "double radius = 0.3", 'uniform token axis = "X"'): 0.3,
        solid("Cylinder", "double height = 0.8"): 0.4,
        solid("Cylinder", "double radius = 0.35", 'uniform token axis = "Y"'): 0.35,
        solid("Cone", "double height = 0.9"): 0.45,
        solid("Cylinder_1", "double radiusTop = 0.2", "double radiusBottom = 1", "double height = 1"): 0.5,
        solid("Points", *beads): 0.3,
        **{approximated(word): 0.25 for word in ("none", "convexHull", "convexDecomposition", "meshSimplification")},
        approximated("boundingCube"): 0.25,
        approximated("boundingSphere"): 0.5,
    }
    bodies = [make(f"body{index}", (4 * index, 0, 0.6)) for index, make in enumerate(heights)]
    baked = Baked(save(tmp_path / "shot.usda", *bodies, prim("Plane", "ground", apis=[COLLIDER])), tmp_path)
    assert baked.warnings == []
    assert baked.matrices[-1, :-1, 2, 3] == pytest.approx(list(heights.values()), abs=2e-3)


@pytest.mark.parametrize(("word", "height"), [("none", 0.1), ("convexDecomposition", 0.1), ("convexHull", 1.1)])
@pytest.mark.parametrize("is_left_handed", [False, True])
def test_a_concave_face_keeps_its_notch_unless_the_collider_is_a_hull(tmp_path, word, height, is_left_handed):
    lines = [
        f'uniform token physics:approximation = "{word}"',
        *['uniform token orientation = "leftHanded"'] * is_left_handed,
    ]
    faces = [face[::-1] for face in L_FACES] if is_left_handed else L_FACES
    corner = mesh("corner", *lines, points=L_POINTS, faces=faces, apis=[BODY, COLLIDER])
    path = save(tmp_path / "shot.usda", floor(), corner, cube("box", size=0.2, at=(1.25, 1.25, 1.3)))
    baked = Baked(path, tmp_path)
    assert baked.warnings == []
    assert baked.path("/World/box")[-1, 2] == pytest.approx(height, abs=2e-3)


def test_mass_follows_the_order_of_precedence(tmp_path):
    def part(name, *lines):
        return cube(name, *lines, apis=[COLLIDER, MASS, BINDS], at=(len(name), 0, 0))

    def body(name, *content):
        return prim("Xform", name, *content, apis=[BODY, MASS])

    tensor = (
        "float3 physics:diagonalInertia = (1, 2, 3)",
        "quatf physics:principalAxes = (0.70710678, 0, 0, 0.70710678)",
    )
    bodies = [
        body("water", part("a")),
        body(
            "mixed",
            "float physics:density = 5",
            part("a", "float physics:mass = 7"),
            part("bb", "float physics:density = 3"),
            part("ccc", bind("lead")),
        ),
        body("bound", part("a", bind("lead")), part("bb")),
        body(
            "total", "float physics:mass = 2", part("a", "float physics:mass = 7"), part("bb", "float physics:mass = 1")
        ),
        body("empty"),
        body("given", *tensor, "point3f physics:centerOfMass = (1, 0, 0)", part("a")),
        body("shifted", "float physics:mass = 6", "point3f physics:centerOfMass = (1, 0.25, 0)", part("a")),
        mesh("open", faces=CUBE_FACES[1:], apis=[BODY, COLLIDER]),
    ]
    scene, warnings = convert(save(tmp_path / "shot.usda", material("lead", density=11), *bodies))
    found = scene["bodies"]

    def amounts(name):
        return [(part.get("mass"), part.get("density")) for part in found[name]["shape"]["compound"]["parts"]]

    assert found["water"]["density"] == 1000
    assert amounts("mixed") == [(7, None), (None, 3), (None, 5)]
    assert amounts("bound") == [(None, 11), (None, 1000)]
    assert (found["total"]["mass"], amounts("total")) == (2, [(7, None), (1, None)])
    assert found["empty"]["mass"] == 1
    assert found["given"]["inertia"] == pytest.approx([2, 0, 0, 0, 1, 0, 0, 0, 3], abs=1e-6)
    assert found["shifted"]["inertia"] == pytest.approx([1.375, 0, 0, 0, 1, 0, 0, 0, 1.375])
    assert warnings == "tumble: warning: /World/open: the mesh is open and has no physics:mass, so it weighs 1 kg\n"


def test_both_frictions_and_the_bounce_are_averaged(tmp_path):
    slope = math.tan(math.radians(30))
    gravity = prim("PhysicsScene", "scene", f"vector3f physics:gravityDirection = ({slope}, 0, -1)")
    materials = [
        material("ground", staticFriction=0.4, dynamicFriction=0.1, restitution=0.2),
        material("grips", staticFriction=0.9, dynamicFriction=0.1),
        material("slips", staticFriction=0.6, dynamicFriction=0.3, restitution=0.8),
    ]
    bodies = [
        cube(f"box_{name}", bind(name), apis=[BODY, COLLIDER, BINDS], at=(0, 5 * index, 0.5))
        for index, name in enumerate(["grips", "slips"])
    ]
    # Like OpenUSD's own example, this one lacks MaterialBindingAPI.
    ball = prim("Sphere", "ball", bind("slips"), apis=[BODY, COLLIDER], at=(0, -9, 2))
    ground = floor(bind("ground"), apis=[COLLIDER, BINDS])
    baked = Baked(save(tmp_path / "shot.usda", gravity, *materials, ground, *bodies, ball), tmp_path, "--fps", 96)
    assert baked.path("/World/box_grips")[-1, 0] == pytest.approx(0, abs=1e-3)
    (acceleration,) = np.diff(baked.path("/World/box_slips")[48::24, 0], 2) * 16
    assert acceleration == pytest.approx(9.81 * (0.5 - 0.2 * math.sqrt(0.75)), rel=0.01)
    assert baked.path("/World/ball")[48:, 2].max() - 1 == pytest.approx(0.25, rel=0.02)


def group(name, members, filtered=(), *content):
    paths = [", ".join(f"</World/{name}>" for name in names) for names in (members, filtered)]
    lines = [
        f"rel collection:colliders:includes = [{paths[0]}]",
        *[f"rel physics:filteredGroups = [{paths[1]}]"] * bool(filtered),
    ]
    return prim("PhysicsCollisionGroup", name, *lines, *content)


@pytest.mark.parametrize(
    ("groups", "target", "heights"),
    [
        ([], None, (0.5, 1.5)),
        ([group("both", ["low", "high"], ["both"])], None, (0.5, 0.5)),
        ([group("one", ["low"], ["two"]), group("two", ["high"])], None, (0.5, 0.5)),
        (
            [group("one", ["high"], ["two"], "bool physics:invertFilteredGroups = 1"), group("two", ["floor"])],
            None,
            (0.5, 0.5),
        ),
        (
            [group(name, [name[:-1]], [name], 'string physics:mergeGroup = "all"') for name in ("lows", "highs")],
            None,
            (0.5, 0.5),
        ),
        ([], "low", (0.5, 0.5)),
        ([], "low/shape", (0.5, 0.5)),
    ],
    ids=["none", "self", "other", "inverted", "merged", "body pair", "collider pair"],
)
def test_groups_and_filtered_pairs_let_one_box_fall_through_another(tmp_path, groups, target, heights):
    low = prim("Xform", "low", cube("shape", apis=[COLLIDER]), apis=[BODY], at=(0, 0, 0.5))
    pairs = [f"rel physics:filteredPairs = </World/{target}>"] * bool(target)
    high = cube("high", *pairs, apis=[BODY, COLLIDER, "PhysicsFilteredPairsAPI"], at=(0, 0, 1.6))
    baked = Baked(save(tmp_path / "shot.usda", low, high, floor(), *groups), tmp_path)
    assert baked.warnings == []
    assert baked.matrices[-1, :2, 2, 3] == pytest.approx(heights, abs=2e-3)


def test_kinematic_bodies_follow_their_animation_and_can_be_released_or_start_asleep(tmp_path):
    rise = {0: (0, 0, 0), 24: (0, 0, 4)}
    bodies = [
        cube("lift", "bool physics:kinematicEnabled = 1", at=rise, turn={0: (0, 0, 0), 24: (0, 0, 24 * 400)}),
        prim(
            "Xform",
            "arm",
            cube("thrown", "bool physics:kinematicEnabled.timeSamples = {0: 1, 12: 0}", at=rise),
            at=(5, 0, 0),
        ),
        cube("asleep", "bool physics:startsAsleep = 1", at=(10, 0, 1)),
        cube("disabled", "bool physics:rigidBodyEnabled = 0", at=(15, 0, 1)),
    ]
    baked = Baked(save(tmp_path / "shot.usda", *bodies), tmp_path, "--fps", 240)
    assert angle_about_z(baked["/World/lift"])[-1] == pytest.approx(24 * 400)
    assert baked.matrices[-1, :, 2, 3] == pytest.approx([4, 4 - 9.80665 / 8, 1, 1], abs=1e-3)
    keys = convert(tmp_path / "shot.usda")[0]["bodies"]["lift"]["keys"]
    assert angle_about_z(np.reshape([key["matrix"] for key in keys], (-1, 4, 4)).swapaxes(1, 2))[-1] == pytest.approx(
        24 * 400
    )


@pytest.mark.parametrize("is_swapped", [False, True])
def test_hinges_and_sliders_have_their_axes_limits_and_drives_whichever_side_is_the_world(tmp_path, is_swapped):
    def held(kind, name, index, *lines, **options):
        ends, side = ((name, None), 1) if is_swapped else ((None, name), 0)
        anchor = f"point3f physics:localPos{side} = ({500 * index}, 0, 0)"
        body = cube(name, size=100, at=(500 * index, 0, 0), scale=(1, 0.5, 0.2))
        return body + "\n" + joint(kind, f"{name}_joint", *ends, anchor, *lines, **options)

    along_z = 'uniform token physics:axis = "Z"'
    angular, linear = {"apis": ["PhysicsDriveAPI:angular"]}, {"apis": ["PhysicsDriveAPI:linear"]}
    locks = ["transX", "transY", "transZ", "rotX", "rotY"]
    generic = {"apis": ["PhysicsDriveAPI:rotZ", *(f"PhysicsLimitAPI:{axis}" for axis in locks)]}
    parts = [
        held("Revolute", "motor", 0, along_z, drive("angular", targetVelocity=90, damping=1e9), **angular),
        held(
            "Revolute",
            "stopped",
            1,
            along_z,
            "float physics:upperLimit = 30",
            drive("angular", targetVelocity=90, damping=1e6),
            **angular,
        ),
        held(
            "Revolute", "weak", 2, along_z, drive("angular", targetVelocity=900, damping=1e9, maxForce=1e5), **angular
        ),
        held(
            "",
            "generic",
            3,
            *(limit(axis, 1, -1) for axis in locks),
            drive("rotZ", targetPosition=20, stiffness=1e7, damping=1e6),
            **generic,
        ),
        held(
            "Prismatic",
            "spring",
            4,
            'uniform token physics:axis = "Y"',
            drive("linear", targetPosition=10, stiffness=100 * math.pi**2),
            **linear,
        ),
    ]
    baked = Baked(save(tmp_path / "shot.usda", NO_GRAVITY, *parts, metersPerUnit=0.01), tmp_path)
    assert baked.warnings == []
    sign = -1 if is_swapped else 1
    angles = [
        sign * angle_about_z(baked[f"/World/{name}"] @ np.diag([1, 2, 5, 1]))[-1]
        for name in ("motor", "stopped", "weak", "generic")
    ]
    assert angles == pytest.approx([90, 30, math.degrees(10 / (100 * 1.25 / 12) / 2), 20], abs=0.3)
    assert baked.path("/World/spring")[-1] == pytest.approx([20, sign * 0.2, 0], abs=2e-3)  # Half a period of 100 kg.


def test_balls_distances_welds_and_breaking(tmp_path):
    def hung(kind, name, index, *lines, drop=0, spin=(0, 0, 0)):
        body = cube(name, f"vector3f physics:angularVelocity = {spin}", size=0.1, at=(5 * index, 0, -drop))
        return (
            body
            + "\n"
            + joint(kind, f"{name}_joint", None, name, f"point3f physics:localPos0 = ({5 * index}, 0, 0)", *lines)
        )

    cone = ("float physics:coneAngle0Limit = 20", "float physics:coneAngle1Limit = 20")
    parts = [
        hung("Distance", "rope", 0, "float physics:maxDistance = 2", drop=1),
        hung("Fixed", "holds", 1, "float physics:breakForce = 12"),
        hung("Fixed", "breaks", 2, "float physics:breakForce = 8"),
        hung("Fixed", "off", 3, "bool physics:jointEnabled = 0"),
        hung("Fixed", "lets_go", 4, "bool physics:jointEnabled.timeSamples = {0: 1, 12: 0}"),
        hung("Spherical", "cone", 5, *cone, spin=(0, 0, 90)),
        hung("Spherical", "fan", 6, "float physics:coneAngle0Limit = 10", spin=(0, 0, 90)),
    ]
    baked = Baked(save(tmp_path / "shot.usda", *parts), tmp_path)
    assert baked.matrices[-1, :5, 2, 3] == pytest.approx([-2, 0, -4.85, -4.9, -4.9 / 4], abs=0.07)
    assert [angle_about_z(baked[f"/World/{name}"]).max() for name in ("cone", "fan")] == pytest.approx(
        [20, 10], abs=0.5
    )


def test_a_joint_is_placed_through_scaled_children_and_can_hang_from_an_animated_xform(tmp_path):
    link = prim(
        "Xform",
        "link",
        cube("shape", apis=[COLLIDER], at=(0, 0, -1), turn=(0, 90, 0), scale=(2, 0.1, 0.1)),
        apis=[BODY],
        turn=(0, 0, 40),
    )
    hook = prim("Xform", "hook", at={0: (0, 0, 0), 24: (0, 0, 1)}, turn=(0, 0, 40))
    frames = ("point3f physics:localPos1 = (-0.5, 0, 0)", "quatf physics:localRot0 = (0.70710678, 0, 0.70710678, 0)")
    baked = Baked(
        save(tmp_path / "shot.usda", link, hook, joint("Fixed", "weld", "hook", "link/shape", *frames)), tmp_path
    )
    assert baked.warnings == []
    assert baked["/World/link"] == pytest.approx(baked["/World/hook"], abs=1e-3)
    assert baked.path("/World/link")[-1, 2] == pytest.approx(1, abs=1e-3)


def test_instances_of_a_prototype_with_physics_are_bodies(tmp_path):
    lines = (
        "rel prototypes = [</World/parts/rock>, </World/parts/leaf>]",
        "int[] protoIndices = [0, 1, 0, 0]",
        "int64[] ids = [5, 6, 7, 8]",
        "int64[] invisibleIds = [8]",
        f"point3f[] positions = {tuples([(3 * index, 0, 1) for index in range(4)])}",
        f"vector3f[] velocities = {tuples([(0, 1, 0)] * 4)}",
    )
    parts = prim("over", "parts", cube("rock"), cube("leaf", apis=()))
    baked = Baked(save(tmp_path / "shot.usda", NO_GRAVITY, parts, prim("PointInstancer", "debris", *lines)), tmp_path)
    assert baked.ids == ["/World/debris/5", "/World/debris/7"]
    assert baked.matrices[-1, :, :3, 3] == pytest.approx(np.array([[0, 1, 1], [6, 1, 1]]))


def test_what_is_not_mapped_gets_a_warning_with_its_path(tmp_path):
    parts = [
        cube("soft", apis=[BODY, COLLIDER, "PhysxDeformableBodyAPI"]),
        cube("tuned", "int physxRigidBody:solverPositionIterationCount = 8", "float physxRigidBody:linearDamping = 2"),
        cube("locked", "int physxRigidBody:lockedPosAxis = 1"),
        cube("melts", "float physics:mass.timeSamples = {0: 1, 9: 2}", apis=[BODY, COLLIDER, MASS]),
        cube("keyed", at={0: (0, 0, 0), 9: (1, 0, 0)}),
        prim("BasisCurves", "hair", apis=[COLLIDER]),
        prim("DistancePhysicsJoint", "misnamed"),
        joint("Fixed", "dangling", "soft", "gone"),
        prim("PhysicsScene", "scene1"),
        prim("PhysicsScene", "scene2"),
    ]
    scene, warnings = convert(save(tmp_path / "shot.usda", *parts))
    named = {line.split(": ")[2].removeprefix("/World/") for line in warnings.splitlines()}
    assert named - {"OpenUSD"} == {"soft", "locked", "melts", "keyed", "hair", "misnamed", "dangling", "scene2"}
    assert (scene["bodies"]["tuned"]["linear_damping"], scene["joints"]) == (2, {})
    assert "hair" not in scene["bodies"]


@pytest.mark.parametrize("mirror", [(1, 1, 1), (1, 1, -1), (-1, 1, 1)])
def test_an_oblique_hinge_on_a_stretched_body_keeps_its_axis_and_moves_as_its_mirror_image(tmp_path, mirror):
    tilt = (math.cos(math.pi / 8), 0, math.sin(math.pi / 8), 0)  # Turns Z to (1, 0, 1).
    frames = [f"quatf physics:localRot{side} = {tilt}" for side in (0, 1)]
    lines = (
        'uniform token physics:axis = "Z"',
        *frames,
        drive("angular", targetPosition=90, stiffness=1e4, damping=500),
    )
    hinge = joint("Revolute", "hinge", "rig/post", "rig/arm", *lines, apis=["PhysicsDriveAPI:angular"])
    rig = prim("Xform", "rig", cube("post", apis=[COLLIDER]), cube("arm", scale=(1, 0.5, 0.2)), hinge, scale=mirror)
    baked = Baked(save(tmp_path / "shot.usda", NO_GRAVITY, rig), tmp_path)
    assert baked.warnings == []
    assert baked["/World/rig/arm"][-1, :3, 0] == pytest.approx(
        np.multiply([0.5, math.sqrt(0.5), 0.5], mirror), abs=2e-3
    )


def test_a_disabled_body_and_instanced_colliders_are_parts_of_the_body_above_them(tmp_path):
    lines = (
        "rel prototypes = </World/cart/feet/foot>",
        "int[] protoIndices = [0, 0]",
        "point3f[] positions = [(-1, 0, -1), (1, 0, -1)]",
    )
    feet = prim("PointInstancer", "feet", *lines, cube("foot", apis=[COLLIDER]))
    cart = prim("Xform", "cart", cube("load", "bool physics:rigidBodyEnabled = 0"), feet, apis=[BODY], at=(0, 0, 2))
    baked = Baked(save(tmp_path / "shot.usda", cart, floor()), tmp_path)
    assert baked.ids == ["/World/cart", "/World/floor"]
    assert baked.path("/World/cart")[-1] == pytest.approx([0, 0, 1.5], abs=2e-3)


def test_a_filtered_pair_holds_for_a_sleeper_for_pieces_and_for_animated_parts(tmp_path):
    pairs = "rel physics:filteredPairs = [</World/asleep>, </World/block>, </World/rig>]"
    parts = [
        cube("falls", pairs, size=0.3, apis=[BODY, COLLIDER, "PhysicsFilteredPairsAPI"], at=(0, 0, 3)),
        cube("asleep", "bool physics:startsAsleep = 1", at=(9, 0, 3)),
        cube("block", at=(0, 0, 0.5)),
        prim(
            "Xform",
            "rig",
            "bool physics:kinematicEnabled = 1",
            cube("arm", apis=[COLLIDER], at={0: (0, 0, 2), 24: (0, 0, 2.1)}),
            apis=[BODY],
        ),
    ]
    baked = Baked(save(tmp_path / "shot.usda", *parts, floor()), tmp_path, "--fracture", "block=4")
    assert baked.matrices[-1, :2, 2, 3] == pytest.approx([0.15, 3], abs=5e-3)


def test_a_filtered_pair_of_links_spares_the_other_links_of_their_articulation(tmp_path):
    apis = [BODY, COLLIDER, "PhysicsArticulationRootAPI", "PhysicsFilteredPairsAPI"]
    links = [cube("a", "rel physics:filteredPairs = </World/c>", apis=apis), *(cube(name) for name in "bcd")]
    chain = [joint("Spherical", first + second, first, second) for first, second in ("ab", "bc", "cd")]
    scene, _ = convert(save(tmp_path / "shot.usda", *links, *chain))
    assert [*scene["joints"]] == ["ab", "bc", "cd", "a ignores /World/c"]
    assert not any("layers" in body for body in scene["bodies"].values())


def test_bodies_and_instances_without_colliders_touch_nothing_but_the_ground(tmp_path):
    lines = (
        "rel prototypes = </World/dust/mote>",
        "int[] protoIndices = [0, 0]",
        "point3f[] positions = [(0, 0, 2), (0, 0, 3)]",
    )
    dust = prim("PointInstancer", "dust", *lines, prim("Xform", "mote", apis=[BODY]))
    baked = Baked(save(tmp_path / "shot.usda", dust, cube("box", at=(0, 0, 0.5))), tmp_path, "--ground", 0, "--to", 2)
    assert baked.warnings == []
    assert baked.matrices[-1, :, 2, 3] == pytest.approx([0.05, 0.05, 0.5], abs=2e-3)


def test_a_generic_joint_slides_along_the_axes_of_body_0_also_if_body_1_is_the_world(tmp_path):
    locks = ["transX", "transZ", "rotX", "rotY"]
    apis = ["PhysicsDriveAPI:transY", "PhysicsDriveAPI:rotZ", *(f"PhysicsLimitAPI:{axis}" for axis in locks)]
    drives = [
        drive(axis, targetPosition=target, stiffness=1e6, damping=1e5) for axis, target in (("transY", 1), ("rotZ", 90))
    ]
    generic = joint("", "generic", "box", None, *(limit(axis, 1, -1) for axis in locks), *drives, apis=apis)
    baked = Baked(save(tmp_path / "shot.usda", NO_GRAVITY, cube("box"), generic), tmp_path, "-o", tmp_path / "out.usda")
    assert baked.path("/World/box")[-1] == pytest.approx([-1, 0, 0], abs=5e-3)
    assert "generic" not in (tmp_path / "out.usda").read_text()
