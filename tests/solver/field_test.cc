#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(Fields);

TEST_P(Fields, AnElectricFieldAcceleratesByChargeOverMass) {
  const Vec3 field = random().InCube(5);
  const double start = Draw(0.2, 0.4);
  Scene scene = InSpace({Ball({}).Mass(4).With(&Body::charge, -2), Ball({0, 0, 50})}, 1);
  scene.fields = {{.electric = ToVector(field), .start = start}};
  const Bake bake(scene);
  EXPECT_LT(bake.ErrorFrom([&](double t) { return field * (-0.25 * Square(std::max(t - start, 0.0))); }), 1e-12);
  EXPECT_EQ(bake.Frame(-1)[1], bake.Frame(0)[1]);
}

// The last field turns the velocity many times in each substep.
TEST_P(Fields, AMagneticFieldGivesAHelixAndDoesNoWork) {
  for (const double rate : {Draw(1, 3), Draw(100, 300), Draw(1e4, 3e4)}) {
    const Vec3 axis = Normalized(random().InCube(1));
    const Vec3 velocity = random().InCube(5);
    const Vec3 along = axis * Dot(velocity, axis);
    Scene scene = InSpace({Ball({}).Mass(3).With(&Body::charge, 2).Moving(velocity)}, 10);
    scene.fields = {{.magnetic = ToVector(axis * (1.5 * rate)), .duration = 9}};
    const Bake bake(scene);
    const auto helix = [&](double t) {
      return along * t +
             ((velocity - along) * std::sin(rate * t) + Cross(velocity, axis) * (1 - std::cos(rate * t))) / rate;
    };
    for (const int frame : {1, 100, 270}) EXPECT_LT(Length(bake.Position(frame) - helix(bake.Time(frame))), 1e-9);
    EXPECT_NEAR(Length(bake.Velocity(-1)), Length(velocity), 1e-9) << rate;
  }
}

TEST_P(Fields, CrossedElectricAndMagneticFieldsGiveACycloid) {
  const double rate = Draw(2, 4);
  Scene scene = InSpace({Ball({}).With(&Body::charge, 1)}, 5);
  scene.fields = {{.magnetic = Vector{0, 0, rate}}, {.electric = Vector{0, 2, 0}}};
  const auto cycloid = [&](double t) {
    return Vec3{rate * t - std::sin(rate * t), 1 - std::cos(rate * t), 0} * (2 / Square(rate));
  };
  EXPECT_LT(Bake(scene).ErrorFrom(cycloid), 1e-11);
}

TEST_P(Fields, WindDragsTowardsItsVelocity) {
  const Vec3 wind = random().InCube(9);
  const double start = Draw(0.2, 0.4);
  for (const double drag : {Draw(1, 2), 1e6}) {
    Scene scene = InSpace({Ball({}).Mass(30)}, 3);
    scene.fields = {{.wind = Wind{ToVector(wind), drag}, .start = start}};
    const auto path = [&](double time) {
      const double t = std::max(time - start, 0.0);
      return wind * (t + std::expm1(-drag * t) / drag);
    };
    EXPECT_LT(Bake(scene).ErrorFrom(path), drag < 9 ? 1e-7 : Length(wind) / 600) << drag;
  }
}

TEST_P(Fields, ARadialFieldWeakensByItsFalloff) {
  const Vec3 centre = random().InCube(9);
  const Vec3 away = Normalized(random().InCube(1));
  const std::array<std::pair<Falloff, Vec3>, 3> shares = {
      {{Falloff::kLinear, {0.75, 0.25, 0}}, {Falloff::kConstant, {1, 1, 0}}, {Falloff::kInverseSquare, {1, 1, 0.25}}}};
  for (const auto& [falloff, share] : shares) {
    Scene scene = InSpace(
        {Ball(centre + away * 10), Ball(centre + away * 30).Mass(9), Ball(centre + away * 80), Ball(centre)}, 1);
    scene.fields = {{.radial = Radial{ToVector(centre), 1e5, 40, falloff}, .start = 0.5001, .duration = 1e-5}};
    const Bake bake(scene);
    for (int body = 0; body < 3; ++body) EXPECT_LT(Length(bake.Velocity(-1, body) - away * share[body]), 1e-9);
    EXPECT_EQ(bake.Frame(-1)[3], bake.Frame(0)[3]) << "the centre has no direction";
  }
}

TEST_P(Fields, AnInverseSquareAttractorKeepsKeplersLaws) {
  const double speed = Draw(4, 5);  // At 5 m from a pull of 100 m³/s².
  const double period = 2 * std::numbers::pi * std::sqrt(std::pow(1 / (2.0 / 5 - speed * speed / 100), 3) / 100);
  Scene scene = InSpace({Ball({5, 0, 0}, 0.1).Moving({0, speed, 0})}, 5 * period);
  scene.settings.fps = 300 / period;
  scene.fields = {{.radial = Radial{{}, -100, 1, Falloff::kInverseSquare}}};
  EXPECT_LT(Bake(scene).DriftAt(-1), 1e-3);
}

}  // namespace
}  // namespace tumble::test
