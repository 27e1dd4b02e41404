#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/io/gltf/import/gltf_options.h"
#include "tumble/v1/scene.pb.h"

namespace tumble::client {

class GltfStage;
struct SceneText;

// What is set here replaces the file's own setting.
struct LoadOptions {
  std::optional<double> to_time;
  std::optional<double> fps;
  std::optional<int> substeps;
  std::optional<double> ground;  // Its height.
  bool until_settled = false;
  bool record_velocities = false;
  bool record_impacts = false;
  std::optional<double> min_impact_speed;
  GltfOptions gltf;
};

struct LoadedScene {
  v1::Scene scene;
  std::shared_ptr<const GltfStage> stage;  // If the file is glTF.
  std::vector<std::string> warnings;
  std::shared_ptr<const SceneText> text;  // If it is .json or .txtpb.
};

// Reads a .json, .txtpb, .binpb, .gltf or .glb file, or for "-", JSON from standard input. Checks the syntax and the
// field names; the service checks the values. Fails with kInvalidArgument, in a message that does not repeat the path.
absl::StatusOr<LoadedScene> LoadScene(const std::string& path, const LoadOptions& options = {});

// Whether LoadScene() knows its extension.
bool IsSceneName(const std::string& path);

// Reads a .gltf or .glb file, and makes no scene of it.
absl::StatusOr<std::shared_ptr<const GltfStage>> LoadStage(const std::string& path, const GltfOptions& options,
                                                           std::vector<std::string>& warnings);

}  // namespace tumble::client
