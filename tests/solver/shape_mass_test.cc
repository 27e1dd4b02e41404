#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

using std::numbers::pi;

struct Expected {
  double mass;
  Vec3 centre;  // In world space, as is the inertia.
  Mat3 inertia;
};

// Measures a body's mass, centre of mass and inertia from its response to small impulses.
void ExpectMass(const Body& body, const Expected& expected, double tolerance = 1e-6) {
  constexpr double kSpin = 1e-7;
  Scene scene = InSpace({body}, 1.0 / 30);
  scene.impulses = {{.body = "b0", .impulse = Vector{expected.mass, 0, 0}}};
  EXPECT_NEAR(Bake(scene).Velocity(1).x, 1, tolerance);
  for (const Vec3& axis : kUnitMatrix.columns) {
    scene.impulses = {{.body = "b0", .angular_impulse = ToVector(expected.inertia * axis * kSpin)}};
    const Bake bake(scene);
    const Mat3 inwards = Inverse(bake.Axes(0));
    const Vec3 across = Perpendicular(axis);
    for (const Vec3& arm : {Vec3{}, across, Cross(axis, across)}) {
      const Vec3 local = inwards * (expected.centre + arm - bake.Position(0));
      const Vec3 velocity = (bake.PointAt(1, local) - bake.PointAt(0, local)) * (30 / kSpin);
      EXPECT_LT(Length(velocity - Cross(axis, arm)), 10 * tolerance);
    }
  }
}

// The inertia tensor of a mass whose positions have the covariance matrix `variance`.
Mat3 Inertia(double mass, const Mat3& variance) {
  return (Diagonal(Replicate(variance[0].x + variance[1].y + variance[2].z)) + variance * -1) * mass;
}

TEST(ShapeMass, OfACylinderAndACapsule) {
  const double tube = pi * 0.09 * 1.0 * 500;
  const double across = tube * (3 * 0.09 + 1.0) / 12;
  ExpectMass(Placed(Cylinder{0.3, 0.5}, {}).With(&Body::density, 500),
             {tube, {}, Diagonal({across, across, tube * 0.09 / 2})});
  const double ends = 4 * pi / 3 * 0.027 * 500;
  const double whole = across + ends * (0.4 * 0.09 + 0.25 + 0.375 * 0.3 * 1.0);
  ExpectMass(Placed(Capsule{0.3, 0.5}, {}).With(&Body::density, 500),
             {tube + ends, {}, Diagonal({whole, whole, (tube / 2 + 0.4 * ends) * 0.09})});
}

TEST(ShapeMass, OfASolidUnderAScaledMirroredAndShearedPlacement) {
  const Vec3 half = {0.2, 0.3, 0.4};
  const Matrix placement = Distorted({1, 2, 3}, {1, 2, 3, 4});
  const Mat3 sides = Linear(placement) * Diagonal(half);
  const double mass = 8 * std::abs(Determinant(sides)) * 700;
  Mesh inside_out = BoxMesh(half);
  for (auto& triangle : inside_out.triangles) std::swap(triangle[0], triangle[1]);
  const Compound halves = {
      {{Box{{0.1, 0.3, 0.4}}, ComposeMatrix({0.1, 0, 0})}, {Bounds{{-0.2, -0.3, -0.4}, {0, 0.3, 0.4}}}}};
  for (const Shape& shape : std::vector<Shape>{Hull{BoxCorners(half)}, BoxMesh(half), inside_out, halves}) {
    SCOPED_TRACE(shape.index());
    ExpectMass(BodyBuilder(shape, placement).With(&Body::density, 700),
               {mass, {1, 2, 3}, Inertia(mass, sides * Transposed(sides) * (1.0 / 3))});
  }
}

TEST(ShapeMass, OfAnOpenMeshIsOnItsSurface) {
  ExpectMass(Placed(FlatMesh(3, 1), {}).Mass(6), {6, {}, Diagonal({2, 2, 4})});
}

TEST(ShapeMass, OfPointMassesIsAtThePoints) {
  const PointMasses frame = {{{0, 0, 0}, {3, 0, 0}, {0, 3, 0}, {9, 9, 9}}, {1, 1, 1, 0}};
  const Mat3 variance = {{Vec3{2, -1, 0}, Vec3{-1, 2, 0}, Vec3{}}};
  ExpectMass(Placed(frame, {}), {3, {1, 1, 0}, Inertia(3, variance)});
  ExpectMass(Placed(frame, {}).Mass(12), {12, {1, 1, 0}, Inertia(12, variance)});
}

TEST(ShapeMass, OfACompoundFollowsItsParts) {
  Compound pair = {{{Box{{0.5, 0.5, 0.5}}}, {Box{{0.5, 0.5, 0.5}}, ComposeMatrix({4, 0, 0})}}};
  const auto of = [](double first, double second) {
    const double mass = first + second;
    return Expected{mass,
                    {4 * second / mass, 0, 0},
                    Inertia(mass, Diagonal(Replicate(1.0 / 12) + Vec3{16 * first * second / Square(mass), 0, 0}))};
  };
  ExpectMass(Placed(pair, {}), of(0.5, 0.5));
  pair.parts[1].mass = 3;
  ExpectMass(Placed(pair, {}), of(1, 3));
  ExpectMass(Placed(pair, {}).Mass(8), of(2, 6));
  ExpectMass(Placed(pair, {}).With(&Body::density, 5), of(5, 3));
  pair.parts[0].density = 0;
  ExpectMass(Placed(Compound{{{pair}}}, {}), of(0, 3));
}

TEST(ShapeMass, MayBeOverridden) {
  const BodyBuilder bowl =
      BodyBuilder(Bowl(1), ComposeMatrix({}, {0, 0, 1, 1}, {-2, 1, 1})).With(&Body::center_of_mass, Vector{0.1, 0, 0});
  ExpectMass(BodyBuilder(bowl).With(&Body::inertia, Tensor{1, 0, 0, 0, 2, 0, 0, 0, 2.5}),
             {1, {0, -0.2, 0}, Diagonal({2, 1, 2.5})});
}

TEST(ShapeMass, OfAStretchedOpenMeshIsOnItsStretchedSurface) {
  const Mesh corner = {{{0, 0, 0}, {0, 1, 0}, {1, 0, 0}, {0, 0, 1}}, {{0, 1, 2}, {0, 1, 3}}};
  Scene scene = InSpace({BodyBuilder(corner, ComposeMatrix({}, kUpright, {9, 1, 1})).Spinning({0, 0, 1})}, 1);
  const Bake bake(scene);
  const Vec3 centre = {0.9 / 3, 1.0 / 3, 0.1 / 3};
  EXPECT_LT(Length(bake.PointAt(-1, centre) - bake.PointAt(0, centre)), 1e-9);
}

TEST(ShapeMass, PointMassesOnOneLineLandAndGetAWarning) {
  const PointMasses frame = {BoxCorners({0.4, 0.4, 0.4}), {1, 0, 0, 0, 0, 0, 0, 1}};
  const Bake bake(OnGround({Placed(frame, {0, 0, 1.5}, {1, 2, 3, 4})}, 3));
  EXPECT_LT(bake.Max([&](int frame_index) { return bake.TopSpeed(frame_index); }, 1), 5);
  EXPECT_GT(bake.Position(-1).z, 0.398);
  EXPECT_THAT(bake.warnings(), testing::ElementsAre(testing::HasSubstr("on one line")));
}

}  // namespace
}  // namespace tumble::test
