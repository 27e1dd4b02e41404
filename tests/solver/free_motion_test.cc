#include <cmath>

#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(Flight);

TEST_P(Flight, FollowsTheParabolaUnderGravityInAnyDirection) {
  const Vec3 start = {0, 0, 100};
  const Vec3 velocity = random().InCube(5);
  for (const Vec3 gravity : {Vec3{0, 0, -kG}, random().InCube(10)}) {
    Scene scene = OnGround({Ball(start).Moving(velocity)}, 2);
    scene.settings.gravity = ToVector(gravity);
    const Take take(scene);
    const auto error = [&](int frame) {
      const double t = take.Time(frame);
      return Length(take.Position(frame) - (start + velocity * t + gravity * (t * t / 2)));
    };
    EXPECT_LT(take.Most(error), 1e-8);
  }
}

Vec3 BoxInertia(Vec3 half) { return (Vec3{1, 1, 1} * LengthSquared(half) - Scale(half, half)) / 3; }

TEST_P(Flight, ABoxSpunAboutItsMiddleAxisFlipsAndKeepsEnergyAndMomentum) {
  const Vec3 half = Scale({0.1, 0.3, 0.6}, Vec3{1, 1, 1} + random().InCube(0.1));
  const Vec3 inertia = BoxInertia(half);
  const Vec3 spin = {0.05, 4, 0.05};
  const Take take(InSpace({Block({}, half).Spinning(spin)}, 20));
  const auto own_spin = [&](int frame) { return TransposeTimes(take.Axes(frame - 1), take.Spin(frame)); };
  const auto energy = [&](Vec3 w) { return Dot(w, Scale(inertia, w)); };
  const auto momentum = [&](Vec3 w) { return Length(Scale(inertia, w)); };
  EXPECT_LT(take.Most([&](int frame) { return std::abs(energy(own_spin(frame)) / energy(spin) - 1); }, 1), 0.01);
  EXPECT_LT(take.Most([&](int frame) { return std::abs(momentum(own_spin(frame)) / momentum(spin) - 1); }, 1), 0.01);
  EXPECT_GT(take.Most([&](int frame) { return -take.Axes(frame)[1].y; }), 0.9);
}

TEST_P(Flight, AThinRodPrecessesAboutItsMomentumHoweverFast) {
  const Vec3 half = {2, 0.01, 0.01};
  const Vec3 spin = {Draw(100, 200), Draw(40, 60), 0};
  const Vec3 momentum = Scale(BoxInertia(half), spin);
  const Vec3 pole = Normalized(momentum);
  const Take take(InSpace({Block({}, half).Spinning(spin)}, 2));
  const auto error = [&](int frame) {
    const double angle = Length(momentum) / BoxInertia(half).y * take.Time(frame);
    const Vec3 across = Vec3{1, 0, 0} - pole * pole.x;
    return Length(take.Axes(frame)[0] -
                  (pole * pole.x + across * std::cos(angle) + Cross(pole, across) * std::sin(angle)));
  };
  EXPECT_LT(take.Most(error), 1e-6);
}

TEST_P(Flight, IsTheSameFarFromTheOrigin) {
  const Vec3 far = {4e6, -7e6, 0};
  const Quaternion rotation = random().Rotation();
  const auto throw_from = [&](Vec3 at) {
    return Take(OnGround({Cube(at + Vec3{0, 0, 1.5}, 0.5, rotation).Moving({1, 0.5, 0})}, 3));
  };
  const Take here = throw_from({});
  const Take there = throw_from(far);
  EXPECT_LT(here.Most([&](int frame) { return Length(there.Position(frame) - far - here.Position(frame)); }), 1e-3);
}

TEST(UpAxis, YTurnsGravityAndTheGround) {
  Scene scene = OnGround({Cube({1, 5, -3}), Ball({4, 5, -3})}, 3);
  scene.settings.up_axis = UpAxis::kY;
  scene.settings.ground.height = 2;
  const Take take(scene);
  EXPECT_LT(Length(take.Position(-1, 0) - Vec3{1, 2.5, -3}), 1e-3);
  EXPECT_LT(Length(take.Position(-1, 1) - Vec3{4, 2.5, -3}), 1e-3);
}

}  // namespace
}  // namespace tumble::test
