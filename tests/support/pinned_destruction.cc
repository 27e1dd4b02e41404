#include "solver/geometry/placement.h"
#include "tests/support/joints.h"
#include "tests/support/pinned_scenes.h"
#include "tests/support/shapes.h"

namespace tumble::test {

Scene DestructionScene() {
  const auto cut = [](BodyBuilder body, Preset material, const Fracture& fracture) {
    return body.With(&Body::material, material).With(&Body::fracture, fracture);
  };
  Scene scene = Freezing(OnGround(
      {cut(Block({0, 0, 0.6}, {0.8, 0.25, 0.6}), Preset::kConcrete, {.pieces = 70, .focus = Vector{0, 0, 0.8}}),
       cut(Block({3, 0, 0.5}, {0.7, 0.1, 0.5}), Preset::kBrick, {.pieces = 20}),
       cut(Block({6, 0, 0.4}, {0.4, 0.003, 0.4}), Preset::kGlass, {.pieces = 16}),
       cut(Placed(Ring(0.4, 0.12), {9, 0, 0.9}, {0.3, 0, 0, 1}).Moving({0, 0, -4}), Preset::kConcrete, {.pieces = 6}),
       cut(Placed(Table(), {12, 0, 0.2}), Preset::kWood, {.pieces = 10}),
       cut(Block({15, 0, 1}, {0.1, 0.1, 1}), Preset::kConcrete, {.pieces = 5}),
       Ball({0, -2, 1}, 0.2).Mass(200).Moving({0, 12, 0}), Ball({6, -1, 0.5}, 0.04).Moving({0, 9, 0}),
       Ball({15, -1, 1.9}, 0.2).Mass(100).Moving({0, 5, 0}), Cube({18, 0, 0.5}).Moving({1, 0, 0}), Cube({18, 0, 1.5})},
      0.9));
  scene.glue = {{.bodies = {"b0"}, .material = Preset::kConcrete, .ground = true},
                {.bodies = {"b1"}, .material = Preset::kBrick, .ground = true},
                {.bodies = {"b2"}, .material = Preset::kGlass, .ground = true},
                {.bodies = {"b5"}, .material = Preset::kConcrete, .bend = 0.2, .ground = true},
                {.bodies = {"b9", "b10"}, .strength = 1e5, .start = 0.11, .duration = 0.3}};
  scene.weaken = {{.center = Vector{12, 0, 0.3}, .radius = 1, .start = 0.2, .speed = 2},
                  {.start = 0.3, .factor = 0.3, .bodies = {"b0", "b5"}}};
  scene.fields = {{.radial = Radial{{3, -0.3, 0.5}, 1500, 1}, .start = 0.25, .duration = 0.004}};
  Joint rope = {.type = JointType::kDistance, .a = "b10", .anchor = Vector{18, 0, 4}, .start = 0.5};
  return Joined(scene, {std::move(rope)});
}

}  // namespace tumble::test
