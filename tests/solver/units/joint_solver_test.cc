#include "solver/dynamics/joint/joint_solver.h"

#include <algorithm>
#include <optional>

#include "tests/solver/units/test_world.h"

namespace tumble::test {
namespace {

// A ball of 1 kg that moves straight away from a ball of 3 kg at rest, to which it is joined.
Scene PulledJoint(double speed, std::optional<double> break_force) {
  const Scene scene = InSpace({Ball({2, 0, 0}).Moving({speed, 0, 0}), Ball({0, 0, 0}).Mass(3)}, 1);
  return Joined(scene, {{.type = JointType::kBall, .a = "b0", .b = "b1", .break_force = break_force}});
}

TEST(JointSolver, OneStepRemovesTheRelativeVelocityAndConservesMomentum) {
  TestWorld t(PulledJoint(1, std::nullopt));
  t.Integrate();
  EXPECT_NEAR(t.LinearVelocity(0).x, t.LinearVelocity(1).x, 1 / tuning::kJointWeight);
  EXPECT_NEAR(t.LinearVelocity(0).x + 3 * t.LinearVelocity(1).x, 1, 1e-12);
}

TEST(JointSolver, AnOverloadedJointPassesOnOnlyItsStrengthAndBreaksPastItsYield) {
  for (const double yields : {0.5, 1.5}) {
    TestWorld t(PulledJoint(yields * tuning::kYieldStrain / kSubstep, 60));
    t.Integrate();
    EXPECT_NEAR(3 * t.LinearVelocity(1).x, 60 * kSubstep, 1e-12);
    EXPECT_EQ(t.joints.broken[0] != 0, yields > 1);
    EXPECT_EQ(t.joints.breaks.size(), yields > 1 ? 1U : 0U);
  }
}

TEST(JointSolver, AMotorReachesItsSpeedUnlessItsForceIsTooSmall) {
  for (const double max_force : {30.0, 1e6}) {
    const Joint slider = {.type = JointType::kSlider, .a = "b0", .axis = Vector{1, 0, 0}, .motor = Motor{2, max_force}};
    TestWorld t(Joined(InSpace({Ball({0, 0, 0})}, 1), {slider}));
    t.Integrate();
    EXPECT_NEAR(t.LinearVelocity(0).x, std::min(2.0, max_force * kSubstep), 1e-5);
  }
}

TEST(JointSolver, AHingeLeavesTheSpinAboutItsAxisAlone) {
  const Joint hinge = {.type = JointType::kHinge, .a = "b0", .axis = Vector{0, 0, 1}};
  TestWorld t(Joined(InSpace({Ball({0, 0, 0}).Spinning({1, 0, 5})}, 1), {hinge}));
  t.Integrate();
  EXPECT_NEAR(t.bodies.motion[0].velocity.angular.x, 0, 2 / tuning::kJointWeight);
  EXPECT_NEAR(t.bodies.motion[0].velocity.angular.z, 5, 1e-4);
}

}  // namespace
}  // namespace tumble::test
