#include "tests/support/pinned_scenes.h"
#include "tests/support/random_shots.h"

namespace tumble::test {

Scene NotesScene() {
  Scene scene = {.settings = {.samples = 3,
                              .retime = {{6, 0.3}, {10, 0.33}, {18, 1}},
                              .seed = 7,
                              .gravity_keys = {{0.4, {0, 0, -kG}}, {0.8, {1, 0, -4}}}}};
  Random random(1);
  for (const int kind : {1, 2, 5, 11})
    AddRandomShot(kind, "shot" + std::to_string(kind), {20.0 * kind, 0, 0}, random, scene);
  scene.targets[0].rotation = {0.3, 0, 0.2, 1};
  return scene;
}

Scene EmitterScene() {
  Scene scene = {.settings = {.to_time = 1, .friction_combine = Combine::kAverage, .bounce_combine = Combine::kMin}};
  Random random(1);
  AddRandomShot(12, "shot", {}, random, scene);
  return scene;
}

}  // namespace tumble::test
