#include "solver/dynamics/contact/depenetration.h"

#include "tests/solver/units/test_world.h"

namespace tumble::test {
namespace {

constexpr double kShiftPerTick = tuning::kDepenetrationSpeed / tuning::kTickRate;

void RunDepenetration(TestWorld& t, int ticks) {
  for (int tick = 0; tick < ticks; ++tick) {
    Depenetrate(t.context.settings, t.bodies, t.contacts, t.joints, t.updater);
    t.Integrate(t.context.settings.tick_steps);
  }
}

TEST(Depenetrate, MovesBothBodiesAtAFixedSpeedWhateverTheirMasses) {
  TestWorld t(InSpace({Ball({0, 0, 0}), Ball({0.8, 0, 0}).Mass(1000)}, 1));
  RunDepenetration(t, 3);
  EXPECT_NEAR(t.PositionOf(0).x, -3 * kShiftPerTick, 1e-12);
  EXPECT_NEAR(t.PositionOf(1).x, 0.8 + 3 * kShiftPerTick, 1e-12);
}

TEST(Depenetrate, StopsWhenTheBodiesAreClearAndGivesThemNoVelocity) {
  TestWorld t(InSpace({Ball({0, 0, 0}).Passive(), Ball({0.8, 0, 0})}, 1));
  RunDepenetration(t, 100);
  EXPECT_EQ(t.PositionOf(0).x, 0);
  EXPECT_NEAR(t.PositionOf(1).x, 1, 1e-9);
  EXPECT_NEAR(t.LinearVelocity(1).x, 0, 1e-9);
  EXPECT_TRUE(t.contacts.depenetrating.empty());
}

TEST(Depenetrate, MovesWeldedBodiesAsOne) {
  const Scene scene = InSpace({Ball({0, 0, 0}).Passive(), Ball({0.8, 0, 0}), Ball({5, 0, 0})}, 1);
  TestWorld t(Joined(scene, {{.a = "b1", .b = "b2"}}));
  RunDepenetration(t, 1);
  EXPECT_NEAR(t.PositionOf(2).x, 5 + kShiftPerTick, 1e-12);
}

}  // namespace
}  // namespace tumble::test
