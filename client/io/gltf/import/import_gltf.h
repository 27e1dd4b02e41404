// Converts a glTF file to a scene. See docs/guides/gltf.md.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "client/io/common/import_options.h"
#include "tumble/v1/scene.pb.h"

namespace tumble::client {

class GltfSceneGraph;

// `settings` holds what the user set with flags, and defaults fill in the rest. Fails with kInvalidArgument.
absl::StatusOr<v1::Scene> ImportGltf(const GltfSceneGraph& graph, const ImportOptions& options,
                                     const v1::Settings& settings, std::vector<std::string>& warnings);

}  // namespace tumble::client
