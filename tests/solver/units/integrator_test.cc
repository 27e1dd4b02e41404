#include "solver/dynamics/integrator.h"

#include "tests/solver/units/test_world.h"

namespace tumble::test {
namespace {

TEST(Integrator, AFreeBodyFollowsTheExactParabolaAtAnyMultiplier) {
  for (const int multiplier : {1, 3, kMaxPlainMultiplier}) {
    TestWorld t(WithoutGround({Ball({0, 0, 0}).Moving({2, 0, 3})}, 1));
    t.SetMultiplier(0, multiplier);
    t.Integrate(600);
    EXPECT_LT(Length(t.PositionOf(0) - Vec3{2, 0, 3 - kG / 2}), 1e-10) << multiplier;
    EXPECT_NEAR(t.LinearVelocity(0).z, 3 - kG, 1e-10) << multiplier;
  }
}

TEST(Integrator, AContactDeflectsAsASpringWhoseStiffnessGrowsWithTheMultiplierSquared) {
  for (const int multiplier : {1, 4}) {
    TestWorld t(OnGround({Ball({0, 0, 0.5})}, 1));
    t.SetMultiplier(0, multiplier);
    t.Integrate(600);
    const double frequency = tuning::kStiffness * multiplier / kSubstep;
    EXPECT_NEAR(0.5 - t.PositionOf(0).z, kG / Square(frequency), 1e-10) << multiplier;
  }
}

TEST(Integrator, ASlidingBoxSlowsByCoulombsLaw) {
  TestWorld t(OnGround({Block({0, 0, 0.1}, {0.5, 0.5, 0.1}).Friction(0.3).Moving({4, 0, 0})}, 1));
  t.Integrate(300);
  EXPECT_NEAR(t.LinearVelocity(0).x, 4 - 0.3 * kG * 0.5, 1e-3);
}

TEST(Integrator, ATumblingBodyConservesAngularMomentumAndEnergy) {
  TestWorld t(InSpace({Block({0, 0, 0}, {0.1, 0.3, 0.9}).Spinning({1, 8, 1})}, 1));
  const Vec3& spin = t.bodies.motion[0].velocity.angular;
  const auto momentum = [&] {
    const auto along = [&](Vec3 axis) { return t.bodies.InertiaProduct(0, axis, spin); };
    return Vec3{along({1, 0, 0}), along({0, 1, 0}), along({0, 0, 1})};
  };
  const Vec3 first_spin = spin;
  const Vec3 first_momentum = momentum();
  t.Integrate(600);
  EXPECT_GT(Length(spin - first_spin), 0.5);
  EXPECT_LT(Length(momentum() - first_momentum), 1e-10);
  EXPECT_NEAR(Dot(spin, momentum()) / Dot(first_spin, first_momentum), 1, 1e-4);
}

}  // namespace
}  // namespace tumble::test
