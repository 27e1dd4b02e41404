#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TUMBLE_SEEDED_SUITE(Shapes);

constexpr Quaternion kOnItsSide = {1, 0, 0, 1};

double LowestOf(const std::vector<Vector>& points, const Bake& bake) {
  const auto height = [&](const Vector& point) { return bake.PointAt(-1, ToVec3(point)).z; };
  return height(std::ranges::min(points, {}, height));
}

TEST_P(Shapes, ACylinderRollsSmoothlyOnAnyFloor) {
  const double slope = Draw(5, 15) * kDegree;
  for (const Shape& floor :
       std::vector<Shape>{Bounds{{-9, -9, -1}, {9, 9, 0}}, FlatMesh(30, 9), Hull{FlatMesh(2, 9).points}}) {
    Scene scene = OnSlope(Placed(Cylinder{0.5, 0.4}, {0, 0, 0.5}, kOnItsSide), 2, slope, 0);
    scene.settings.ground.enabled = false;
    scene.bodies.push_back(Placed(floor, {}).Passive().With(&Body::id, "floor"));
    const Bake bake(scene);
    EXPECT_NEAR(bake.Acceleration() / (2.0 / 3 * kG * std::sin(slope)), 1, 1e-3) << floor.index();
    EXPECT_LT(bake.Max([&](int frame) { return std::abs(bake.Position(frame).z - 0.5); }), 2e-4) << floor.index();
  }
}

TEST_P(Shapes, ACapsuleLiesDown) {
  const Bake bake(OnGround({Placed(Capsule{0.2, 0.6}, {0, 0, 2}, Turn({1, 0, 0}, Draw(0.4, 1)))}, 5));
  EXPECT_NEAR(bake.Position(-1).z, 0.2, 2e-4);
}

TEST_P(Shapes, TowersOfHullsCylindersAndMeshesStand) {
  Hull cloud = {BoxCorners({0.5, 0.5, 0.5})};
  for (int i = 0; i < 40; ++i) {
    Vec3 point = random().InCube(0.5);
    if (i % 2 == 0) point[i % 3] = 0.5;
    cloud.points.insert(cloud.points.end(), {ToVector(point), cloud.points[i % 8]});
  }
  for (const Shape& shape : std::vector<Shape>{cloud, Cylinder{0.5, 0.5}, BoxMesh({0.5, 0.5, 0.5})}) {
    std::vector<Body> tower = Tower(10, 1, random());
    for (Body& body : tower) body.shape = shape;
    EXPECT_LT(Bake(OnGround(tower, 5)).Drift(), 0.01) << shape.index();
  }
}

TEST(Shapes, LogsCarryALog) {
  for (const Shape& log : std::vector<Shape>{Cylinder{0.2, 1}, Capsule{0.2, 1}}) {
    const auto at = [&](double x, double z) { return Placed(log, {x, 0, z}, kOnItsSide).Friction(0.8); };
    EXPECT_LT(Bake(OnGround({at(-0.21, 0.2), at(0.21, 0.2), at(0, 0.5405)}, 5)).Drift(), 1e-3);
  }
}

TEST_P(Shapes, AHullOfAnyCloudComesToRestOnItsLowestPoint) {
  Hull dense;
  for (int i = 0; i < 3000; ++i)
    dense.points.push_back(ToVector(ClampLength(Scale(random().InCube(0.6), {1, 0.7, 0.3}), 0.5)));
  const Hull flat = {{{0, 0, 0}, {0.5, 0, 0.5}, {0, 0.5, 0.5}, {0.25, 0.25, 0.5}}};
  const Hull line = {{{0, 0, 0}, {0.1, 0.2, 0.3}, {0.2, 0.4, 0.6}}};
  for (const Hull& hull : {Rock(0.3, random()), dense, flat, line, Hull{{{0.1, 0, 0}}}}) {
    const Bake bake(OnGround({BodyBuilder(hull, Distorted({0, 0, 1.5}, random().Rotation()))}, 8));
    EXPECT_NEAR(LowestOf(hull.points, bake), 0, 2e-4) << hull.points.size();
    // A single point may go on spinning on the spot, which swings the body's origin round it.
    const Vec3 corner = ToVec3(hull.points[0]);
    EXPECT_LT(Length(bake.PointAt(-1, corner) - bake.PointAt(-2, corner)) / bake.Time(1), 0.02) << hull.points.size();
  }
}

TEST_P(Shapes, TheOrderOfAHullsPointsDoesNotMatter) {
  const Hull rock = Rock(0.3, random());
  Hull other = {{rock.points.rbegin(), rock.points.rend()}};
  other.points.push_back(rock.points[0]);
  const Quaternion rotation = random().Rotation();
  const Bake bake(OnGround({Placed(rock, {0, 0, 1}, rotation)}, 1));
  EXPECT_LT(LargestDifference(bake.Frame(-1)[0], Bake(OnGround({Placed(other, {0, 0, 1}, rotation)}, 1)).Frame(-1)[0]),
            1e-6);
}

TEST(Shapes, ARefBakesAsTheShapeThatItNames) {
  Scene named = OnGround({Placed(Ref{"outer"}, {0, 0, 1}, {1, 2, 3, 4})}, 1);
  Scene plain = named;
  for (const Shape& shape : std::vector<Shape>{Box{{0.1, 0.2, 0.3}}, Table()}) {
    named.shapes = {{"outer", Ref{"inner"}}, {"inner", shape}};
    plain.bodies[0].shape = shape;
    EXPECT_EQ(Bake(named).Checksum(), Bake(plain).Checksum());
  }
}

TEST(Shapes, AnOvalCylinderAndAStretchedCapsuleAreExact) {
  const Bake oval(OnGround({BodyBuilder(Cylinder{0.5, 0.5}, ComposeMatrix({0, 0, 0.3}, kOnItsSide, {1, -0.5, 1}))}, 1));
  EXPECT_THAT(oval.warnings(), IsEmpty());
  EXPECT_NEAR(oval.Position(-1).z, 0.25, 1e-4);
  // On its side the capsule shows its flattened section, and on end its stretched cap.
  const Capsule capsule = {0.2, 0.3};
  const Bake flat(OnGround({BodyBuilder(capsule, ComposeMatrix({0, 0, 0.3}, kOnItsSide, {1, 0.5, 2}))}, 1));
  EXPECT_THAT(flat.warnings(), IsEmpty());
  EXPECT_NEAR(flat.Position(-1).z, 0.1, 1e-4);
  BodyBuilder upright(capsule, ComposeMatrix({0, 0, 1.1}, kUpright, {1, 1, 2}));
  upright.lock.rotation = {true, true, true};
  EXPECT_NEAR(Bake(OnGround({upright}, 1)).Position(-1).z, 1, 1e-4);
}

TEST_P(Shapes, FlatPolygonsStackEdgeToEdgeInALockedPlane) {
  std::vector<Body> polygons;
  for (int i = 0; i < 5; ++i) {
    const PointMasses trapezium = {{{-0.5, 0, 0}, {0.5, 0, 0}, {0.4, 0, 0.3}, {-0.4, 0, 0.3}}, {1, 1, Draw(1, 2), 1}};
    polygons.push_back(Placed(trapezium, {Draw(-0.05, 0.05), 0, 0.1 + 0.4 * i}).With(&Body::lock, kInXzPlane));
  }
  const Bake bake(OnGround(polygons, 3));
  for (int i = 0; i < 5; ++i) EXPECT_NEAR(bake.Position(-1, i).z, 0.3 * i, 2e-3);
  EXPECT_TRUE(bake.rest().settled);
}

TEST(Compounds, APartHasItsOwnMaterial) {
  Compound sledge = {{{Box{{0.5, 0.5, 0.1}}}, {Box{{0.5, 0.5, 0.1}}, ComposeMatrix({0, 0, 0.2})}}};
  sledge.parts[0].friction = 0.1;
  const Bake upright(OnGround({Placed(sledge, {0, 0, 0.1}).Moving({2, 0, 0})}, 3));
  const Bake overturned(OnGround({Placed(sledge, {0, 0, 0.3}, {1, 0, 0, 0}).Moving({2, 0, 0})}, 3));
  EXPECT_NEAR(upright.Position(-1).x * 0.1 * kG / 2, 1, 0.01);
  EXPECT_NEAR(overturned.Position(-1).x * 0.5 * kG / 2, 1, 0.01);
}

TEST(Compounds, APartHasItsOwnLayers) {
  Compound shelves = {{{Box{{1, 1, 0.1}}, ComposeMatrix({0, 0, 2})}, {Box{{1, 1, 0.1}}, ComposeMatrix({0, 0, 1})}}};
  shelves.parts[0].collides_with = {"red"};
  const auto ball = [](double x, const char* layer) { return Ball({x, 0, 3}, 0.1).With(&Body::layers, {layer}); };
  const Bake bake(OnGround({ball(-0.5, "red"), ball(0, "blue"), ball(0.5, "green"),
                            Placed(shelves, {}).Passive().With(&Body::collides_with, {"blue"})},
                           2));
  EXPECT_NEAR(bake.Position(-1, 0).z, 2.2, 1e-3);
  EXPECT_NEAR(bake.Position(-1, 1).z, 1.2, 1e-3);
  EXPECT_NEAR(bake.Position(-1, 2).z, 0.1, 1e-3);
}

TEST_P(Shapes, ALineAndAPointBounceAsOtherBodiesDo) {
  for (const Hull& hull : {Hull{{{0, 0, -0.2}, {0, 0, 0.2}}}, Hull{{{0, 0, 0}}}}) {
    const Bake bake(OnGround({Placed(hull, {0, 0, 1}, random().Rotation()).Bounce(0.8).Moving({2, 1, 0})}, 3));
    EXPECT_LT(bake.Max([&](int frame) { return bake.TopSpeed(frame); }, 1), 5);
  }
}

}  // namespace
}  // namespace tumble::test
