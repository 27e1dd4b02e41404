// Puts a scene's forces, fields and impulses on the solver's clock.
#pragma once

#include <vector>

#include "solver/dynamics/stepper.h"
#include "tumble/scene.h"

namespace tumble {

// Adds to `script`, and returns the indices of the impulses that come before their body is free. `scene` must be valid.
std::vector<int> Schedule(const Scene& scene, Script& script);

}  // namespace tumble
