#include "solver/collision/narrow_phase.h"

#include <algorithm>

#include "solver/collision/box_box.h"

namespace tumble {
namespace {

// b is the sphere. `distance` is from a's surface to its centre.
Manifold SphereManifold(const CollisionQuery& query, Vec3 normal, double distance) {
  const double radius = query.b.half.x;
  const double gap = distance - radius;
  return {normal, gap, gap <= query.margin ? 1 : 0, {{{normal * -radius, gap}}}};
}

Manifold CollideSpheres(const CollisionQuery& query) {
  const double distance = Length(query.offset);
  const Vec3 normal = distance > 0 ? query.offset * (1 / distance) : Vec3{1, 0, 0};
  return SphereManifold(query, normal, distance - query.a.half.x);
}

Manifold CollideBoxSphere(const CollisionQuery& query) {
  const Vec3 centre = TransposeTimes(query.axes_a, query.offset);
  const Vec3 beyond = Abs(centre) - query.a.half;
  Vec3 outside{};
  for (int i = 0; i < 3; ++i) outside[i] = SignOf(centre[i]) * std::max(beyond[i], 0.0);
  const double distance = Length(outside);
  if (distance > 0) return SphereManifold(query, query.axes_a * (outside / distance), distance);
  const int face = LargestAxis(beyond);
  return SphereManifold(query, query.axes_a[face] * SignOf(centre[face]), beyond[face]);
}

Manifold CollidePlaneBox(const CollisionQuery& query) {
  Manifold manifold;
  manifold.normal = query.axes_a[2];
  const Vec3& half = query.b.half;
  const Vec3 up = TransposeTimes(query.axes_b, manifold.normal);
  const double height = Dot(query.offset, manifold.normal);
  manifold.separation = height - Dot(Abs(up), half);

  const int down = LargestAxis(Abs(up));
  const Vec3 centre = query.axes_b[down] * (-SignOf(up[down]) * half[down]);
  const Vec3 u = query.axes_b[(down + 1) % 3] * half[(down + 1) % 3];
  const Vec3 v = query.axes_b[(down + 2) % 3] * half[(down + 2) % 3];
  for (const Vec3& corner : {centre + u + v, centre - u - v, centre + u - v, centre - u + v}) {
    const double gap = height + Dot(corner, manifold.normal);
    if (gap <= query.margin) manifold.points[manifold.count++] = {corner, gap};
  }
  return manifold;
}

}  // namespace

Manifold Collide(const CollisionQuery& query) {
  TUMBLE_ASSERT(query.a.type <= query.b.type);
  TUMBLE_ASSERT(query.b.type == ColliderType::kBox || query.b.type == ColliderType::kSphere);
  if (query.a.type == ColliderType::kSphere) return CollideSpheres(query);
  if (query.a.type == ColliderType::kPlane) {
    if (query.b.type == ColliderType::kBox) return CollidePlaneBox(query);
    return SphereManifold(query, query.axes_a[2], Dot(query.offset, query.axes_a[2]));
  }
  if (query.b.type == ColliderType::kSphere) return CollideBoxSphere(query);
  Manifold manifold;
  CollideBoxes({&query, 1}, {&manifold, 1});
  return manifold;
}

Vec3 MakeSpeculative(CollisionQuery& query, double rotation_travel, Manifold& manifold) {
  if (query.a.type == ColliderType::kPlane) return {};
  const double tolerance = ImpactTolerance(query.b.type == ColliderType::kSphere, query.size);
  const Vec3 advanced = AdvanceConservatively(
      query.offset, query.approach, rotation_travel, tolerance, [&] { return Collide(query); }, manifold);
  if (LengthSquared(advanced) == 0) return {};
  const double advanced_gap = -Dot(advanced, manifold.normal);
  manifold.separation += advanced_gap;
  for (int i = 0; i < manifold.count; ++i) manifold.points[i].gap += advanced_gap;
  return advanced;
}

}  // namespace tumble
