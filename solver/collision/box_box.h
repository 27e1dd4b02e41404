#pragma once

#include <span>

#include "solver/collision/manifold.h"

namespace tumble {

// Finds each pair's best of the 15 separating axes, then clips a face or crosses two edges. A pair takes one SIMD lane,
// so several cost little more than one.
void CollideBoxes(std::span<const CollisionQuery> boxes, std::span<Manifold> manifolds);

}  // namespace tumble
