#include <cmath>

#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(FreeMotion);

TEST_P(FreeMotion, FollowsTheParabolaUnderGravityInAnyDirection) {
  const Vec3 start = {0, 0, 100};
  const Vec3 velocity = random().InCube(5);
  for (const Vec3 gravity : {Vec3{0, 0, -kG}, random().InCube(10)}) {
    Scene scene = OnGround({Ball(start).Moving(velocity)}, 2);
    scene.settings.gravity = ToVector(gravity);
    const Bake bake(scene);
    const auto error = [&](int frame) {
      const double t = bake.Time(frame);
      return Length(bake.Position(frame) - (start + velocity * t + gravity * (t * t / 2)));
    };
    EXPECT_LT(bake.Max(error), 1e-8);
  }
}

Vec3 BoxInertia(Vec3 half) { return (Vec3{1, 1, 1} * LengthSquared(half) - Scale(half, half)) / 3; }

TEST_P(FreeMotion, ABoxSpunAboutItsMiddleAxisFlipsAndConservesEnergyAndMomentum) {
  const Vec3 half = Scale({0.1, 0.3, 0.6}, Vec3{1, 1, 1} + random().InCube(0.1));
  const Vec3 inertia = BoxInertia(half);
  const Vec3 spin = {0.05, 4, 0.05};
  const Bake bake(InSpace({Block({}, half).Spinning(spin)}, 20));
  const auto own_spin = [&](int frame) { return TransposeTimes(bake.Axes(frame - 1), bake.Spin(frame)); };
  const auto energy = [&](Vec3 w) { return Dot(w, Scale(inertia, w)); };
  const auto momentum = [&](Vec3 w) { return Length(Scale(inertia, w)); };
  EXPECT_LT(bake.Max([&](int frame) { return std::abs(energy(own_spin(frame)) / energy(spin) - 1); }, 1), 0.01);
  EXPECT_LT(bake.Max([&](int frame) { return std::abs(momentum(own_spin(frame)) / momentum(spin) - 1); }, 1), 0.01);
  EXPECT_GT(bake.Max([&](int frame) { return -bake.Axes(frame)[1].y; }), 0.9);
}

TEST_P(FreeMotion, AThinRodPrecessesAboutItsMomentumHoweverFast) {
  const Vec3 half = {2, 0.01, 0.01};
  const Vec3 spin = {Draw(100, 200), Draw(40, 60), 0};
  const Vec3 momentum = Scale(BoxInertia(half), spin);
  const Vec3 pole = Normalized(momentum);
  const Bake bake(InSpace({Block({}, half).Spinning(spin)}, 2));
  const auto error = [&](int frame) {
    const double angle = Length(momentum) / BoxInertia(half).y * bake.Time(frame);
    const Vec3 across = Vec3{1, 0, 0} - pole * pole.x;
    return Length(bake.Axes(frame)[0] -
                  (pole * pole.x + across * std::cos(angle) + Cross(pole, across) * std::sin(angle)));
  };
  EXPECT_LT(bake.Max(error), 1e-6);
}

TEST_P(FreeMotion, IsTheSameFarFromTheOrigin) {
  const Vec3 far = {4e6, -7e6, 0};
  const Quaternion rotation = random().Rotation();
  const auto throw_from = [&](Vec3 at) {
    return Bake(OnGround({Cube(at + Vec3{0, 0, 1.5}, 0.5, rotation).Moving({1, 0.5, 0})}, 3));
  };
  const Bake here = throw_from({});
  const Bake there = throw_from(far);
  EXPECT_LT(here.Max([&](int frame) { return Length(there.Position(frame) - far - here.Position(frame)); }), 1e-3);
}

TEST(UpAxis, YUpRotatesGravityAndTheGround) {
  Scene scene = OnGround({Cube({1, 5, -3}), Ball({4, 5, -3})}, 3);
  scene.settings.up_axis = UpAxis::kY;
  scene.settings.ground.height = 2;
  const Bake bake(scene);
  EXPECT_LT(Length(bake.Position(-1, 0) - Vec3{1, 2.5, -3}), 1e-3);
  EXPECT_LT(Length(bake.Position(-1, 1) - Vec3{4, 2.5, -3}), 1e-3);
}

}  // namespace
}  // namespace tumble::test
