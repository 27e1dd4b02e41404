// A closed mesh that faces outwards is solid.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(SolidMesh, MovesOutWhatStartsInsideItByTheShortestWay) {
  for (const Shape& shape : std::vector<Shape>{Sphere{0.1}, BoxMesh({0.1, 0.1, 0.1}), Box{{0.1, 0.1, 0.1}}}) {
    for (const double mirror : {1.0, -1.0}) {
      const BodyBuilder block =
          BodyBuilder(BoxMesh({1, 1, 1}), ComposeMatrix({0, 0, 1}, kUpright, {mirror, 1, 1})).Passive();
      const Bake bake(OnGround({Placed(shape, {0.2, 0, 1.5}), block}, 2));
      EXPECT_THAT(bake.warnings(), ElementsAre(HasSubstr(R"(inside the solid mesh of "b1")")));
      EXPECT_NEAR(bake.report().deepest_overlap.value().depth, 0.6, 1e-3);
      EXPECT_LT(Length(bake.Position(-1) - Vec3{0.2, 0, 2.1}), 1e-3) << shape.index();
      EXPECT_LT(bake.Max([&](int frame) { return bake.Position(frame).z; }), 2.102);
      EXPECT_TRUE(bake.report().pass_throughs.empty());
    }
  }
}

TEST(SolidMesh, HoldsWhatIsBuriedInASlopeUntilItIsOut) {
  const Body slope = Placed(BoxMesh({9, 9, 1}), {}, Turn(kY, 0.7)).Passive();
  const Vec3 normal = {std::sin(0.7), 0, std::cos(0.7)};
  for (const Shape& shape : std::vector<Shape>{Sphere{0.5}, Hull{BoxCorners({0.4, 0.4, 0.4})}}) {
    const Bake bake(WithoutGround({slope, Placed(shape, normal).Friction(0)}, 0.8));
    EXPECT_LT(Length(bake.Position(-1, 1) - normal * 1.4), 0.02) << shape.index();
  }
}

TEST(SolidMesh, IsAContainerIfItFacesInwardsOrHasACavity) {
  Mesh hollow = BoxMesh({1, 1, 1});
  const Mesh cavity = InsideOut(BoxMesh({0.8, 0.8, 0.8}));
  hollow.points.insert(hollow.points.end(), cavity.points.begin(), cavity.points.end());
  for (const auto& [a, b, c] : cavity.triangles) hollow.triangles.push_back({a + 8, b + 8, c + 8});
  for (const Mesh& mesh : {cavity, hollow}) {
    const Bake bake(WithoutGround({Ball({}, 0.1), Placed(mesh, {}).Passive()}, 2));
    EXPECT_TRUE(bake.warnings().empty());
    EXPECT_NEAR(bake.Position(-1).z, -0.7, 1e-4);
  }
}

TEST(SolidMesh, ReportsTheRealDepthOfMeshesWithCoplanarFaces) {
  const Mesh cube = BoxMesh({0.5, 0.5, 0.5});
  const Bake bake(InSpace({Placed(cube, {0.4, 0, 0}), Placed(cube, {}).Passive()}, 2));
  EXPECT_NEAR(bake.report().deepest_overlap.value().depth, 0.6, 1e-3);
  EXPECT_LT(Length(bake.Position(-1) - Vec3{1, 0, 0}), 2e-3);
}

TEST(SolidMesh, PartsTwoRingsThatStartInEachOther) {
  const Bake bake(InSpace({Placed(Ring(0.5, 0.2), {0, 0, 0.1}), Placed(Ring(0.5, 0.2), {})}, 1));
  EXPECT_NEAR(bake.report().deepest_overlap.value().depth, 0.3, 0.02);
  EXPECT_GT(bake.Position(-1, 0).z - bake.Position(-1, 1).z, 0.37);
  EXPECT_LT(bake.TopSpeed(-1), 1e-3);
}

}  // namespace
}  // namespace tumble::test
