#include "solver/collision/narrow_phase.h"

#include <algorithm>
#include <array>

#include "solver/collision/advance.h"
#include "solver/collision/box_box.h"

namespace tumble {
namespace {

// `distance` is from a's surface to the sphere's centre.
Manifold SphereManifold(const Encounter& encounter, Vec3 normal, double distance) {
  const double radius = encounter.b.half.x;
  Manifold manifold;
  manifold.normal = normal;
  manifold.separation = distance - radius;
  manifold.points[0] = {normal * -radius, manifold.separation};
  manifold.count = manifold.separation <= encounter.margin ? 1 : 0;
  return manifold;
}

Manifold CollidePlaneSphere(const Encounter& encounter) {
  return SphereManifold(encounter, encounter.axes_a[2], Dot(encounter.offset, encounter.axes_a[2]));
}

Manifold CollideSpheres(const Encounter& encounter) {
  const double distance = Length(encounter.offset);
  const Vec3 normal = distance > 0 ? encounter.offset * (1 / distance) : Vec3{1, 0, 0};
  return SphereManifold(encounter, normal, distance - encounter.a.half.x);
}

Manifold CollideBoxSphere(const Encounter& encounter) {
  const Vec3 centre = TransposeTimes(encounter.axes_a, encounter.offset);
  const Vec3 beyond = Abs(centre) - encounter.a.half;
  Vec3 outside{};
  for (int i = 0; i < 3; ++i) outside[i] = SignOf(centre[i]) * std::max(beyond[i], 0.0);
  const double distance = Length(outside);
  if (distance > 0) return SphereManifold(encounter, encounter.axes_a * (outside / distance), distance);
  const int face = LargestAxis(beyond);
  return SphereManifold(encounter, encounter.axes_a[face] * SignOf(centre[face]), beyond[face]);
}

Manifold CollidePlaneBox(const Encounter& encounter) {
  Manifold manifold;
  manifold.normal = encounter.axes_a[2];
  const Vec3& half = encounter.b.half;
  const Vec3 up = TransposeTimes(encounter.axes_b, manifold.normal);
  const double height = Dot(encounter.offset, manifold.normal);
  manifold.separation = height - Dot(Abs(up), half);

  const int down = LargestAxis(Abs(up));
  const Vec3 centre = encounter.axes_b[down] * (-SignOf(up[down]) * half[down]);
  const Vec3 u = encounter.axes_b[(down + 1) % 3] * half[(down + 1) % 3];
  const Vec3 v = encounter.axes_b[(down + 2) % 3] * half[(down + 2) % 3];
  for (const Vec3& corner : {centre + u + v, centre - u - v, centre + u - v, centre - u + v}) {
    const double gap = height + Dot(corner, manifold.normal);
    if (gap <= encounter.margin) manifold.points[manifold.count++] = {corner, gap};
  }
  return manifold;
}

Manifold CollideBoxBox(const Encounter& encounter) {
  Manifold manifold;
  CollideBoxes({&encounter, 1}, {&manifold, 1});
  return manifold;
}

}  // namespace

Manifold Collide(const Encounter& encounter) {
  const bool sphere = encounter.b.type == ColliderType::kSphere;
  switch (encounter.a.type) {
    case ColliderType::kPlane:
      return sphere ? CollidePlaneSphere(encounter) : CollidePlaneBox(encounter);
    case ColliderType::kBox:
      return sphere ? CollideBoxSphere(encounter) : CollideBoxBox(encounter);
    default:
      break;
  }
  return CollideSpheres(encounter);
}

Vec3 LookAhead(Encounter& encounter, double swing, Manifold& manifold) {
  if (encounter.a.type == ColliderType::kPlane) return {};
  const double near = MeetingGap(encounter.b.type == ColliderType::kSphere, encounter.size);
  const Vec3 advanced =
      AdvanceToMeeting(encounter.offset, encounter.approach, swing, near, [&] { return Collide(encounter); }, manifold);
  if (LengthSquared(advanced) == 0) return {};
  const double undone = -Dot(advanced, manifold.normal);
  manifold.separation += undone;
  for (int i = 0; i < manifold.count; ++i) manifold.points[i].gap += undone;
  return advanced;
}

}  // namespace tumble
