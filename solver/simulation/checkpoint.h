// A checkpoint is the solver revision, a hash of the scene, the state as it lies in memory, and a hash of all
// that. It serves one revision only, so it needs no format of its own.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "solver/dynamics/world.h"
#include "solver/inspection/inspector.h"
#include "solver/simulation/rigs.h"
#include "tumble/status.h"

namespace tumble {

struct SavedParts {
  World& world;
  Rigs& rigs;
  Inspector& inspector;

  template <class Archive>
  void Transfer(Archive& archive) const {
    world.Transfer(archive);
    rigs.Transfer(archive);
    inspector.Transfer(archive);
  }
};

std::string WriteCheckpoint(const SavedParts& parts, std::uint64_t scene_hash);

// `parts` must be new, and built from the scene.
Status ReadCheckpoint(std::string_view checkpoint, std::uint64_t scene_hash, const SavedParts& parts);

}  // namespace tumble
