#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

TUMBLE_SEEDED_SUITE(Breaks);

TEST_P(Breaks, AJointBreaksAtItsStrengthAndReportsWhen) {
  const double weight = Draw(5, 20) * kG;
  const auto under = [&](const Joint& joint) {
    Scene scene = Joined(WithoutGround({Cube({1, 0, 0}).Mass(weight / kG)}, 2), {joint});
    scene.settings.from_time = 1;
    scene.settings.first_frame = 1001;
    return Bake(scene);
  };
  for (const auto strength : {&Joint::break_force, &Joint::break_torque}) {
    Joint joint = {.a = "b0", .anchor = Vector{}};
    joint.*strength = 1.1 * weight;
    EXPECT_THAT(under(joint).breaks(), IsEmpty());
    joint.*strength = 0.9 * weight;
    const Bake bake = under(joint);
    ASSERT_THAT(bake.breaks(), ElementsAre(Field(&Break::frame, 1002)));
    EXPECT_NEAR(bake.breaks()[0].time, 1.0125, 0.0025);
    EXPECT_NEAR(bake.Velocity(-1).z - bake.Velocity(-2).z, -kG / 30, 1e-9);
  }
}

TEST(Breaks, AJointAbsorbsNoMoreOfAnImpulseThanItsStrengthAllows) {
  Scene scene = Joined(InSpace({Cube({})}, 1), {{.a = "b0", .break_force = 60}});
  scene.impulses = {{.body = "b0", .time = 0.5, .impulse = Vector{10, 0, 0}}};
  const Bake bake(Freezing(scene));
  EXPECT_NEAR(bake.Velocity(-1).x, 9.95, 0.051);
  EXPECT_NEAR(bake.breaks().at(0).time, 0.5 + 1.0 / 600, 1e-12);
}

TEST(Breaks, BodiesCollideOnceTheirJointHasBroken) {
  const Bake bake(
      Joined(OnGround({Cube({0, 0, 1.4}), Cube({0, 0, 0.5})}, 1), {{.a = "b0", .b = "b1", .break_force = 5}}));
  EXPECT_EQ(bake.breaks().size(), 1);
  EXPECT_NEAR(bake.Position(-1).z, 1.5, 1e-3);
  EXPECT_LT(bake.Max([&](int frame) { return bake.Position(frame).z; }), 1.501);
}

TEST(Breaks, AGluedWallOfTwoThousandBricksStandsAndThenShattersWhereItIsHit) {
  Scene scene = Freezing(GluedWall(50, 40, 3e4, 2));
  const Vec3 hit = {10, 0, 4};
  scene.bodies.push_back(
      Ball(hit - Vec3{0, 1, 0}, 0.3).Mass(400).Moving({0, 30, 0}).ReleasedAt(1).With(&Body::id, "shot"));
  const Bake bake(scene, 2);
  for (int frame = 0; frame <= 30; ++frame) EXPECT_LT(bake.DriftAt(frame), 2e-3);
  ASSERT_GT(bake.breaks().size(), 30);
  EXPECT_GT(bake.breaks().front().time, 1);
  const auto distance = [&](const Break& event) {
    return Length(bake.Position(0, std::stoi(scene.joints[event.joint].a.substr(1))) - hit);
  };
  EXPECT_LT(distance(std::ranges::max(bake.breaks(), {}, distance)), 3.5);
  EXPECT_LT(bake.breaks().size(), scene.joints.size() / 20);
  int thrown = 0;
  for (int brick = 0; brick < 2000; ++brick)
    thrown += Length(bake.Position(-1, brick) - bake.Position(0, brick)) > 1 ? 1 : 0;
  EXPECT_GT(thrown, 5);
  EXPECT_GT(bake.Position(-1, 2000).y, 5);
}

TEST(Breaks, ALightGluedPairLandsOnGlueWithoutBreakingIt) {
  const Scene scene =
      WithoutGround({Cube({}).Mass(100), Cube({0, 0, 0.6}, 0.02).Mass(1e-3), Cube({0, 0, 0.64}, 0.02).Mass(1e-3)}, 1);
  EXPECT_THAT(Bake(Joined(scene, {{.a = "b0", .break_force = 150 * kG}, {.a = "b1", .b = "b2"}})).breaks(), IsEmpty());
}

TEST(Breaks, ABodyNeverFreezesAsItsJointBreaks) {
  for (int i = 0; i < 40; ++i) {
    const BodyBuilder crane = Cube({0, 0, 2}, 0.1).KeyAt(0, {0, 0, 2}).KeyAt(9, {0, 0, 2.09});
    const Joint strut = {.type = JointType::kSlider, .a = "b0", .axis = Vector{0, 0, 1}, .spring = Spring{300, 5}};
    const Bake bake(Freezing(
        Joined(WithoutGround({Cube({}), crane}, 5), {{.a = "b0", .b = "b1", .break_force = 15 + 0.0026 * i}, strut})));
    EXPECT_NEAR(bake.Position(-1).z, -kG / 300, 2e-3) << i;
  }
}

}  // namespace
}  // namespace tumble::test
