// Springs as drives and soft limits, and the joints that limit one distance or angle.
#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(Springs);

Scene OnSlider(const BodyBuilder& body, const Spring& spring, double seconds) {
  return Joined(WithoutGround({body}, seconds),
                {{.type = JointType::kSlider, .a = "b0", .anchor = Vector{}, .axis = ToVector(kZ), .spring = spring}});
}

double LastRise(const Bake& bake) { return (bake.Position(-1).z - bake.Position(-2).z) * 30; }

TEST_P(Springs, DampingTendsToItsSpeed) {
  const double speed = Draw(1, 3);
  EXPECT_NEAR(LastRise(Bake(OnSlider(Cube({}).Mass(2), {.damping = 100, .speed = speed}, 2))), speed - 2 * kG / 100,
              1e-6);
}

TEST_P(Springs, ASpringWithSlackStretchesOnlyBeyondIt) {
  const double slack = Draw(0.5, 1);
  const Bake bake(OnSlider(Cube({}).Mass(2), {.stiffness = 400, .damping = 60, .slack = slack}, 4));
  EXPECT_NEAR(bake.Position(6).z, -kG * Square(0.2) / 2, 2e-3);
  EXPECT_NEAR(bake.Position(-1).z, -slack - 2 * kG / 400, 1e-5);
}

TEST_P(Springs, ASpringNeverExceedsItsMaxForce) {
  const double force = Draw(3, 15);
  const Bake bake(OnSlider(Cube({}).Mass(2), {.stiffness = 1e6, .damping = 1e3, .max_force = force}, 1));
  EXPECT_NEAR(bake.Position(-1).z, -(kG - force / 2) / 2, 0.01);
}

TEST_P(Springs, APerMassSpringSagsEquallyUnderAnyMass) {
  for (const double mass : {Draw(0.01, 0.1), Draw(100, 1000)}) {
    const Bake bake(OnSlider(Cube({}).Mass(mass), {.stiffness = 100, .damping = 20, .per_mass = true}, 4));
    EXPECT_NEAR(bake.Position(-1).z, -kG / 100, 1e-5);
  }
}

Bake Limited(JointType type, double limit, const BodyBuilder& body) {
  return Bake(Joined(InSpace({body}, 2),
                     {{.type = type, .a = "b0", .anchor = Vector{}, .axis = ToVector(kZ), .limits = Range{0, limit}}}));
}

TEST_P(Springs, ATubeJointStopsABodyOnlyAcrossItsAxis) {
  const double radius = Draw(0.3, 1);
  const Vec3 end = Limited(JointType::kTube, radius, Cube({}).Moving({3, 4, 2})).Position(-1);
  EXPECT_LT(Length(end - Vec3{0.6 * radius, 0.8 * radius, 4}), 1e-3);
}

TEST_P(Springs, AConeJointStopsASwingButNotATwist) {
  const double angle = Draw(0.3, 1);
  const Bake swung = Limited(JointType::kCone, angle, Cube({}).Spinning({1.2, 1.6, 0}).Moving(kY));
  EXPECT_NEAR(swung.Max([&](int frame) { return std::acos(swung.Axes(frame)[2].z); }), angle, 2e-3);
  EXPECT_NEAR(swung.Position(-1).y, 2, 1e-9);
  EXPECT_NEAR(Limited(JointType::kCone, angle, Cube({}).Spinning(kZ)).Angle(-1, kZ), 2, 1e-3);
}

TEST_P(Springs, AnAngleJointStopsARotationAboutAnyAxis) {
  const double angle = Draw(0.3, 1);
  const Vec3 axis = Normalized(Vec3{Draw(-1, 1), Draw(-1, 1), 1});
  const Bake bake = Limited(JointType::kAngle, angle, Cube({}).Spinning(axis * 2));
  EXPECT_NEAR(bake.Max([&](int frame) { return bake.Angle(frame, axis); }), angle, 2e-3);
}

}  // namespace
}  // namespace tumble::test
