// The hashes that identify scenes and bakes. All are SHA-256, written as 64 lower-case hexadecimal digits.
#pragma once

#include <map>
#include <string>

#include "tumble/scene.h"

namespace tumble::server {

std::string Sha256Of(std::string_view bytes);

// Hashes the solver's own encoding, because many different protobuf messages can describe the same scene.
std::string SceneDigest(const Scene& scene);

std::string BakeKey(const std::string& scene_digest, int revision);

// Identifies each beginning of a bake. Two bakes that have the same digest at a sample are the same up to that sample,
// and a checkpoint of either restores the other. The map has an entry for each sample from which the digest changes.
using History = std::map<int, std::string>;
History DigestHistory(const Scene& expanded);
const std::string& DigestAt(const History& history, int sample);

}  // namespace tumble::server
