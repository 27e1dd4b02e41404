"""Bake Again solves only the frames that an edit changes, and gives what a fresh bake gives."""

import fcntl
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from stage import assign, bake, body, exported, field, floor, key
from tumble_blender.api import Object, Scene, bpy
from tumble_blender.baking import headline

END = 300
EDIT = 280  # Each edit moves the keys that come after this frame.


@pytest.fixture
def preferences() -> Iterator[Any]:
    chosen = bpy.context.preferences.addons["tumble_blender"].preferences
    yield chosen
    assign(chosen, use_cache=True, kept_checkpoints=15, cache_folder="")


@pytest.fixture
def shot(scene: Scene) -> None:
    """It has each kind of thing that the add-on samples: keys, a release, keyed and steady fields, and shape keys."""
    scene.rigidbody_world.point_cache.frame_end = END
    floor()
    for at in range(3):
        assign(body(f"crate{at}", (0.1 * at, 0, 0.6 + 1.2 * at)), rotation_euler=(0.1, 0.2 * at, 0))
    key(
        body("ram", type="PASSIVE", kinematic=True), "location", {1: (-5, 0, 0.5), EDIT: (-4, 0, 0.5), 400: (9, 0, 0.5)}
    )
    key(body("idle", type="PASSIVE", kinematic=True), "location", {310: (0, 9, 0.5), 320: (0, 8, 0.5)})
    key(body("late", (0, 0, 6)).rigid_body, "kinematic", {285: True, 286: False})
    key(
        assign(field("WIND"), name="gust", rotation_euler=(1.5, 0, 0)).field,
        "strength",
        {5: 0, 8: 40, EDIT: 40, 290: 0},
    )
    assign(field("WIND", strength=10), name="steady", rotation_euler=(0, 1.5, 0))
    field("FORCE", (0, 0, 9), strength=5)
    flag = body("flag", (5, 5, 1), "plane", type="PASSIVE", collision_shape="MESH", use_deform=True)
    flag.shape_key_add()
    bent = flag.shape_key_add()
    bent.data[0].co.z = 1
    key(bent, "value", {1: 0, 60: 1})


def delay(owner: Object) -> None:
    """Moves the keys after EDIT in the action that the artist sees."""
    for curve in owner.animation_data.action.fcurves:
        for point in curve.keyframe_points:
            point.co.x += 7 * (point.co.x > EDIT and not (curve.group and curve.group.name == "Tumble"))
        curve.update()


def end_later() -> None:
    bpy.context.scene.rigidbody_world.point_cache.frame_end = END + 40


EDITS: dict[str, Callable[[], None]] = {
    "end": end_later,
    "path": lambda: delay(bpy.data.objects["ram"]),
    "release": lambda: delay(bpy.data.objects["late"]),
    "field": lambda: delay(bpy.data.objects["gust"]),
}


@pytest.mark.usefixtures("shot")
@pytest.mark.parametrize("edit", EDITS)
def test_a_later_edit_reuses_the_earlier_frames(scene: Scene, preferences: Any, edit: str) -> None:
    first = bake()
    assert first["reused_frames"] == 0
    scene.frame_set(50)
    EDITS[edit]()
    again = bake()
    assert again["checksum"] != first["checksum"]
    assert END // 2 <= again["reused_frames"] < again["frames"]
    assert f"Reused {again['reused_frames']} of them" in headline(again)
    preferences.use_cache = False
    fresh = bake()
    assert (fresh["reused_frames"], fresh["checksum"]) == (0, again["checksum"])


@pytest.mark.usefixtures("shot")
def test_a_later_shape_key_leaves_the_earlier_mesh_keys_as_they_are() -> None:
    def mesh_keys() -> list[Any]:
        (flag,) = (each for each in exported()["bodies"] if each["id"] == "flag")
        return [(each["time"], each["points"].tolist()) for each in flag["shape"]["mesh"]["keys"]]

    before = mesh_keys()
    key(bpy.data.objects["flag"].data.shape_keys.key_blocks[1], "value", {EDIT: 1, 330: 0})
    end_later()
    after = mesh_keys()
    assert len(after) > len(before) == 60
    assert after[:60] == before


@pytest.mark.usefixtures("shot")
def test_more_space_for_checkpoints_reuses_frames_before_an_early_edit(preferences: Any) -> None:
    preferences.kept_checkpoints = 200
    bake()
    key(bpy.data.objects["idle"], "location", {100: (0, 9, 0.5), 110: (0, 7, 0.5)})
    assert 50 < bake()["reused_frames"] <= 100


def test_the_cache_can_be_moved_and_cleared(preferences: Any, tmp_path: Path) -> None:
    body("crate")
    assert [bake()["reused_frames"] for _ in range(2)] == [0, 25]
    assert (tmp_path / "caches/tumble/tumble-cache").is_dir()

    (tmp_path / "notes.txt").write_text("mine")
    preferences.cache_folder = str(tmp_path)
    assert bake()["reused_frames"] == 0
    lock = os.open(tmp_path / "tumble-cache", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    with pytest.raises(RuntimeError, match="Another bake is using the cache"):
        bpy.ops.tumble.clear_cache()
    os.close(lock)
    assert [bpy.ops.tumble.clear_cache() for _ in range(2)] == [{"FINISHED"}] * 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["caches", "notes.txt"]
    assert bake()["reused_frames"] == 0
