// Puts a scene's forces, fields and impulses on the solver's clock.
#pragma once

#include <string>
#include <vector>

#include "solver/dynamics/stepper.h"
#include "tumble/scene.h"

namespace tumble {

// Adds to `script`, and returns a sentence for each entry that can do nothing in the bake. `scene` must be valid.
std::vector<std::string> Schedule(const Scene& scene, Script& script);

}  // namespace tumble
