#pragma once

#include <optional>

#include "solver/collision/child_manifold.h"

namespace tumble {

// The way out of a deep overlap with a solid mesh. Its triangles or convex pieces each know only their own way out,
// which may lead into the next, and a body that is wholly inside touches no triangle at all.
//
// Returns the shortest translation of b that it finds to part the two, as a normal and a negative distance. Returns
// nothing if they overlap too little to need it. `last_normal` is the result for this pair a moment ago, or 0.
std::optional<Separation> FindEscape(const CompoundQuery& query, Vec3 last_normal);

}  // namespace tumble
