#pragma once

#include <optional>

#include "solver/collision/child_manifold.h"

namespace tumble {

// The way out of a deep overlap with a solid mesh. Its triangles or convex pieces each know only their own way out,
// which may lead into the next, and a body that is wholly inside touches no triangle at all.
//
// Returns the shortest translation of b that it finds to part the two, as a normal and a negative distance. Returns
// nothing if they overlap too little to need it. `last` is the result for this pair a moment ago, less what they have
// moved since, or has a normal of 0.
std::optional<Separation> FindEscape(const CompoundQuery& query, const Separation& last);

// The same for a body that an open mesh cuts near its middle, such as a rock that was scattered on a terrain. Both ways
// out are then about as short, so b takes the one along `up`. Returns nothing if one of them is clearly shorter.
std::optional<Separation> FindLift(const CompoundQuery& query, Vec3 up, const Separation& last);

}  // namespace tumble
