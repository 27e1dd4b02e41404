// Surfaces that move by themselves: mesh keys, keyed scale and conveyors.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(Deforming);

TEST_P(Deforming, ASkinLiftsOneCrateAndDragsAnother) {
  const double rise = Draw(0.3, 0.6);
  const double slide = Draw(0.5, 1);
  Mesh skin = FlatMesh(16, 4);
  for (int frame = 0; frame <= 90; ++frame) {
    const double ease = (1 - std::cos(std::numbers::pi * frame / 90)) / 2;
    const auto moved = [&](Vec3 point) {
      const double dome = std::clamp(2 - std::max(std::abs(point.x + 2), std::abs(point.y + 2)), 0.0, 1.0);
      return point + Vec3{slide, 0, rise * dome} * ease;
    };
    AddMeshKey(1 + frame / 30.0, moved, skin);  // The crates have frozen by then.
  }
  Scene scene =
      Freezing(WithoutGround({Cube({-2, -2, 0.2}, 0.2), Cube({2, 2, 0.2}, 0.2), Placed(skin, {}).Passive()}, 9));
  scene.settings.until_settled = true;
  const Bake bake(scene);
  EXPECT_LT(Length(bake.Position(-1, 0) - Vec3{slide - 2, -2, 0.2 + rise}), 1e-3);
  EXPECT_LT(Length(bake.Position(-1, 1) - Vec3{slide + 2, 2, 0.2}), 1e-3);
  EXPECT_TRUE(bake.report().energy_gains.empty());
  EXPECT_LT(bake.frames(), 5 * 30);
}

// The same motion, once as the keys of the mesh and once as those of its body.
TEST_P(Deforming, ASkinStrikesLikeAKeyedBodyAndLetsNothingThrough) {
  for (const double speed : {Draw(2, 4), Draw(50, 100)}) {
    Mesh paddle = FlatMesh(4, 2);
    AddMeshKey(0, [](Vec3 point) { return point; }, paddle);
    AddMeshKey(1, [&](Vec3 point) { return point + kZ * speed; }, paddle);
    const Body ball = Ball({0.1, 0.2, 0.5}, 0.02).Bounce(0.5);
    const Body cube = Cube({-0.6, 0.3, 0.7}, 0.02, random().Rotation());
    const Bake skin(InSpace({ball, cube, Placed(paddle, {}).Passive()}, 0.8));
    const Bake keyed(InSpace({ball, Placed(FlatMesh(4, 2), {}).KeyAt(0, {}).KeyAt(1, kZ * speed)}, 0.8));
    EXPECT_NEAR(skin.Velocity(-1).z / speed, 1.5, 1e-6);
    EXPECT_NEAR(skin.Position(-1).z, keyed.Position(-1).z, 1e-3);
    EXPECT_GT(skin.Position(-1, 1).z, 0.8 * speed);
    EXPECT_TRUE(skin.report().pass_throughs.empty());
  }
}

TEST(Deforming, ASkinThatTurnsCarriesACrateAndAJointedOneRound) {
  Mesh table = FlatMesh(8, 3);
  for (int frame = 0; frame <= 120; ++frame) {
    const Quat turn = UnitQuat(Turn(kZ, 0.05 * Square(frame / 30.0)));
    AddMeshKey(frame / 30.0, [&](Vec3 point) { return Rotate(turn, point); }, table);
  }
  const Joint hinge = {
      .type = JointType::kHinge, .a = "b1", .b = "b2", .anchor = Vector{-1.25, 0, 0.2}, .axis = Vector{0, 1, 0}};
  const std::vector<Body> bodies = {Cube({1, 0, 0.2}, 0.2), Cube({-1, 0, 0.2}, 0.2), Cube({-1.5, 0, 0.2}, 0.2),
                                    Placed(table, {}).Passive()};
  const Bake bake(Joined(WithoutGround(bodies, 4), {hinge}));
  for (int body = 0; body < 3; ++body) {
    EXPECT_LT(Length(bake.Position(-1, body) - Rotate(UnitQuat(Turn(kZ, 0.8)), bake.Position(0, body))), 5e-3) << body;
    EXPECT_NEAR(bake.Angle(-1, kZ, body), 0.8, 0.01) << body;
  }
}

TEST(Deforming, ATriangleMayOpenFromNothing) {
  Mesh hatch = {{{-1, -1, 0}, {1, -1, 0}, {0, 1, 0}}, {{0, 1, 2}}};
  AddMeshKey(0, [](Vec3) { return Vec3{}; }, hatch);
  AddMeshKey(0.2, [](Vec3 point) { return point; }, hatch);
  const Bake bake(WithoutGround({Ball({0, 0, 1}, 0.1), Placed(Compound{{{hatch}}}, {}).Passive()}, 2));
  EXPECT_NEAR(bake.Position(-1).z, 0.1, 1e-4);
}

TEST(Deforming, IsRefusedWithTheCauseIfTheKeysDoNotFit) {
  Mesh skin = FlatMesh(1, 1);
  for (const double time : {0.0, 1.0}) AddMeshKey(time, [](Vec3 point) { return point; }, skin);
  const auto error_of = [](const Body& body) { return Validate(OnGround({body}, 1)).message(); };
  EXPECT_THAT(error_of(Placed(Compound{{{skin}}}, {})), testing::HasSubstr("only a passive body can deform"));
  skin.keys[1].time = 0;
  EXPECT_THAT(error_of(Placed(skin, {}).Passive()), testing::HasSubstr("after the key before it"));
  skin.keys[0].points.pop_back();
  EXPECT_THAT(error_of(Placed(skin, {}).Passive()), testing::HasSubstr("12 numbers"));
}

TEST_P(Deforming, AKeyedScaleLiftsWhatRestsOnIt) {
  const double tall = Draw(2, 4);
  for (const Shape& shape : std::vector<Shape>{Box{{0.5, 0.5, 0.5}}, BoxMesh({0.5, 0.5, 0.5}), Sphere{0.5}}) {
    BodyBuilder post = Placed(shape, {}).Passive();
    post.keys = {{0, kIdentity}, {4, ComposeMatrix({}, kUpright, {1, 1, tall})}};
    const Body crate = Cube({0, 0, 0.7}, 0.2).With(&Body::lock, Lock{{true, true, false}, {true, true, true}});
    const Bake bake(Freezing(WithoutGround({crate, post}, 5)));
    EXPECT_NEAR(bake.Position(60).z, (1 + tall) / 4 + 0.2, 1e-3) << shape.index();
    EXPECT_NEAR(bake.Position(-1).z, tall / 2 + 0.2, 2e-4) << shape.index();
    EXPECT_TRUE(bake.warnings().empty());
  }
}

TEST_P(Deforming, AConveyorBringsACrateUpToItsSpeedByFriction) {
  for (const double speed : {Draw(0.005, 0.01), Draw(1, 2)}) {
    // The belt is turned and scaled, which turns its velocity and leaves its speed alone.
    BodyBuilder belt(Box{{1, 1, 0.5}}, ComposeMatrix({0, 0, -0.5}, Turn(kZ, 90 * kDegree), {20, 2, 1}));
    belt.Passive().With(&Body::surface_velocity, Vector{speed, 0, 0});
    const Bake bake(
        Freezing(WithoutGround({Cube({0, 0, 0.2}, 0.2).With(&Body::start_frozen, GetParam() == 0), belt}, 3)));
    EXPECT_NEAR(bake.Position(-1).y / (3 * speed - Square(speed) / (2 * 0.5 * kG)), 1, 5e-3);
    EXPECT_NEAR(bake.Velocity(-1).y / speed, 1, 1e-6);
    EXPECT_EQ(bake.Frame(-1)[1], bake.Frame(0)[1]);
    EXPECT_TRUE(bake.report().energy_gains.empty());
  }
}

TEST(Deforming, AnActiveConveyorDrivesItselfLikeATrack) {
  const Bake bake(
      Freezing(OnGround({Block({0, 0, 0.1}, {1, 0.5, 0.1}).With(&Body::surface_velocity, Vector{1, 0, 0})}, 2)));
  EXPECT_NEAR(bake.Velocity(-1).x, -1, 1e-6);
}

}  // namespace
}  // namespace tumble::test
