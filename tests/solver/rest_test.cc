#include <gmock/gmock.h>

#include <cmath>
#include <utility>

#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

using testing::ElementsAre;

bool Settles(const Scene& scene) { return Bake(scene).rest().settled; }

TEST(Settled, NeedsSpeedAndSpinUnderTheirThresholdsForTheHoldTime) {
  EXPECT_TRUE(Settles(OnGround({Cube({0, 0, 2})}, 4)));
  EXPECT_FALSE(Settles(OnGround({Cube({0, 0, 200})}, 1)));
  EXPECT_FALSE(Settles(OnGround({Ball({0, 0, 1}).Moving({0, 0, kG})}, 1))) << "at the top of its arc";
  EXPECT_TRUE(Settles(InSpace({Ball({}).Moving({0.019, 0, 0})}, 1)));
  EXPECT_FALSE(Settles(InSpace({Ball({}).Moving({0.021, 0, 0})}, 1)));
  EXPECT_FALSE(Settles(InSpace({Ball({}).Spinning({0, 0, 0.051})}, 1)));
  EXPECT_TRUE(Settles(InSpace({Ball({})}, 0.1)));
  EXPECT_FALSE(Settles(InSpace({Ball({})}, 0.05))) << "shorter than the hold";
  EXPECT_TRUE(Settles(InSpace({Ball({}).KeyAt(0, {}).KeyAt(9, {9, 0, 0})}, 1))) << "passive bodies do not count";
}

TEST(Settled, GivesTheSettledFrameOrTheUnsettledBodies) {
  const double speed = 0.02 + 0.5 * kG * 15.5 / 30;  // Slows to the threshold between frames 15 and 16.
  Scene scene = OnGround({Cube({0, 5, 0.5}), Block({0, 0, 0.1}, {0.5, 0.5, 0.1}).Moving({speed, 0, 0})}, 1);
  scene.settings.first_frame = 1001;
  EXPECT_EQ(Bake(scene).rest().settled_frame, 1017);

  scene.settings.settle.hold = 0.6;
  const Rest rest = Bake(scene).rest();
  EXPECT_EQ(rest.settled_frame, std::nullopt);
  EXPECT_THAT(rest.unsettled, ElementsAre(1));
}

int MovingFrames(const Bake& bake, int body) {
  int moving = 0;
  for (int frame = 1; frame < bake.frames(); ++frame)
    moving += bake.Frame(frame)[body] != bake.Frame(frame - 1)[body] ? 1 : 0;
  return moving;
}

TEST(Freeze, TakesTheHigherOfEachThreshold) {
  const auto slow = [](double y, BodyFreeze freeze) {
    BodyBuilder ball = Ball({0, y, 0}).Moving({0.3, 0, 0});
    ball.freeze = freeze;
    return ball;
  };
  const BodyFreeze lenient = {{}, 0.5, 0, 0};
  Scene scene = InSpace({slow(0, lenient), slow(5, {}), slow(10, lenient).Spinning({0, 0, 1}),
                         slow(15, {{}, 0.5, 0, 20}), slow(20, {false, 0.5, 0, 0})},
                        2);
  scene.settings.freeze = {true, 0.1, 0.1, 12};
  const Bake bake(scene);
  for (const auto& [body, frames] : {std::pair(0, 12), {1, 60}, {2, 60}, {3, 20}, {4, 60}}) {
    EXPECT_EQ(MovingFrames(bake, body), frames) << body;
  }
}

TEST(Freeze, WaitsForTheWholeIsland) {
  const Body top = Ball({0, 0, 1.5}).Spinning({0, 0, 1});
  Scene scene =
      Freezing(InSpace({Cube({0, 0, 0.5}).Moving({0.001, 0, 0}), top, Cube({9, 0, 0}).Moving({0.001, 0, 0})}, 2));
  scene.settings.freeze.speed = 0.02;
  const Bake bake(scene);
  EXPECT_EQ(MovingFrames(bake, 0), 60);
  EXPECT_EQ(MovingFrames(bake, 2), 15);
}

TUMBLE_SEEDED_SUITE(Freezes);

TEST_P(Freezes, NotAChimneyThatHasBegunToTopple) {
  const double lean = std::atan(1.0 / 15) + Draw(0.001, 0.004);
  const Vec3 centre = {15 * std::sin(lean) - std::cos(lean), 0, 15 * std::cos(lean) + std::sin(lean)};
  Scene scene = Freezing(OnGround({Block(centre, {1, 1, 15}, Turn(kY, lean)).Mass(1e5).Friction(0.9)}, 20));
  scene.settings.until_settled = true;
  EXPECT_NEAR(Bake(scene).Position(-1).z, 1, 0.01);

  scene.settings.to_time = 0.5;
  const Report report = Bake(scene).report();
  ASSERT_EQ(report.moving.size(), 1U);
  EXPECT_LT(report.moving[0].point_speed, report.moving[0].rest_speed) << "it is slow, but not in balance";
}

TEST_P(Freezes, NotWhatDriftsInSpaceOrOnIceOrRollsDownAGentleSlope) {
  const double speed = Draw(0.001, 0.01);
  EXPECT_NEAR(Bake(Freezing(InSpace({Cube({}).Moving({speed, 0, 0})}, 5))).Position(-1).x, 5 * speed, 1e-12);
  const Body puck = Cube({0, 0, 0.5}).Friction(0).Moving({0.015, 0, 0});
  EXPECT_NEAR(Bake(Freezing(OnGround({puck}, 5))).Position(-1).x, 0.075, 1e-9);
  const double slope = Draw(0.001, 0.003);
  const Bake ball(Freezing(OnSlope(Ball({0, 0, 0.5}), 5, slope, 0)));
  EXPECT_NEAR(ball.Acceleration() / (kG * slope * 5 / 7), 1, 0.01);
}

TEST_P(Freezes, NotALongPendulumAtTheEndOfItsSwing) {
  const double swing = Draw(0.06, 0.15);
  const Joint rope = {.type = JointType::kBall, .a = "b0", .anchor = Vector{0, 0, 30}};
  const Bake bake(Freezing(Joined(WithoutGround({Ball({swing, 0, 0})}, 12), {rope})));
  EXPECT_EQ(MovingFrames(bake, 0), bake.frames() - 1);
}

TEST_P(Freezes, APileAtEveryScale) {
  for (const double scale : {0.01, 1.0, 100.0}) {
    Random same(GetParam());
    std::vector<Body> cubes;
    cubes.reserve(8);
    for (int i = 0; i < 8; ++i)
      cubes.push_back(Cube(Vec3{i % 2 * 0.7, 0, 1 + 1.8 * i} * scale, scale / 2, same.Rotation()));
    const Bake bake(Freezing(OnGround(cubes, 30 * std::sqrt(scale))));
    EXPECT_TRUE(bake.rest().settled) << scale;
    EXPECT_EQ(bake.Frame(-1), bake.Frame(-2)) << scale;
    EXPECT_LT(bake.CubeOverlap(-1, 8, scale / 2), 0.002 * scale) << scale;
  }
}

TEST_P(Freezes, AWallOnceItsSwayIsTooSlowToSee) {
  std::vector<Body> bricks;
  for (int row = 0; row < 10; ++row) {
    for (int i = 0; i < 4 - row % 2; ++i)
      bricks.push_back(Block({0.4 * i + 0.2 * (row % 2), 0, 0.1 + 0.2 * row}, {0.2, 0.1, 0.1}).Mass(30));
  }
  Scene scene = Freezing(OnGround(bricks, 10));
  scene.impulses = {{.body = "b32", .time = 0.1, .impulse = Vector{0, Draw(3, 6), 0}}};
  const Bake bake(scene);
  int last_seen = bake.frames() - 1;
  while (last_seen > 1 && bake.TopSpeed(last_seen) < 0.008 * std::sqrt(kG * 0.2) * 0.8) --last_seen;
  EXPECT_GT(last_seen, 10);
  EXPECT_THAT(bake.rest().settled_frame, testing::Optional(testing::Le(last_seen + 20)));
}

TEST(Settled, WhenDragHasAlmostStoppedAWheelOnItsAxle) {
  const Lock axle = {{true, true, true}, {true, false, true}};
  const Body wheel = Cube({0, 0, 2}).Spinning({0, 1, 0}).With(&Body::lock, axle).With(&Body::angular_damping, 1);
  EXPECT_FALSE(Settles(OnGround({wheel}, 3)));
  EXPECT_TRUE(Settles(OnGround({wheel}, 5)));
}

TEST(Settled, JudgesABodyByItsFastestPoint) {
  const auto spinning = [](double radius) {
    return Bake(OnGround({Ball({0, 0, radius}, radius).Spinning({0, 0, 0.1})}, 1));
  };
  EXPECT_TRUE(spinning(0.01).rest().settled) << "its rim moves at 1 mm/s";
  const Report report = spinning(2).report();
  ASSERT_EQ(report.moving.size(), 1U);
  EXPECT_NEAR(report.moving[0].point_speed, 0.2, 1e-3);
  EXPECT_NEAR(report.moving[0].rest_speed, 0.008 * std::sqrt(kG * 4), 1e-9);
}

TEST(Wake, ATouchWakesTheWholeStack) {
  const Body ball = Ball({-15, 0, 0.5}).Moving({5, 0, 0}).Friction(0).Mass(20);
  const Bake bake(Freezing(OnGround({Cube({0, 0, 0.5}), Cube({0, 0, 1.5}), Cube({0, 0, 2.5}), ball}, 6)));
  for (int body = 0; body < 3; ++body) {
    EXPECT_EQ(bake.Frame(60)[body], bake.Frame(80)[body]);
    EXPECT_GT(Length(bake.Position(-1, body) - bake.Position(0, body)), 0.5);
  }
}

TEST(Wake, ABodyFallsWhenItsSupportSlidesAway) {
  const Body shelf = Block({}, {1, 1, 0.1}).KeyAt(3, {0, 0, 1}).KeyAt(4, {4, 0, 1}).Friction(0);
  const Bake bake(Freezing(OnGround({Cube({0, 0, 1.6}), shelf}, 6)));
  EXPECT_EQ(bake.Frame(60)[0], bake.Frame(89)[0]);
  EXPECT_LT(bake.Position(-1).z, 0.6);
}

TEST(Wake, KeysSlowerThanTheThresholdStillCarryTheirLoad) {
  const Body lift = Block({}, {1, 1, 0.1}).KeyAt(2, {0, 0, 1}).KeyAt(6, {0, 0, 0.96});
  EXPECT_NEAR(Bake(Freezing(OnGround({Cube({0, 0, 1.6}), lift}, 6))).Position(-1).z, 1.56, 2e-4);
}

BodyBuilder Hanging(Vec3 position) { return Cube(position).With(&Body::start_frozen, true); }

double Fall(double seconds) { return kG * seconds * seconds / 2; }

TEST(StartFrozen, HangsUntilTouchedAndNotForANearMiss) {
  const auto shot = [](Vec3 from, double speed) {
    return Ball(from).Moving({speed, 0, 0}).Mass(1e-9).With(&Body::gravity_scale, 0);
  };
  const Bake bake(WithoutGround({Hanging({}), Hanging({0, 0, 1}), shot({-6, 0, 0}, 5),  //
                                 Hanging({0, 9, 0}), shot({-6, 10.005, 0}, 5), shot({-60, 7.99, 0}, 200)},
                                2));
  EXPECT_EQ(bake.Frame(29)[0], bake.Frame(0)[0]);
  for (const int body : {0, 1}) EXPECT_NEAR(bake.Position(-1, body).z, body - Fall(1), 0.04);
  EXPECT_NEAR(bake.Velocity(-1, 2).x, -0.5, 0.01) << "it bounces as off any other body";
  EXPECT_EQ(bake.Frame(-1)[3], bake.Frame(0)[3]);
}

TEST(StartFrozen, ATowerWakesAsStiffAsItWouldHaveStarted) {
  Random random(1);
  Scene scene = OnGround(Tower(20, 1, random), 4);
  for (Body& body : scene.bodies) body.start_frozen = true;
  scene.impulses = {{.body = "b3", .time = 1.004, .impulse = Vector{1e-3, 0, 0}}};
  const Bake bake(scene);
  EXPECT_EQ(bake.DriftAt(30), 0);
  EXPECT_THAT(bake.Drift(), testing::AllOf(testing::Gt(0), testing::Lt(0.02)));
}

TEST(StartFrozen, FallsWhenItsSupportDrops) {
  const Body shelf = Block({}, {1, 1, 0.1}).KeyAt(1, {0, 0, -0.6}).KeyAt(2, {0, 0, -50});
  EXPECT_NEAR(Bake(WithoutGround({Hanging({}), shelf}, 2)).Position(-1).z, -Fall(1), 1e-6);
}

TEST(Wake, OnlyAnEventThatPushesABodyWakesIt) {
  Scene scene = WithoutGround({Hanging({}), Hanging({5, 0, 0}), Hanging({10, 0, 0}).With(&Body::charge, 1),
                               Hanging({15, 0, 0}), Hanging({20, 0, 0}), Hanging({25, 0, 0})},
                              2);
  scene.impulses = {{.body = "b0", .time = 1, .angular_impulse = Vector{0, 0, 1}}};
  scene.forces = {{.body = "b1", .torque = Vector{0, 0, 1}, .start = 1},
                  {.body = "b4", .force = Vector{0, 1, 0}, .start = 1}};
  scene.fields = {{.electric = Vector{0, 1, 0}, .start = 1},
                  {.magnetic = Vector{0, 0, 1}},
                  {.wind = Wind{}, .duration = 0.5},
                  {.radial = Radial{{15, 1, 0}, 1, 2}, .start = 1, .duration = 1e-9}};
  const Bake bake(scene);
  EXPECT_EQ(bake.DriftAt(30), 0);
  for (int body = 0; body < 5; ++body) EXPECT_NEAR(bake.Position(-1, body).z, -Fall(1), 1e-8) << body;
  EXPECT_EQ(bake.Frame(-1)[5], bake.Frame(0)[5]);
}

TEST(Wake, AHangingBodyFallsFromTheMomentOfItsPush) {
  Scene scene = WithoutGround({Hanging({}), Hanging({0, 5, 0})}, 2);
  scene.impulses = {{.body = "b0", .time = 0.5012, .impulse = Vector{1, 0, 0}}};
  scene.forces = {{.body = "b1", .force = Vector{1, 0, 0}, .start = 0.5009}};
  const Bake bake(scene);
  EXPECT_NEAR(bake.Position(-1, 0).z, -Fall(2 - 0.5012), 1e-9);
  EXPECT_NEAR(bake.Position(-1, 1).z, -Fall(2 - 0.5009), 1e-9);
}

TEST(Wake, WhenTheWindThatHeldABodyEnds) {
  Scene scene = Freezing(OnSlope(Cube({0, 0, 0.5}).Friction(0), 2, 0.1, 0));
  scene.fields = {{.wind = Wind{{}, 1000}, .duration = 1}};
  EXPECT_NEAR(Bake(scene).Position(-1).x, Fall(1) * std::sin(0.1), 5e-3);
}

TEST(Freeze, NeverStopsABodyThatIsFallingSlowly) {
  Scene scene = Freezing(
      WithoutGround({Ball({}), Ball({5, 0, 0}).With(&Body::gravity_scale, 1e-3),
                     Ball({10, 0, 0}).With(&Body::max_speed, 0.01), Ball({15, 0, 0}).With(&Body::linear_damping, 1000)},
                    2));
  scene.forces = {{.body = "b0", .force = Vector{0, 0, 9.8}}};
  const Bake bake(scene);
  for (int body = 0; body < bake.bodies(); ++body) EXPECT_EQ(MovingFrames(bake, body), 60) << body;
}

TEST(Wake, WhenTheForceThatHeldABodyEnds) {
  Scene scene = Freezing(WithoutGround({Cube({}), Cube({0, 0, 1}).Passive()}, 3));
  scene.forces = {{.acceleration = Vector{0, 0, 2 * kG}, .duration = 2}};
  const Bake bake(scene);
  EXPECT_EQ(bake.Frame(20), bake.Frame(59));
  EXPECT_NEAR(bake.Position(-1).z, -Fall(1), 0.02);
}

TEST(Freeze, NeverStopsABodyThatAWeakForceIsStillMoving) {
  Scene scene = Freezing(InSpace({Ball({}), Ball({0, 5, 0})}, 4));
  scene.forces = {{.body = "b0", .force = Vector{1e-3, 0, 0}}, {.body = "b1", .torque = Vector{0, 0, 1e-4}}};
  const Bake bake(scene);
  EXPECT_NEAR(bake.Position(-1).x, 8e-3, 1e-12);
  EXPECT_NEAR(bake.Angle(-1, {0, 0, 1}, 1), 8e-3, 1e-12);

  Scene dragged = Freezing(OnGround({Cube({0, 0, 0.5}).Friction(0).With(&Body::max_speed, 0.015),
                                     Cube({0, 5, 0.5}).Friction(0).With(&Body::linear_damping, 500)},
                                    2));
  dragged.forces = {{.force = Vector{5, 0, 0}}};
  for (const int body : {0, 1}) EXPECT_EQ(MovingFrames(Bake(dragged), body), 60) << body;
}

}  // namespace
}  // namespace tumble::test
