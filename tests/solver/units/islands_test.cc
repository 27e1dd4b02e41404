#include "solver/dynamics/island/islands.h"

#include <cmath>

#include "tests/solver/units/test_world.h"

namespace tumble::test {
namespace {

// Updates the islands on each tick, and integrates in between.
void RunIslands(TestWorld& t, int frames) {
  Islands islands(t.context, t.bodies, t.contacts, t.joints, t.awake_set);
  const StepSettings& settings = t.context.settings;
  for (int substep = 0; substep < frames * settings.substeps; substep += settings.tick_steps) {
    islands.Update(substep % settings.substeps == 0);
    t.Integrate(settings.tick_steps);
  }
}

TEST(Islands, AnIslandFreezesOnceItHasBeenStillForLongEnough) {
  const Scene scene = Freezing(OnGround({Cube({0, 0, 0.5}), Cube({0, 0, 1.5})}, 1));
  TestWorld t(scene);
  Balance(t.context, t.bodies, t.contacts, t.mechanisms).Solve(t.Awake());
  RunIslands(t, scene.settings.freeze.frames);
  EXPECT_EQ(t.Awake(), (std::vector{0, 1}));
  RunIslands(t, 1);
  EXPECT_TRUE(t.Awake().empty());
  EXPECT_EQ(Length(t.LinearVelocity(1)), 0);
}

TEST(Islands, OneBodyKeepsItsWholeIslandAwakeAndNoOther) {
  const Body restless = Cube({0, 0, 1.5}).With(&Body::freeze, {.enabled = false});
  const Scene scene = OnGround({Cube({0, 0, 0.5}), restless, Cube({3, 0, 0.5}), Cube({6, 0, 0.5})}, 1);
  TestWorld t(Joined(Freezing(scene), {{.a = "b0", .b = "b2"}}));
  RunIslands(t, 30);
  EXPECT_EQ(t.Awake(), (std::vector{0, 1, 2}));
}

TEST(Islands, OnlyALoadedStackKeepsAHigherMultiplier) {
  constexpr double kLoad = 500;  // Kilograms, on a ball of 1 kg.
  TestWorld t(OnGround({Ball({0, 0, 0.5}), Ball({0, 0, 1.5}).Mass(kLoad), Ball({3, 0, 0.5}), Ball({3, 0, 1.5})}, 1));
  RunIslands(t, 150);
  // The largest deflection at a multiplier of 1 is between the balls, where the effective mass is lowest.
  const double strain = kLoad * kG * (1 + 1 / kLoad) * Square(kSubstep / tuning::kStiffness);
  const double needed = std::sqrt(strain / tuning::kStrainTolerance);
  EXPECT_NEAR(t.bodies.activity[0].wanted_multiplier, needed, 0.05);
  EXPECT_EQ(t.awake_set.MultiplierOf(0), std::ceil(needed));
  EXPECT_EQ(t.awake_set.MultiplierOf(1), std::ceil(needed));
  EXPECT_NEAR(t.PositionOf(1).z, 1.5, 2 * tuning::kStrainTolerance);
  EXPECT_EQ(t.awake_set.MultiplierOf(2), 1);
}

}  // namespace
}  // namespace tumble::test
