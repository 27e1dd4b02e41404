#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(Damping);

TEST_P(Damping, IsExponentialWithTheBodyAndWorldRatesAdded) {
  for (const double own : {Draw(0.2, 0.6), Draw(20, 60), Draw(2e3, 6e3)}) {
    const Vec3 velocity = random().InCube(9);
    BodyBuilder box = Block({}, {0.1, 0.2, 0.3}).Moving(velocity).Spinning({0, 0, 5});
    Scene scene = WithoutGround({box.With(&Body::linear_damping, own).With(&Body::angular_damping, 2 * own)}, 2);
    scene.settings.linear_damping = 0.3;
    scene.settings.angular_damping = 0.7;
    const Bake bake(scene);
    const double rate = own + 0.3;
    const Vec3 terminal = {0, 0, -kG / rate};
    EXPECT_LT(
        bake.ErrorFrom([&](double t) { return terminal * t - (velocity - terminal) * (std::expm1(-rate * t) / rate); }),
        1e-11);
    EXPECT_NEAR(bake.Angle(-1, {0, 0, 1}), -5 * std::expm1(-2 * (2 * own + 0.7)) / (2 * own + 0.7), 1e-11);
  }
}

TEST_P(Damping, SlowsAnImpulseOnlyFromWhenItIsApplied) {
  for (const double rate : {Draw(10, 50), Draw(1e3, 1e4)}) {
    Scene scene = InSpace({Ball({}).With(&Body::linear_damping, rate)}, 3);
    scene.impulses = {{.body = "b0", .time = Draw(0.1, 0.2), .impulse = Vector{10, 0, 0}}};
    EXPECT_NEAR(Bake(scene).Position(-1).x * rate / 10, 1, 1e-9);
  }
}

TEST_P(Damping, ABounceDoesNotChangeTheStoppingDistance) {
  const double gap = Draw(0.05, 0.1);
  BodyBuilder ball = Ball({0, 0, 0.5 + gap}).Moving({0, 0, -10}).Bounce(1).With(&Body::linear_damping, 20);
  EXPECT_NEAR(Bake(OnGround({ball.With(&Body::gravity_scale, 0)}, 2)).Position(-1).z, 0.5 + (10.0 / 20 - gap), 2e-4);
}

TEST_P(Damping, LeavesATowerStandingAndStill) {
  Scene scene = OnGround(Tower(10, 1, random()), 6);
  scene.settings.linear_damping = Draw(1, 9);
  scene.settings.angular_damping = Draw(1, 9);
  const Bake bake(scene);
  EXPECT_LT(bake.Drift(), 0.01);
  EXPECT_LT(bake.TopSpeed(-1), 1e-3);
}

TUMBLE_SEEDED_SUITE(Limits);

TEST_P(Limits, TheLowerOfTheBodyAndWorldLimitApplies) {
  const double low = Draw(2, 3);
  const auto ball = [](double x, double limit) {
    return Ball({x, 0, 0}).Spinning({0, 12, 16}).With(&Body::max_speed, limit).With(&Body::max_spin, limit);
  };
  Scene scene = WithoutGround({ball(0, low), ball(5, 9), ball(10, 0)}, 2);
  scene.settings.max_speed = 4;
  scene.settings.max_spin = 5;
  const Bake bake(scene);
  const auto fall = [&](double t) { return Vec3{0, 0, t < low / kG ? -kG * t * t / 2 : -low * (t - low / kG / 2)}; };
  EXPECT_LT(bake.ErrorFrom(fall), 1e-5);
  EXPECT_NEAR(bake.Velocity(-1, 1).z, -4, 1e-12);
  EXPECT_LT(Length(bake.Spin(1, 0) - Vec3{0, 0.6, 0.8} * low), 1e-11);
  EXPECT_LT(Length(bake.Spin(1, 1) - Vec3{0, 3, 4}), 1e-11);
  EXPECT_EQ(bake.Frame(-1)[2], bake.Frame(0)[2]);
}

TEST_P(Limits, HoldAgainstAnImpulseAndAnImpact) {
  const double time = Draw(0.3, 0.6);
  Scene scene = InSpace({Ball({}).With(&Body::max_speed, 2), Ball({0, 9, 0}).With(&Body::max_speed, 2),
                         Ball({-Draw(3, 4), 9, 0}).Moving({30, 0, 0}).Mass(5)},
                        1);
  scene.impulses = {{.body = "b0", .time = time, .impulse = Vector{1e20, 0, 0}}};
  const Bake bake(scene);
  EXPECT_LT(bake.ErrorFrom([&](double t) { return Vec3{2 * std::max(t - time, 0.0), 0, 0}; }), 1e-12);
  EXPECT_LT(bake.Max([&](int frame) { return Length(bake.Velocity(frame, 1)); }, 1), 2 + 1e-9);
  EXPECT_NEAR(bake.Velocity(-1, 1).x, 2, 0.02);
  EXPECT_LT(bake.Max([&](int frame) { return bake.Position(frame, 2).x + 1 - bake.Position(frame, 1).x; }), 0.01);
}

TEST_P(Limits, HoldAgainstTwoShotsInOneSubstep) {
  const auto shot = [](double x, double y) { return Ball({x, y, 0}, 0.1).Moving({300, 0, 0}).Mass(9); };
  const Bake bake(InSpace({Cube({}).With(&Body::max_speed, 0.1), shot(-0.65, 0.3), shot(-Draw(0.9, 1), -0.3)}, 0.1));
  EXPECT_LT(bake.Max([&](int frame) { return Length(bake.Velocity(frame)); }, 1), 0.1 + 1e-9);
}

TEST_P(Limits, GiveWayToAKeyedWallForAsLongAsItPushes) {
  const Body wall = Block({}, {0.1, 2, 2}).KeyAt(0, {-1, 0, 1}).KeyAt(2, {Draw(8, 10), 0, 1});
  const auto crate = [](double x) { return Cube({x, 0, 0.2}, 0.2).With(&Body::max_speed, 1); };
  const Bake bake(OnGround({crate(0), crate(0.6), wall}, 3));
  const auto behind = [&](int frame) { return bake.Position(frame, 2).x + 0.3 - bake.Position(frame, 0).x; };
  EXPECT_LT(bake.Max(behind), 0.01);
  EXPECT_LT(bake.Max([&](int frame) { return bake.Position(frame, 0).x + 0.4 - bake.Position(frame, 1).x; }), 0.01);
  EXPECT_LT(bake.Max([&](int frame) { return bake.TopSpeed(frame); }, 62), 1);
  EXPECT_TRUE(bake.rest().settled);
}

}  // namespace
}  // namespace tumble::test
