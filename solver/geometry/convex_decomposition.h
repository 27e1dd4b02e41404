#pragma once

#include <vector>

#include "solver/geometry/triangle_mesh.h"

namespace tumble {

// The corners of convex pieces whose union is exactly the mesh, in the space of TriangleMesh::points. Empty if the mesh
// has no good decomposition.
//
// A closed mesh gives solids, which overlap only where its shells do. A flat mesh gives polygons. Both are exact to a
// few parts in 100,000 of the mesh's size, which allows for 32-bit points. The work is bounded, apart from passes over
// the mesh.
std::vector<std::vector<Vec3>> DecomposeIntoConvex(const TriangleMesh& mesh);

}  // namespace tumble
