// Converts a glTF file to a scene. See docs/guides/gltf.md.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "tumble/v1/scene.pb.h"

namespace tumble::client {

// The values of the glTF flags. A NAME is a node's name or id, and may contain shell wildcards.
struct GltfOptions {
  std::vector<std::string> active;     // NAME
  std::vector<std::string> passive;    // NAME
  std::vector<std::string> shapes;     // [NAME=]WORD
  std::vector<std::string> fractures;  // NAME=PIECES
  std::vector<std::string> materials;  // [NAME=]WORD
  std::vector<std::string> anchors;    // NAME
  std::vector<std::string> springs;    // [NAME=]NUMBER
  std::vector<std::string> dampers;    // [NAME=]NUMBER
  std::vector<std::string> radii;      // [NAME=]METRES
  std::vector<std::string> rigid;      // NAME
  std::vector<std::string> animations;
  bool stretchy = false;
  bool allow_outside_files = false;

  bool SetsBones() const { return !springs.empty() || !dampers.empty() || !radii.empty() || !rigid.empty(); }
  bool Fractures() const { return !fractures.empty() || !materials.empty() || !anchors.empty(); }
  bool PicksNodes() const {
    return !active.empty() || !passive.empty() || !shapes.empty() || Fractures() || SetsBones();
  }
};

class GltfSceneGraph;

// `settings` holds what the user set with flags, and defaults fill in the rest. Fails with kInvalidArgument.
absl::StatusOr<v1::Scene> ImportGltf(const GltfSceneGraph& graph, const GltfOptions& options,
                                     const v1::Settings& settings, std::vector<std::string>& warnings);

}  // namespace tumble::client
