#pragma once

#include <vector>

#include "solver/collision/child_manifold.h"
#include "solver/collision/separation.h"

namespace tumble {

// Replaces `merged_manifolds` with where a collider and a form will touch as they follow their approach: at most one
// for two convex ones. Returns an axis that separates them, whose distance is minus infinity if no one axis may do.
Separation CollideCompound(const CompoundQuery& query, std::vector<MergedManifold>& merged_manifolds);

}  // namespace tumble
