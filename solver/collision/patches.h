#pragma once

#include <vector>

#include "solver/collision/touch.h"

namespace tumble {

// Fills `patches`, which must be empty, with one for each group of touches whose normals agree, deepest first. A box on
// a thousand level triangles is then one contact, as on a plane. Reorders the touches.
void GatherPatches(const FormEncounter& encounter, Touches& touches, std::vector<Patch>& patches);

}  // namespace tumble
