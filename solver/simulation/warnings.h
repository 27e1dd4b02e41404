#pragma once

#include "solver/simulation/setup.h"

namespace tumble {

// Describes the likely mistakes in a scene. Call it after the first contacts have been found, and before the first
// step. It lists only the first few warnings of each kind.
std::vector<std::string> FindWarnings(const Scene& scene, const World& world, const SetupIssues& issues,
                                      std::span<const KeyedBody> keyed);

}  // namespace tumble
