// Makes a scene of a glTF file; see docs/guides/gltf.md.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "client/io/gltf/import/gltf_options.h"
#include "tumble/v1/scene.pb.h"

namespace tumble::client {

class GltfStage;

// `settings` has what the user chose. Fails with kInvalidArgument.
absl::StatusOr<v1::Scene> ImportGltf(const GltfStage& stage, const GltfOptions& options, const v1::Settings& settings,
                                     std::vector<std::string>& warnings);

}  // namespace tumble::client
