#include "solver/dynamics/impact/impact_solver.h"

#include "tests/solver/units/test_world.h"

namespace tumble::test {
namespace {

// Resolves the first substep's impacts, and returns their log.
std::vector<ImpactRecord> ResolveImpacts(TestWorld& t) {
  ImpactSolver impacts(t.context, t.bodies, t.pairs, t.contacts, t.mechanisms, t.world.clusters, t.breaker);
  impacts.log().Enable();
  impacts.Resolve();
  impacts.EndStep(1);
  impacts.log().EndSubstep();
  return impacts.log().Take();
}

TEST(ImpactSolver, FollowsNewtonsLawAndConservesMomentum) {
  TestWorld t(InSpace({Ball({0, 0, 0}).Bounce(0.5).Moving({4, 0, 0}), Ball({1, 0, 0}).Mass(3)}, 1));
  const std::vector<ImpactRecord> log = ResolveImpacts(t);
  EXPECT_NEAR(t.LinearVelocity(0).x, -0.5, 1e-12);
  EXPECT_NEAR(t.LinearVelocity(1).x, 1.5, 1e-12);
  EXPECT_TRUE(t.bodies.IsUnconstrained(0)) << "An impact must not become a warm start.";
  ASSERT_EQ(log.size(), 1U);
  EXPECT_NEAR(log[0].impulse.x, -4.5, 1e-12);
  EXPECT_NEAR(log[0].point.x, 0.5, 1e-12);
  EXPECT_NEAR(log[0].speed, 4, 1e-12);
}

TEST(ImpactSolver, LeavesAContactThatIsTooSlowToSeeToTheContactPass) {
  constexpr double kSpeed = 0.01;
  TestWorld t(WithoutGround({Ball({0, 0, 0}).Bounce(1).Moving({kSpeed, 0, 0}), Ball({1, 0, 0})}, 1));
  EXPECT_TRUE(ResolveImpacts(t).empty());
  EXPECT_EQ(t.LinearVelocity(0).x, kSpeed);
}

TEST(ImpactSolver, BouncesABodyAtItsOwnMomentWithinTheSubstep) {
  constexpr double kTravel = 6 * kSubstep;
  TestWorld t(InSpace({Ball({-kTravel / 4, 0, 0}).Bounce(1).Moving({6, 0, 0}), Ball({1, 0, 0}).Passive()}, 1));
  const std::vector<ImpactRecord> log = ResolveImpacts(t);
  t.integrator.Step(1, {});
  ASSERT_EQ(log.size(), 1U);
  EXPECT_NEAR(log[0].at, 0.25, 1e-9);
  EXPECT_NEAR(t.PositionOf(0).x, -0.75 * kTravel, 1e-12);
}

TEST(ImpactSolver, PropagatesAlongARowAsInNewtonsCradle) {
  std::vector<Body> balls = RowOfBalls(20, 1);
  for (Body& ball : balls) ball.bounce = 1;
  balls[0].velocity = {2, 0, 0};
  TestWorld t(InSpace(balls, 1));
  EXPECT_EQ(ResolveImpacts(t).size(), 19U);
  for (int body = 0; body < 20; ++body) EXPECT_NEAR(t.LinearVelocity(body).x, body == 19 ? 2 : 0, 1e-9) << body;
}

// Propagation passes alone would take only a thousandth of the heavy ball's speed each time.
TEST(ImpactSolver, StopsAHeavyBodyThatDrivesALightOneIntoAPassiveOne) {
  const Body heavy = Ball({0, 0, 0}).Mass(1000).Bounce(0).Moving({2, 0, 0});
  TestWorld t(InSpace({heavy, Ball({1, 0, 0}).Bounce(0), Ball({2, 0, 0}).Bounce(0).Passive()}, 1));
  ResolveImpacts(t);
  EXPECT_NEAR(t.LinearVelocity(0).x, 0, 1e-3);
  EXPECT_NEAR(t.LinearVelocity(1).x, 0, 1e-3);
  EXPECT_EQ(t.bodies.activity[0].wanted_multiplier, kMaxPlainMultiplier);
}

}  // namespace
}  // namespace tumble::test
