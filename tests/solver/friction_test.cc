#include <cmath>

#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(Friction);

BodyBuilder Slab() { return Block({0, 0, 0.25}, {0.5, 0.5, 0.25}); }

double SlideLength(const Bake& bake) { return std::hypot(bake.Position(-1).x, bake.Position(-1).y); }

TEST_P(Friction, StaticFrictionHoldsUntilASlipAndAgainAfterAStop) {
  const double slope = std::atan(Draw(0.45, 0.55));
  const BodyBuilder slab = Slab().Friction(0.3).With(&Body::static_friction, 0.6);
  EXPECT_LT(Bake(OnSlope(slab, 3, slope, 0)).Drift(), 1e-5);
  const Bake nudged(OnSlope(BodyBuilder(slab).Moving({0.1, 0, 0}), 3, slope, 0));
  EXPECT_NEAR(nudged.Acceleration() / (kG * (std::sin(slope) - 0.3 * std::cos(slope))), 1, 1e-3);

  Scene stopped = OnGround({BodyBuilder(slab).Moving({1, 0, 0})}, 3);
  stopped.forces = {{.force = Vector{0.5 * kG, 0, 0}, .point = Vector{0, 0, -0.25}, .start = 1}};
  EXPECT_NEAR(Bake(stopped).Position(-1).x, 1 / (0.6 * kG), 2e-3);
}

TEST(Friction, APairsStaticFrictionCombinesLikeItsFriction) {
  const auto slides = [](const Body& body, const Ground& ground, double tangent) {
    Scene scene = OnSlope(body, 1, std::atan(tangent), 0);
    scene.settings.ground = ground;
    return Bake(scene).Drift() > 1e-3;
  };
  const auto expect_limit = [&](const Body& body, const Ground& ground, double limit) {
    EXPECT_FALSE(slides(body, ground, 0.97 * limit)) << limit;
    EXPECT_TRUE(slides(body, ground, 1.03 * limit)) << limit;
  };
  BodyBuilder slab = Slab().Friction(0.1).With(&Body::static_friction, 0.9);
  expect_limit(slab, {.friction = 0.1, .static_friction = 0.4}, 0.6);
  expect_limit(slab, {.friction = 0.1}, 0.3);
  expect_limit(Slab().Friction(0.4).With(&Body::static_friction, 0.1), {}, 0.4);
  slab.shape = Compound{{{.shape = slab.shape, .static_friction = 0.7}}};
  expect_limit(slab, {}, 0.7);
}

TEST_P(Friction, HoldsOnASlopeWithoutCreep) {
  const double slope = Draw(24, 25.5) * kDegree;
  const Bake bake(OnSlope(Slab(), 20, slope, Draw(0, 6.28)));
  EXPECT_LT(Length(bake.Position(-1) - bake.Position(30)), 1e-5);
  EXPECT_LT(bake.Drift(), 1e-3);
}

TEST_P(Friction, SlidesStraightDownASteeperSlope) {
  const double slope = Draw(30, 38) * kDegree;
  const double heading = Draw(0.3, 1.2);
  const Bake bake(OnSlope(Slab(), 3, slope, heading));
  EXPECT_NEAR(bake.Acceleration() / (kG * (std::sin(slope) - 0.5 * std::cos(slope))), 1, 0.005);
  EXPECT_NEAR(std::atan2(bake.Position(-1).y, bake.Position(-1).x), heading, 0.005);
}

TEST_P(Friction, StopsASlideByTheGeometricMeanOfBothCoefficients) {
  const Vec3 velocity = {Draw(3, 4), Draw(3, 4), 0};
  const Body slider = Block({0, 0, 0.1}, {0.5, 0.5, 0.1}).Moving(velocity).Friction(0.2);
  const double length = LengthSquared(velocity) / (2 * 0.4 * kG);
  const Body floor = Block({0, 0, -0.5}, {20, 20, 0.5}).Passive().Friction(0.8);
  EXPECT_NEAR(SlideLength(Bake(WithoutGround({slider, floor}, 3))) / length, 1, 0.005);

  Scene on_ground = OnGround({slider}, 3);
  on_ground.settings.ground.friction = 0.8;
  EXPECT_NEAR(SlideLength(Bake(on_ground)) / length, 1, 0.005);
}

TEST_P(Friction, RollsABallDownASlopeAtFiveSeventhsOfTheAcceleration) {
  const double slope = Draw(10, 20) * kDegree;
  const Bake bake(OnSlope(Ball({0, 0, 0.5}), 3, slope, Draw(0, 6.28)));
  EXPECT_NEAR(bake.Acceleration() / (5.0 / 7 * kG * std::sin(slope)), 1, 0.005);
  EXPECT_LT(bake.Max([&](int frame) { return std::abs(bake.Position(frame).z - 0.5); }), 1e-3);
}

TEST_P(Friction, StopsASpinningBoxWithTheTorqueFromItsCorners) {
  const double spin = Draw(8, 12);
  const Bake bake(OnGround({Slab().Spinning({0, 0, spin})}, 1));
  const double slowing = 0.5 * kG * std::sqrt(0.5) / (1.0 / 6);
  EXPECT_NEAR((bake.Spin(3).z - bake.Spin(6).z) / bake.Time(3) / slowing, 1, 0.01);
  EXPECT_LT(Length(bake.Spin(-1)), 1e-6);
}

TEST_P(Friction, SlowsABoxOnItsCornerButNotABall) {
  const Vec3 spin = {0, 0, Draw(0.3, 0.9)};
  const auto slowing = [&](const Body& body) {
    const Bake bake(OnGround({body}, 1));
    return (bake.Spin(6).z - bake.Spin(30).z) / bake.Time(24);
  };
  const BodyBuilder top =
      Cube({0, 0, std::sqrt(0.75)}, 0.5, Turn({1, -1, 0}, std::atan(std::numbers::sqrt2))).Spinning(spin);
  EXPECT_NEAR(slowing(top) / (1e-3 * kG * 6), 1, 0.02);
  EXPECT_NEAR(slowing(BodyBuilder(top).Friction(0)), 0, 1e-6);
  EXPECT_NEAR(slowing(Ball({0, 0, 0.5}).Spinning(spin)), 0, 1e-9);
}

TEST_P(Friction, NothingCatchesOnTheSeamsOfATiledFloor) {
  const double speed = Draw(3, 5);
  for (const BodyBuilder& body :
       {Cube({0, 0, 0.25}, 0.25), Cube({0, 0, 0.25}, 0.25, Turn({0, 0, 1}, Draw(0, 1.5))), Ball({0, 0, 0.25}, 0.25)}) {
    std::vector<Body> bodies = {BodyBuilder(body).Moving({speed, 0, 0}).Friction(0)};
    for (int i = 0; i < 20; ++i) bodies.push_back(Cube({1.0 * i, 0, -0.5}).Passive().Friction(0));
    const Bake bake(WithoutGround(bodies, 3));
    EXPECT_NEAR(bake.Velocity(-1).x / speed, 1, 0.005);
    EXPECT_LT(bake.Max([&](int frame) { return std::abs(bake.Position(frame).z - 0.25); }), 1e-3);
  }
}

TEST_P(Friction, ABallWithSideSpinRollsStraight) {
  const Bake bake(OnGround({Ball({0, 0, 0.03}, 0.03).Moving({1, 0, 0}).Spinning({0, 1 / 0.03, Draw(20, 40)})}, 10));
  EXPECT_LT(Length(bake.Position(-1) - Vec3{10, 0, 0.03}), 1e-4);
}

}  // namespace
}  // namespace tumble::test
