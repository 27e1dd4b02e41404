#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

// How far a unit acceleration has moved a body by `time`.
double Travel(double time, double start, double duration) {
  return (Square(std::max(time - start, 0.0)) - Square(std::max(time - start - duration, 0.0))) / 2;
}

TUMBLE_SEEDED_SUITE(Forces);

TEST_P(Forces, AddUpAndActForFractionsOfASubstep) {
  Scene scene = InSpace({Ball({}).Mass(2), Ball({0, 50, 0}).Mass(7)}, 1);
  for (int i = 0; i < 60; ++i) {  // All start within one frame, and most end within a substep.
    Force force = {.start = Draw(0.5, 0.53), .duration = Draw(0, i % 4 == 0 ? 0.3 : 0.001)};
    (i % 2 == 0 ? force.force : force.acceleration) = ToVector(random().InCube(9));
    if (i % 3 == 0) force.body = "b0";
    scene.forces.push_back(force);
  }
  const Bake bake(scene);
  for (const int body : {0, 1}) {
    const auto path = [&](double time) {
      Vec3 position = bake.Position(0, body);
      for (const Force& force : scene.forces) {
        if (force.body && body != 0) continue;
        const Vec3 acceleration =
            force.force ? ToVec3(*force.force) / *scene.bodies[body].mass : ToVec3(*force.acceleration);
        position += acceleration * Travel(time, *force.start, *force.duration);
      }
      return position;
    };
    EXPECT_LT(bake.ErrorFrom(path, body), 1e-11);
  }
}

TEST_P(Forces, AreTimedOnTheSceneClock) {
  const double duration = Draw(0.2, 0.4);
  Scene scene = InSpace({Ball({})}, 41);
  scene.settings.from_time = 40;
  scene.forces = {{.force = Vector{1, 0, 0}, .duration = duration},
                  {.force = Vector{0, 1, 0}, .start = 39, .duration = 1 + duration},
                  {.force = Vector{0, 0, 1}},
                  {.force = Vector{9, 9, 9}, .start = 3, .duration = 1},
                  {.force = Vector{9, 9, 9}, .start = 40.5, .duration = 0}};
  const auto path = [&](double t) { return Vec3{Travel(t, 0, duration), Travel(t, 0, duration), t * t / 2}; };
  EXPECT_LT(Bake(scene).ErrorFrom(path), 1e-12);
}

TEST_P(Forces, ATorqueActsForFractionsOfASubstep) {
  const double start = Draw(0.1, 0.2);
  const double duration = Draw(0.5, 0.6);
  Scene scene = InSpace({Block({}, {0.1, 0.2, 0.4}).Mass(3)}, 1);
  scene.forces = {{.body = "b0", .torque = Vector{0, 0, 0.1}, .start = start, .duration = duration}};
  const Bake bake(scene);
  EXPECT_NEAR(bake.Angle(-1, kZ), 0.1 / 0.05 * Travel(1, start, duration), 1e-10);
  EXPECT_EQ(bake.Drift(), 0);
}

// Seen from its accelerating centre of mass, the body swings as a pendulum.
TEST_P(Forces, APointTurnsWithItsMirroredAndScaledBody) {
  const double newtons = Draw(2, 4);
  Scene scene = InSpace({BodyBuilder(Box{{0.25, 0.5, 0.5}}, ComposeMatrix({}, kUpright, {-2, 1, 1}))}, 10);
  scene.forces = {{.force = Vector{0, newtons, 0}, .point = Vector{-0.25, 0, 0}}};
  const Bake bake(scene);
  EXPECT_LT(bake.ErrorFrom([&](double t) { return Vec3{0, newtons * t * t / 2, 0}; }), 1e-9);

  constexpr double kQuarterSwing = 1.854074677301372;  // The elliptic integral K(1/2), for a start at a right angle.
  const double period = 4 * kQuarterSwing * std::sqrt(1.0 / 6 / (newtons * 0.5));
  scene.settings.fps = 60 / period;
  scene.settings.to_time = 3 * period;
  const Bake swings(scene);
  for (const auto& [frame, degrees] : {std::pair(15, 90), {30, 180}, {60, 0}, {165, 90}}) {
    const Vec3 arm = swings.Axes(frame) * Vec3{-0.5, 0, 0};
    EXPECT_LT(Length(arm - Vec3{std::cos(degrees * kDegree), std::sin(degrees * kDegree), 0}), 2e-4) << frame;
  }
}

TEST_P(Forces, MustBeatFrictionToMoveACrate) {
  const double share = Draw(1.3, 1.6);
  const Vec3 half = {0.5, 0.5, 0.1};
  Scene scene =
      OnGround({Block({0, 0, 0.1}, half), Block({0, 5, 0.1}, half), Block({0, 10, 0.1}, half).Friction(0)}, 2);
  scene.forces = {{.body = "b0", .force = Vector{share * 0.5 * kG, 0, 0}},
                  {.body = "b1", .force = Vector{0.95 * 0.5 * kG, 0, 0}},
                  {.body = "b2", .force = Vector{3, 0, 0}, .start = 0.1001, .duration = share}};
  const Bake bake(scene);
  EXPECT_NEAR(bake.Acceleration() / ((share - 1) * 0.5 * kG), 1, 5e-3);
  EXPECT_LT(bake.Position(-1, 1).x, 2e-4);
  EXPECT_NEAR(bake.Position(-1, 2).x, 3 * Travel(2, 0.1001, share), 1e-9);
}

TEST_P(Forces, ASuddenHugeForceCausesNoTunnelling) {
  Scene scene = InSpace({Cube({}, 0.05), Block({0.2, 0, 0}, {0.01, 1, 1}).Passive()}, 0.5);
  scene.forces = {{.acceleration = Vector{Draw(1e5, 1e6), 0, 0}, .start = Draw(0.1, 0.2), .duration = 0.003}};
  const Bake bake(scene);
  EXPECT_LT(bake.Max([&](int frame) { return bake.Position(frame).x; }), 0.19);
}

TUMBLE_SEEDED_SUITE(Impulses);

TEST_P(Impulses, ActAtTheirTimeAndPoint) {
  const double time = Draw(0.3, 0.6);
  const double later = time + Draw(0, 1e-3);
  const double size = Draw(0.5, 1);
  Scene scene = InSpace({Cube({}).Mass(3)}, 2);
  scene.impulses = {{.body = "b0", .time = later, .angular_impulse = Vector{0, 0, 0.25}},
                    {.body = "b0", .time = time, .impulse = Vector{0, size, 0}, .point = Vector{0.5, 0, 0}}};
  const Bake bake(scene);
  EXPECT_LT(bake.ErrorFrom([&](double t) { return Vec3{0, std::max(t - time, 0.0) * size / 3, 0}; }), 1e-12);
  EXPECT_NEAR(bake.Angle(-1, kZ), size * (2 - time) + 0.5 * (2 - later), 1e-10);
}

TEST_P(Impulses, ActWhereTheirPointIsAtThatTimeOnASpinningBody) {
  const double time = Draw(0.3, 0.6);
  Scene scene = InSpace({Cube({}).Mass(6).Spinning({0, 0, 20})}, 1);
  scene.impulses = {{.body = "b0", .time = time, .impulse = Vector{0, 2, 0}, .point = Vector{0.5, 0, 0}}};
  EXPECT_NEAR(Bake(scene).Spin(-1).z, 20 + std::cos(20 * time), 1e-9);
}

TEST_P(Impulses, ThrowARestingCrateAsHighAndAsFarAsTheyShould) {
  const double time = Draw(0.3, 0.6);
  Scene scene = OnGround({Cube({0, 0, 0.5}), Block({0, 5, 0.1}, {0.5, 0.5, 0.1})}, 2);
  scene.impulses = {{.body = "b0", .time = time, .impulse = Vector{0, 0, 3}},
                    {.body = "b1", .time = time, .impulse = Vector{3, 0, 0}}};
  const Bake bake(scene);
  EXPECT_NEAR(bake.Apexes(0.5)[0], 9 / (2 * kG), 2e-4);
  EXPECT_NEAR(bake.Position(-1, 1).x / (9 / kG), 1, 5e-3);
}

TEST_P(Impulses, PassThroughATouchingBallAndNeverThroughAWall) {
  const double time = Draw(0.3, 0.6);
  Scene scene = InSpace(
      {Ball({}).Bounce(1), Ball({1, 0, 0}), Cube({0, 9, 0}, 0.05), Block({0.1, 9, 0}, {0.01, 1, 1}).Passive()}, 1);
  scene.impulses = {{.body = "b0", .time = time, .impulse = Vector{4, 0, 0}},
                    {.body = "b2", .time = time, .impulse = Vector{300, 0, 0}}};
  const Bake bake(scene);
  EXPECT_LT(Length(bake.Position(-1)), 1e-9);
  EXPECT_NEAR(bake.Position(-1, 1).x, 1 + 4 * (1 - time), 1e-9);
  EXPECT_NEAR(bake.Velocity(-1, 2).x, -30, 0.01);
}

TEST(UnusedEvents, HaveNoEffectAndGetAWarning) {
  Scene scene = InSpace({Ball({}), Ball({5, 0, 0}).ReleasedAt(0.5)}, 1);
  const Vector push = {1, 0, 0};
  scene.forces = {{.force = push, .start = -2, .duration = 1},
                  {.body = "b1", .force = push, .duration = 0.5},
                  {.force = push, .duration = 0}};
  scene.impulses = {{.body = "b0", .time = -1, .impulse = push},
                    {.body = "b1", .time = 0.4, .impulse = push},
                    {.body = "b0", .time = 1012, .impulse = push}};
  scene.fields = {{.electric = push}, {.wind = Wind{push}, .start = 24}};
  const Bake bake(scene);
  EXPECT_EQ(bake.Drift(), 0);
  const std::string late = " after the last frame, which is at 1 s; give times in seconds, not frames";
  const std::string before_release = R"( before the release of body "b1", which is at 0.5 s)";
  EXPECT_THAT(
      bake.warnings(),
      testing::ElementsAre("forces[0] has no effect because it ends before the first frame, which is at 0 s",
                           "forces[1] has no effect because it ends" + before_release,
                           "forces[2] has no effect because its duration is 0",
                           "impulses[0] has no effect because it happens before the first frame, which is at 0 s",
                           "impulses[1] has no effect because it happens" + before_release,
                           "impulses[2] has no effect because it happens" + late,
                           "fields[0] has no effect because no body has a charge",
                           "fields[1] has no effect because it starts" + late));
}

}  // namespace
}  // namespace tumble::test
