#pragma once

#include <vector>

#include "solver/collision/child_manifold.h"

namespace tumble {

// Fills `merged_manifolds`, which must be empty, with one for each group of touches whose normals agree, deepest first.
// A box on a thousand level triangles is then one contact, as on a plane. Reorders the touches.
void MergeManifolds(const CompoundQuery& query, ChildManifolds& child_manifolds,
                    std::vector<MergedManifold>& merged_manifolds);

}  // namespace tumble
