// Rigs whose bones keep their lengths.
#include <gmock/gmock.h>

#include <cmath>

#include "tests/solver/rig_scenes.h"
#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(BoneChains);

constexpr Vec3 kHairStep = {0, 0, -0.06};

// The head reaches 3 m/s in 0.3 s, and stops dead at 1 s.
Rig SprintingHair(Vec3 heading) {
  Rig rig = Strand(5, {}, kHairStep);
  rig.bones[0].keys = KeysAlong(1, [&](double t) { return heading * (t < 0.3 ? 5 * t * t : 3 * t - 0.45); });
  return rig;
}

TEST(BoneChains, HairSwingsAndKeepsItsLengthAtAnyFps) {
  for (const double fps : {7.0, 29.97, 240.0}) {
    for (const Vec3 heading : {Vec3{1, 0, 0}, Vec3{0.6, 0, 0.8}, Vec3{0.1, 0, -1}}) {
      Scene scene = SceneWithRig(SprintingHair(heading), 4);
      scene.settings.fps = fps;
      const Bake bake(scene);
      EXPECT_LT(LengthError(scene, bake), 1e-12);
      EXPECT_GT(bake.Max([&](int frame) { return std::abs(bake.Position(frame, 5).x - bake.Position(frame).x); }),
                0.01);
      EXPECT_LT(Length(bake.Position(-1, 5) - bake.Position(-1) - kHairStep * 4), 1e-5);
      // Each bone points at its child.
      EXPECT_LT(
          bake.Max([&](int frame) { return Length(bake.PointAt(frame, kHairStep, 2) - bake.Position(frame, 3)); }),
          1e-12);
    }
  }
}

TEST_P(BoneChains, ATreeKeepsItsLengthsInViolentMotion) {
  Scene scene = SceneWithRig(RandomTree(random()), 3);
  scene.settings.fps = 97;
  EXPECT_LT(LengthError(scene, Bake(scene)), 1e-3);
  scene.rigs[0].bones[9].rigid = false;
  const Bake bake(scene);
  EXPECT_LT(LengthError(scene, bake), 1e-10);
  for (int bone = 1; bone < 7; ++bone)
    EXPECT_NEAR(Determinant(bake.Axes(1, bone)), Determinant(bake.Axes(0, bone)), 0.05) << "mirrors and scale stay";
}

TEST_P(BoneChains, ABoneOscillatesAsADampedSpring) {
  const double frequency = Draw(6, 12);
  const double decay = Draw(1, 3);
  Rig rig = Strand(1, {}, {0, 0, 1});
  rig.bones[0].keys = {{0, kIdentity}, {0.25, ComposeMatrix({0.03, 0, 0})}};
  rig.spring = Square(frequency) + Square(decay);
  rig.damper = 2 * decay;
  const auto lag = [&](double t) {
    return t > 0 ? -0.12 * std::exp(-decay * t) * std::sin(frequency * t) / frequency : 0;
  };
  const Bake bake(SceneWithRig(rig, 3));
  EXPECT_LT(bake.Max([&](int frame) {
    return std::abs(bake.Axes(frame, 1)[2].x - (lag(bake.Time(frame)) - lag(bake.Time(frame) - 0.25)));
  }),
            1e-4);
}

// Turning the root swings the chain as a whole, which bends no joint, so the internal springs do not matter.
TEST(BoneChains, AChainRingsAtTheRootOfItsSpring) {
  Rig rig = Strand(6, {}, kHairStep);
  rig.bones[0].keys = {{0, kIdentity}, {0.2, ComposeMatrix({}, Turn(kY, 0.02))}};
  rig.spring = 64;
  rig.damper = 0;
  rig.internal_strength = 1;
  const auto lag = [](double t) { return t > 0 ? -0.1 * std::sin(8 * t) / 8 : 0; };
  const Bake bake(SceneWithRig(rig, 3));
  EXPECT_LT(bake.Max([&](int frame) {
    const double t = bake.Time(frame);
    return std::abs(bake.Axes(frame, 6)[2].x - (std::min(0.02, 0.1 * t) + lag(t) - lag(t - 0.2)));
  }),
            2e-4);
}

TEST(BoneChains, WithoutASpringABoneIsAPendulum) {
  Rig rig = Strand(1, {}, {0.5, 0, 0});
  rig.spring = rig.damper = 0;
  rig.gravity_scale = 1;
  Scene scene = SceneWithRig(rig, 2);
  const double period = 4 * std::sqrt(0.5 / kG) * 1.8540746773;  // From the horizontal, by the elliptic integral.
  scene.settings.fps = 4 / period;
  const Bake bake(scene);
  EXPECT_LT(Length(bake.Axes(1, 1)[0] - Vec3{0, 0, -1}), 6e-3);
  EXPECT_LT(Length(bake.Axes(2, 1)[0] - Vec3{-1, 0, 0}), 1e-3);
  EXPECT_LT(Length(bake.Axes(4, 1)[0] - Vec3{1, 0, 0}), 1e-3);
}

TEST(BoneChains, GravityIsSharedByTheInternalSprings) {
  Rig rig = Strand(2, {}, {1, 0, 0});
  rig.gravity_scale = 0.01;
  // The springs are 100 and the internal one 50. The ends sag by a and b, and the joint bends by b - 2a, so
  // 300 a - 100 b = g and 150 b - 100 a = g.
  const Bake bake(SceneWithRig(rig, 6));
  EXPECT_NEAR(bake.Position(-1, 2).z, -0.01 * kG / 140, 1e-8);
  EXPECT_NEAR(bake.PointAt(-1, {1, 0, 0}, 2).z, -0.01 * kG * 2 / 175, 1e-8);
}

TEST(BoneChains, AFallingChainGainsNoEnergy) {
  for (const int bones : {2, 5, 30}) {
    const Vec3 step = Vec3{0.5, 0, 0.1} / bones;
    Rig rig = Strand(bones, {}, step);
    rig.spring = rig.damper = 0;
    rig.gravity_scale = 1;
    Scene scene = SceneWithRig(rig, 10);
    scene.settings.fps = 600;
    const Bake bake(scene);
    const auto energy = [&](int frame) {
      double sum = 0;
      for (int bone = 1; bone <= bones; ++bone) {
        const Vec3 end = bake.PointAt(frame, step, bone);
        const Vec3 before = bake.PointAt(std::max(frame - 1, 0), step, bone);
        sum += LengthSquared((end - before) * 600) / 2 + kG * (end.z + before.z) / 2;
      }
      return sum / (bones * kG * 0.3);  // About the energy that the fall releases.
    };
    EXPECT_LT(bake.Max(energy), energy(0) + 0.01) << bones;
    EXPECT_GT(energy(240), energy(0) - 0.05) << bones;
  }
}

TEST(BoneChains, AnyStiffnessIsStable) {
  for (const double spring : {0.0, 1e2, 1e5, 1e8, 1e30}) {
    for (const double damper : {0.0, 1e30}) {
      Rig rig = SprintingHair({1, 0, 0});
      rig.internal_strength = 1;
      rig.spring = spring;
      rig.damper = damper;
      rig.bones[3].spring = 50;
      Scene scene = SceneWithRig(rig, 5);
      scene.settings.fps = 200;
      const Bake bake(scene);
      EXPECT_LT(LengthError(scene, bake), 1e-12);
      // Five equal masses had 3 m/s each, so none can have more than all of that energy.
      EXPECT_LT(bake.Max([&](int frame) { return bake.TopSpeed(frame); }, 201), 3 * std::sqrt(5)) << spring;
      if (spring < 1e8 && damper == 0) continue;
      EXPECT_LT(
          bake.Max([&](int frame) { return Length(bake.Position(frame, 5) - bake.Position(frame) - kHairStep * 4); }),
          1e-3)
          << spring << " " << damper;
    }
  }
}

TEST(BoneChains, SteadyMotionDoesNotLag) {
  Rig rig = Strand(5, {}, kHairStep);
  rig.bones[0].keys = {{-1, ComposeMatrix({-30, 0, 10})}, {2, ComposeMatrix({60, 0, -20})}};
  const Bake bake(SceneWithRig(rig, 1));
  EXPECT_LT(bake.ErrorFrom([](double t) { return Vec3{30, 0, -10} * t + kHairStep * 4; }, 5), 1e-10);
}

TEST_P(BoneChains, TheMotionIsTheSameAtAnyFpsAndSubsteps) {
  Scene scene = SceneWithRig(RandomTree(random()), 1);
  const Bake usual(scene);
  scene.settings.fps = 7;
  scene.settings.substeps = 33;
  EXPECT_EQ(Bake(scene).Frame(7), usual.Frame(30));
}

TEST(BoneChains, AForkCarriesItsChildrenAsOnePiece) {
  Rig rig = SprintingHair({1, 0, 0});
  rig.bones.push_back({"6", "2", ComposeMatrix({0, 0.05, -0.1})});
  rig.bones.push_back({"7", "6", ComposeMatrix({0, 0.1, -0.1})});
  const Bake bake(SceneWithRig(rig, 4));
  EXPECT_GT(Length(bake.Axes(8, 2)[2] - kZ), 0.1);
  EXPECT_LT(
      bake.Max([&](int frame) { return Length(bake.PointAt(frame, {0, 0.05, -0.04}, 2) - bake.Position(frame, 6)); }),
      1e-12);
  EXPECT_LT(Length(bake.Axes(-1, 2)[0] - Vec3{1, 0, 0}), 1e-4);
  EXPECT_TRUE(bake.rest().settled);
}

TEST(BoneChains, ABoneOfNoLengthDoesNotTurn) {
  Rig rig = SprintingHair({1, 0, 0});
  rig.bones[3].matrix = ComposeMatrix({1e-9, 0, -0.06});
  const Bake bake(SceneWithRig(rig, 2));
  EXPECT_EQ(bake.Max([&](int frame) { return Length(bake.Axes(frame, 2)[2] - kZ); }), 0);
  EXPECT_GT(Length(bake.Axes(8, 1)[2] - kZ), 0.1);
}

TEST(BoneChains, ASwungBoneDoesNotTwist) {
  Rig rig = Strand(1, {}, kHairStep);
  rig.bones[0].keys = KeysAlong(2, [](double t) { return Vec3{std::cos(9 * t) - 1, std::sin(9 * t), 0} * 0.03; });
  const Bake bake(SceneWithRig(rig, 2));
  EXPECT_GT(Length(bake.Axes(-1, 1)[2] - kZ), 0.3);
  EXPECT_LT(bake.Max([&](int frame) { return std::abs(bake.Axes(frame, 1)[0].y - bake.Axes(frame, 1)[1].x); }), 1e-3);
}

TEST(BoneChains, BetweenRigidBonesOnlySlackCanSwing) {
  for (const double sag : {0.0, 0.05}) {
    Rig rig = Strand(8, {}, {0, 0.06, 0});
    for (int i = 1; i <= 7; ++i) rig.bones[i].matrix[14] = -sag * (3 - std::abs(i - 4));
    rig.bones[7].rigid = true;
    rig.bones[0].keys = SprintingHair({1, 0, 0}).bones[0].keys;
    rig.gravity_scale = 1;
    Scene scene = SceneWithRig(rig, 4);
    scene.settings.fps = 97;
    const Bake bake(scene);
    EXPECT_LT(LengthError(scene, bake), 1e-3);
    EXPECT_LT(
        bake.Max([&](int frame) { return Length(bake.Position(frame, 7) - bake.Position(frame) - Vec3{0, 0.36, 0}); }),
        1e-12);
    const double swing =
        bake.Max([&](int frame) { return std::abs(bake.Position(frame, 4).x - bake.Position(frame).x); });
    EXPECT_TRUE(sag > 0 ? swing > 0.05 : swing < 3e-3) << swing;
    EXPECT_TRUE(bake.rest().settled) << sag;
  }
}

TEST(BoneChains, RecoverFromAJumpInTheKeys) {
  for (const bool pinned : {false, true}) {
    Rig rig = Strand(8, {}, kHairStep);
    rig.bones[3].matrix[13] = 0.05;
    rig.bones[6].rigid = pinned;
    rig.bones[0].keys = {{0.5, kIdentity}, {0.5001, ComposeMatrix({100, 20, 3}, Turn({1, 2, 3}, 3))}};
    Scene scene = SceneWithRig(rig, 6);
    scene.settings.fps = 997;
    const Bake bake(scene);
    EXPECT_LT(LengthError(scene, bake), 1e-3);
    EXPECT_TRUE(bake.rest().settled) << pinned;
  }
}

TEST(BoneChains, CountTowardsSettled) {
  Scene scene = SceneWithRig(SprintingHair({1, 0, 0}), 1.3);
  EXPECT_THAT(Bake(scene).rest().unsettled, testing::ElementsAre(1, 2, 3, 4, 5));
  scene.settings.to_time = 4;
  EXPECT_GT(Bake(scene).rest().settled_frame, 45);
}

}  // namespace
}  // namespace tumble::test
