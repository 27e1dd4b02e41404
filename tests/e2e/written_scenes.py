"""One scene in standard JSON, and in each variation that Tumble accepts."""

import json
import re

QUARTER_TURN = [0, 0, 0.5**0.5, 0.5**0.5]
POINTS = [0, 0, 0, 0.5, 0, 0, 0, 0.5, 0, 0, 0, 0.5]
TRIANGLES = [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]
MATRIX = [0, 1, 0, 0, -1, 0, 0, 0, 0, 0, 1, 0, 3, 0, 1, 1]
INERTIA = [0.2, 0.01, 0, 0.01, 0.3, 0, 0, 0, 0.4]
BOX = {"box": {"half": [0.1, 0.2, 0.3]}}
CLEAN = {
    "settings": {"to": 0.3, "up_axis": "z"},
    "shapes": {"70": {"mesh": {"points": POINTS, "triangles": TRIANGLES}}},
    "bodies": [
        {"id": "71", "shape": BOX, "position": [0, 0, 1], "rotation": QUARTER_TURN, "angular_velocity": [1, 2, 3]},
        {"id": "72", "shape": {"ref": "70"}, "matrix": MATRIX, "inertia": INERTIA, "layers": ["73"]},
        {
            "id": "a, ] // b /* c",
            "kind": "passive",
            "shape": {"compound": {"parts": [{"shape": BOX, "rotation": QUARTER_TURN}]}},
            "collides_with": ["73"],
            "keys": [{"time": 0, "position": [6, 0, 1]}, {"time": 1, "position": [6, 0, 1], "rotation": QUARTER_TURN}],
        },
    ],
    "forces": [{"body": "72", "force": [1, 0, 0]}],
    "joints": [{"id": "74", "type": "hinge", "a": "71", "b": "72", "frame_a": {"rotation": QUARTER_TURN}}],
    "rigs": [
        {"id": "75", "bones": [{"id": "76", "rotation": QUARTER_TURN}, {"id": "77", "parent": "76", "tip": [1, 0, 0]}]}
    ],
}
TEXT = json.dumps(CLEAN).replace("}, ", "},\n")


def swap(text, old, new):
    assert old in text
    return text.replace(old, new)


def rows(numbers, length):
    return [numbers[i : i + length] for i in range(0, len(numbers), length)]


def nested(text, numbers, length):
    return swap(text, str(numbers), str(rows(numbers, length)))


FORMS = {
    "comments": "// It's a \"shot, [\n" + swap(TEXT, "},\n", '}, /* " ], */ // }\n') + " // The end",
    "trailing commas": re.sub(r'(?<=[\d"\]}])(?=[\]}])', ", /* last */\n", TEXT),
    "enum case": swap(swap(swap(TEXT, "passive", "PASSIVE"), "hinge", "Joint_Type_Hinge"), '"z"', '"Z"'),
    "camelCase": swap(re.sub(r"_(\w)", lambda found: found[1].upper(), TEXT), '"to"', '"toTime"'),
    "numeric ids": re.sub(r'"(7\d)"(?!:)', r"\1", TEXT),
    "nested points": nested(nested(nested(TEXT, POINTS, 3), TRIANGLES, 3), INERTIA, 3),
    "matrix as columns": nested(TEXT, MATRIX, 4),
    "matrix as rows": swap(TEXT, str(MATRIX), str([MATRIX[row::4] for row in range(4)])),
    "rounded quaternions": swap(TEXT, str(QUARTER_TURN), "[0, 0, 0.707, 0.707]"),
    "schema key": '{"$schema": "./tumble.schema.json", ' + TEXT[1:],
}
assert TEXT not in FORMS.values()
