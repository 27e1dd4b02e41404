#include <vector>

#include "tests/support/joints.h"
#include "tests/support/pinned_scenes.h"
#include "tests/support/shapes.h"

namespace tumble::test {

Scene DebrisScene() {
  Random random(11);
  std::vector<Body> bodies;
  std::vector<Joint> joints;
  for (int chain = 0; chain < 4; ++chain) {
    const double way = chain % 2 == 0 ? 1 : -1;
    AddChain({8 - way, 0.05 * chain, 5}, {0.2 * way, 0, 0}, 9 + chain, bodies, joints);
  }
  for (int i = 0; i < 200; ++i) {
    const int layer = i / 25;
    const Vec3 place = Vec3{i % 5 - 2.0, i / 5 % 5 - 2.0, 1.0 + layer} * 0.45;
    const Quaternion rotation = random.Rotation();  // Compilers differ in the order in which they evaluate arguments.
    bodies.push_back(i % 2 == 0 ? Placed(Rock(0.2, random), place, rotation)
                                : Block(place, {0.15, 0.1, 0.08}, rotation));
  }
  bodies.push_back(
      Placed(Terrain(24, 4, [](double x, double y) { return 0.04 * (x * x + y * y); }), kZ * 0.05).Passive());
  Scene scene = Joined(Freezing(OnGround(bodies, 1.5)), joints);
  scene.settings.linear_damping = 0.05;
  scene.forces = {{.acceleration = Vector{0.5, 0, 0}, .start = 0.7101, .duration = 0.3}};
  scene.fields = {{.start = 0.9, .vortex = Vortex{.strength = 1}, .radius = 1.5}};
  return scene;
}

}  // namespace tumble::test
