#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

using std::numbers::pi;
using testing::ElementsAre;
using testing::HasSubstr;
using enum JointType;

TUMBLE_SEEDED_SUITE(Joints);

constexpr double kArmInertia = 1 + 0.26 / 3;  // About the origin.

BodyBuilder Arm() { return Block({1, 0, 0}, {0.5, 0.1, 0.1}); }

Joint AtOrigin(JointType type, Vec3 axis) {
  return {.type = type, .a = "b0", .anchor = Vector{}, .axis = ToVector(axis)};
}

// Each link lies along X, from a joint at its near end.
Scene Chain(const std::vector<Body>& links, double length, JointType type, double seconds) {
  std::vector<Joint> joints;
  for (int i = 0; i < std::ssize(links); ++i) {
    joints.push_back({.type = type, .a = "b" + std::to_string(i), .anchor = Vector{length * i, 0, 0}});
    if (i > 0) joints[i].b = joints[i - 1].a;
  }
  return Joined(WithoutGround(links, seconds), joints);
}

TEST_P(Joints, APendulumKeepsItsPeriodAndItsSwing) {
  const double length = Draw(1, 2);
  const double swing = 0.05;
  for (const JointType type : {kHinge, kBall, kDistance}) {
    const Bake bake(Joined(WithoutGround({Ball(Vec3{std::sin(swing), 0, -std::cos(swing)} * length, 0.1)}, 20),
                           {AtOrigin(type, kY)}));
    const double inertia = Square(length) + (type == kDistance ? 0 : 0.004);
    const double frequency = std::sqrt(kG * length / inertia) / (1 + Square(swing) / 16);
    const auto error = [&](int frame) {
      return std::abs(std::asin(bake.Position(frame).x / length) - swing * std::cos(frequency * bake.Time(frame)));
    };
    EXPECT_LT(bake.Max(error), 0.005 * swing);
  }
}

TEST_P(Joints, LightLinksSwingAHundredTimesTheirMass) {
  std::vector<Body> links;
  links.reserve(21);
  for (int i = 0; i < 21; ++i) links.push_back(Ball({0.5 * i + 0.25, 0, 0}, 0.2).Mass(i == 20 ? Draw(90, 110) : 1));
  const Bake bake(Chain(links, 0.5, kBall, 5));
  const auto stretch = [&](int frame) {
    double sum = 0;
    for (int i = 1; i < 21; ++i)
      sum += Length(bake.PointAt(frame, {-0.25, 0, 0}, i) - bake.PointAt(frame, {0.25, 0, 0}, i - 1));
    return sum / 10;
  };
  EXPECT_LT(bake.Max(stretch), 1e-4);
  EXPECT_GT(bake.Max([&](int frame) { return -bake.Position(frame, 20).z; }), 10);
}

TEST_P(Joints, AHingeStopsAtItsLimitWithoutARebound) {
  Joint hinge = AtOrigin(kHinge, kY);
  hinge.limits = Range{-0.2, Draw(0.3, 1.2)};
  const Bake bake(Joined(WithoutGround({Arm()}, 1), {hinge}));
  EXPECT_NEAR(bake.Angle(-1, kY), (*hinge.limits)[1], 1e-4);
  EXPECT_LT(bake.Max([&](int frame) { return bake.Angle(frame, kY); }), (*hinge.limits)[1] + 1e-3);
  EXPECT_TRUE(bake.rest().settled);
}

TEST(Joints, AMotorAcceleratesByItsForceAndCountsWholeTurnsToItsLimit) {
  Joint hinge = AtOrigin(kHinge, kZ);
  hinge.motor = Motor{40, 2};
  hinge.limits = Range{0, 3 * pi};
  const Bake bake(Freezing(Joined(WithoutGround({Arm()}, 4), {hinge})));
  EXPECT_NEAR(bake.Angle(30, kZ), 1 / kArmInertia, 3e-3);
  EXPECT_NEAR(bake.Angle(-1, kZ), 3 * pi, 1e-4);
}

TEST(Joints, AMotorKeepsItsSpeedAgainstGravityHoweverSlow) {
  for (const double speed : {-4.0, 0.01}) {
    Joint hinge = AtOrigin(kHinge, kY);
    hinge.motor = Motor{speed};
    EXPECT_NEAR(Bake(Freezing(Joined(WithoutGround({Arm()}, 3), {hinge}))).Angle(-1, kY), 3 * speed, 5e-3);
  }
}

TEST_P(Joints, SpringsMatchTheAnalyticOscillation) {
  const double stiffness = Draw(20, 60);
  Joint slider = AtOrigin(kSlider, kZ);
  slider.spring = Spring{stiffness, 1};
  const double frequency = std::sqrt(stiffness - 0.25);
  const auto sagging = [&](double t) {
    const double left = std::exp(-t / 2) * (std::cos(frequency * t) + std::sin(frequency * t) / (2 * frequency));
    return Vec3{1, 0, kG / stiffness * (left - 1)};
  };
  EXPECT_LT(Bake(Joined(WithoutGround({Arm()}, 5), {slider})).ErrorFrom(sagging), 0.01 * kG / stiffness);

  Joint hinge = AtOrigin(kHinge, kZ);
  hinge.spring = Spring{stiffness, 0, 0.5};
  const auto swinging = [&](double t) {
    const double angle = 0.5 * (1 - std::cos(std::sqrt(stiffness / kArmInertia) * t));
    return Vec3{std::cos(angle), std::sin(angle), 0};
  };
  EXPECT_LT(Bake(Joined(WithoutGround({Arm()}, 5), {hinge})).ErrorFrom(swinging), 0.01);
}

TEST(Joints, AnyStiffnessIsStable) {
  for (const double stiffness : {1e5, 1e8, 1e30}) {
    std::vector<Body> cubes = {Cube({0.1, 0, 0}, 0.1), Cube({0.3, 0, 0}, 0.1), Cube({0.5, 0, 0}, 0.1).Mass(20)};
    Scene scene = Chain(cubes, 0.2, kBall, 3);
    for (Joint& joint : scene.joints) joint.spring = Spring{stiffness};
    EXPECT_LT(Bake(scene).Drift(), 0.005) << stiffness;
  }
}

TEST(Joints, ARopeIsSlackUntilItsLength) {
  const Joint rope = {
      .type = kDistance, .a = "b0", .anchor = Vector{}, .anchor_a = Vector{0, 0, -0.5}, .limits = Range{0, 2}};
  const Bake bake(Joined(WithoutGround({Cube({0, 0, -1})}, 2), {rope}));
  EXPECT_NEAR(bake.Position(15).z, -1 - kG / 8, 1e-9);
  EXPECT_NEAR(bake.Position(-1).z, -2.5, 1e-4);
}

TEST_P(Joints, ABallStaysInItsConeAndItsTwist) {
  Joint ball = AtOrigin(kBall, {1, 0, 0});
  ball.limits = Range{0, 0.6};
  ball.twist_limits = Range{-0.3, 0.3};
  const Bake bake(Joined(WithoutGround({Arm().Spinning({Draw(5, 9), 0, 3}).Moving({0, 3, 0})}, 3), {ball}));
  const auto twist = [&](int frame) {
    const Mat3 axes = bake.Axes(frame);
    return std::abs(std::atan2(axes[1].z - axes[2].y, axes[1].y + axes[2].z));
  };
  EXPECT_NEAR(bake.Max([&](int frame) { return std::acos(bake.Axes(frame)[0].x); }), 0.6, 2e-3);
  EXPECT_NEAR(bake.Max(twist), 0.3, 2e-3);
}

TEST(Joints, AGenericJointMovesOnlyOnItsFreeAxes) {
  for (int axis = 0; axis < 3; ++axis) {
    Joint joint = {.type = kGeneric, .a = "b0"};
    joint.axes[(axis + 1) % 3] = JointAxis{Range{-1, 0.5}};
    joint.axes[3 + axis].emplace();
    const Bake bake(Joined(InSpace({Cube({}).Moving({1, 1, 1}).Spinning({5, 5, 5})}, 2), {joint}));
    EXPECT_LT(Length(bake.Position(-1) - kUnitMatrix[(axis + 1) % 3] * 0.5), 1e-4);
    EXPECT_LT(Length(bake.Spin(-1) - kUnitMatrix[axis] * 5), 1e-3);
  }
}

TEST(Joints, FramesAreInLocalSpaceAndArePulledTogether) {
  const Joint ball = {
      .type = kBall, .a = "b0", .b = "b1", .frame_a = JointFrame{{0.5, 0, 0}}, .frame_b = JointFrame{{0, 0, -1}}};
  const BodyBuilder hook(Sphere{0.1}, ComposeMatrix({0, 0, 5}, kUpright, {2, 2, 2}));
  Scene scene = Joined(WithoutGround({BodyBuilder(Box{{0.5, 0.1, 0.1}}, ComposeMatrix({1, 0, 3}, kUpright, {-2, 1, 1})),
                                      BodyBuilder(hook).Passive()},
                                     1),
                       {ball});
  const Bake bake(scene);
  EXPECT_THAT(bake.warnings(), testing::IsEmpty());
  EXPECT_LT(bake.Max([&](int frame) { return Length(bake.PointAt(frame, {0.5, 0, 0}) - Vec3{0, 0, 3}); }), 1e-3);

  scene.bodies[0].matrix[13] = 0.5;
  const Bake apart(scene);
  EXPECT_THAT(apart.warnings(), ElementsAre(HasSubstr(R"(joint "j0" starts 0.5 m out of place)")));
  EXPECT_LT(Length(apart.PointAt(-1, {0.5, 0, 0}) - Vec3{0, 0, 3}), 1e-3);
}

TEST(Joints, JoinedBodiesCollideOnlyIfAsked) {
  Joint slider = {.type = kSlider, .a = "b0", .b = "b1", .axis = Vector{0, 0, 1}};
  const Scene scene = OnGround({Cube({0, 0, 3}), Cube({0, 0, 1.5}).Passive()}, 2);
  EXPECT_NEAR(Bake(Joined(scene, {slider})).Position(-1).z, 0.5, 1e-3);
  slider.collide = true;
  EXPECT_NEAR(Bake(Joined(scene, {slider})).Position(-1).z, 2.5, 1e-3);
}

TEST(Joints, KeysWakeAndCarryWhatIsJoinedToThemAndThenLetItGo) {
  const BodyBuilder crane = Cube({0, 0, 5}, 0.2).KeyAt(1, {0, 0, 5}).KeyAt(2, {1, 0, 5}).ReleasedAt(3);
  const Bake bake(Freezing(Joined(WithoutGround({Cube({0, 0, 4}, 0.2), crane}, 4), {{.a = "b0", .b = "b1"}})));
  EXPECT_EQ(bake.Frame(25)[0], bake.Frame(29)[0]);
  EXPECT_LT(Length(bake.Position(89) - Vec3{1, 0, 4}), 1e-3);
  EXPECT_LT(Length(bake.Position(-1) - Vec3{1, 0, 4 - kG / 2}), 0.02);
}

TEST(Joints, RespectLockedAxes) {
  const Bake bake(Joined(WithoutGround({Arm().With(&Body::lock, kInXzPlane)}, 2), {AtOrigin(kBall, {1, 2, 3})}));
  EXPECT_EQ(bake.Max([&](int frame) { return std::abs(bake.Position(frame).y); }), 0);
  EXPECT_LT(bake.Max([&](int frame) { return Length(bake.PointAt(frame, {-1, 0, 0})); }), 1e-3);
  EXPECT_GT(bake.Drift(), 1.9);
}

TEST(Joints, BodiesThatStartInTheGroundAreLiftedOutAsOne) {
  const Bake bake(
      Joined(OnGround({Cube({0, 0, 0.3}), Cube({0, 0, 1.3})}, 1), {{.a = "b0", .b = "b1", .break_force = 100}}));
  EXPECT_NEAR(bake.Position(-1, 1).z, 1.5, 1e-3);
  EXPECT_TRUE(bake.breaks().empty());
}

TEST(Joints, AHubHoldsAHundredSpokes) {
  std::vector<Body> bodies = {Ball({}, 1).Mass(100).Spinning({0, 0, 1})};
  std::vector<Joint> spokes;
  for (int i = 1; i <= 100; ++i) {
    bodies.push_back(Ball(Vec3{std::cos(i * pi / 50), std::sin(i * pi / 50), 0} * 2, 0.05).Mass(0.1));
    spokes.push_back({.a = "b" + std::to_string(i), .b = "b0"});
  }
  const Scene scene = Joined(InSpace(bodies, 1), spokes);
  const Bake bake(scene);
  EXPECT_NEAR(bake.Spin(-1).z, 0.5, 1e-3);
  EXPECT_EQ(bake.Checksum(), Bake(scene, 3).Checksum());
}

TEST(Joints, ABodyThatAMotorOrASpringIsStillMovingDoesNotFreeze) {
  Joint hinge = AtOrigin(kHinge, kZ);
  hinge.motor = Motor{2, 20};
  const Scene flywheel = WithoutGround({Cube({}, 1).Mass(1000)}, 4);
  EXPECT_NEAR(Bake(Freezing(Joined(flywheel, {hinge}))).Angle(-1, kZ), 0.24, 1e-3);
  hinge.motor.reset();
  hinge.spring = Spring{20, 0, 1};
  EXPECT_NEAR(Bake(Freezing(Joined(flywheel, {hinge}))).Angle(-1, kZ), 1 - std::cos(4 * std::sqrt(0.03)), 1e-3);
}

TEST(Joints, ABrakeHoldsAndAWinchStopsAtZeroLength) {
  Joint brake = AtOrigin(kHinge, kY);
  brake.motor.emplace();
  EXPECT_LT(Bake(Joined(WithoutGround({Arm()}, 30), {brake})).Drift(), 1e-4);
  const Joint winch = {.type = kDistance, .a = "b0", .anchor = Vector{}, .motor = Motor{-1}};
  const Bake bake(Joined(WithoutGround({Ball({0, 0, -1})}, 2), {winch}));
  EXPECT_NEAR(bake.Position(15).z, -0.5, 0.01);
  EXPECT_TRUE(bake.rest().settled);
}

TEST(Joints, AJointThatStartsPastALimitMovesToItAndStops) {
  Joint hinge = AtOrigin(kHinge, kZ);
  hinge.limits = Range{0.1, 2};
  const Bake bake(Joined(WithoutGround({Arm()}, 2), {hinge}));
  EXPECT_NEAR(bake.Angle(-1, kZ), 0.1, 1e-4);
  EXPECT_THAT(bake.warnings(), ElementsAre(HasSubstr("starts 0.1 rad out of place")));
  hinge.limits = Range{-45, 45};
  EXPECT_THAT(Bake(Joined(WithoutGround({Arm()}, 0), {hinge})).warnings(),
              ElementsAre(HasSubstr("if you meant degrees")));
}

TEST(Joints, AHingeCountsTheTurnsThatKeysMade) {
  Joint hinge = AtOrigin(kHinge, kZ);
  hinge.limits = Range{0, 5};
  const BodyBuilder wheel = Cube({}).KeyAt(0, {}).KeyAt(0.5, {}, Turn(kZ, 2)).KeyAt(1, {}, Turn(kZ, 4)).ReleasedAt(1.5);
  EXPECT_NEAR(Bake(Joined(WithoutGround({wheel}, 2), {hinge})).Angle(-1, kZ), 4, 1e-6);
}

TEST(Joints, ASteeredWheelSpinsWithoutWobble) {
  Joint axle = {.type = kGeneric, .a = "b0"};
  axle.axes[4] = JointAxis{.motor = Motor{5}};
  axle.axes[5] = JointAxis{Range{-0.5, 0.5}, Spring{100, 10, 0.3}};
  const Bake bake(Joined(InSpace({Cube({})}, 4), {axle}));
  const Vec3 steered = {-std::sin(0.3), std::cos(0.3), 0};
  EXPECT_LT(bake.Max([&](int frame) { return Length(bake.Axes(frame)[1] - steered); }, 60), 1e-3);
}

TEST(Joints, AHingeThatIsSlightlyMisalignedWithALockStillSwings) {
  EXPECT_GT(
      Bake(Joined(WithoutGround({Arm().With(&Body::lock, kInXzPlane)}, 2), {AtOrigin(kHinge, {1e-4, 1, 0})})).Drift(),
      1.9);
}

TEST(Joints, ThinSpinningLinksRiseNoHigherThanTheirEnergyAllows) {
  std::vector<Body> links;
  links.reserve(3);
  for (int i = 0; i < 3; ++i) {
    BodyBuilder link = Block({i + 0.5, 0, 0}, {0.5, 0.02, 0.02}).Spinning({30.0 * i, 0, 0});
    links.push_back(link.With(&Body::layers, {"link"}).With(&Body::collides_with, {"none"}));
  }
  const Bake bake(Chain(links, 1, kBall, 20));
  const auto energy = [&](int frame) {
    return kG * (bake.Position(frame, 0).z + bake.Position(frame, 1).z + bake.Position(frame, 2).z);
  };
  EXPECT_LT(bake.Max(energy), 0.7);  // Joules: the energy of their initial spin.
}

TEST(Joints, KeysThatTearAChainApartDoNotExplodeIt) {
  Scene scene =
      Chain({Block({0.5, 0, 0}, {0.4, 0.1, 0.1}), Cube({1.5, 0, 0}, 0.1).KeyAt(0, {1.5, 0, 0}).KeyAt(1, {3, 1, 0})}, 1,
            kBall, 2);
  const Bake bake(scene);
  EXPECT_LT(bake.Max([&](int frame) { return Length(bake.Position(frame)); }), 3);
}

}  // namespace
}  // namespace tumble::test
