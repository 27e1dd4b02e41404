#include <gmock/gmock.h>

#include <vector>

#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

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

TEST_P(StartOverlapped, WhatIsScatteredOnAnOpenMeshIsLiftedOntoIt) {
  const auto height = [](double x, double y) { return 0.2 * std::sin(x) * std::cos(y); };
  std::vector<Body> bodies = {Placed(Terrain(60, 6, height), {}).Passive()};
  for (int i = 0; i < 36; ++i) {
    const Vec3 place = Vec3{i % 6 - 2.5, (i - i % 6) / 6.0 - 2.5, 0} + random().InCube(0.1);
    const Shape shape = i % 3 == 0   ? Shape(Sphere{0.15})
                        : i % 3 == 1 ? Shape(Box{{0.2, 0.1, 0.1}})
                                     : Rock(0.2, random());
    bodies.push_back(
        Placed(shape, {place.x, place.y, height(place.x, place.y) + Draw(-0.02, 0.02)}, random().Rotation()));
  }
  const Bake bake(WithoutGround(bodies, 1));
  for (int body = 1; body < bake.bodies(); ++body) {
    const Vec3 end = bake.Position(-1, body);
    EXPECT_GT(end.z, height(end.x, end.y)) << body;
  }
  EXPECT_TRUE(bake.report().pass_throughs.empty());
}

TEST(StartOverlappedBalls, DropOutOfAnOpenMeshThatTheyOnlyPokeThrough) {
  const Bake bake(OnGround({Ball({0, 0, 2.6}), Placed(FlatMesh(4, 2), {0, 0, 3}).Passive()}, 2));
  EXPECT_NEAR(bake.Position(-1).z, 0.5, 2e-3);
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
