// Most tests of a pair without a contact only find it still apart. Capsules can do that without a CollisionQuery.
#pragma once

#include <algorithm>

#include "solver/collision/separation.h"
#include "solver/dynamics/contact/margins.h"

namespace tumble {

// A capsule or a sphere, in world axes and relative to its body's centre of mass.
struct PlacedCapsule {
  Vec3 centre;
  Vec3 half_axis;
  double radius;
};

inline bool IsCapsule(const Traits& traits) {
  const CompoundShape* compound = traits.collider.compound;
  if (compound == nullptr) return traits.collider.type == ColliderType::kSphere && !traits.has_collider_offset;
  return compound->convex && compound->children[0].type == ChildType::kCapsule;
}

inline PlacedCapsule CapsuleOf(const Bodies& bodies, int body) {
  const Collider& collider = bodies.traits[body].collider;
  if (collider.compound == nullptr) return {.radius = collider.half.x};
  const ChildShape& child = collider.compound->children[0];
  const Mat3 axes = ToMatrix(bodies.state[body].orientation);
  return {axes * child.origin, axes * child.linear[2], child.radius};
}

// Keeps the separating axis of two capsules that are beyond their margin. Returns false if the pair needs a query.
inline bool TryCapsulesApart(const StepSettings& settings, const Bodies& bodies, Pair& pair) {
  const Traits& traits_a = bodies.traits[pair.a];
  const Traits& traits_b = bodies.traits[pair.b];
  if (pair.contact != kNone || !IsCapsule(traits_b) || !IsCapsule(traits_a) || (traits_a.flat & traits_b.flat) != 0)
    return false;
  const PlacedCapsule a = CapsuleOf(bodies, pair.a);
  const PlacedCapsule b = CapsuleOf(bodies, pair.b);
  const Vec3 offset = bodies.Offset(pair.a, pair.b) + (b.centre - a.centre);
  const auto [on_a, on_b] = NearestAlongSegments(a.half_axis, b.half_axis, offset);
  const Vec3 between = offset + b.half_axis * on_b - a.half_axis * on_a;
  const double distance = Length(between);
  const double gap = distance - (a.radius + b.radius);
  if (gap <= std::max(PairMargin(settings, bodies, pair.a, pair.b), 0.0)) return false;
  KeepAxis(bodies, between * (1 / distance), gap, pair);
  return true;
}

}  // namespace tumble
