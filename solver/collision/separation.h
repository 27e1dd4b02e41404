// Distance and penetration depth of two convex child shapes.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "solver/geometry/child_shape.h"

namespace tumble {

// The last GJK simplex of two polytopes. It seldom changes from one test to the next, so it is used as a warm start.
struct Witness {
  using Corners = std::array<std::uint16_t, 2>;  // A corner index of a, and one of b.

  std::array<Corners, 3> corners{};
  std::int32_t count = 0;
};

struct Separation {
  Vec3 normal;      // From a to b.
  double distance;  // The gap along the normal, in metres. Negative is penetration.
  Vec3 on_b;        // The point of b's surface that is nearest to a, or deepest in it.
};

// The separation along a given unit vector.
Separation SeparationAlong(const ChildShape& a, const ChildShape& b, const Vec3& normal);
inline double GapAlong(const ChildShape& a, const ChildShape& b, const Vec3& normal) {
  return SeparationAlong(a, b, normal).distance;
}

// The closest points of the segments ±u and offset ± v, either of which may be a point, as multiples of u and of v
// (Ericson, 2005, section 5.1.9).
inline std::array<double, 2> NearestAlongSegments(Vec3 u, Vec3 v, Vec3 offset) {
  const auto within = [](double along, double length) {
    return length > 0 ? std::min(std::max(along / length, -1.0), 1.0) : 0;
  };
  const Vec3 across = Cross(u, v);
  const double on_a = within(Dot(Cross(offset, v), across), LengthSquared(across));
  const double on_b = within(on_a * Dot(u, v) - Dot(offset, v), LengthSquared(v));
  return {within(on_b * Dot(u, v) + Dot(offset, u), LengthSquared(u)), on_b};
}

struct Search {
  Vec3 guess;     // The unit normal to start from.
  bool trusted;   // Whether b came from that side. If so, overlap is resolved that way, even if another is shorter.
  double margin;  // Metres. The search may stop at any axis that separates the shapes by more.
  double size;    // As CollisionQuery::size.
  Witness* witness = nullptr;  // Read and updated if both shapes are polytopes.
};

// Finds the axis of greatest separation. It is exact for shapes that are apart or overlap slightly. For a deep overlap
// it returns the best of several local searches.
Separation Separate(const ChildShape& a, const ChildShape& b, const Search& search);

}  // namespace tumble
