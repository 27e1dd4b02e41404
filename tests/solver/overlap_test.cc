#include <gmock/gmock.h>

#include <vector>

#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

TUMBLE_SEEDED_SUITE(StartOverlapped);

double PeakSpeed(const Bake& bake) {
  return bake.Max([&](int frame) { return bake.TopSpeed(frame); }, 1);
}

TEST_P(StartOverlapped, BoxesSeparateGentlyEndAtRestAndGetAWarning) {
  const std::vector<Body> boxes = {Cube({0, 0, 0.5}), Cube({Draw(0.4, 0.6), 0, 0.5})};
  for (const Scene& scene : {OnGround(boxes, 4), InSpace(boxes, 4)}) {
    const Bake bake(scene);
    EXPECT_LT(PeakSpeed(bake), 1);
    EXPECT_NEAR(Length(bake.Position(-1, 0) - bake.Position(-1, 1)), 1, 1e-3);
    EXPECT_LT(bake.TopSpeed(-1), 1e-6);
    EXPECT_THAT(bake.warnings(), ElementsAre(HasSubstr(R"("b0" and "b1" start overlapped)")));
  }
}

TEST_P(StartOverlapped, AClumpInSpaceEndsApartAndAtRest) {
  std::vector<Body> clump;
  clump.reserve(12);
  for (int i = 0; i < 12; ++i) clump.push_back(Cube(Vec3{0, 0, 50} + random().InCube(0.7), 0.5, random().Rotation()));
  const Bake bake(InSpace(clump, 10));
  EXPECT_LT(PeakSpeed(bake), 1);
  EXPECT_LT(bake.CubeOverlap(-1, 12, 0.5), 3e-3);
  EXPECT_LT(bake.TopSpeed(-1), 1e-3);
  EXPECT_EQ(bake.warnings().size(), 11);
  EXPECT_THAT(bake.warnings().back(), HasSubstr("more pairs start overlapped"));
}

TEST_P(StartOverlapped, ABoxInTheGroundIsLiftedWithoutAHop) {
  const Bake bake(OnGround({Cube({0, 0, Draw(-0.3, 0.3)})}, 3));
  EXPECT_LT(bake.Max([&](int frame) { return bake.Position(frame).z; }), 0.501);
  EXPECT_NEAR(bake.Position(-1).z, 0.5, 1e-3);
  const char* where = bake.Position(0).z < -1e-3 ? "below the ground" : "into the ground";
  EXPECT_THAT(bake.warnings(), ElementsAre(AllOf(HasSubstr(R"("b0")"), HasSubstr(where))));
}

TEST(StartOverlappedBalls, SeparateEvenFromTheSameCentre) {
  Scene scene = InSpace({Ball({}), Ball({})}, 3);
  scene.settings.freeze.enabled = true;
  const Bake bake(scene);
  EXPECT_NEAR(Length(bake.Position(-1, 0) - bake.Position(-1, 1)), 1, 1e-6);
  EXPECT_TRUE(bake.rest().settled);
}

TEST(Touching, IsNoOverlap) {
  EXPECT_THAT(Bake(OnGround({Cube({0, 0, 0.5}), Cube({0, 0, 1.5})}, 0)).warnings(), ElementsAre());
}

}  // namespace
}  // namespace tumble::test
