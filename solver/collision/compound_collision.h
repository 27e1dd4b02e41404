#pragma once

#include <vector>

#include "solver/collision/child_manifold.h"

namespace tumble {

// The narrow phase for compound shapes. Replaces `merged_manifolds` with the speculative manifolds of the pair, of
// which two convex colliders have at most one. Returns a separating axis. If no single axis is valid, as for a concave
// pair, its normal is 0 and its distance is minus infinity.
Separation CollideCompound(const CompoundQuery& query, std::vector<MergedManifold>& merged_manifolds);

// A quick test for a collider of many children, such as a building, whose bounds hold much else. False if in doubt.
bool AreChildrenFartherThan(const CollisionQuery& query, double distance);

}  // namespace tumble
