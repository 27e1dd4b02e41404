#pragma once

#include "solver/collision/child_manifold.h"

namespace tumble {

// Collides an active hull with a passive mesh that folds only gently where the two are near, such as terrain. There the
// features that can touch are few, and are listed directly with no search: a corner over a triangle, an edge across a
// ridge, and a face over a peak. `a` and `b` are children of the query's colliders.
//
// Returns false, and adds nothing, for any other shapes, and if the hull is fast, deep in, or near a sharp edge.
bool CollideWithSmoothMesh(const CompoundQuery& query, const ChildShape& a, const ChildShape& b,
                           ChildManifolds& manifolds);

}  // namespace tumble
