#pragma once

#include <array>
#include <span>

#include "solver/geometry/collider.h"
#include "solver/math/mat3.h"

namespace tumble {

inline constexpr int kMaxContactPoints = 4;

inline constexpr double kSameContactCosine = 0.9;  // A normal that turned more than this starts with no load.
inline constexpr double kAcrossCosine = 0.3;       // Two axes with less lie across each other.
inline constexpr double kGrazeDepth = 2e-3;        // Sizes. A step this low is a seam to slide over.
inline constexpr double kFaceOverhang = 5e-4;      // Sizes. Flush faces keep their corners instead of being cut.

// A point of the manifold that is about to be replaced.
struct CachedPoint {
  Vec3 arm_b;
  bool loaded;
};

// Two colliders to test, with a's centre at the origin. `a.type <= b.type`.
struct CollisionQuery {
  Collider a;
  Collider b;
  Mat3 axes_a;
  Mat3 axes_b;
  Vec3 offset;                                 // From a's centre to b's.
  Vec3 approach;                               // How `offset` is expected to change before the next test.
  double margin;                               // Points farther apart than this are left out.
  double size;                                 // Tolerances are fractions of this.
  bool loaded;                                 // Whether the two already push on each other...
  std::span<const CachedPoint> cached_points;  // ...and where. It may be empty if that is at fewer than four points.
};

template <class T>
struct ManifoldPointOf {
  Vec3Of<T> arm_b;  // From b's centre to the point on b's surface.
  T gap;            // Along the normal. Negative is overlap.
};
using ManifoldPoint = ManifoldPointOf<double>;

// Where two colliders touch, or may soon. `normal` and `separation` hold even with no points.
struct Manifold {
  Vec3 normal;        // From a to b.
  double separation;  // The distance between the colliders' shadows on the normal.
  int count = 0;
  std::array<ManifoldPoint, kMaxContactPoints> points;
};

// Whether two colliders are level, and stay level, along an `axis` from a to b that lies across their `normal`. They
// then meet in a sliver at most, as at the seam between two floor tiles, and a contact would trip them.
inline bool GrazeAlong(Vec3 axis, Vec3 normal, Vec3 approach, double size, double gap_along_axis) {
  return std::abs(gap_along_axis) < kGrazeDepth * size && std::abs(Dot(axis, normal)) < kAcrossCosine &&
         gap_along_axis + Dot(axis, approach) > -kGrazeDepth * size;
}

// A body that stands on other points after each look never comes to rest. So this gives `manifold` its four footholds
// again, but for one that makes way for a deeper one, as in the simplex method. False if they are no longer there.
bool KeepCachedPoints(std::span<const ManifoldPoint> candidates, std::span<const CachedPoint> cached_points,
                      double size, Manifold& manifold);

// Gives `manifold`, whose normal is set, up to four of the candidates: the footholds while they still serve, or else
// the deepest and those that span the most area.
void KeepBestPoints(std::span<const ManifoldPoint> candidates, const CollisionQuery& query, Manifold& manifold);

}  // namespace tumble
