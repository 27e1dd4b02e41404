#include "solver/dynamics/force/forces.h"

#include <cmath>

#include "tests/solver/units/test_world.h"

namespace tumble::test {
namespace {

TEST(IntegrateLoad, AConstantAccelerationGivesAParabola) {
  const UnconstrainedMotion motion =
      IntegrateLoad({.acceleration = {{0, 0, -10}, {4, 0, 0}}}, {}, {{3, 0, 0}, {}}, 0.5);
  EXPECT_EQ(motion.delta_v.linear.z, -5);
  EXPECT_EQ(motion.mean_delta_v.linear.z, -2.5);
  EXPECT_EQ(motion.delta_v.angular.x, 2);
}

TEST(IntegrateLoad, DragApproachesTheTerminalVelocityExponentiallyAtAnyStrength) {
  for (const double drag : {0.1, 3.0, 1e6}) {
    const Load load = {.acceleration = {{2 * drag, 0, 0}, {}}, .drag = drag};  // The terminal velocity is 2.
    const UnconstrainedMotion motion = IntegrateLoad(load, {}, {{5, 0, 0}, {}}, 1);
    EXPECT_NEAR(5 + motion.delta_v.linear.x, 2 + 3 * std::exp(-drag), 1e-12) << drag;
    EXPECT_NEAR(5 + motion.mean_delta_v.linear.x, 2 + 3 * (1 - std::exp(-drag)) / drag, 1e-12) << drag;
  }
}

TEST(IntegrateLoad, AMagneticFieldGivesAHelix) {
  constexpr double kAngle = 2.5;  // Radians, in the step.
  const Vec3 velocity = {1, 0, 7};
  const UnconstrainedMotion motion = IntegrateLoad({.gyration = {0, 0, kAngle}}, {}, {velocity, {}}, 1);
  const Vec3 last = {std::cos(kAngle), -std::sin(kAngle), 7};
  const Vec3 mean = {std::sin(kAngle) / kAngle, (std::cos(kAngle) - 1) / kAngle, 7};
  EXPECT_LT(Length(velocity + motion.delta_v.linear - last), 1e-12);
  EXPECT_LT(Length(velocity + motion.mean_delta_v.linear - mean), 1e-12);
}

Forces ForcesOf(TestWorld& t) {
  return {t.context,
          t.bodies,
          t.world.clusters,
          t.world.journal,
          t.awake_set,
          t.setup.script.influences,
          t.setup.script.impulses};
}

TEST(Forces, AForceThatEndsWithinASubstepActsForExactlyItsDuration) {
  Scene scene = InSpace({Ball({0, 0, 0}).Mass(2)}, 1);
  scene.forces = {{.force = Vector{6, 0, 0}, .duration = kSubstep / 2}};
  TestWorld t(scene);
  Forces forces = ForcesOf(t);
  t.bodies.loads_applied = forces.BeginSubstep();
  ASSERT_TRUE(t.bodies.loads_applied);
  forces.IntegrateAwake();
  t.Integrate();
  EXPECT_NEAR(t.LinearVelocity(0).x / kSubstep, 3 * 0.5, 1e-12);
  EXPECT_NEAR(t.PositionOf(0).x / Square(kSubstep), 3 * (0.125 + 0.25), 1e-12);  // It accelerates, then coasts.
  EXPECT_FALSE(forces.BeginSubstep());
}

TEST(Forces, AnImpulseWakesItsBodyAndActsFromItsOwnMoment) {
  Scene scene = InSpace({Ball({0, 0, 0}).Mass(2).With(&Body::start_frozen, true)}, 1);
  scene.impulses = {{.body = "b0", .time = kSubstep / 4, .impulse = Vector{6, 0, 0}}};
  TestWorld t(scene);
  Forces forces = ForcesOf(t);
  ImpactSolver impacts(t.context, t.bodies, t.pairs, t.contacts, t.mechanisms, t.world.clusters, t.breaker);
  EXPECT_TRUE(forces.BeginSubstep());
  EXPECT_EQ(forces.ApplyImpulses(impacts).size(), 1U);
  impacts.EndStep(1);
  t.Integrate();
  EXPECT_EQ(t.LinearVelocity(0).x, 3);
  EXPECT_NEAR(t.PositionOf(0).x / kSubstep, 3 * 0.75, 1e-12);
}

}  // namespace
}  // namespace tumble::test
