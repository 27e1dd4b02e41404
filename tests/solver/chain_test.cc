// A line of plain ball joints has a solver of its own, which must agree with that of any other mechanism.
#include <gtest/gtest.h>

#include <vector>

#include "solver/geometry/placement.h"
#include "tests/support/joints.h"

namespace tumble::test {
namespace {

Scene SwingingChain(int links, double seconds) {
  std::vector<Body> bodies;
  std::vector<Joint> joints;
  AddChain({0, 0, 10}, {0.2, 0, 0}, links, bodies, joints);
  bodies.back().mass = 20;
  return Joined(WithoutGround(bodies, seconds), joints);
}

// A joint that can break is not plain.
Scene AsGeneralMechanism(Scene scene) {
  scene.joints[0].break_force = 1e12;
  return scene;
}

double LargestDistance(const Bake& first, const Bake& second) {
  double distance = 0;
  for (int body = 0; body < first.bodies(); ++body)
    distance = std::max(distance, Length(first.Position(-1, body) - second.Position(-1, body)));
  return distance;
}

TEST(Chain, SwingsAsAGeneralMechanismDoesAtAnyLength) {
  for (const int links : {3, 4, 7, 8, 9, 17, 30}) {
    const Scene scene = SwingingChain(links, 0.6);
    const Bake chain(scene);
    const Bake general(AsGeneralMechanism(scene));
    EXPECT_NE(chain.Checksum(), general.Checksum()) << "both took the same solver";
    EXPECT_LT(LargestDistance(chain, general), 2e-3) << links;
    EXPECT_LT(WidestGap(scene, chain), 1e-4) << links;
  }
}

TEST(Chain, FliesAsAGeneralMechanismDoesWithNoEndHeld) {
  Scene scene = SwingingChain(6, 0.5);
  scene.joints.erase(scene.joints.begin());
  scene.bodies[0].velocity = {0, 2, 1};
  scene.bodies[2].angular_velocity = {30, 0, 0};
  EXPECT_LT(LargestDistance(Bake(scene), Bake(AsGeneralMechanism(scene))), 2e-3);
}

// Symmetric links take a shorter way through the solver than flat ones do.
TEST(Chain, LinksThatSpinFastSwingAsInAGeneralMechanism) {
  for (const double width : {0.02, 0.05}) {
    Scene scene = SwingingChain(9, 0.3);
    for (int link = 0; link < 9; ++link) {
      Body& body = scene.bodies[link];
      body = Block(Origin(body.matrix), {0.09, width, 0.02}).Spinning({60, 0, 0}).With(&Body::id, body.id);
    }
    const Bake chain(scene);
    EXPECT_LT(LargestDistance(chain, Bake(AsGeneralMechanism(scene))), 2e-3) << width;
    EXPECT_LT(WidestGap(scene, chain), 1e-4) << width;
  }
}

TEST(Chain, TakesAnImpactAsAGeneralMechanismDoes) {
  std::vector<Body> bodies;
  std::vector<Joint> joints;
  AddChain({0, 0, 10}, {0, 0, -0.2}, 8, bodies, joints);
  bodies.push_back(Ball({-0.5, 0, 9.15}, 0.1).Mass(1).Bounce(0.5).Moving({5, 0, 0}));
  const Scene scene = Joined(WithoutGround(bodies, 0.3), joints);
  const Bake chain(scene);
  EXPECT_LT(chain.Velocity(-1, 8).x, 3);
  EXPECT_LT(LargestDistance(chain, Bake(AsGeneralMechanism(scene))), 5e-3);
}

TEST(Chain, ChainsThatSwingIntoEachOtherStayClosed) {
  std::vector<Body> bodies;
  std::vector<Joint> joints;
  for (const double way : {1.0, -1.0}) AddChain({way / 2, 0.01 * way, 10}, {0.2 * way, 0, 0}, 20, bodies, joints);
  const Scene scene = Joined(WithoutGround(bodies, 4), joints);
  const Bake bake(scene);
  EXPECT_LT(WidestGap(scene, bake), 2e-4);
  EXPECT_TRUE(bake.report().energy_gains.empty());
  EXPECT_TRUE(bake.report().pass_throughs.empty());
}

}  // namespace
}  // namespace tumble::test
