#pragma once

#include <span>

#include "solver/dynamics/world.h"

namespace tumble {

// One contact pass cannot hold a crowd that arrives at bullet speed, and may push some of it through a thin wall.
// This cuts short the substep of any of `bodies` whose centre was about to enter a passive body, and leaves its
// velocity for the next impact. A hollow body's centre may enter one, as a ring falls over a peg.
// Call before their Progress is updated. Different bodies may be done at once.
void StopAtPassiveBodies(World& world, std::span<const int> bodies);

}  // namespace tumble
