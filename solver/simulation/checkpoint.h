// A checkpoint is the solver revision, a hash of the scene, the world's state as it lies in memory, and a hash of all
// that. It serves one revision only, so it needs no format of its own.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "solver/dynamics/world.h"
#include "tumble/scene.h"
#include "tumble/status.h"

namespace tumble {

// Of all that decides the motion. Ids and `to_time` do not.
std::uint64_t HashScene(const Scene& scene);

std::string WriteCheckpoint(World& world, std::uint64_t scene_hash);

// `world` must have been built from the scene.
Status ReadCheckpoint(std::string_view checkpoint, std::uint64_t scene_hash, World& world);

}  // namespace tumble
