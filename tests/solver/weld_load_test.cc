// Damping, forces and fields act on each member of a cluster, also where its carrier sums them only once.
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "tests/support/joints.h"
#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(WeldLoads);

// The cubes' orbits have 1.5 times the inertia of their own spins, and only the linear damping slows those.
TEST(WeldLoads, EachDampingSlowsItsShareOfAClustersSpin) {
  Scene scene = Joined(WithoutGround({Cube({0.05, 0, 0}, 0.05).Spinning({0, 0, 4}).Moving({0, 0.2, 0}),
                                      Cube({-0.05, 0, 0}, 0.05).Spinning({0, 0, 4}).Moving({0, -0.2, 0})},
                                     1),
                       {WeldAt(1, 0, {})});
  scene.settings.linear_damping = 0.2;
  scene.settings.angular_damping = 1;
  const double middle_of_last_frame = 1 - 0.5 / scene.settings.fps;
  EXPECT_NEAR(Bake(scene).Spin(-1, 0).z, 4 * std::exp(-(0.6 * 0.2 + 0.4 * 1) * middle_of_last_frame), 1e-3);
}

TEST_P(WeldLoads, MembersWithTheSameLoadMoveAsThoseWithNearlyTheSameDo) {
  std::vector<Body> members;
  std::vector<Joint> welds;
  for (int i = 0; i < 4; ++i) {
    members.push_back(
        Block(random().InCube(1), {0.1, 0.2, 0.3}, random().Rotation()).Mass(1 + i).Moving(random().InCube(3)));
    if (i > 0) welds.push_back(WeldAt(i, i - 1, {}));
  }
  Scene scene = Joined(WithoutGround(members, 2), welds);
  scene.settings.linear_damping = 0.2;
  scene.settings.angular_damping = 1;
  scene.fields = {{.wind = Wind{.velocity = {5, 0, 0}, .drag = 0.3}}};
  scene.forces = {{.acceleration = Vector{0, 1, 0}}, {.body = scene.bodies[2].id, .force = Vector{0, 0, 50}}};
  scene.forces[1].start = 0.512;  // Within a frame.
  scene.forces[1].duration = 0.3;
  const Bake same(scene);
  scene.bodies[3].linear_damping = 1e-12;
  const Bake nearly(scene);
  for (int i = 0; i < 4; ++i) EXPECT_LT(Length(same.Position(-1, i) - nearly.Position(-1, i)), 1e-8);
}

}  // namespace
}  // namespace tumble::test
