// Both are SHA-256, as 64 lower-case hexadecimal digits.
#pragma once

#include <string>

#include "tumble/scene.h"

namespace tumble::server {

// Of the solver's own encoding, for one scene can be many different messages.
std::string SceneDigest(const Scene& scene);

std::string BakeKey(const std::string& scene_digest, int revision);

}  // namespace tumble::server
