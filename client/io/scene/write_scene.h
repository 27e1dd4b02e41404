#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "tumble/v1/scene.pb.h"

namespace tumble::client {

// The bytes of a .json, .txtpb or .binpb file at `path`, which LoadScene() would read back as the same scene.
absl::StatusOr<std::string> SpellScene(const v1::Scene& scene, const std::string& path);

}  // namespace tumble::client
