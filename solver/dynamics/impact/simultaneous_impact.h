#pragma once

#include <span>
#include <vector>

#include "solver/dynamics/impact/impact.h"

namespace tumble {

// An active body that takes part in a simultaneous impact.
struct ImpactMember {
  int body;
  Velocity before;    // Before the impact.
  Velocity last;      // At the end of the previous round of the solver.
  double mass_ratio;  // Its mass divided by the heaviest member's.
};

// A light body that a heavy one drives against a passive one rattles between them, and each propagation pass takes only
// a sliver of the heavy body's speed. This stops all of `impacts` at once, and then applies `bounce` to the whole
// change. They must come from Impact::SetUpInelastic(), and be connected by their bodies. Returns the bodies whose
// velocities it changed, in order: none if a body is locked, or if no passive body is involved.
std::vector<ImpactMember> SolveSimultaneousImpact(Bodies& bodies, std::span<Impact> impacts, double bounce);

}  // namespace tumble
