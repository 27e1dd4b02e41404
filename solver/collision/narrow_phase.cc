#include "solver/collision/narrow_phase.h"

#include <algorithm>
#include <array>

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

}  // namespace

Manifold Collide(const Encounter& encounter) {
  const bool sphere = encounter.b.type == ColliderType::kSphere;
  switch (encounter.a.type) {
    case ColliderType::kPlane:
      return sphere ? CollidePlaneSphere(encounter) : CollidePlaneBox(encounter);
    case ColliderType::kBox:
      return sphere ? CollideBoxSphere(encounter) : CollideBoxes(encounter);
    case ColliderType::kSphere:
      break;
  }
  return CollideSpheres(encounter);
}

// Conservative advancement (Mirtich): step to where the separating plane is reached, and look again.
Manifold CollideAhead(Encounter& encounter, double swing) {
  constexpr int kMostAdvances = 12;
  Manifold manifold = Collide(encounter);
  if (encounter.a.type == ColliderType::kPlane) return manifold;

  const double near = (encounter.b.type == ColliderType::kSphere ? 1e-5 : 5e-3) * encounter.size;
  Vec3 advanced{};
  for (int i = 0; i < kMostAdvances && manifold.count > 0 && manifold.separation > near; ++i) {
    const double closing = -Dot(encounter.approach, manifold.normal);
    if (closing <= manifold.separation) break;
    const Vec3 step = encounter.approach * (manifold.separation / closing);
    encounter.offset += step;
    encounter.approach -= step;
    const Manifold ahead = Collide(encounter);
    const bool passes = ahead.count == 0 || ahead.separation < Dot(advanced + step, ahead.normal);
    if (passes && ahead.separation < swing && swing > near) {
      encounter.offset -= step;  // Turning may still bring them together, so the last plane stays.
      break;
    }
    advanced += step;
    manifold = ahead;
    if (passes) manifold.count = 0;
  }
  const double undone = -Dot(advanced, manifold.normal);
  manifold.separation += undone;
  for (int i = 0; i < manifold.count; ++i) manifold.points[i].gap += undone;
  return manifold;
}

}  // namespace tumble
