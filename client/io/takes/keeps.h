#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tumble/scene.h"

namespace tumble::client {

// One --keep flag.
struct KeepRule {
  std::string text;          // As the user wrote it.
  std::optional<int> until;  // The number of the take's frame at which the bodies are let go.
  std::vector<int> bodies;   // Indices into the plain scene's bodies. All are active, and there is at least one.
};

// Reads each PATTERN[:UNTIL_FRAME]. `plain` is `scene` with its fractured bodies cut. Fails with kInvalidArgument.
absl::StatusOr<std::vector<KeepRule>> MatchKeeps(std::span<const std::string> texts, const Scene& scene,
                                                 const Scene& plain);

}  // namespace tumble::client
