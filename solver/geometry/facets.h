// The faces of a convex hull. Points have whole coordinates of at most kGrid, so that the side of a line that one lies
// on is computed exactly, and their hull is the same on every CPU.
#pragma once

#include <span>
#include <vector>

#include "solver/math/vec3.h"

namespace tumble {

inline constexpr double kGrid = 1U << 25U;

// Indices of points, anticlockwise from outside, starting with the lowest.
using Facet = std::vector<int>;

// In rising order. `points` must be distinct, and not in one plane. Empty if Qhull gives up on them.
std::vector<Facet> FindFacets(std::span<const Vec3> points);

// The outline of those of `points` in `chosen`, seen from the side that `normal` points to.
Facet OutlineOf(std::span<const Vec3> points, std::vector<int> chosen, Vec3 normal);

}  // namespace tumble
