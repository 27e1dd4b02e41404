#pragma once

#include <span>

#include "solver/collision/manifold.h"

namespace tumble {

// Collides pairs of boxes. The separating axis test (SAT) picks the best of the 15 axes. The points then come from
// clipping one face to another, or from two crossing edges. Each pair takes one SIMD lane, so batches are cheap.
void CollideBoxes(std::span<const CollisionQuery> boxes, std::span<Manifold> manifolds);

}  // namespace tumble
