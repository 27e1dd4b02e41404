#pragma once

#include <cstdint>
#include <numbers>

#include "solver/geometry/compound_shape.h"
#include "solver/math/mat3.h"

namespace tumble {

// A pair's first body never has a later type than its second.
enum class ColliderType : std::uint8_t { kPlane, kBox, kSphere, kCompound };

// A shape at world scale, centred on its centroid and lying along its principal axes, with the middle moment of
// inertia about Y. A plane passes through its origin and faces +Z. A form lies in its body's frame instead.
struct Collider {
  ColliderType type;
  Vec3 half;  // A sphere's radius, three times.
  const CompoundShape* compound = nullptr;
};

inline bool IsConvex(const Collider& collider) { return collider.compound == nullptr || collider.compound->convex; }

// Where a collider sits on its body, whose own frame is its centre of mass and principal axes.
struct ColliderPose {
  Mat3 axes = kUnitMatrix;
  Vec3 centre = {};
};

// Of a box or a sphere.
inline double Volume(const Collider& collider) {
  const Vec3& half = collider.half;
  return (collider.type == ColliderType::kSphere ? 4 * std::numbers::pi / 3 : 8) * half.x * half.y * half.z;
}

// The diagonal of the inertia tensor of a uniform box or sphere of 1 kg.
inline Vec3 UnitInertia(const Collider& collider) {
  const Vec3 squares = Scale(collider.half, collider.half);
  if (collider.type == ColliderType::kSphere) return squares * 0.4;
  return Vec3{squares.y + squares.z, squares.x + squares.z, squares.x + squares.y} / 3;
}

// The most that the surface moves for each radian of turn. A turning sphere fills the same space.
inline double MaxExtent(const Collider& collider) {
  if (collider.compound != nullptr) return collider.compound->max_extent;
  return collider.type == ColliderType::kBox ? Length(collider.half) : 0;
}

inline double Thickness(const Collider& collider) {
  return collider.compound != nullptr ? collider.compound->thickness : 2 * Smallest(collider.half);
}

// The length that tolerances are fractions of: the thickness, with a floor so that sheets do not cost without bound.
inline double Size(const Collider& collider) { return std::max(Thickness(collider), 0.04 * Largest(collider.half)); }

// Half the size of the world-aligned box around any collider but a plane.
inline Vec3 Extent(const Collider& collider, const Mat3& axes) {
  if (collider.compound != nullptr) return Min(Abs(axes) * collider.half, Replicate(collider.compound->max_extent));
  return collider.type == ColliderType::kBox ? Abs(axes) * collider.half : collider.half;
}

}  // namespace tumble
