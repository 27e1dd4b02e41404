#include <gmock/gmock.h>

#include <cmath>
#include <utility>

#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

// The velocity and spin that a linear and an angular impulse at the start give a body.
std::pair<Vec3, Vec3> Struck(const Body& body, Vec3 impulse, Vec3 angular_impulse) {
  Scene scene = InSpace({body}, 1e-5);
  scene.settings.fps = 1e5;
  scene.impulses = {{.body = "b0", .impulse = ToVector(impulse)},
                    {.body = "b0", .angular_impulse = ToVector(angular_impulse)}};
  const Bake bake(scene);
  const auto unscaled = [&](int frame, int axis) { return Normalized(bake.Axes(frame)[axis]); };
  Vec3 spin{};
  for (int axis = 0; axis < 3; ++axis) spin += Cross(unscaled(0, axis), unscaled(1, axis)) * (1e5 / 2);
  return {bake.Velocity(1), spin};
}

TUMBLE_SEEDED_SUITE(Masses);

TEST_P(Masses, FollowFromDensityAndTheScaledVolume) {
  const double density = Draw(500, 2000);
  const Body box =
      BodyBuilder(Box{{0.5, 0.5, 0.5}}, ComposeMatrix({}, kUpright, {-2, 1, 3})).With(&Body::density, density);
  EXPECT_NEAR(Struck(box, {6 * density, 0, 0}, {}).first.x, 1, 1e-12);
  EXPECT_NEAR(Struck(box, {}, {0, 0, 6 * density * 5 / 12}).second.z, 1, 1e-9);
  const Body ball = BodyBuilder(Sphere{1}, ComposeMatrix({}, kUpright, {2, 2, 2})).With(&Body::density, density);
  EXPECT_NEAR(Struck(ball, {32 * std::numbers::pi / 3 * density, 0, 0}, {}).first.x, 1, 1e-12);
}

TEST_P(Masses, AnInertiaTensorIsAlongTheLocalAxes) {
  const Vec3 off = random().InCube(0.9);
  const Tensor tensor = {2, off.x, off.y, off.x, 4, off.z, off.y, off.z, 3};
  const Matrix placement = ComposeMatrix({}, random().Rotation(), {1, -3, 2});
  const Mat3 linear = Linear(placement);
  const Mat3 axes = {{Normalized(linear[0]), Normalized(linear[1]), Normalized(linear[2])}};
  const Vec3 spin = random().InCube(1);
  const Vec3 momentum = axes * (ToMat3(tensor) * TransposeTimes(axes, spin));
  EXPECT_LT(
      Length(Struck(BodyBuilder(Box{{1, 1, 1}}, placement).With(&Body::inertia, tensor), {}, momentum).second - spin),
      1e-5);
}

TEST_P(Masses, AHollowBallRollsDownMoreSlowly) {
  const double slope = Draw(10, 20) * kDegree;
  constexpr double kShell = 2.0 / 3 * 0.25;
  const Body ball = Ball({0, 0, 0.5}).With(&Body::inertia, Tensor{kShell, 0, 0, 0, kShell, 0, 0, 0, kShell});
  EXPECT_NEAR(Bake(OnSlope(ball, 2, slope, Draw(0, 6))).Acceleration() / (0.6 * kG * std::sin(slope)), 1, 5e-3);
}

TEST_P(Masses, OverridesDoNotChangeWhereABoxRests) {
  const Tensor tensor = {0.3, 0.1, 0.05, 0.1, 0.4, -0.1, 0.05, -0.1, 0.5};
  BodyBuilder box = Block({0, 0, 1}, {0.6, 0.5, 0.2}, Turn(random().InCube(1), 0.3));
  box.With(&Body::inertia, tensor).With(&Body::center_of_mass, ToVector(random().InCube(0.15)));
  const Bake bake(
      OnGround({box, Block({0, 0, 0.2}, {3, 3, 0.2}).Mass(9).With(&Body::center_of_mass, Vector{1, 1, 0})}, 3));
  EXPECT_NEAR(bake.Position(-1).z, 0.6, 1e-3);
  EXPECT_NEAR(bake.Axes(-1)[2].z, 1, 1e-6);
  EXPECT_TRUE(bake.rest().settled);
}

TEST(LowInertia, GetsAWarning) {
  const auto warnings = [](double moment) {
    const Tensor tensor = {moment, 0, 0, 0, 1, 0, 0, 0, 1};
    return Bake(InSpace({Cube({}).Mass(6).With(&Body::inertia, tensor)}, 0)).warnings();
  };
  EXPECT_THAT(warnings(0.009), testing::ElementsAre(testing::HasSubstr(R"(inertia of body "b0" is under 1%)")));
  EXPECT_THAT(warnings(0.011), testing::IsEmpty());
}

TEST(AFarCentreOfMass, GetsAWarning) {
  EXPECT_THAT(Bake(InSpace({Cube({9, 0, 0}).With(&Body::center_of_mass, Vector{9, 0, 0})}, 0)).warnings(),
              testing::ElementsAre(testing::HasSubstr("not in world space")));
}

TEST_P(Masses, AFreeBodyRotatesAboutItsCentreOfMass) {
  const Vec3 centre = random().InCube(1);
  const Vec3 velocity = random().InCube(5);
  BodyBuilder box =
      BodyBuilder(Bounds{{0, 0, 0}, {1, 2, 3}}, ComposeMatrix({1, 2, 3}, random().Rotation(), {2, -1, 1}));
  const Bake bake(
      WithoutGround({box.With(&Body::center_of_mass, ToVector(centre)).Moving(velocity).Spinning({1, 2, 3})}, 2));
  const auto at = [&](int frame) { return bake.Position(frame) + bake.Axes(frame) * centre; };
  EXPECT_EQ(bake.Frame(0)[0], box.matrix);
  EXPECT_LT(Length(at(-1) - at(0) - velocity * 2 - Vec3{0, 0, -2 * kG}), 1e-10);
}

TEST_P(Masses, ABoxTipsOffAnEdgeOnlyIfItsCentreOfMassIsPastIt) {
  const auto drift = [](double x) {
    const Body table = Block({-1, 0, 0.5}, {1, 1, 0.5}).Passive();
    return Bake(OnGround(
                    {Block({0.3, 0, 1.1}, {0.5, 0.5, 0.1}).With(&Body::center_of_mass, Vector{x - 0.3, 0, 0}), table},
                    2))
        .Drift();
  };
  const double margin = Draw(0.02, 0.04);
  EXPECT_LT(drift(-margin), 1e-3);
  EXPECT_GT(drift(margin), 0.3);
}

TEST_P(Masses, AWeightedBallRocksWithItsPeriod) {
  const double low = Draw(0.1, 0.3);
  const double period = 2 * std::numbers::pi * std::sqrt((0.1 + Square(0.5 - low)) / (kG * low));
  Scene scene = OnGround({BodyBuilder(Sphere{0.5}, ComposeMatrix({0, 0, 0.5}, Turn({0, 1, 0}, 0.05)))
                              .With(&Body::center_of_mass, Vector{0, 0, -low})},
                         10 * period);
  scene.settings.fps = 40 / period;
  const Bake bake(scene);
  EXPECT_NEAR(bake.Axes(20)[2].x, -0.05, 5e-4);
  EXPECT_NEAR(bake.Axes(70)[2].x, 0, 1e-3);
  EXPECT_NEAR(bake.Axes(400)[2].x, 0.05, 1e-3);
}

TEST_P(Masses, GravityScaleAlsoAppliesDuringABounce) {
  const double scale = Draw(0.2, 3);
  const Bake lifted(OnGround({Ball({0, 0, 1}).With(&Body::gravity_scale, -scale)}, 2));
  EXPECT_LT(lifted.ErrorFrom([&](double t) { return Vec3{0, 0, 1 + scale * kG * t * t / 2}; }), 1e-10);

  Scene scene = OnGround({Ball({0, 0, 2.5}).Bounce(1).With(&Body::gravity_scale, scale)}, 0);
  scene.settings.to_time = 6 * std::sqrt(4 / (scale * kG));
  scene.settings.fps = 101 / scene.settings.to_time;
  EXPECT_LT(Bake(scene).DriftAt(-1), 1e-4);
}

}  // namespace
}  // namespace tumble::test
