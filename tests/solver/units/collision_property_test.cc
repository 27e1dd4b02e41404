// Checks the collision of convex shapes and meshes against brute force.
#include <algorithm>
#include <cmath>
#include <vector>

#include "solver/collision/compound_collision.h"
#include "solver/geometry/placement.h"
#include "tests/support/property.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

// The convex hull of some points, inflated by a radius.
struct Cloud {
  std::vector<Vec3> points;
  double radius = 0;
};

double GapAlong(const Cloud& a, const Cloud& b, Vec3 axis) {
  const auto height = [&](Vec3 point) { return Dot(point, axis); };
  return height(std::ranges::min(b.points, {}, height)) - height(std::ranges::max(a.points, {}, height)) - a.radius -
         b.radius;
}

// The vector between every two points of each cloud, which includes every edge.
std::vector<Vec3> Chords(const Cloud& a, const Cloud& b) {
  std::vector<Vec3> chords;
  for (const Cloud* cloud : {&a, &b}) {
    for (std::size_t i = 0; i < cloud->points.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) chords.push_back(cloud->points[i] - cloud->points[j]);
    }
  }
  return chords;
}

// The signed distance, by trying every axis that two corners, a corner and a chord, or two chords give.
double BruteForceGap(const Cloud& a, const Cloud& b) {
  double best = -kInfiniteDistance;
  const auto consider = [&](Vec3 axis) {
    if (Length(axis) > 1e-12)
      best = std::max({best, GapAlong(a, b, Normalized(axis)), GapAlong(a, b, -Normalized(axis))});
  };
  const std::vector<Vec3> chords = Chords(a, b);
  for (const Vec3& chord : chords) {
    for (const Vec3& other : chords) consider(Cross(chord, other));
  }
  consider(chords.empty() ? Vec3{1, 0, 0} : Perpendicular(NormalizedOr(chords[0], {1, 0, 0})));
  for (const Vec3& from : a.points) {
    for (const Vec3& to : b.points) {
      consider(to - from);
      for (const Vec3& chord : chords) consider(Cross(Cross(to - from, chord), chord));
    }
  }
  return best;
}

// A random sphere, capsule, box or hull under a random placement, both as a ChildShape and as a Cloud.
struct RandomShape {
  RandomShape() {
    const Mat3 linear = Linear(AnyBelow(2) == 0 ? Distorted({}, AnyRotation()) : ComposeMatrix({}, AnyRotation()));
    const int kind = AnyBelow(4);
    if (kind < 2) {
      child = {.type = kind == 0 ? ChildType::kSphere : ChildType::kCapsule, .radius = Any(0.1, 0.5)};
      child.linear[2] = linear[2] * (0.5 * kind);
      cloud = {{child.linear[2], -child.linear[2]}, child.radius};
      return;
    }
    for (const Vector& corner : BoxCorners({0.5, 0.5, 0.5})) {
      cloud.points.push_back(ToVec3(corner) + (kind == 3 ? AnyVector(0.4) : Vec3{}));
    }
    polytope = MakePolytope(cloud.points);
    child = {.type = ChildType::kPolytope,
             .linear = linear * polytope.linear,
             .origin = linear * polytope.origin,
             .polytope = &polytope};
    for (Vec3& point : cloud.points) point = linear * point;
  }
  RandomShape(const RandomShape&) = delete;
  RandomShape& operator=(const RandomShape&) = delete;

  void Move(Vec3 shift) {
    child.origin += shift;
    for (Vec3& point : cloud.points) point += shift;
  }

  Polytope polytope;
  ChildShape child;
  Cloud cloud;
};

Separation SeparateWithoutCache(const ChildShape& a, const ChildShape& b) {
  return Separate(a, b, {{0, 0, 1}, false, kInfiniteDistance, 1});
}

// Calls move(shift) to put b at a distance of `gap` from a.
template <class Move>
void MoveToGap(double gap, const ChildShape& a, const ChildShape& b, const Move& move) {
  move(NormalizedOr(AnyVector(1), {1, 0, 0}) * 5);
  const Separation far = SeparateWithoutCache(a, b);
  move(far.normal * (gap - far.distance));
}

RC_GTEST_PROP(Property, ConvexSeparationMatchesBruteForce, ()) {
  const RandomShape a;
  RandomShape b;
  MoveToGap(AnyBelow(2) == 0 ? Any(0, 1) : Any(-2e-3, 0), a.child, b.child, [&](Vec3 shift) { b.Move(shift); });
  const Separation found = SeparateWithoutCache(a.child, b.child);
  const double exact = BruteForceGap(a.cloud, b.cloud);
  RC_ASSERT(std::abs(GapAlong(a.cloud, b.cloud, found.normal) - found.distance) < 1e-6);
  RC_ASSERT(found.distance < exact + 1e-6);
  RC_ASSERT(found.distance > (exact > 1e-6 ? exact - 1e-6 : -2.001e-3));
  RC_ASSERT(std::abs(BruteForceGap(b.cloud, {{found.on_b}})) < 1e-4);
  RC_ASSERT(std::abs(BruteForceGap(a.cloud, {{found.on_b - found.normal * found.distance}})) < 1e-4);
}

RC_GTEST_PROP(Property, NoAxisSeparatesACylinderBetter, ()) {
  const ChildShape cylinder = {.type = ChildType::kCylinder,
                               .linear = Linear(Distorted({}, AnyRotation())) * Diagonal({0.5, 0.5, Any(0.05, 1)})};
  RandomShape other;
  MoveToGap(Any(1e-4, 0.5), cylinder, other.child, [&](Vec3 shift) { other.Move(shift); });
  Cloud rims;
  for (const Vector& point : Lathe({{1, -1}, {1, 1}}, 720).points) rims.points.push_back(cylinder.At(ToVec3(point)));
  const Separation found = SeparateWithoutCache(cylinder, other.child);
  RC_ASSERT(std::abs(GapAlong(rims, other.cloud, found.normal) - found.distance) < 2e-5);
  Random random(1);
  for (int step = 0; step < 88; ++step) {
    const double perturbation = std::pow(0.9, step);  // Down to 1e-4.
    RC_ASSERT(GapAlong(rims, other.cloud, Normalized(found.normal + random.InCube(perturbation))) <
              found.distance + 2e-5);
  }
}

RC_GTEST_PROP(Property, AMeshGivesTheGapOfItsNearestTriangle, ()) {
  const double roughness = Any(0, 0.5);
  const Mesh terrain = Terrain(4, 2, [&](double, double) { return roughness * Any(-1, 1); });
  const TriangleMesh mesh = MakeTriangleMesh(terrain);
  const Mat3 linear = Linear(Distorted({}, AnyRotation()));
  const CompoundShape ground =
      MakeCompoundShape({{.type = ChildType::kMesh, .linear = linear, .origin = linear * mesh.origin, .mesh = &mesh}});

  RandomShape body;
  const auto gap = [&](const auto& measure) {
    double min_gap = kInfiniteDistance;
    for (int triangle = 0; triangle < std::ssize(mesh.triangles); ++triangle)
      min_gap = std::min(min_gap, measure(triangle));
    return min_gap;
  };
  const Vec3 up = Normalized(linear[2]);
  body.Move(linear * AnyVector(1) + up * 5);
  for (int step = 0; step < 12; ++step) {
    body.Move(up * -0.7 *
              gap([&](int i) { return SeparateWithoutCache(TriangleOf(ground.children[0], i), body.child).distance; }));
  }
  const double exact = gap([&](int triangle) {
    Cloud corners;
    for (const std::uint32_t point : terrain.triangles[triangle])
      corners.points.push_back(linear * ToVec3(terrain.points[point]));
    return Length(corners.points[0] - body.child.origin) > 4 ? kInfiniteDistance : BruteForceGap(corners, body.cloud);
  });

  const CompoundShape compound = MakeCompoundShape({body.child});
  CompoundQuery query = {{{ColliderType::kCompound, ground.half, &ground},
                          {ColliderType::kCompound, compound.half, &compound},
                          kUnitMatrix,
                          kUnitMatrix}};
  query.colliders.margin = exact + 0.05;
  query.colliders.size = 1e-3;  // So small that no contact is dropped as a ghost collision.
  std::vector<MergedManifold> merged_manifolds;
  CollideCompound(query, merged_manifolds);
  RC_ASSERT(!merged_manifolds.empty());
  // Triangles are extended across valley edges, so a gap may be less than the exact one, but it must be positive.
  RC_ASSERT(merged_manifolds[0].manifold.separation > 0);
  RC_ASSERT(std::ranges::any_of(
      merged_manifolds, [&](const MergedManifold& merged) { return merged.manifold.separation < exact + 1e-6; }));
}

}  // namespace
}  // namespace tumble::test
