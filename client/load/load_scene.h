#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "tumble/v1/scene.pb.h"

namespace tumble::client {

// Reads a .json, .txtpb or .binpb file, or for "-", JSON from standard input. Checks the syntax and the field names;
// the service checks the values. Fails with kInvalidArgument, in a message that does not repeat the path.
absl::StatusOr<v1::Scene> LoadScene(const std::string& path);

}  // namespace tumble::client
