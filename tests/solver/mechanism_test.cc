// Joints are exact at any mass ratio and in loops, and all else sees the inertia behind them.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "tests/support/joints.h"
#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

using testing::IsEmpty;
using enum JointType;

TUMBLE_SEEDED_SUITE(Mechanisms);

double EnergyError(const Scene& scene, const Bake& bake) {
  return bake.Max([&](int frame) { return std::abs(EnergyAt(scene, bake, frame) - EnergyAt(scene, bake, 0)); });
}

TEST_P(Mechanisms, AHundredLightLinksSwingFiveTonnes) {
  const double angle = Draw(0.8, 1.4);
  const Vec3 link = Vec3{std::sin(angle), 0, -std::cos(angle)} * 0.1;
  std::vector<Body> bodies;
  std::vector<Joint> joints;
  for (int i = 0; i <= 100; ++i) {
    bodies.push_back(i < 100 ? Rod(link * i, link * (i + 1), 0.5, 0.04) : Ball(link * 105).Mass(5000));
    joints.push_back(JointAt(kBall, i, i - 1, link * i));
  }
  const Scene scene = Joined(WithoutGround(bodies, 4), joints);
  const Bake bake(scene);
  EXPECT_LT(bake.Max([&](int frame) { return Length(bake.Position(frame, 100)); }), 10.5 + 1e-4);
  EXPECT_LT(EnergyError(scene, bake), 0.005 * 5000 * kG * 10.5 * (1 - std::cos(angle)));
}

TEST_P(Mechanisms, ARopeOfManyLimitsCatchesAHeavyWeight) {
  std::vector<Body> bodies;
  std::vector<Joint> joints;
  for (int i = 0; i < 30; ++i) {
    bodies.push_back(Ball({0.01 * (i % 2), 0, -0.09 * (i + 1)}, 0.02).Mass(i == 29 ? Draw(200, 400) : 0.1));
    joints.push_back({.type = kDistance, .a = IdOf(i), .limits = Range{0, 0.1}});
    if (i == 0) joints[i].anchor = Vector{};
    if (i > 0) joints[i].b = IdOf(i - 1);
  }
  const Bake bake(Joined(WithoutGround(bodies, 2), joints));
  EXPECT_LT(bake.Max([&](int frame) { return -bake.Position(frame, 29).z; }), 3.005);
  EXPECT_NEAR(bake.Position(-1, 29).z, -3, 1e-3);
}

TEST_P(Mechanisms, AWhipCracksWithItsJointsClosed) {
  std::vector<Body> bodies;
  std::vector<Joint> joints;
  for (int i = 0; i < 40; ++i) {
    bodies.push_back(Rod({0.2 * i, 0, 0}, {0.2 * (i + 1), 0, 0}, std::pow(Draw(0.88, 0.9), i), 0.05));
    joints.push_back(JointAt(kBall, i, i - 1, {0.2 * i, 0, 0}));
  }
  const Scene scene = Joined(WithoutGround(bodies, 4), joints);
  const Bake bake(scene);
  EXPECT_GT(bake.Max([&](int frame) { return bake.TopSpeed(frame); }, 1), 15);
  EXPECT_LT(WidestGap(scene, bake), 2e-4);
  const double kinetic = std::ranges::max(bake.report().kinetic_energy);
  EXPECT_LT(bake.Max([&](int frame) { return EnergyAt(scene, bake, frame); }), 0.01 * kinetic);
}

// The IFToMM benchmark: five bars with redundant hinges pass a singular pose twice a turn.
TEST(Mechanisms, ADoubleFourBarKeepsItsEnergyAndItsBranch) {
  std::vector<Body> bars;
  std::vector<Joint> pins;
  for (int x = 0; x < 3; ++x) {
    bars.push_back(Rod({1.0 * x, 0, 0}, {1.0 * x, 0, 1}, 1, 0.002).Moving({0.5, 0, 0}).Spinning(kY));
    pins.push_back(JointAt(kHinge, x, kWorld, {1.0 * x, 0, 0}, kY));
  }
  for (int x = 0; x < 2; ++x) {
    bars.push_back(Rod({1.0 * x, 0, 1}, {x + 1.0, 0, 1}, 1, 0.002).Moving({1, 0, 0}));
    for (const int crank : {x, x + 1}) pins.push_back(JointAt(kHinge, 3 + x, crank, {1.0 * crank, 0, 1}, kY));
  }
  const Scene scene = Joined(WithoutGround(bars, 10), pins);
  const Bake bake(scene);
  EXPECT_LT(EnergyError(scene, bake), 0.05);
  EXPECT_LT(bake.Max([&](int frame) { return std::abs(bake.Axes(frame, 3)[0].z); }), 1e-4);
  EXPECT_LT(WidestGap(scene, bake), 1e-5);
}

TEST_P(Mechanisms, ADeadStraightBridgeHardlySagsAndGainsNoEnergy) {
  const int count = static_cast<int>(Draw(12, 30));
  std::vector<Body> planks;
  std::vector<Joint> hinges = {JointAt(kHinge, count - 1, kWorld, {0.5 * count, 0, 0}, kY)};
  for (int i = 0; i < count; ++i) {
    planks.push_back(Block({0.5 * i + 0.25, 0, 0}, {0.24, 0.6, 0.03}).Mass(8));
    hinges.push_back(JointAt(kHinge, i, i - 1, {0.5 * i, 0, 0}, kY));
  }
  const Scene scene = Joined(WithoutGround(planks, 3), hinges);
  const Bake bake(scene);
  EXPECT_LT(bake.Drift(), 0.002 * 0.5 * count);
  EXPECT_LT(bake.Max([&](int frame) { return EnergyAt(scene, bake, frame); }), 0.01);
  EXPECT_THAT(bake.report().joint_conflicts, IsEmpty());
}

TEST_P(Mechanisms, ADoorOnTwoRoughlyAlignedHingesSwingsFreelyAndStopsDead) {
  const double spin = Draw(0.5, 1);
  std::vector<Joint> hinges = {JointAt(kHinge, 0, kWorld, {0, 0, -0.8}, kZ),
                               JointAt(kHinge, 0, kWorld, {Draw(0, 2e-3), Draw(0, 2e-3), 0.8}, {Draw(0, 1e-3), 0, 1})};
  for (Joint& hinge : hinges) hinge.limits = Range{-1, 1.2};
  const Bake bake(
      Joined(InSpace({Block({0.45, 0, 0}, {0.45, 0.02, 1}).Mass(20).Moving(kY * 0.45 * spin).Spinning(kZ * spin)}, 3),
             hinges));
  EXPECT_NEAR(bake.Angle(30, kZ), spin, 1e-4);
  EXPECT_NEAR(bake.Angle(-1, kZ), 1.2, 1e-3);
  EXPECT_LT(Length(bake.Spin(-1)), 1e-3 * spin);
}

TEST_P(Mechanisms, KeysThatPullAChainTooFarLeaveItStillAndAreReported) {
  const double excess = Draw(0.3, 1);
  std::vector<Body> bodies;
  std::vector<Joint> joints;
  for (int i = 0; i <= 10; ++i) {
    bodies.push_back(i < 10 ? Ball({0.2 * i + 0.1, 0, 0}, 0.08)
                            : Ball({}, 0.01).KeyAt(0.5, {2, 0, 0}).KeyAt(1, {2 + excess, 0, 0}));
    joints.push_back(JointAt(kBall, i, i - 1, {0.2 * i, 0, 0}));
  }
  const Bake bake(Joined(WithoutGround(bodies, 2), joints));
  EXPECT_LT(bake.TopSpeed(-1), 1e-6);
  ASSERT_EQ(bake.report().joint_conflicts.size(), 11);
  EXPECT_NEAR(bake.report().joint_conflicts[0].frame, 16, 1);
  EXPECT_NEAR(bake.report().joint_conflicts[0].gap, excess / 11, 1e-3);
}

TEST(Mechanisms, JointsThatContradictEachOtherShareTheErrorCalmly) {
  std::vector<Joint> rods;
  for (const double x : {-1, 1})
    rods.push_back({.type = kDistance, .a = "b0", .anchor = Vector{x, 0, 0}, .limits = Range{0.8, 0.8}});
  const Bake bake(Joined(WithoutGround({Ball({0.1, 0, 0.2}, 0.1)}, 3), rods));
  EXPECT_LT(Length(bake.Position(-1)), 1e-3);
  EXPECT_LT(bake.TopSpeed(-1), 1e-3);
  EXPECT_EQ(bake.report().joint_conflicts.size(), 2);
}

// The wheel turns a weight through a rigid rod, so its own inertia is a ten-thousandth of what it moves.
TEST_P(Mechanisms, AMotorAndASpringSeeTheInertiaBehindTheirJoint) {
  const double mass = Draw(50, 150);
  const auto driven = [&](const Joint& axle) {
    const Scene scene = InSpace({Ball({}, 0.1), Ball({1, 0, 0}, 0.01).Mass(mass)}, 2);
    return Bake(Joined(scene, {axle, JointAt(kBall, 1, 0, {1, 0, 0})}));
  };
  Joint axle = JointAt(kHinge, 0, kWorld, {}, kZ);
  axle.motor = Motor{100, mass};
  EXPECT_NEAR(driven(axle).Angle(-1, kZ), 2, 1e-3);
  axle.motor.reset();
  axle.spring = Spring{.stiffness = 4, .rest = 0.5, .per_mass = true};
  EXPECT_NEAR(driven(axle).Angle(-1, kZ), 0.5 * (1 - std::cos(4)), 1e-3);
}

// A chassis of two tonnes on four wheels of 5 kg, with a motor in each hub.
Scene Cart(const Motor& motor, double seconds) {
  std::vector<Body> bodies = {Block({0, 0, 0.4}, {1.5, 0.6, 0.1}).Mass(2000)};
  std::vector<Joint> axles;
  for (const Vec3 hub : {Vec3{1, 0.9, 0.3}, Vec3{1, -0.9, 0.3}, Vec3{-1, 0.9, 0.3}, Vec3{-1, -0.9, 0.3}}) {
    axles.push_back(JointAt(kHinge, static_cast<int>(bodies.size()), 0, hub, kY));
    axles.back().motor = motor;
    bodies.push_back(Ball(hub, 0.3).Mass(5).Friction(0.8));
  }
  return Joined(OnGround(bodies, seconds), axles);
}

TEST_P(Mechanisms, LightWheelsCarryDriveAndHoldAHeavyCart) {
  const double torque = Draw(100, 300);
  const Bake driven(Cart({100, torque}, 2));
  EXPECT_NEAR(driven.Acceleration() / (4 * torque / 0.3 / (2020 + 4 * 0.4 * 5)), 1, 2e-3);
  EXPECT_LT(driven.Max([&](int frame) { return std::abs(driven.Position(frame).z - 0.4); }), 1e-4);
  EXPECT_NEAR(Bake(Cart({100}, 2)).Acceleration() / (0.8 * kG), 1, 5e-3);

  Scene parked = Cart({0}, 10);
  parked.settings.gravity = Vector{kG * std::sin(0.4), 0, -kG * std::cos(0.4)};
  EXPECT_LT(Bake(parked).Drift(), 1e-4);
}

TEST_P(Mechanisms, ATonneRestsOnALightTrapdoorThatItsLimitHolds) {
  Joint hinge = JointAt(kHinge, 0, kWorld, {}, kY);
  hinge.limits = Range{-1, 0};
  const Scene scene = WithoutGround({Block({1, 0, 0}, {1, 1, 0.01}), Cube({Draw(0.6, 1.4), 0, 0.51}).Mass(1000)}, 3);
  EXPECT_LT(Bake(Joined(scene, {hinge})).Drift(), 1e-4);
}

TEST_P(Mechanisms, ABallBouncesOffALightPlateThatIsHeld) {
  const double bounce = Draw(0.6, 0.9);
  Joint stop = JointAt(kHinge, 1, kWorld, {-0.5, 0, 0}, kY);
  stop.limits = Range{-1, 0};
  for (const Joint& holder : {WeldAt(1, kWorld, {}), JointAt(kSlider, 1, kWorld, {}), stop}) {
    const Scene scene =
        WithoutGround({Ball({0, 0, 1.15}, 0.1).Mass(5).Bounce(bounce), Block({}, {0.5, 0.5, 0.05})}, 1.2);
    EXPECT_NEAR(Bake(Joined(scene, {holder})).Apexes(0.15).at(0) / Square(bounce), 1, 2e-3);
  }
}

TEST_P(Mechanisms, ABallStrikesADoorByItsAngularMomentumAndTheImpactIsRecorded) {
  const double lever = Draw(0.3, 0.9);
  const double inertia = 3 * (1 + Square(0.02)) / 12 + 3 * 0.25;
  const double impulse = 1.7 * 4 / (1 / 2.0 + Square(lever) / inertia);
  Scene scene = InSpace({Block({0.5, 0, 0}, {0.5, 0.01, 0.5}).Mass(3).Friction(0),
                         Ball({lever, -0.5, 0}, 0.05).Mass(2).Bounce(0.7).Moving({0, 4, 0})},
                        0.2);
  scene.settings.record.impacts = true;
  const Bake bake(Joined(scene, {JointAt(kHinge, 0, kWorld, {}, kZ)}));
  EXPECT_NEAR(bake.Spin(-1).z * inertia / (impulse * lever), 1, 1e-3);
  EXPECT_NEAR(bake.Velocity(-1, 1).y, 4 - impulse / 2, 1e-3);
  ASSERT_EQ(bake.impacts().size(), 1);
  EXPECT_NEAR(bake.impacts()[0].impulse[1], impulse, 1e-3);
}

TEST_P(Mechanisms, AnImpulseGoesThroughTheJoints) {
  const double time = Draw(0.2, 0.4);
  Scene scene = Joined(InSpace({Ball({}), Ball({2, 0, 0}).Mass(9)}, 1), {JointAt(kBall, 0, 1, {1, 0, 0})});
  scene.impulses = {{.body = "b0", .time = time, .impulse = Vector{-100, 0, 0}}};
  EXPECT_LT(Bake(scene).ErrorFrom([&](double t) { return Vec3{-10 * std::max(t - time, 0.0), 0, 0}; }), 1e-6);
}

TEST_P(Mechanisms, FrictionSlowsAJointEvenlyAboutAnyAxisAndThenHoldsIt) {
  const Vec3 axis = Normalized(random().InCube(1));
  for (const JointType type : {kHinge, kBall, kSlider}) {
    Joint joint = JointAt(type, 0, kWorld, {}, type == kBall ? kZ : axis);
    joint.friction = 2;
    const Bake bake(Joined(
        InSpace({type == kSlider ? Ball({}).Moving(axis * 3) : Ball({}).Mass(10).Spinning(axis * 3)}, 3), {joint}));
    EXPECT_NEAR(type == kSlider ? Dot(bake.Position(-1), axis) : bake.Angle(-1, axis), 9.0 / 4, 1e-3);
    EXPECT_LT(Length(bake.Spin(-1)) + bake.TopSpeed(-1), 1e-9);
  }
  for (const double share : {0.98, 1.02}) {
    Joint shoulder = JointAt(kBall, 0, kWorld, {});
    shoulder.friction = share * kG;
    EXPECT_EQ(
        Bake(Joined(WithoutGround({Ball(Normalized(Vec3{axis.x, axis.y, 0}), 0.1)}, 3), {shoulder})).Drift() < 1e-4,
        share > 1);
  }
}

// Appends a torso, `lift` metres higher than if it stood, and four limbs of two parts.
void AddRagdoll(double lift, Vec3 spin, std::vector<Body>& limbs, std::vector<Joint>& joints) {
  const int torso = static_cast<int>(limbs.size());
  limbs.push_back(Block({0, 0, 1.5 + lift}, {0.2, 0.1, 0.3}).Mass(30).Spinning(spin));
  for (const Vec3 root : {Vec3{0.3, 0, 1.8}, Vec3{-0.3, 0, 1.8}, Vec3{0.1, 0, 1.15}, Vec3{-0.1, 0, 1.15}}) {
    for (int part = 0; part < 2; ++part) {
      const int limb = static_cast<int>(limbs.size());
      const Vec3 top = root + kZ * (lift - 0.4 * part);
      limbs.push_back(Placed(Capsule{0.05, 0.14}, top - kZ * 0.2, kUpright).Mass(4));
      joints.push_back(
          JointAt(part == 0 ? kBall : kHinge, limb, part == 0 ? torso : limb - 1, top, part == 0 ? kZ : kY));
      joints.back().limits = Range{0, 1.5};
      joints.back().friction = 1;
    }
  }
}

TEST_P(Mechanisms, AHeapOfRagdollsFreezes) {
  std::vector<Body> limbs;
  std::vector<Joint> joints;
  for (int i = 0; i < 5; ++i) AddRagdoll(1.6 * i, random().InCube(1), limbs, joints);
  AddBin(0.8, 3, limbs);
  const Bake bake(Freezing(Joined(OnGround(limbs, 8), joints)));
  EXPECT_TRUE(bake.rest().settled);
  EXPECT_EQ(bake.TopSpeed(-1), 0);
}

TEST_P(Mechanisms, ARagdollWithFrictionComesToRest) {
  std::vector<Body> limbs;
  std::vector<Joint> joints;
  AddRagdoll(0, random().InCube(3), limbs, joints);
  const Scene scene = Joined(OnGround(limbs, 5), joints);
  const Bake bake(scene);
  EXPECT_TRUE(bake.rest().settled);
  EXPECT_LT(WidestGap(scene, bake), 1e-4);
  EXPECT_LT(bake.report().deepest_overlap->depth, 2e-3);
}

TEST(Motors, BringARotorThatIsOutOfTrueUpToSpeed) {
  Joint axle = JointAt(JointType::kHinge, 0, kWorld, {}, kZ);
  axle.motor = Motor{60, 5};
  const Bake bake(Joined(InSpace({Block({}, {0.04, 0.03, 0.01}, Turn({1, 1, 0}, 0.3))}, 0.5), {axle}));
  for (int frame = 2; frame < bake.frames(); ++frame) EXPECT_NEAR(bake.Spin(frame).z, 60, 0.1) << frame;
}

}  // namespace
}  // namespace tumble::test
