#include "solver/collision/narrow_phase.h"

#include <algorithm>
#include <array>

#include "solver/collision/advance.h"
#include "solver/collision/box_box.h"

namespace tumble {
namespace {

// `distance` is from a's surface to the sphere's centre.
Manifold SphereManifold(const CollisionQuery& query, Vec3 normal, double distance) {
  const double radius = query.b.half.x;
  Manifold manifold;
  manifold.normal = normal;
  manifold.separation = distance - radius;
  manifold.points[0] = {normal * -radius, manifold.separation};
  manifold.count = manifold.separation <= query.margin ? 1 : 0;
  return manifold;
}

Manifold CollidePlaneSphere(const CollisionQuery& query) {
  return SphereManifold(query, query.axes_a[2], Dot(query.offset, query.axes_a[2]));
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

Manifold CollideBoxBox(const CollisionQuery& query) {
  Manifold manifold;
  CollideBoxes({&query, 1}, {&manifold, 1});
  return manifold;
}

}  // namespace

Manifold Collide(const CollisionQuery& query) {
  const bool sphere = query.b.type == ColliderType::kSphere;
  switch (query.a.type) {
    case ColliderType::kPlane:
      return sphere ? CollidePlaneSphere(query) : CollidePlaneBox(query);
    case ColliderType::kBox:
      return sphere ? CollideBoxSphere(query) : CollideBoxBox(query);
    default:
      break;
  }
  return CollideSpheres(query);
}

Vec3 LookAhead(CollisionQuery& query, double rotation_travel, Manifold& manifold) {
  if (query.a.type == ColliderType::kPlane) return {};
  const double near = MeetingGap(query.b.type == ColliderType::kSphere, query.size);
  const Vec3 advanced =
      AdvanceToMeeting(query.offset, query.approach, rotation_travel, near, [&] { return Collide(query); }, manifold);
  if (LengthSquared(advanced) == 0) return {};
  const double undone = -Dot(advanced, manifold.normal);
  manifold.separation += undone;
  for (int i = 0; i < manifold.count; ++i) manifold.points[i].gap += undone;
  return advanced;
}

}  // namespace tumble
