#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

TUMBLE_SEEDED_SUITE(Releases);

TEST_P(Releases, ContinueWithTheKeyedVelocityFromTheExactReleaseTime) {
  const double release = Draw(0.5, 1.5);
  const Vec3 velocity = random().InCube(3);
  const Vec3 spin = random().InCube(0.8);
  const Body cube = Cube({}).KeyAt(0, {}).KeyAt(2, velocity * 2, Turn(spin, 2 * Length(spin))).ReleasedAt(release);
  Scene scene = WithoutGround({cube}, 3);
  scene.forces = {{.force = Vector{2, 0, 0}}};
  const Bake bake(scene);
  EXPECT_LT(bake.ErrorFrom(
                [&](double t) { return velocity * t + Vec3{2, 0, -kG} * (Square(std::max(t - release, 0.0)) / 2); }),
            1e-10);
  EXPECT_LT(bake.Max([&](int frame) { return Length(bake.Spin(frame) - spin); }, 1), 1e-9);
}

TEST_P(Releases, KeepTheKeyedVelocityAtTheLastKeyOrWithinRoundingOfIt) {
  const double last = Draw(0.5, 1);
  const auto thrown = [&](double release) {
    const Bake bake(InSpace({Ball({}).KeyAt(0, {}).KeyAt(last, {2 * last, 0, 0}).ReleasedAt(release)}, 2));
    return std::pair(bake.Velocity(-1).x, bake.warnings());
  };
  EXPECT_THAT(thrown(last), Pair(DoubleNear(2, 1e-9), IsEmpty()));
  EXPECT_THAT(thrown(last + 5e-4), Pair(DoubleNear(2, 1e-9), IsEmpty()));
  EXPECT_THAT(thrown(last + 5e-3), Pair(0, ElementsAre(HasSubstr("drops from rest"))));
  EXPECT_THAT(thrown(last + 0.1), Pair(0, IsEmpty()));
  EXPECT_THAT(thrown(24), Pair(0, ElementsAre(HasSubstr("after the last frame"))));
}

TEST_P(Releases, ThrowAnOffCentreBodyAlongTheTangent) {
  const double release = Draw(0.5, 1.5);
  BodyBuilder arm(Bounds{{1.9, -0.1, -0.1}, {2.1, 0.1, 0.1}}, kIdentity);
  const Bake bake(InSpace({arm.KeyAt(0, {}).KeyAt(2, {}, Turn({0, 0, 1}, 2)).ReleasedAt(release)}, 3));
  const Vec3 radius = {2 * std::cos(release), 2 * std::sin(release), 0};
  const Vec3 centre = bake.Position(-1) + bake.Axes(-1) * Vec3{2, 0, 0};
  EXPECT_LT(Length(centre - radius - Cross({0, 0, 1}, radius) * (3 - release)), 1e-10);
}

TEST_P(Releases, WithoutKeysHoldABodyAndThenGiveItItsVelocity) {
  const double release = Draw(0.5, 1);
  Scene scene = WithoutGround({Ball({}).Moving({1, 0, 4}).ReleasedAt(release)}, 2);
  scene.impulses = {{.body = "b0", .time = release, .impulse = Vector{0, 2, 0}}};
  const auto path = [&](double time) {
    const double t = std::max(time - release, 0.0);
    return Vec3{1, 2, 4 - kG * t / 2} * t;
  };
  EXPECT_LT(Bake(scene).ErrorFrom(path), 1e-11);
}

TEST_P(Releases, ALaunchFromAThinShelfStaysAboveIt) {
  const double release = Draw(0.4, 0.5);
  const Body shot = Ball({0, 0, 0.02}, 0.02).Moving({0, 0, 40}).ReleasedAt(release).With(&Body::linear_damping, 30);
  const Bake bake(InSpace({shot, Block({0, 0, -0.01}, {1, 1, 0.01}).Passive()}, 1));
  EXPECT_NEAR(bake.Position(-1).z, 0.02 - 40 * std::expm1(-30 * (1 - release)) / 30, 1e-9);
}

TEST_P(Releases, ATrayCarriesAFrozenLoadAndThenFallsWithIt) {
  const double release = Draw(1, 1.2);
  const Body tray = Block({0, 0, 2}, {1, 1, 0.1}).ReleasedAt(release);
  const Bake bake(
      Freezing(OnGround({Cube({0, 0, 2.6}).Mass(20), tray, Block({0, 0, 0.25}, {3, 3, 0.25}).Passive()}, 4)));
  EXPECT_EQ(bake.Frame(20), bake.Frame(29));
  EXPECT_NEAR(bake.Position(45).z, 2.6 - kG / 2 * Square(1.5 - release), 0.01);
  EXPECT_NEAR(bake.Position(-1).z, 1.2, 2e-3);
  EXPECT_TRUE(bake.rest().settled);
}

TEST_P(Releases, ABodyThatKeysLeftInTheGroundIsLiftedOutGently) {
  const Bake bake(OnGround({Cube({}).KeyAt(0, {0, 0, 2}).KeyAt(0.5, {0, 0, Draw(0.1, 0.3)}).ReleasedAt(1)}, 3));
  EXPECT_LT(bake.Max([&](int frame) { return bake.Position(frame).z; }, 30), 0.501);
  EXPECT_NEAR(bake.Position(-1).z, 0.5, 1e-3);
}

TEST(EmittedBodies, CollideOnlyFromTheirRelease) {
  const auto emitted = [](double time) { return Ball({0, 0, 3}).ReleasedAt(time).With(&Body::birth, time); };
  const Bake bake(OnGround({Ball({0, 0, 4.5}), emitted(1.5), emitted(3)}, 5));
  EXPECT_NEAR(bake.Position(21).z, 4.5 - kG / 2 * Square(0.7), 1e-9) << "it falls through both";
  for (const int body : {0, 1, 2}) EXPECT_NEAR(bake.Position(-1, body).z, 0.5 + body, 2e-3);
  EXPECT_THAT(bake.warnings(), testing::IsEmpty());
}

TEST(EmittedBodies, AreNotGluedBeforeTheirBirth) {
  Scene scene = WithoutGround({Cube({}), Cube({1, 0, 0}).ReleasedAt(1).With(&Body::birth, 1.0)}, 0.5);
  scene.glue = {{.bodies = {"*"}, .material = Preset::kWood}};
  EXPECT_NEAR(Bake(scene).Position(-1).z, -kG / 8, 1e-9);
}

TEST(EmittedBodies, KeepTheirBirthInAReplay) {
  Scene scene =
      OnGround({Cube({0, 0, 3.5}), Cube({0, 0, 2}).ReleasedAt(1).With(&Body::birth, 1.0), Cube({0, 0, 15})}, 4);
  scene.replays = {{.body = "b1", .keys = {{0, scene.bodies[1].matrix}}}};
  const Bake bake(scene);
  EXPECT_NEAR(bake.Position(-1, 0).z, 0.5, 2e-3);
  EXPECT_NEAR(bake.Position(-1, 2).z, 3, 2e-3);
}

TEST(UnreleasedBodies, CountTowardsSettledAndKeepTheScaleOfTheirRelease) {
  EXPECT_THAT(Bake(InSpace({Ball({}).KeyAt(0, {}).KeyAt(9, {9, 0, 0}).ReleasedAt(5)}, 1)).rest().unsettled,
              ElementsAre(0));

  BodyBuilder growing = Cube({}).ReleasedAt(1);
  growing.keys = {{0, ComposeMatrix({0, 0, 3})}, {1, ComposeMatrix({0, 0, 3}, kUpright, {2, 2, 2})}};
  const Bake bake(OnGround({growing}, 3));
  EXPECT_EQ(bake.Frame(0)[0], growing.keys[0].matrix);
  EXPECT_LT(LargestDifference(bake.Frame(-1)[0], ComposeMatrix({0, 0, 1}, kUpright, {2, 2, 2})), 1e-3);
  EXPECT_THAT(bake.warnings(), testing::IsEmpty());
}

}  // namespace
}  // namespace tumble::test
