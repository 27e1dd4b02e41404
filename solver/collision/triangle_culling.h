#pragma once

#include <span>
#include <vector>

#include "solver/geometry/child_shape.h"

namespace tumble {

// Removes from `triangles` most of those of the mesh that are further than `margin` from the convex hull of `corners`.
// It tests a few separating axes of each triangle, with one triangle in each SIMD lane. `inside` is a point in the
// hull.
void CullTriangles(const ChildShape& mesh, std::span<const Vec3> corners, Vec3 inside, double margin,
                   std::vector<int>& triangles);

}  // namespace tumble
