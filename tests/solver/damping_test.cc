#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(Damping);

TEST_P(Damping, IsExponentialInTheBodysPlusTheWorlds) {
  for (const double own : {Draw(0.2, 0.6), Draw(20, 60), Draw(2e3, 6e3)}) {
    const Vec3 velocity = random().InCube(9);
    Prop box = Block({}, {0.1, 0.2, 0.3}).Moving(velocity).Spinning({0, 0, 5});
    Scene scene = WithoutGround({box.With(&Body::linear_damping, own).With(&Body::angular_damping, 2 * own)}, 2);
    scene.settings.linear_damping = 0.3;
    scene.settings.angular_damping = 0.7;
    const Take take(scene);
    const double rate = own + 0.3;
    const Vec3 terminal = {0, 0, -kG / rate};
    EXPECT_LT(
        take.ErrorFrom([&](double t) { return terminal * t - (velocity - terminal) * (std::expm1(-rate * t) / rate); }),
        1e-11);
    EXPECT_NEAR(take.Angle(-1, {0, 0, 1}), -5 * std::expm1(-2 * (2 * own + 0.7)) / (2 * own + 0.7), 1e-11);
  }
}

TEST_P(Damping, SlowsAKickOnlyFromItsMoment) {
  for (const double rate : {Draw(10, 50), Draw(1e3, 1e4)}) {
    Scene scene = InSpace({Ball({}).With(&Body::linear_damping, rate)}, 3);
    scene.impulses = {{.body = "b0", .time = Draw(0.1, 0.2), .impulse = Vector{10, 0, 0}}};
    EXPECT_NEAR(Take(scene).Position(-1).x * rate / 10, 1, 1e-9);
  }
}

TEST_P(Damping, TakesNoMoreFromABallThatBounces) {
  const double gap = Draw(0.05, 0.1);
  Prop ball = Ball({0, 0, 0.5 + gap}).Moving({0, 0, -10}).Bounce(1).With(&Body::linear_damping, 20);
  EXPECT_NEAR(Take(OnGround({ball.With(&Body::gravity_scale, 0)}, 2)).Position(-1).z, 0.5 + (10.0 / 20 - gap), 2e-4);
}

TEST_P(Damping, LeavesATowerStandingAndStill) {
  Scene scene = OnGround(Tower(10, 1, random()), 6);
  scene.settings.linear_damping = Draw(1, 9);
  scene.settings.angular_damping = Draw(1, 9);
  const Take take(scene);
  EXPECT_LT(take.Drift(), 0.01);
  EXPECT_LT(take.TopSpeed(-1), 1e-3);
}

TUMBLE_SEEDED_SUITE(Limits);

TEST_P(Limits, AreTheLowerOfTheBodysAndTheWorlds) {
  const double low = Draw(2, 3);
  const auto ball = [](double x, double most) {
    return Ball({x, 0, 0}).Spinning({0, 12, 16}).With(&Body::max_speed, most).With(&Body::max_spin, most);
  };
  Scene scene = WithoutGround({ball(0, low), ball(5, 9), ball(10, 0)}, 2);
  scene.settings.max_speed = 4;
  scene.settings.max_spin = 5;
  const Take take(scene);
  const auto fall = [&](double t) { return Vec3{0, 0, t < low / kG ? -kG * t * t / 2 : -low * (t - low / kG / 2)}; };
  EXPECT_LT(take.ErrorFrom(fall), 1e-5);
  EXPECT_NEAR(take.Velocity(-1, 1).z, -4, 1e-12);
  EXPECT_LT(Length(take.Spin(1, 0) - Vec3{0, 0.6, 0.8} * low), 1e-11);
  EXPECT_LT(Length(take.Spin(1, 1) - Vec3{0, 3, 4}), 1e-11);
  EXPECT_EQ(take.Frame(-1)[2], take.Frame(0)[2]);
}

TEST_P(Limits, HoldAgainstAnImpulseAndAnImpact) {
  const double time = Draw(0.3, 0.6);
  Scene scene = InSpace({Ball({}).With(&Body::max_speed, 2), Ball({0, 9, 0}).With(&Body::max_speed, 2),
                         Ball({-Draw(3, 4), 9, 0}).Moving({30, 0, 0}).Mass(5)},
                        1);
  scene.impulses = {{.body = "b0", .time = time, .impulse = Vector{1e20, 0, 0}}};
  const Take take(scene);
  EXPECT_LT(take.ErrorFrom([&](double t) { return Vec3{2 * std::max(t - time, 0.0), 0, 0}; }), 1e-12);
  EXPECT_LT(take.Most([&](int frame) { return Length(take.Velocity(frame, 1)); }, 1), 2 + 1e-9);
  EXPECT_NEAR(take.Velocity(-1, 1).x, 2, 0.02);
  EXPECT_LT(take.Most([&](int frame) { return take.Position(frame, 2).x + 1 - take.Position(frame, 1).x; }), 0.01);
}

TEST_P(Limits, HoldAgainstTwoShotsInOneSubstep) {
  const auto shot = [](double x, double y) { return Ball({x, y, 0}, 0.1).Moving({300, 0, 0}).Mass(9); };
  const Take take(InSpace({Cube({}).With(&Body::max_speed, 0.1), shot(-0.65, 0.3), shot(-Draw(0.9, 1), -0.3)}, 0.1));
  EXPECT_LT(take.Most([&](int frame) { return Length(take.Velocity(frame)); }, 1), 0.1 + 1e-9);
}

TEST_P(Limits, ABodyThatKeysWentThroughIsLeftBehind) {
  const Body wall = Block({}, {0.1, 2, 2}).KeyAt(0, {-1, 0, 1}).KeyAt(2, {Draw(8, 10), 0, 1});
  const Take take(OnGround({Cube({0, 0, 0.2}, 0.2).With(&Body::max_speed, 1), wall}, 3));
  EXPECT_LT(take.Position(-1).x, 1);
  EXPECT_TRUE(take.rest().settled);
}

}  // namespace
}  // namespace tumble::test
