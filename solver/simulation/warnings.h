#pragma once

#include <string>
#include <vector>

#include "solver/simulation/setup.h"
#include "tumble/scene.h"

namespace tumble {

// What a user should know of a scene whose first contacts have been found. Long lists are cut short.
std::vector<std::string> FindWarnings(const Scene& scene, const World& world, const SetupIssues& issues,
                                      std::span<const KeyedBody> keyed);

}  // namespace tumble
