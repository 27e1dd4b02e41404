"""Saves the files that the headless command is tested on: blender -b -P save_shots.py -- FOLDER"""

import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.dont_write_bytecode = True
sys.path[:0] = [str(HERE), str(HERE.parents[2] / "client/blender")]

from stage import assign, body, field, floor, key, new_scene  # noqa: E402
from tumble_blender.api import bpy  # noqa: E402

bpy.ops.preferences.addon_enable(module="tumble_blender")


def save(name: str) -> None:
    bpy.ops.wm.save_as_mainfile(filepath=str(Path(sys.argv[-1], f"{name}.blend")))


new_scene()
save("empty")
crate = body("crate")
save("fall")
crate.driver_add("location", 0).driver.expression = "bpy.context.scene.frame_end"
save("driven")

new_scene()
assign(body("crate").tumble_fracture, enabled=True, pieces=8)
save("fractured")

world = new_scene().rigidbody_world
floor()
for place, name in enumerate(["</script>", "=cmd()", 'a"b,c', "木箱"]):
    body(name, (2 * place, 0, 1))
key(body("broom", (-2, 0, 0.5), type="PASSIVE", kinematic=True), "location", {1: (-2, 0, 0.5), 20: (-0.9, 0, 0.5)})
field("TEXTURE").name = "Clouds"
world.point_cache.frame_end = 50
save("drop")
bpy.context.window.scene = bpy.data.scenes.new("Other")
save("drop behind")
bpy.context.window.scene = world.id_data
assign(world, substeps_per_frame=30_000).point_cache.frame_end = 10_000
save("endless")
