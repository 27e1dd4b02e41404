#include <gmock/gmock.h>

#include <cmath>
#include <vector>

#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TUMBLE_SEEDED_SUITE(Placement);

Matrix Sheared(Matrix matrix, double shear) {
  for (int row = 0; row < 3; ++row) matrix[4 + row] += shear * matrix[row];
  return matrix;
}

std::vector<Body> AwkwardBodies(Random& random) {
  const Bounds bounds = {{0, -1, 0.5}, {1, 2, 1}};
  return {BodyBuilder(bounds, ComposeMatrix({0, 0, 9}, random.Rotation(), {2, 0.5, 3})),
          BodyBuilder(bounds, ComposeMatrix({30, 0, 9}, random.Rotation(), {-1, 1, 1})),
          BodyBuilder(bounds, ComposeMatrix({60, 0, 9}, random.Rotation(), {-2, -1, -0.5})),
          BodyBuilder(bounds, Sheared(ComposeMatrix({90, 0, 9}, random.Rotation()), 0.2)),
          BodyBuilder(bounds, ComposeMatrix({120, 0, 9}, kUpright, {1, -1, -1}))};
}

TEST_P(Placement, ComesBackExactlyIfNothingMovesIt) {
  const Scene scene = InSpace(AwkwardBodies(random()), 1);
  const Bake bake(scene);
  for (int body = 0; body < bake.bodies(); ++body) {
    EXPECT_EQ(
        bake.Max([&](int frame) { return LargestDifference(bake.Frame(frame)[body], scene.bodies[body].matrix); }), 0);
  }
}

TEST_P(Placement, KeepsScaleMirrorAndShearThroughAFall) {
  const Bake bake(OnGround(AwkwardBodies(random()), 4));
  for (int body = 0; body < bake.bodies(); ++body) {
    const Mat3 before = bake.Axes(0, body);
    const Mat3 after = bake.Axes(-1, body);
    EXPECT_LT(bake.Position(-1, body).z, 6);
    EXPECT_NEAR(Determinant(after), Determinant(before), 1e-12);
    for (int i = 0; i < 3; ++i)
      EXPECT_LT(Length(TransposeTimes(after, after[i]) - TransposeTimes(before, before[i])), 1e-12);
  }
  EXPECT_THAT(bake.warnings(), testing::IsEmpty());
}

TEST_P(Placement, AMirroredBoxWithItsOriginAtACornerLandsOnItsFace) {
  const Vector scale = {Draw(0.5, 2), Draw(0.5, 2), -Draw(0.5, 2)};
  const Bake bake(OnGround({BodyBuilder(Bounds{{0, 0, 0}, {2, 2, 1}}, ComposeMatrix({0, 0, 4}, kUpright, scale))}, 4));
  EXPECT_NEAR(bake.Position(-1).z, -scale[2], 1e-3);
  EXPECT_NEAR(Determinant(bake.Axes(-1)) / (scale[0] * scale[1] * scale[2]), 1, 1e-9);
}

TEST_P(Placement, SpinsAboutTheCentreOfItsBoundsNotItsOrigin) {
  const Bake bake(InSpace({BodyBuilder(Bounds{{1, 1, 1}, {2, 3, 4}}, kIdentity).Spinning(random().InCube(5))}, 1));
  const Vec3 centre = {1.5, 2, 2.5};
  EXPECT_LT(bake.Max([&](int frame) { return Length(bake.Position(frame) + bake.Axes(frame) * centre - centre); }),
            1e-12);
  EXPECT_GT(bake.Drift(), 0.1);
}

TEST_P(Placement, ASphereFromBoundsTakesTheLargestHalfSize) {
  const double scale = Draw(0.5, 2);
  const Bounds bounds = {{-1, -0.2, -0.5}, {1, 0.2, 0.5}, Fit::kSphere};
  const Bake bake(OnGround({BodyBuilder(bounds, ComposeMatrix({0, 0, 4}, kUpright, {scale, scale, scale}))}, 4));
  EXPECT_NEAR(bake.Position(-1).z, scale, 1e-3);
  EXPECT_THAT(bake.warnings(), ElementsAre());
}

TEST_P(Placement, FlatBoundsHoldABoxUp) {
  const Body floor = BodyBuilder(Bounds{{-5, -5, 0}, {5, 5, 0}}, ComposeMatrix({0, 0, 2})).Passive();
  EXPECT_NEAR(Bake(OnGround({Cube({0, 0, Draw(4, 8)}), floor}, 4)).Position(-1).z, 2.5, 1e-3);
}

TEST(StretchedSphere, ComesToLieOnItsShortAxisAndWeighsWhatItsVolumeHolds) {
  BodyBuilder pebble(Sphere{1}, ComposeMatrix({0, 0, 1.2}, Turn({1, 0, 0}, 0.3), {1, 0.8, 0.3}));
  pebble.density = 1000;
  Scene scene = InSpace({pebble}, 1);
  scene.impulses = {{.body = "b0", .impulse = Vector{1000, 0, 0}}};
  EXPECT_NEAR(Bake(scene).Velocity(-1).x, 1 / (4 * std::numbers::pi / 3 * 0.8 * 0.3), 1e-9);

  const Bake bake(OnGround({pebble.With(&Body::angular_damping, 2).With(&Body::linear_damping, 1)}, 10));
  EXPECT_NEAR(bake.Position(-1).z, 0.3, 2e-4);
  EXPECT_THAT(bake.warnings(), testing::IsEmpty());
}

TEST(ShearedBox, FallsOverIfItLeansPastItsBase) {
  for (const auto& [shear, height] : {std::pair(0.8, 0.5), {1.2, 0.5 / std::hypot(1, 1.2)}}) {
    const Matrix leaning = {1, 0, 0, 0, 0, 1, 0, 0, shear, 0, 1, 0, 0, 0, 0.5, 1};
    EXPECT_NEAR(Bake(OnGround({BodyBuilder(Box{{0.5, 0.5, 0.5}}, leaning)}, 8)).Position(-1).z, height, 2e-4) << shear;
  }
}

// Rounded to 32 bits, as a 3D program exports them.
std::vector<Body> ExportedWall() {
  const Bounds brick = {{-0.2F, -0.1F, -0.1F}, {0.2F, 0.1F, 0.1F}};
  std::vector<Body> wall;
  for (int row = 0; row < 12; ++row) {
    for (int i = 0; i < 25; ++i) {
      const auto x = static_cast<float>((i - 12) * 0.402 + row % 2 * 0.2);
      wall.push_back(BodyBuilder(brick, ComposeMatrix({x, 0, static_cast<float>(0.1 + 0.2 * row)})));
    }
  }
  return wall;
}

TEST(ExportedShot, AWallStandsUntilAKeyedPusherGoesThroughIt) {
  std::vector<Body> bodies = ExportedWall();
  const int bricks = static_cast<int>(bodies.size());
  bodies.push_back(Block({0, 0, -0.5}, {20, 20, 0.5}).Passive());
  bodies.push_back(Block({}, {0.8, 0.3, 0.5}).KeyAt(0.8, {0, -2, 0.6}).KeyAt(2, {0, 2, 0.6}));
  Scene scene = WithoutGround(bodies, 5);
  scene.settings.fps = 24;
  scene.settings.freeze.enabled = true;
  const Bake bake(scene);
  EXPECT_THAT(bake.warnings(), ElementsAre());
  int fallen = 0;
  for (int brick = 0; brick < bricks; ++brick) {
    const auto drift = [&](int frame) { return Length(bake.Position(frame, brick) - bake.Position(0, brick)); };
    EXPECT_GT(bake.Position(-1, brick).z, 0);
    if (std::abs(bake.Position(0, brick).x) > 4) continue;  // The bricks that overhang the ends fall at once.
    EXPECT_LT(bake.Max([&](int frame) { return frame < 19 ? drift(frame) : 0; }), 0.003);
    fallen += drift(-1) > 0.3 ? 1 : 0;
  }
  EXPECT_GE(fallen, 30);
}

}  // namespace
}  // namespace tumble::test
