#pragma once

#include <absl/status/status.h>

#include "client/io/gltf/json.h"

namespace tumble::client {

// Checks the type of every member that is read, and that every index points at something: tinygltf takes a wrong type
// for an absent member, and follows no index. Whole numbers that are written as 1.0 become integers.
absl::Status CheckGltf(Json& gltf);

}  // namespace tumble::client
