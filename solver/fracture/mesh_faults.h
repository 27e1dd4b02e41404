// Finds what keeps a mesh from being the surface of a solid. Each function returns a point on the first such fault.
#pragma once

#include <optional>

#include "solver/fracture/polygon_mesh.h"

namespace tumble {

// An edge that is not run through equally often in both directions.
std::optional<Vec3> FindOpenEdge(const PolygonMesh& mesh);

// Where two triangles of a closed mesh cross, or where its shells overlap or face different ways. Touching is allowed.
std::optional<Vec3> FindSelfIntersection(const PolygonMesh& mesh, const BoxTree& tree);

}  // namespace tumble
