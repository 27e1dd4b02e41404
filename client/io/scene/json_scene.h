#pragma once

#include <absl/status/statusor.h>

#include <string_view>

#include "tumble/v1/scene.pb.h"

namespace tumble::client {

inline constexpr int kMaxSceneDepth = 90;  // Nested messages. Protocol Buffers parses at most 100 levels.

// Reads a scene in proto3 JSON, with the variations in docs/reference/files.md. Protocol Buffers' own reader is not
// used, because it silently merges duplicate keys, flattens nested lists and drops nulls from lists. Fails with
// kInvalidArgument, in a message that begins with the line number.
absl::StatusOr<v1::Scene> ParseJsonScene(std::string_view text);

}  // namespace tumble::client
