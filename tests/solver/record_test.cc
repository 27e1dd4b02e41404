// Checks recorded velocities and impacts against the matrices and the laws of motion.
#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(Records);

Scene Recording(Scene scene) {
  scene.settings.record = {.velocities = true, .impacts = true};
  return scene;
}

TEST_P(Records, VelocitiesMoveEachPointAsTheMatricesDo) {
  const BodyBuilder off_centre =
      BodyBuilder(Bounds{{1, 1, 1}, {2, 3, 2.5}}, ComposeMatrix({}, random().Rotation(), {-1, 2, 1}))
          .Moving(random().InCube(3))
          .Spinning(random().InCube(3));
  const BodyBuilder keyed = Cube({}).KeyAt(0, {30, 0, 0}).KeyAt(1, {31, 2, 0}, Turn(kY, 2));
  const BodyBuilder thrown = Cube({}).KeyAt(0, {60, 0, 0}).KeyAt(1, {62, 0, 3}, Turn(kZ, 1)).ReleasedAt(0.05);
  Scene scene = Recording(WithoutGround({off_centre, keyed, thrown, Cube({90, 0, 0}).Passive()}, 0.1));
  const std::vector<Key> keys = {{0, kIdentity}, {1, ComposeMatrix({2, 0, 0}, Turn(kY, 1))}};
  scene.rigs = {{.id = "rig", .bones = {{.id = "root", .keys = keys}, {"tail", "root", ComposeMatrix({0, 0, 1})}}}};
  scene.settings.fps = 600;
  const Bake bake(scene);
  for (int body = 0; body < bake.bodies(); ++body) {
    for (const int frame : {0, 10, 50}) {
      if (frame == 0 && body == 5) continue;  // The sprung bone's velocity jumps at the start.
      const BodyVelocity& velocity = bake.VelocitiesAt(frame)[body];
      const Vec3 point = {0.3, -0.5, 0.7};
      const int before = std::max(frame - 1, 0);
      const Vec3 measured = (bake.PointAt(before + 1, point, body) - bake.PointAt(before, point, body)) * 600;
      const Vec3 reported = ToVec3(velocity.linear) + Cross(ToVec3(velocity.angular), bake.Axes(frame, body) * point);
      EXPECT_LT(Length(reported - measured), 0.01 * Length(measured) + 0.02) << body << " at " << frame;
    }
  }
}

TEST(Records, ABodyReleasedAtTheStartHasItsVelocityAndAFrozenOneHasNone) {
  const Bake bake(Recording(Freezing(OnGround({Cube({0, 0, 0.5}).Moving({1, 0, 0}).ReleasedAt(0)}, 2))));
  EXPECT_EQ(bake.VelocitiesAt(0)[0].linear, (Vector{1, 0, 0}));
  EXPECT_EQ(bake.VelocitiesAt(60)[0].linear, Vector{});
}

TEST_P(Records, ABounceHasItsTimePlaceSpeedAndImpulse) {
  const double height = Draw(1, 3);
  const double mass = Draw(1, 9);
  Scene scene = Recording(OnGround({Ball({2, 3, 0.5 + height}).Mass(mass).Bounce(0.5)}, 4));
  scene.settings.from_time = 1;
  const Bake bake(scene);
  const double speed = std::sqrt(2 * kG * height);
  ASSERT_GE(bake.impacts().size(), 4);
  const ImpactEvent& first = bake.impacts()[0];
  EXPECT_EQ(first.a, 0);
  EXPECT_FALSE(first.b);
  EXPECT_NEAR(first.time, 1 + speed / kG, 1e-6);
  EXPECT_NEAR(first.speed, speed, 1e-6);
  EXPECT_LT(Length(ToVec3(first.point) - Vec3{2, 3, 0}), 1e-4);
  EXPECT_LT(Length(ToVec3(first.impulse) - Vec3{0, 0, 1.5 * mass * speed}), 1e-5);
  EXPECT_NEAR(bake.impacts()[1].time, 1 + 2 * speed / kG, 1e-4);

  scene.settings.record.min_impact_speed = 0.4 * speed;
  EXPECT_EQ(Bake(scene).impacts().size(), 2);
}

TEST_P(Records, TheImpulseAndPointOfAGlancingImpactAccountForTheMotion) {
  const Vec3 velocity = {Draw(5, 40), 0, 0};
  const BodyBuilder struck = Cube({3, Draw(-0.3, 0.3), 0.2}, 0.5, Turn(kZ, 0.3)).Mass(6);
  const Bake bake(Recording(InSpace({struck, Ball({0, 0, 0}, 0.1).Moving(velocity).Bounce(0.8)}, 1)));
  ASSERT_EQ(bake.impacts().size(), 1);
  const ImpactEvent& impact = bake.impacts()[0];
  EXPECT_EQ(impact.b, 1);
  const BodyVelocity& after = bake.VelocitiesAt(30)[0];
  EXPECT_LT(Length(ToVec3(impact.impulse) - ToVec3(after.linear) * 6), 1e-3 * velocity.x);
  const Vec3 torque = Cross(ToVec3(impact.point) - bake.Position(0), ToVec3(impact.impulse));
  EXPECT_LT(Length(torque - ToVec3(after.angular)), 2e-3 * velocity.x);  // Its inertia is 1.
  EXPECT_NEAR(Length(ToVec3(impact.point) - velocity * impact.time), 0.1, 0.01);
}

TEST(Records, AHeavyImpactOnALightBodyReachesTheGround) {
  const Bake bake(Recording(OnGround({Cube({0, 0, 0.5}), Cube({0, 0, 2}).Mass(1000)}, 0.35)));
  Vec3 on_heavy{};
  Vec3 from_ground{};
  for (const ImpactEvent& impact : bake.impacts()) (impact.b ? on_heavy : from_ground) += ToVec3(impact.impulse);
  const double stopping = 1.1 * 1000 * std::sqrt(kG);
  EXPECT_NEAR(-on_heavy.z, stopping, 0.05 * stopping);
  EXPECT_NEAR(from_ground.z, stopping, 0.05 * stopping);
}

TEST(Records, RestingAndSlidingAreNotImpacts) {
  const Scene scene = OnGround({Cube({0, 0, 0.5}), Cube({0, 0, 1.5}), Cube({5, 0, 0.5}).Moving({3, 0, 0})}, 1);
  EXPECT_THAT(Bake(Recording(scene)).impacts(), testing::IsEmpty());
  EXPECT_THAT(Bake(OnGround({Ball({0, 0, 2})}, 1)).impacts(), testing::IsEmpty()) << "they were not asked for";
}

}  // namespace
}  // namespace tumble::test
