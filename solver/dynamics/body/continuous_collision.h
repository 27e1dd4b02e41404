#pragma once

#include <span>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/joint/joints.h"

namespace tumble {

// One contact pass cannot hold a crowd that arrives at bullet speed, and may push some of it through a thin wall.
// This cuts short the substep of any of `moved` whose centre was about to enter a passive body, and leaves its
// velocity for the next impact. A hollow body's centre may enter one, as a ring falls over a peg.
// Call before their BodyState is updated. Different bodies may be done at once.
void ClampMotion(const StepSettings& settings, Bodies& bodies, const BroadPhase& pairs, const Joints& joints,
                 std::span<const int> moved);

}  // namespace tumble
