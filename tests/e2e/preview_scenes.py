"""Small scenes for the tests of the preview."""

from harness import ball


def box(name, half, position, **fields):
    return {"id": name, "shape": {"box": {"half": half}}, "position": position, **fields}


def pair(up_axis="z", unit=1):
    """At frame 3 one ball lies on the ground, and the other, to its right, is falling."""
    gravity, high, low = ([0, 0, h] if up_axis == "z" else [0, h, 0] for h in (-9.8 * unit, 1.5 * unit, 0.25 * unit))
    shape = {"sphere": {"radius": 0.25 * unit}}
    bodies = [ball("lying", low, shape=shape), ball("falling", [unit, *high[1:]], shape=shape)]
    return {"settings": {"to": 2, "up_axis": up_axis, "gravity": gravity}, "bodies": bodies}


def faulty():
    """A bake of frames 100 to 160, with a finding of each kind except a joint conflict."""
    bodies = [
        box("slab", [2, 2, 0.25], [0, 0, -0.25], kind="KIND_PASSIVE"),
        ball("<b>stray", [2.6, 0, 1]),
        box("sunk", [0.25] * 3, [-1, 0, 0.05]),
        box("sign", [0.25] * 3, [0, 1, 1.5]),
    ]
    joints = [{"id": f"nail{i}", "type": "JOINT_TYPE_FIXED", "a": "sign", "break_force": 0.1} for i in range(6)]
    return {"settings": {"to": 2, "first_frame": 100, "ground": {"enabled": False}}, "bodies": bodies, "joints": joints}
