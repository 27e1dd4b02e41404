// Converts a USD stage to a scene. See docs/guides/usd.md.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <vector>

#include "client/io/common/import_options.h"

namespace tumble::client {

struct ImportedStage {
  std::string scene;               // As JSON.
  std::vector<std::string> files;  // Those of all its layers.
  std::vector<std::string> warnings;
};

// Animation is sampled at `fps` until `to_time`, which default to the stage's own. An error does not repeat the path.
absl::StatusOr<ImportedStage> ImportUsd(const std::string& path, const ImportOptions& options,
                                        std::optional<double> fps, std::optional<double> to_time);

}  // namespace tumble::client
