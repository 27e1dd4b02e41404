#pragma once

#include <absl/status/statusor.h>

#include <string_view>

#include "tumble/v1/scene.pb.h"

namespace tumble::client {

inline constexpr int kDeepestScene = 90;  // Messages within messages. The wire takes no more than 100.

// Reads the proto3 JSON form of a scene, and the other forms in docs/reference/files.md. Protocol Buffers' own reader
// is not used: it silently joins repeated keys, flattens nested lists and drops nulls in them. Fails with
// kInvalidArgument, in a message that begins with the line.
absl::StatusOr<v1::Scene> ParseJsonScene(std::string_view text);

}  // namespace tumble::client
