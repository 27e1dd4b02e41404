#pragma once

#include "solver/collision/manifold.h"

namespace tumble {

// Finds the best of the 15 separating axes, then clips a face or crosses two edges.
Manifold CollideBoxes(const Encounter& boxes);

}  // namespace tumble
