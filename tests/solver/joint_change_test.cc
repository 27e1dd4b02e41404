// Joints with keys, and joints that break by impulse.
#include <gmock/gmock.h>

#include "tests/support/joints.h"

namespace tumble::test {
namespace {

TEST(JointKeys, ChangeAMotorAndWakeItsBody) {
  Joint hinge = JointAt(JointType::kHinge, 0, kWorld, {}, kZ);
  hinge.motor = Motor{.speed = 0};
  hinge.keys = {{.time = 1, .motor = Motor{.speed = 2}}, {.time = 2, .motor = Motor{.speed = -1}}};
  const Bake bake(Freezing(Joined(InSpace({Cube({})}, 3), {hinge})));
  EXPECT_EQ(bake.Frame(30), bake.Frame(0));
  EXPECT_NEAR(bake.Spin(60).z, 2, 1e-6);
  EXPECT_NEAR(bake.Spin(90).z, -1, 1e-6);
}

TEST(JointKeys, ChangeTheSpringOfOneAxis) {
  Joint joint = JointAt(JointType::kGeneric, 0, kWorld, {});
  const auto resting_at = [](double rest) { return Spring{.stiffness = 400, .damping = 40, .rest = rest}; };
  joint.axes[0] = joint.axes[1] = JointAxis{.spring = resting_at(0.25)};
  joint.keys = {{.time = 1, .axis = "linear_y", .spring = resting_at(-1)}};
  const Bake bake(Joined(InSpace({Cube({})}, 2), {joint}));
  EXPECT_LT(Length(bake.Position(30) - Vec3{0.25, 0.25, 0}), 1e-5);
  EXPECT_LT(Length(bake.Position(60) - Vec3{0.25, -1, 0}), 1e-5);
}

TEST(JointKeys, ChangeAStrengthThatIsStillWeakened) {
  for (const JointType type : {JointType::kFixed, JointType::kBall}) {
    Joint joint = JointAt(type, 0, kWorld, {});
    joint.break_force = 10 * kG;
    joint.keys = {{.time = 1, .break_force = 3 * kG}, {.time = 2, .break_force = 1.5 * kG}};
    Scene scene = Freezing(Joined(WithoutGround({Cube({})}, 3), {joint}));
    scene.weaken = {{.start = 0.5, .factor = 0.5, .bodies = {"b0"}}};
    const Bake bake(scene);
    ASSERT_EQ(bake.breaks().size(), 1);
    EXPECT_NEAR(bake.breaks()[0].time, 2, 0.04);
  }
}

TEST(JointKeys, KeepTheLengthOfALateStartUnlessTheyGiveARest) {
  const auto spring = [](std::optional<double> rest) { return Spring{.stiffness = 1e4, .damping = 200, .rest = rest}; };
  Joint rod = {.type = JointType::kDistance, .a = "b0", .anchor = Vector{-1, 0, 0}, .spring = spring({}), .start = 1};
  rod.keys = {{.time = 1.5}, {.time = 2, .spring = spring(5)}, {.time = 3, .spring = spring({})}};
  const Bake bake(Joined(InSpace({Ball({}).Moving({2, 0, 0})}, 4), {rod}));
  for (const auto& [frame, x] : {std::pair(59, 2), {89, 4}, {119, 2}}) EXPECT_NEAR(bake.Position(frame).x, x, 1e-3);
}

// The ball gives the held cube all of its momentum, which is 2 N·s at the threshold.
TEST(ImpactTime, BreaksAJointByTheImpulseOfABlowWhateverItsEnergy) {
  for (const JointType type : {JointType::kFixed, JointType::kHinge}) {
    for (const double mass : {0.1, 1.0, 10.0}) {
      const auto breaks = [&](double momentum) {
        Joint joint = JointAt(type, 0, kWorld, {}, kZ);
        joint.break_force = 500;
        joint.impact_time = 0.004;
        const Body ball = Ball({-1.013, 0, 0}).Mass(mass).Bounce(0).Moving({momentum / mass, 0, 0});
        return !Bake(Joined(InSpace({Cube({}).Bounce(0), ball}, 0.3), {joint})).breaks().empty();
      };
      EXPECT_FALSE(breaks(1.7)) << mass;
      EXPECT_TRUE(breaks(2.3)) << mass;
    }
  }
}

TEST(ImpactTime, LeavesTheStrengthUnderASteadyLoad) {
  for (const double strength : {0.9 * kG, 1.1 * kG}) {
    Joint weld = WeldAt(0, kWorld, {}, strength);
    weld.impact_time = 0.004;
    EXPECT_EQ(Bake(Joined(WithoutGround({Cube({})}, 0.5), {weld})).breaks().size(), strength < kG ? 1 : 0);
  }
}

}  // namespace
}  // namespace tumble::test
