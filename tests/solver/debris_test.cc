// Debris is solved less finely while it moves. It must still rest where it should, and feel its loads in full.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/support/bake.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

TEST(Debris, RocksThatTumbleIntoAValleyComeToRestOnItsSurface) {
  Random random(3);
  const auto height = [](double x, double) { return 0.1 * std::abs(x); };  // The triangles follow it exactly.
  std::vector<Hull> rocks;
  std::vector<Body> bodies;
  for (int i = 0; i < 40; ++i) {
    const Vec3 place = {i % 5 - 2.0, std::floor(i / 5.0) - 4, 2};
    bodies.push_back(Placed(rocks.emplace_back(Rock(0.3, random)), place, random.Rotation()));
  }
  bodies.push_back(Placed(Terrain(32, 8, height), {}).Passive());
  const Bake bake(Freezing(WithoutGround(bodies, 8)));
  EXPECT_TRUE(bake.rest().settled);
  for (int body = 0; body < 40; ++body) {
    double lowest = 1;
    for (const Vector& corner : rocks[body].points) {
      const Vec3 point = bake.PointAt(-1, {corner[0], corner[1], corner[2]}, body);
      lowest = std::min(lowest, point.z - height(point.x, point.y));
    }
    EXPECT_NEAR(lowest, 0, 5e-4) << body;
  }
}

// Enough touching bricks to be a pile, on ice.
Scene SlidingBlock(double seconds) {
  std::vector<Body> bricks;
  for (int i = 0; i < 48; ++i) {
    const Vec3 cell = {i % 4 * 1.0, i / 4 % 4 * 1.0, std::floor(i / 16.0) + 0.5};
    bricks.push_back(Cube(cell * 0.5, 0.25).Moving({1, 0, 0}));
  }
  Scene scene = OnGround(bricks, seconds);
  scene.settings.ground.friction = 0;
  return scene;
}

TEST(Debris, FeelsDampingInFull) {
  Scene scene = SlidingBlock(2);
  scene.settings.linear_damping = 0.5;
  const Bake bake(scene);
  EXPECT_NEAR(bake.Position(-1).x, 2 * (1 - std::exp(-1)), 5e-3);
}

TEST(Debris, FeelsAForceForExactlyItsDuration) {
  Scene scene = SlidingBlock(1);
  scene.settings.linear_damping = 1e-9;  // So that there is a load to keep before the force begins.
  scene.forces = {{.acceleration = Vector{0, 2, 0}, .start = 0.3051, .duration = 0.2113}};
  const Bake bake(scene);
  Vec3 sum{};
  for (int body = 0; body < bake.bodies(); ++body) sum += bake.Velocity(-1, body);
  EXPECT_NEAR(sum.y / bake.bodies(), 2 * 0.2113, 1e-4);
  EXPECT_TRUE(bake.report().energy_gains.empty());
}

}  // namespace
}  // namespace tumble::test
