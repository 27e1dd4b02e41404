// Supporting faces of convex child shapes, and the clipping that turns two of them into contact points.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "solver/collision/manifold.h"
#include "solver/geometry/child_shape.h"

namespace tumble {

// The supporting feature of a child's core in a unit direction: a polygon, a segment or a point.
struct Face {
  Face(const ChildShape& owner, Vec3 direction);

  std::span<const Vec3> outline() const { return std::span(corners).first(count); }

  // Calls visit(point) for the neighbours of a polytope's support corner, which are where it may tip onto next.
  template <class Visit>
  void ForEachNeighbour(const Visit& visit) const {
    if (support_corner == kNone) return;
    for (const int corner : child.polytope->neighbours[support_corner])
      visit(child.At(child.polytope->corners[corner]));
  }

  const ChildShape& child;
  std::array<Vec3, Polytope::kMaxFaceCorners> corners;
  int count = 0;
  Vec3 normal{};               // 0 unless it is a polygon.
  double alignment = 0;        // The absolute cosine between `normal` and the direction.
  int support_corner = kNone;  // For a polytope, the corner that lies farthest along the direction.
};

// Whether the shape is curved where it faces `direction`, so that the contact point stays in place as it rolls.
bool IsRound(const ChildShape& child, Vec3 direction);

// How far to move each of a polygon's first three edges outwards before clipping, in metres.
using Overhangs = std::array<double, 3>;

// Clips `incident` to the polygon `reference` along `normal`, which points from a to b, and appends the points whose
// gap is at most `max_gap`.
void ClipToFace(const Face& reference, bool reference_is_b, const Face& incident, Vec3 normal, double size,
                double max_gap, const Overhangs& overhangs, std::vector<ManifoldPoint>& points);

// If two segments are nearly parallel, appends the two ends of the range in which they overlap.
void ClipParallelSegments(const Face& a, const Face& b, Vec3 normal, double size, std::vector<ManifoldPoint>& points);

}  // namespace tumble
