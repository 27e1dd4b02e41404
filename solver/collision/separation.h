// The best separating axis of two convex pieces.
#pragma once

#include "solver/collision/witness.h"
#include "solver/geometry/child_shape.h"

namespace tumble {

struct Separation {
  Vec3 normal;      // From a to b.
  double distance;  // Between the pieces' shadows on the normal. Negative is overlap.
  Vec3 on_b;        // The point of b's surface that is nearest to a, or deepest in it.
};

// Along a unit vector.
Separation SeparationAlong(const ChildShape& a, const ChildShape& b, const Vec3& normal);
inline double GapAlong(const ChildShape& a, const ChildShape& b, const Vec3& normal) {
  return SeparationAlong(a, b, normal).distance;
}

struct Search {
  Vec3 guess;     // A unit vector.
  bool trusted;   // Whether b came from that side. Overlap is then undone that way, even if another is shorter.
  double margin;  // Any axis that separates them by more than this will do.
  double size;    // Tolerances are fractions of this.
  Witness* witness = nullptr;  // Read and updated, if both pieces are hulls.
};

// Exact for pieces that are apart or overlap slightly. For a deep overlap, it is the best of several ways out.
Separation Separate(const ChildShape& a, const ChildShape& b, const Search& search);

}  // namespace tumble
