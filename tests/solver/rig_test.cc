// What stretchy rigs do, and what all rigs have in common.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "tests/solver/rig_scenes.h"
#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(Rigs);

// A stretchy chain of bones along Z, whose root moves 0.3 m along X in a quarter of a second.
Rig Tail(int bones) {
  Rig rig = {.bones = {{.id = "0", .keys = {{0, kIdentity}, {0.25, ComposeMatrix({0.3, 0, 0})}}}}, .stretchy = true};
  for (int i = 1; i <= bones; ++i)
    rig.bones.push_back({std::to_string(i), std::to_string(i - 1), ComposeMatrix({0, 0, 1.0 * i})});
  return rig;
}

TEST_P(Rigs, ABoneOscillatesAsADampedSpring) {
  const double frequency = Draw(6, 12);
  const double decay = Draw(1, 3);
  Rig rig = Tail(1);
  rig.internal_strength = 0;
  rig.spring = Square(frequency) + Square(decay);
  rig.damper = 2 * decay;
  const auto lag = [&](double t) {
    return t > 0 ? -1.2 * std::exp(-decay * t) * std::sin(frequency * t) / frequency : 0;
  };
  const Bake bake(SceneWithRig(rig, 3));
  EXPECT_LT(bake.ErrorFrom([&](double t) { return Vec3{std::min(0.3, 1.2 * t) + lag(t) - lag(t - 0.25), 0, 1}; }, 1),
            1e-3);
  EXPECT_LT(bake.ErrorFrom([](double t) { return Vec3{std::min(0.3, 1.2 * t), 0, 0}; }), 1e-15);
}

TEST_P(Rigs, AStillRigStaysExactlyInItsPose) {
  Rig rig;
  for (int i = 0; i < 12; ++i) {
    const Vec3 at = random().InCube(2);
    rig.bones.push_back({.id = std::to_string(i), .matrix = Distorted(at, random().Rotation())});
    if (i < 11) rig.bones[i].parent = std::to_string(11 - (10 - i) / 2);
  }
  rig.bones[8].rigid = true;
  for (const bool stretchy : {false, true}) {
    rig.stretchy = stretchy;
    Scene scene = SceneWithRig(rig, 1);
    scene.settings.fps = 29.97;
    const Bake bake(scene);
    for (int i = 0; i < 12; ++i) EXPECT_EQ(bake.Frame(-1)[i], rig.bones[i].matrix);
    EXPECT_EQ(bake.rest().settled_frame, 0);
    EXPECT_THAT(bake.warnings(), testing::IsEmpty());
  }
}

TEST(Rigs, TheMotionIsTheSameAtAnyFpsAndSubsteps) {
  Scene scene = SceneWithRig(Tail(4), 2);
  const Bake usual(scene);
  scene.settings.fps = 7;
  scene.settings.substeps = 33;
  const Bake other(scene);
  for (int bone = 0; bone < 5; ++bone) EXPECT_LT(LargestDifference(usual.Frame(30)[bone], other.Frame(7)[bone]), 1e-12);
}

TEST(Rigs, AnyStiffnessIsStable) {
  for (const double spring : {0.0, 1e2, 1e5, 1e8, 1e30}) {
    for (const double damper : {0.0, 1e30}) {
      Rig rig = Tail(6);
      rig.internal_strength = 1;
      rig.spring = spring;
      rig.damper = damper;
      rig.bones[3].spring = 50;
      const Bake bake(SceneWithRig(rig, 10));
      const auto lag = [&](int frame) {
        return Length(bake.Position(frame, 6) - bake.Position(frame) - Vec3{0, 0, 6});
      };
      EXPECT_LT(bake.Max(lag), spring >= 1e8 || damper > 0 ? 1e-3 : 0.5) << spring << " " << damper;
    }
  }
}

TEST(Rigs, ABonePointsAtItsEndAndALeafHasADefaultTip) {
  Rig rig = Tail(1);
  rig.bones[0].keys[1].matrix = ComposeMatrix({}, Turn({0, 1, 0}, 0.5));
  rig.bones[1].matrix = ComposeMatrix({0, 0, 1}, kUpright, {-2, 2, 2});
  rig.internal_strength = 0;
  const Bake bake(SceneWithRig(rig, 3));
  // Each point's lag is in proportion to its distance from the root, so they stay in line with it.
  EXPECT_LT(
      bake.Max([&](int frame) { return Length(bake.Axes(frame, 1)[2] / 2 - Normalized(bake.Position(frame, 1))); }),
      1e-9);
  EXPECT_GT(Length(bake.Axes(4, 1)[2] / 2 - bake.Axes(4)[2]), 0.05);
  EXPECT_NEAR(Determinant(bake.Axes(4, 1)), -8, 1e-9);
  rig.bones[1].tip = Vector{0, 0, 0.5};
  EXPECT_EQ(Bake(SceneWithRig(rig, 3)).Checksum(), bake.Checksum());
}

TEST(Rigs, ABoneEndsAtTheMeanOfItsChildren) {
  Rig forked = Tail(1);
  forked.bones[0].keys[1].matrix = ComposeMatrix({}, Turn({0, 1, 0}, 0.5));
  forked.internal_strength = 0;
  Rig tipped = forked;
  tipped.bones[1].tip = Vector{1, 0, 1};
  forked.bones.insert(forked.bones.end(),
                      {{"left", "1", ComposeMatrix({0, 0, 2})}, {"right", "1", ComposeMatrix({2, 0, 2})}});
  EXPECT_LT(LargestDifference(Bake(SceneWithRig(forked, 1)).Frame(5)[1], Bake(SceneWithRig(tipped, 1)).Frame(5)[1]),
            1e-12);
}

TEST(Rigs, GravityIsSharedByTheInternalSprings) {
  Rig rig = Tail(1);
  rig.bones[0].keys.clear();
  rig.gravity_scale = 1;
  // The springs are 100 and the internal ones 50, so the start and end sag by s and e, where 200 s - 50 e = g and
  // 150 e - 50 s = g.
  EXPECT_NEAR(Bake(SceneWithRig(rig, 6)).Position(-1, 1).z, 1 - kG * 4 / 550, 1e-9);
  rig.bones[1].rigid = true;
  EXPECT_EQ(Bake(SceneWithRig(rig, 1)).Drift(), 0);
}

TEST(Rigs, ABonesRandomSpringDependsOnlyOnItsId) {
  Rig rig = {.bones = {{.id = "root"}},
             .internal_strength = 0,
             .gravity_scale = 1,
             .damper = 30,
             .spring_range = Range{100, 400},
             .stretchy = true};
  for (int i = 0; i < 20; ++i) rig.bones.push_back({std::to_string(i), "root"});
  const Bake bake(SceneWithRig(rig, 6));
  std::vector<double> springs;
  for (int i = 1; i <= 20; ++i) springs.push_back(-kG / bake.Position(-1, i).z);
  EXPECT_NEAR(std::ranges::min(springs), 140, 40);
  EXPECT_NEAR(std::ranges::max(springs), 360, 40);
  rig.bones = {rig.bones[7], rig.bones[0]};
  EXPECT_EQ(Bake(SceneWithRig(rig, 6)).Position(-1).z, bake.Position(-1, 7).z);
}

// The checksum is from solver revisions that had no other kind of rig. Scenes that are upgraded rely on it.
TEST(Rigs, AStretchyRigKeepsItsBits) {
  Random random(7);
  Scene scene = SceneWithRig(RandomTree(random), 2);
  scene.rigs[0].stretchy = true;
  scene.settings.fps = 29.97;
  scene.settings.from_time = -0.3;
  EXPECT_EQ(Bake(scene).Checksum(), 0xe21e3d85cae86f60U);
}

TEST(Rigs, ComeAfterTheBodiesAndCountTowardsSettled) {
  Scene scene = SceneWithRig(Tail(2), 0.6);
  scene.bodies = {Ball({}).Passive().With(&Body::id, "ball")};
  EXPECT_THAT(OutputIds(scene), testing::ElementsAre("ball", "rig/0", "rig/1", "rig/2"));
  EXPECT_THAT(Bake(scene).rest().unsettled, testing::ElementsAre(2, 3));
  scene.settings.to_time = 3;
  EXPECT_GT(Bake(scene).rest().settled_frame, 18);
}

}  // namespace
}  // namespace tumble::test
