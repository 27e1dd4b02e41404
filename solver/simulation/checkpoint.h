// A checkpoint is the solver revision, a hash of the scene, the state as it lies in memory, and a hash of all
// that. It serves one revision only, so it needs no format of its own.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "solver/dynamics/world.h"
#include "solver/simulation/rigs.h"
#include "tumble/status.h"

namespace tumble {

std::string WriteCheckpoint(World& world, Rigs& rigs, std::uint64_t scene_hash);

// `world` and `rigs` must be new, and built from the scene.
Status ReadCheckpoint(std::string_view checkpoint, std::uint64_t scene_hash, World& world, Rigs& rigs);

}  // namespace tumble
