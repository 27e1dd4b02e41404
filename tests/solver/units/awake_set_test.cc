#include "solver/dynamics/island/awake_set.h"

#include "tests/solver/units/test_world.h"

namespace tumble::test {
namespace {

// Cube 1 stands on cube 0 and is joined to cube 2. Cube 3 shares only the ground with them.
Scene FrozenCubes() {
  std::vector<Body> cubes = {Cube({0, 0, 0.5}), Cube({0, 0, 1.5}), Cube({3, 0, 1.5}), Cube({6, 0, 0.5})};
  for (Body& cube : cubes) cube.start_frozen = true;
  return Joined(OnGround(cubes, 1), {{.a = "b1", .b = "b2"}});
}

TEST(AwakeSet, WakingSpreadsThroughContactsAndJointsButNotThroughPassiveBodies) {
  TestWorld t(FrozenCubes());
  EXPECT_TRUE(t.Awake().empty());
  t.awake_set.Wake(0);
  EXPECT_EQ(t.Awake(), (std::vector{0, 1, 2}));
  EXPECT_EQ(t.awake_set.TakeWoken().size(), 3U);
  EXPECT_TRUE(t.awake_set.TakeWoken().empty());
  for (const int body : {0, 3}) {
    t.contacts.ForEachOf(body, [&](int contact, int) { EXPECT_EQ(t.contacts[contact].frozen != 0, body == 3); });
  }
  ValidateWorld(t.world, t.awake_set);
}

TEST(AwakeSet, WakingDoesNotSpreadThroughABrokenJoint) {
  TestWorld t(FrozenCubes());
  t.joints.broken[0] = 1;
  t.awake_set.Wake(0);
  EXPECT_EQ(t.Awake(), (std::vector{0, 1}));
}

TEST(AwakeSet, JoiningTwoIslandsGivesBothTheHigherMultiplier) {
  TestWorld t(FrozenCubes());
  t.awake_set.Wake(3);
  t.SetMultiplier(3, 5);
  t.awake_set.Join(2, 3);
  for (int body = 0; body < 4; ++body) EXPECT_EQ(t.awake_set.MultiplierOf(body), 5);
  EXPECT_EQ(t.contacts.ColoursUsed(1), 0U);
  ValidateWorld(t.world, t.awake_set);
}

TEST(AwakeSet, ChangingTheMultiplierKeepsTheContactForceAndTheBodyAtRest) {
  TestWorld t(OnGround({Ball({0, 0, 0.5}).Mass(2)}, 1));
  t.Integrate(600);
  EXPECT_NEAR(t.contacts.RowOf(0).point(0).impulse / kSubstep, 2 * kG, 1e-6);
  t.SetMultiplier(0, 4);
  EXPECT_NEAR(t.contacts.RowOf(0).point(0).impulse / (kSubstep / 4), 2 * kG, 1e-6);
  t.Integrate();
  EXPECT_NEAR(t.LinearVelocity(0).z, 0, 1e-9);
}

}  // namespace
}  // namespace tumble::test
