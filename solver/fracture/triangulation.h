#pragma once

#include "solver/fracture/boundary.h"

namespace tumble {

// Appends triangles that cover one face of a solid to `mesh`, which must have the solid's points. Their outline is
// exactly the face's edges, even if the face is degenerate. A triangle no higher than `tolerance` is a last resort.
void Triangulate(const Boundary& solid, int face, double tolerance, PolygonMesh& mesh);

}  // namespace tumble
