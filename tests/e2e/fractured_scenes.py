"""Small scenes with a fracture."""

BLOW_FRAME = 6  # No bond of small_wall() breaks before this frame.


def small_wall(name="wall", material="CONCRETE", pieces=24, to=0.5):
    """A wall that is glued to the ground. The bonds near a top corner are cut on cue."""
    wall = {"id": name, "shape": {"box": {"half": [1, 0.1, 0.6]}}, "position": [0, 0, 0.6]}
    wall |= {"material": f"PRESET_{material}", "fracture": {"pieces": pieces}}
    return {
        "settings": {"to": to},
        "bodies": [wall],
        "glue": [{"bodies": [name], "ground": True, "material": f"PRESET_{material}"}],
        "weaken": [{"center": [1, 0, 1.2], "radius": 0.8, "start": (BLOW_FRAME - 0.5) / 30}],
    }


def struck_wall(to=1):
    """A weak wall that a ball knocks down."""
    scene = small_wall(pieces=40, to=to)
    del scene["weaken"]
    scene["glue"][0]["strength"] = 1e5
    ball = {"id": "ball", "shape": {"sphere": {"radius": 0.2}}, "mass": 300}
    scene["bodies"].append({**ball, "position": [0.1, -1.5, 0.9], "velocity": [0, 8, 0]})
    return scene
