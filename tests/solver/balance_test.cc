// What is at rest when it starts to be simulated already carries its load.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "tests/support/joints.h"
#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(Balance);

TEST_P(Balance, ATowerAPyramidAndAHeavyLoadDoNotSag) {
  EXPECT_LT(Bake(OnGround(Tower(20, 1, random()), 3)).Drift(), 5e-4);
  std::vector<Body> pyramid;
  for (int row = 0; row < 12; ++row) {
    for (int i = 0; i < 12 - row; ++i) pyramid.push_back(Cube({(i + row / 2.0) * 1.05, 0, row + 0.5}));
  }
  EXPECT_LT(Bake(OnGround(pyramid, 3)).Drift(), 1e-4);
  EXPECT_LT(Bake(OnGround({Cube({0, 0, 0.5}), Cube({0, 0, 1.5}).Mass(Draw(500, 1000))}, 3)).Drift(), 1e-4);
}

TEST(Balance, AStackThatWakesOrIsReleasedDoesNotSag) {
  std::vector<Body> frozen;
  std::vector<Body> released;
  for (int i = 0; i < 10; ++i) {
    frozen.push_back(Cube({0, 0, i + 0.5}).With(&Body::start_frozen, true));
    released.push_back(Cube({0, 0, i + 0.5}).ReleasedAt(0.5));
  }
  Scene woken = OnGround(frozen, 2);
  woken.forces = {{.body = "b0", .force = Vector{1e-3, 0, 0}, .start = 0.5}};
  EXPECT_LT(Bake(woken).Drift(), 1e-4);
  EXPECT_LT(Bake(OnGround(released, 2)).Drift(), 1e-4);
}

TEST_P(Balance, AStackOnAHangingPlatformBreaksNoJoint) {
  const double mass = Draw(10, 100);
  std::vector<Body> bodies = {Block({0, 0, -0.05}, {1, 1, 0.05})};
  for (int i = 0; i < 5; ++i) bodies.push_back(Cube({0, 0, 0.2 * i + 0.1}, 0.1).Mass(mass));
  Joint hook = JointAt(JointType::kBall, 0, kWorld, {0, 0, 3});
  hook.break_force = 1.02 * (1 + 5 * mass) * kG;
  const Bake bake(Joined(WithoutGround(bodies, 2), {hook}));
  EXPECT_TRUE(bake.breaks().empty());
  EXPECT_LT(bake.Drift(), 1e-4);
}

// Heyman (1969): a half circle stands if it is at least 0.107 of its radius thick.
TEST(Balance, TheThinnestArchStands) {
  const auto drift = [](double thickness) {
    std::vector<Body> blocks;
    for (int i = 0; i < 27; ++i) {
      Hull block;
      for (int corner = 0; corner < 8; ++corner) {
        const double angle = (i + corner % 2) * std::numbers::pi / 27;
        const double radius = 10 + (corner < 4 ? -0.5 : 0.5) * thickness;
        block.points.push_back({radius * std::cos(angle), corner % 4 < 2 ? -2.5 : 2.5, radius * std::sin(angle)});
      }
      blocks.push_back(Placed(block, {}, kUpright).With(&Body::density, 2000).Friction(0.6));
    }
    const Bake bake(OnGround(blocks, 10));
    return Length(bake.PointAt(-1, kZ * 10, 13) - kZ * 10);
  };
  EXPECT_LT(drift(1.115), 5e-3);
  EXPECT_GT(drift(1.03), 1);
}

// Potra, Anitescu, Gavrea and Trinkle (2006): a force of 8 cos t N on 1 kg, against a friction of 0.8.
TEST(Balance, ABlockThatIsPushedJustPastItsFrictionSlipsTheRightDistance) {
  Scene scene = OnGround({Block({0, 0, 0.05}, {0.15, 0.15, 0.05}).Friction(0.8)}, 4);
  scene.settings.gravity = Vector{0, 0, -9.81};
  for (int i = 0; i < 400; ++i) {
    const double force = 800 * (std::sin(0.01 * (i + 1)) - std::sin(0.01 * i));
    scene.forces.push_back(
        {.force = Vector{force, 0, 0}, .point = Vector{0, 0, -0.05}, .start = 0.01 * i, .duration = 0.01});
  }
  const Bake bake(scene);
  EXPECT_NEAR(bake.Position(30).x, 0.004349, 5e-5);
  EXPECT_NEAR(bake.Position(-1).x, -0.008697, 1e-4);
}

// Housner (1963): each impact leaves a slender block 1 - 1.5 sin² of its slenderness of its spin.
TEST_P(Balance, ARockingBlockLosesOnlyWhatItsImpactsTake) {
  const double width = Draw(0.15, 0.25);
  const double slender = std::atan(width);
  double peak = slender / 2;
  const Vec3 centre = {width / 2 * (1 - std::cos(peak)) + std::sin(peak) / 2, 0,
                       std::cos(peak) / 2 + width / 2 * std::sin(peak)};
  const Bake bake(OnGround({Block(centre, {width / 2, 0.3, 0.5}, Turn(kY, peak)).Friction(1).Bounce(0)}, 2.3));
  const auto tilt = [&](int frame) { return std::abs(std::asin(bake.Axes(frame)[2].x)); };
  int peaks = 0;
  for (int frame = 1; frame + 1 < bake.frames() && peaks < 3; ++frame) {
    if (tilt(frame) <= std::max(tilt(frame - 1), tilt(frame + 1))) continue;
    const double kept = Square(1 - 1.5 * Square(std::sin(slender)));
    peak = slender - std::acos(std::cos(slender) + kept * (std::cos(slender - peak) - std::cos(slender)));
    EXPECT_NEAR(tilt(frame) / peak, 1, 0.04);
    ++peaks;
  }
  EXPECT_EQ(peaks, 3);
}

}  // namespace
}  // namespace tumble::test
