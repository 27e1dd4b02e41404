#pragma once

#include <array>
#include <span>

#include "solver/geometry/collider.h"

namespace tumble {

inline constexpr int kMaxContactPoints = 4;

inline constexpr double kSameContactCosine = 0.9;    // A contact whose normal turns further gets no warm start.
inline constexpr double kPerpendicularCosine = 0.3;  // Axes with a smaller cosine count as perpendicular.

// Fractions of CollisionQuery::size, which is about the thickness of the thinner body.
inline constexpr double kMaxSeamHeight = 2e-3;  // A step this low is a seam, which bodies slide over.
inline constexpr double kFaceOverhang = 5e-4;   // Faces grow by this for clipping, so flush faces keep their corners.

// A point of the pair's previous manifold.
struct CachedPoint {
  Vec3 arm_b;
  bool loaded;  // Whether it carried an impulse.
};

// The input of the narrow phase, in metres: two colliders, with a's centre at the origin. `a.type <= b.type`.
struct CollisionQuery {
  Collider a;
  Collider b;
  Mat3 axes_a;
  Mat3 axes_b;
  Vec3 offset;                                 // From a's centre to b's.
  Vec3 approach;                               // How `offset` is expected to change before the next test.
  double margin;                               // The speculative margin. Points with a larger gap are left out.
  double size;                                 // Size() of the thinner active body. Tolerances are fractions of it.
  bool loaded;                                 // Whether their previous contact carried an impulse.
  std::span<const CachedPoint> cached_points;  // Its points. May be empty if it had fewer than four.
};

template <class T>
struct ManifoldPointOf {
  Vec3Of<T> arm_b;  // From b's centre to the point on b's surface.
  T gap;            // Metres along the normal. Negative is penetration.
};
using ManifoldPoint = ManifoldPointOf<double>;

// The points where two colliders touch, or soon may. `normal` and `separation` are valid even with no points.
struct Manifold {
  // From a's centre to a's side of a point. `offset` leads from a's centre to b's. The point was found with b moved on
  // by `advanced`, but its gap is the present one.
  Vec3 ArmOfA(const ManifoldPoint& point, Vec3 offset, Vec3 advanced) const {
    return point.arm_b + offset + advanced - normal * (point.gap + Dot(normal, advanced));
  }

  Vec3 normal;        // From a to b.
  double separation;  // The gap between the colliders' projections onto the normal.
  int count = 0;
  std::array<ManifoldPoint, kMaxContactPoints> points;
};

// Whether a contact is a ghost collision, as at the seam between two floor tiles: the colliders are flush, and stay
// flush, along an `axis` from a to b that is roughly perpendicular to their `normal`.
inline bool IsGhostAlong(Vec3 axis, Vec3 normal, Vec3 approach, double size, double gap_along_axis) {
  return std::abs(gap_along_axis) < kMaxSeamHeight * size && std::abs(Dot(axis, normal)) < kPerpendicularCosine &&
         gap_along_axis + Dot(axis, approach) > -kMaxSeamHeight * size;
}

// Fills an empty `manifold` with the candidates that match its four cached points, because a body whose points change
// in every update never comes to rest. At most one is swapped for a deeper point. Returns false if any has no match.
bool KeepCachedPoints(std::span<const ManifoldPoint> candidates, std::span<const CachedPoint> cached_points,
                      double size, Manifold& manifold);

// Manifold reduction. Fills an empty `manifold`, whose normal is set, with up to four candidates: the cached points if
// they still match, or else the deepest point and those that span the most area.
void ReduceManifold(std::span<const ManifoldPoint> candidates, const CollisionQuery& query, Manifold& manifold);

}  // namespace tumble
