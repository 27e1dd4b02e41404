#pragma once

#include <vector>

#include "solver/collision/separation.h"
#include "solver/collision/touch.h"

namespace tumble {

// Replaces `patches` with where a collider and a form will touch as they follow their approach: at most one for two
// convex ones. Returns an axis that separates them, whose distance is minus infinity if no one axis may do.
Separation CollideForm(const FormEncounter& encounter, std::vector<Patch>& patches);

}  // namespace tumble
