"""A scene with every shape, transform and id that an exporter could get wrong."""

import numpy as np

HOSTILE_IDS = ["</script>", "=cmd()", 'a"b,c', "木箱", "石箱", "__", "back\\slash\nline", "1st", "'quoted", "@x"]
TETRAHEDRON = [0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1]
BOX = {"box": {"half": [0.3, 0.2, 0.1]}}
MIRRORED_PART = {"shape": {"hull": {"points": TETRAHEDRON}}, "position": [-1, 0, 0], "scale": [-1, 1, 1]}

# Each shape, with the low and high corners of its bounding box, and its volume.
SHAPES = {
    "box": (BOX, [-0.3, -0.2, -0.1], [0.3, 0.2, 0.1], 0.048),
    "sphere": ({"sphere": {"radius": 0.5}}, [-0.5] * 3, [0.5] * 3, np.pi / 6),
    "capsule": ({"capsule": {"radius": 0.5, "half_height": 1}}, [-0.5, -0.5, -1.5], [0.5, 0.5, 1.5], np.pi * 2 / 3),
    "cylinder": ({"cylinder": {"radius": 0.5, "half_height": 1}}, [-0.5, -0.5, -1], [0.5, 0.5, 1], np.pi / 2),
    "bounds": ({"bounds": {"min": [0, 0, 0], "max": [1, 2, 1]}}, [0, 0, 0], [1, 2, 1], 2),
    "ball": ({"bounds": {"min": [0, 0, 0], "max": [1, 2, 1], "fit": "sphere"}}, [-0.5, 0, -0.5], [1.5, 2, 1.5], 4.19),
    "hull": ({"hull": {"points": [*TETRAHEDRON, 0.1, 0.1, 0.1]}}, [0, 0, 0], [1, 1, 1], 1 / 6),
    "card": ({"hull": {"points": TETRAHEDRON[:9]}}, [0, 0, -1e-4], [1, 1, 1e-4], 1e-4),
    "masses": ({"point_masses": {"points": TETRAHEDRON, "masses": [1, 2, 3, 4]}}, [0, 0, 0], [1, 1, 1], 1 / 6),
    "mesh": ({"ref": "tetrahedron"}, [0, 0, 0], [1, 1, 1], 1 / 6),
    "compound": (
        {"compound": {"parts": [{"shape": BOX}, MIRRORED_PART]}},
        [-2, -0.2, -0.1],
        [0.3, 1, 1],
        0.048 + 1 / 6,
    ),
}


def place_of(name, offset=0):
    return np.array([4 * [*SHAPES].index(name) - 20 + offset, 5, 2])


def awkward_scene(offset=0, **settings):
    def thrown(name, slot, linear=None, shape=BOX):
        matrix = [*np.pad(np.eye(3) if linear is None else linear, (0, 1)).T.flat[:12], slot * 3 - 20 + offset, 9, 3, 1]
        return {"id": name, "shape": shape, "matrix": matrix, "angular_velocity": [7, -9, 11]}

    def keyed(*times_and_rotations):
        return [{"time": time, "rotation": rotation} for time, rotation in times_and_rotations]

    hull, shear = {"hull": {"points": TETRAHEDRON}}, np.array([[1, 0.4, 0], [0, 2, -0.3], [0.2, 0, 0.7]])
    bodies = [
        {"id": name, "shape": shape, "position": place_of(name, offset).tolist()}
        for name, (shape, *_) in SHAPES.items()
    ]
    bodies += [thrown(name, slot) for slot, name in enumerate(HOSTILE_IDS)]
    bodies += [
        thrown("mirrored", 11, np.diag([1, -2, 0.5])),
        thrown("sheared", 12, shear, hull),
        thrown("both", 13, -shear, hull),
    ]
    bodies.append({"id": "still", "kind": "passive", "shape": BOX, "position": [offset, 15, 1], "scale": [2, 2, -2]})
    growing = [{"time": 0.2, "position": [offset, 20, 1]}, {"time": 1, "matrix": thrown("", 9, shear)["matrix"]}]
    bodies.append({"id": "keyed", "kind": "passive", "shape": hull, "keys": growing})
    bones = [{"id": "root", "position": [offset, 25, 1], "keys": keyed((0, [0, 0, 0, 1]), (0.5, [0, 0, 1, 1]))}]
    bones.append({"id": "tip", "parent": "root", "position": [offset + 1, 25, 1]})
    mesh = {"mesh": {"points": TETRAHEDRON, "triangles": [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]}}
    rigs = [{"id": "tail", "bones": bones}]
    return {
        "settings": {"fps": 24, "to": 1.5, **settings},
        "shapes": {"tetrahedron": mesh},
        "bodies": bodies,
        "rigs": rigs,
    }
