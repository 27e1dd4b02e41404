// Velocities and impacts, against the matrices and the laws of motion.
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

Vec3 From(const Vector& v) { return {v[0], v[1], v[2]}; }

TEST_P(Records, VelocitiesMoveEachPointAsTheMatricesDo) {
  const Prop off_centre = Prop(Bounds{{1, 1, 1}, {2, 3, 2.5}}, ComposeMatrix({}, random().Rotation(), {-1, 2, 1}))
                              .Moving(random().InCube(3))
                              .Spinning(random().InCube(3));
  const Prop keyed = Cube({}).KeyAt(0, {30, 0, 0}).KeyAt(1, {31, 2, 0}, Turn(kY, 2));
  const Prop thrown = Cube({}).KeyAt(0, {60, 0, 0}).KeyAt(1, {62, 0, 3}, Turn(kZ, 1)).ReleasedAt(0.05);
  Scene scene = Recording(WithoutGround({off_centre, keyed, thrown, Cube({90, 0, 0}).Passive()}, 0.1));
  const std::vector<Key> keys = {{0, kIdentity}, {1, ComposeMatrix({2, 0, 0}, Turn(kY, 1))}};
  scene.rigs = {{.id = "rig", .bones = {{.id = "root", .keys = keys}, {"tail", "root", ComposeMatrix({0, 0, 1})}}}};
  scene.settings.fps = 600;
  const Take take(scene);
  for (int body = 0; body < take.bodies(); ++body) {
    for (const int frame : {0, 10, 50}) {
      if (frame == 0 && body == 5) continue;  // A swaying bone starts with a jerk.
      const BodyVelocity& velocity = take.VelocitiesAt(frame)[body];
      const Vec3 point = {0.3, -0.5, 0.7};
      const int before = std::max(frame - 1, 0);
      const Vec3 shown = (take.PointAt(before + 1, point, body) - take.PointAt(before, point, body)) * 600;
      const Vec3 told = From(velocity.linear) + Cross(From(velocity.angular), take.Axes(frame, body) * point);
      EXPECT_LT(Length(told - shown), 0.01 * Length(shown) + 0.02) << body << " at " << frame;
    }
  }
}

TEST(Records, ABodyReleasedAtTheStartHasItsVelocityAndAFrozenOneHasNone) {
  const Take take(Recording(Freezing(OnGround({Cube({0, 0, 0.5}).Moving({1, 0, 0}).ReleasedAt(0)}, 2))));
  EXPECT_EQ(take.VelocitiesAt(0)[0].linear, (Vector{1, 0, 0}));
  EXPECT_EQ(take.VelocitiesAt(60)[0].linear, Vector{});
}

TEST_P(Records, ABounceHasItsTimePlaceSpeedAndImpulse) {
  const double height = Draw(1, 3);
  const double mass = Draw(1, 9);
  Scene scene = Recording(OnGround({Ball({2, 3, 0.5 + height}).Mass(mass).Bounce(0.5)}, 4));
  scene.settings.from_time = 1;
  const Take take(scene);
  const double speed = std::sqrt(2 * kG * height);
  ASSERT_GE(take.impacts().size(), 4);
  const ImpactEvent& first = take.impacts()[0];
  EXPECT_EQ(first.a, 0);
  EXPECT_FALSE(first.b);
  EXPECT_NEAR(first.time, 1 + speed / kG, 1e-6);
  EXPECT_NEAR(first.speed, speed, 1e-6);
  EXPECT_LT(Length(From(first.point) - Vec3{2, 3, 0}), 1e-4);
  EXPECT_LT(Length(From(first.impulse) - Vec3{0, 0, 1.5 * mass * speed}), 1e-5);
  EXPECT_NEAR(take.impacts()[1].time, 1 + 2 * speed / kG, 1e-4);

  scene.settings.record.min_impact_speed = 0.4 * speed;
  EXPECT_EQ(Take(scene).impacts().size(), 2);
}

TEST_P(Records, AGlancingBlowsImpulseAndPointAccountForTheMotion) {
  const Vec3 velocity = {Draw(5, 40), 0, 0};
  const Prop struck = Cube({3, Draw(-0.3, 0.3), 0.2}, 0.5, Turn(kZ, 0.3)).Mass(6);
  const Take take(Recording(InSpace({struck, Ball({0, 0, 0}, 0.1).Moving(velocity).Bounce(0.8)}, 1)));
  ASSERT_EQ(take.impacts().size(), 1);
  const ImpactEvent& blow = take.impacts()[0];
  EXPECT_EQ(blow.b, 1);
  const BodyVelocity& after = take.VelocitiesAt(30)[0];
  EXPECT_LT(Length(From(blow.impulse) - From(after.linear) * 6), 1e-3 * velocity.x);
  const Vec3 torque = Cross(From(blow.point) - take.Position(0), From(blow.impulse));
  EXPECT_LT(Length(torque - From(after.angular)), 2e-3 * velocity.x);  // Its inertia is 1.
  EXPECT_NEAR(Length(From(blow.point) - velocity * blow.time), 0.1, 0.01);
}

TEST(Records, AHeavyBlowThroughALightBodyReachesTheGround) {
  const Take take(Recording(OnGround({Cube({0, 0, 0.5}), Cube({0, 0, 2}).Mass(1000)}, 0.35)));
  Vec3 on_heavy{};
  Vec3 from_ground{};
  for (const ImpactEvent& impact : take.impacts()) (impact.b ? on_heavy : from_ground) += From(impact.impulse);
  const double stopping = 1.1 * 1000 * std::sqrt(kG);
  EXPECT_NEAR(-on_heavy.z, stopping, 0.05 * stopping);
  EXPECT_NEAR(from_ground.z, stopping, 0.05 * stopping);
}

TEST(Records, RestingAndSlidingAreNoImpacts) {
  const Scene scene = OnGround({Cube({0, 0, 0.5}), Cube({0, 0, 1.5}), Cube({5, 0, 0.5}).Moving({3, 0, 0})}, 1);
  EXPECT_THAT(Take(Recording(scene)).impacts(), testing::IsEmpty());
  EXPECT_THAT(Take(OnGround({Ball({0, 0, 2})}, 1)).impacts(), testing::IsEmpty()) << "they were not asked for";
}

}  // namespace
}  // namespace tumble::test
