// The hashes that identify scenes and bakes. Both are SHA-256, written as 64 lower-case hexadecimal digits.
#pragma once

#include <string>

#include "tumble/scene.h"

namespace tumble::server {

// Hashes the solver's own encoding, because many different protobuf messages can describe the same scene.
std::string SceneDigest(const Scene& scene);

std::string BakeKey(const std::string& scene_digest, int revision);

}  // namespace tumble::server
