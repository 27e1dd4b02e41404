// The flat parts of convex pieces, and the points at which two of them meet.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "solver/collision/manifold.h"
#include "solver/geometry/child_shape.h"

namespace tumble {

// The part of a piece's core that faces some way: a polygon, a line or a point.
struct Face {
  Face(const ChildShape& owner, Vec3 direction);

  std::span<const Vec3> outline() const { return std::span(corners).first(count); }

  // Calls visit(point) for the points beside the face that the piece may tip onto next.
  template <class Visit>
  void ForEachNeighbour(const Visit& visit) const {
    if (tip == kNone) return;
    for (const int corner : child.polytope->neighbours[tip]) visit(child.At(child.polytope->corners[corner]));
  }

  const ChildShape& child;
  std::array<Vec3, Polytope::kMaxFaceCorners> corners;
  int count = 0;
  Vec3 normal{};     // Of a polygon.
  double level = 0;  // The cosine of that normal and the direction, or 0.
  int tip = kNone;   // A polytope's farthest corner.
};

// Whether a piece that is touched from `direction` rolls there, so that the point of contact stays put as it turns.
bool IsRound(const ChildShape& child, Vec3 direction);

// How far past each of a polygon's first three edges a point still counts as on it.
using Overhangs = std::array<double, 3>;

// Appends the points of `other` that lie over the polygon `base`, seen along `normal`, which points from a to b.
void AddPointsOver(const Face& base, bool base_is_b, const Face& other, Vec3 normal, double size,
                   const Overhangs& overhangs, std::vector<ManifoldPoint>& points);

// Appends the ends of the stretch along which two lines lie side by side, if they do.
void AddPointsBetweenLines(const Face& a, const Face& b, Vec3 normal, double size, std::vector<ManifoldPoint>& points);

}  // namespace tumble
