// What a triangle's neighbours say about its edges and corners. `mesh` is the piece that `triangle` is one of.
#pragma once

#include <array>

#include "solver/geometry/child_shape.h"

namespace tumble {

// How near to level two directions must be, when they were solved for and when one only stands in for the other.
inline constexpr double kExactSine = 2e-4;
inline constexpr double kRoughSine = 0.05;

// The sine of the steepest rise along `direction`: from the edge between two points across any triangle on it, or if
// `second` is kNone, from the first along any edge.
double SteepestRise(const ChildShape& mesh, int first, int second, Vec3 direction);

// Whether the part of the triangle that lies farthest along `direction` also sticks out of the mesh that way, to within
// `sine`. A contact with any other edge or corner would trip what slides over it.
bool IsExposed(const ChildShape& mesh, const ChildShape& triangle, Vec3 direction, double sine);

// For the edge from each corner to the next: the sine of the angle by which the surface beyond it rises towards
// `normal`, which is the triangle's own. 0 unless the edge is a valley.
std::array<double, 3> RisesBeyond(const ChildShape& mesh, const ChildShape& triangle, Vec3 normal);

}  // namespace tumble
