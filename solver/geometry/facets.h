// Finds the facets of a convex hull. Points must have integer coordinates of magnitude at most kGrid. That makes the 2D
// orientation tests exact, so the hull is the same on every CPU.
#pragma once

#include <span>
#include <vector>

#include "solver/math/vec3.h"

namespace tumble {

inline constexpr double kGrid = 1U << 25U;

// Point indices, anticlockwise as seen from outside, starting with the lowest index.
using Facet = std::vector<int>;

// Returns the facets in sorted order, or nothing if Qhull fails. `points` must be distinct and not coplanar.
std::vector<Facet> FindFacets(std::span<const Vec3> points);

// The 2D convex hull of the points whose indices are in `chosen`, seen from the side that `normal` points to.
Facet OutlineOf(std::span<const Vec3> points, std::vector<int> chosen, Vec3 normal);

}  // namespace tumble
