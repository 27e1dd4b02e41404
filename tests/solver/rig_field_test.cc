// Fields on bones. Each test runs on a rig that keeps its lengths, and on a stretchy one.
#include <gtest/gtest.h>

#include <cmath>

#include "tests/solver/rig_scenes.h"

namespace tumble::test {
namespace {

class BonesInFields : public testing::TestWithParam<bool> {
 protected:
  // One bone that hangs 10 m down to the origin, so that its end moves almost in a plane.
  static Scene Hanging(double seconds) {
    Rig rig = Strand(1, {0, 0, 10}, {0, 0, -10});
    rig.stretchy = GetParam();
    rig.internal_strength = 0;
    return SceneWithRig(rig, seconds);
  }

  static Vec3 EndAt(const Bake& bake, int frame) { return bake.PointAt(frame, {0, 0, -10}, 1); }
};
INSTANTIATE_TEST_SUITE_P(Stretchy, BonesInFields, testing::Bool());

TEST_P(BonesInFields, WindLeansABoneWhileItBlows) {
  Scene scene = Hanging(9);
  scene.fields = {{.wind = Wind{{4, 0, 0}, 2}, .start = 1, .duration = 4}};
  const Bake bake(scene);
  EXPECT_EQ(bake.Frame(30), bake.Frame(0));
  EXPECT_NEAR(EndAt(bake, 150).x, 4.0 * 2 / 100, 1e-5);
  EXPECT_NEAR(EndAt(bake, -1).x, 0, 1e-8);
}

TEST_P(BonesInFields, AFieldThatActsByChargeIsAnAcceleration) {
  Scene scene = Hanging(5);
  scene.fields = {{.uniform = Vector{8, 0, 0}, .by_charge = true}};
  EXPECT_NEAR(EndAt(Bake(scene), -1).x, 8.0 / 100, 1e-5);
}

TEST_P(BonesInFields, StillAirDragsOnAMovingRig) {
  Scene scene = Hanging(4);
  scene.rigs[0].bones[0].keys = {{0, ComposeMatrix({0, 0, 10})}, {5, ComposeMatrix({15, 0, 10})}};
  scene.fields = {{.wind = Wind{{}, 2}}};
  EXPECT_NEAR(EndAt(Bake(scene), -1).x, 12 - 3.0 * 2 / 100, 1e-5);
}

TEST_P(BonesInFields, AnyDragIsStable) {
  Scene scene = Hanging(1);
  scene.fields = {{.wind = Wind{{0.1, 0, 0}, 1e12}}};
  EXPECT_NEAR(EndAt(Bake(scene), -1).x, 0.1, 2e-4);
}

TEST_P(BonesInFields, ABlastGivesAFreeBoneTheSpeedOfABody) {
  for (const Falloff falloff : {Falloff::kLinear, Falloff::kConstant, Falloff::kInverseSquare}) {
    Scene scene = Hanging(1);
    scene.rigs[0].spring = scene.rigs[0].damper = 0;
    const Radial radial = {{-2, 0, 0}, 200, falloff == Falloff::kInverseSquare ? 1 : 3, falloff};
    scene.fields = {{.radial = radial, .start = 0.1003, .duration = 0.0005}};  // Shorter than a step.
    Scene with_body = InSpace({Ball({})}, 1);
    with_body.fields = scene.fields;
    const double expected = Bake(with_body).Position(-1).x;
    EXPECT_GT(expected, 0.02);
    EXPECT_NEAR(EndAt(Bake(scene), -1).x, expected, 3e-3 * expected);
  }
}

TEST_P(BonesInFields, ForcesAndFieldsForChargesDoNothing) {
  Scene scene = Hanging(1);
  scene.fields = {{.electric = Vector{9, 0, 0}}, {.magnetic = Vector{0, 9, 0}}};
  scene.forces = {{.acceleration = Vector{9, 0, 0}}};
  const Bake bake(scene);
  EXPECT_EQ(bake.Frame(-1), bake.Frame(0));
}

TEST_P(BonesInFields, ABakeWaitsForALateGust) {
  Scene scene = Hanging(20);
  scene.settings.until_settled = true;
  scene.fields = {{.wind = Wind{{20, 0, 0}, 2}, .start = 3, .duration = 1}};
  const Bake bake(scene);
  EXPECT_GT(bake.rest().settled_frame, 4.5 * 30);
  EXPECT_LT(bake.frames(), 7 * 30);
}

}  // namespace
}  // namespace tumble::test
