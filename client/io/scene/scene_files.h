// Reads and writes scene files.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/io/common/import_options.h"
#include "tumble/v1/error.pb.h"
#include "tumble/v1/scene.pb.h"

namespace tumble::client {

class GltfSceneGraph;

// Each option that is set overrides the file's own setting.
struct LoadOptions {
  std::optional<double> to_time;
  std::optional<double> fps;
  std::optional<int> substeps;
  std::optional<int> seed;
  std::optional<double> ground;  // Turns the ground on, at this height in metres.
  bool until_settled = false;
  bool record_velocities = false;
  bool record_impacts = false;
  std::optional<double> min_impact_speed;
  ImportOptions import;
};

// The UTF-8 text of a scene file that has been parsed successfully.
struct SceneText {
  std::string text;
  bool is_json;  // If false, it is .txtpb.
};

struct LoadedScene {
  v1::Scene scene;
  std::shared_ptr<const GltfSceneGraph> graph;  // Set for a glTF file.
  std::string stage;                            // The path of a USD file.
  std::vector<std::string> files;               // For glTF and USD, those that output draws on besides the scene.
  std::vector<std::string> warnings;
  std::shared_ptr<const SceneText> text;  // Set for .json and .txtpb, to find the line of an error.
};

inline constexpr const char* kSceneExtensions = ".json, .txtpb, .binpb, .gltf, .glb, .usd, .usda, .usdc or .usdz";

// Reads a file with one of kSceneExtensions, or JSON from standard input if `path` is "-". Checks the syntax
// and the field names, and leaves the values to the server. Fails with kInvalidArgument, in a message that does not
// repeat the path.
absl::StatusOr<LoadedScene> LoadScene(const std::string& path, const LoadOptions& options = {});

// Whether LoadScene() supports the extension.
bool IsSceneName(const std::string& path);
bool IsUsdName(const std::string& path);

// Reads a .gltf or .glb file without converting it to a scene.
absl::StatusOr<std::shared_ptr<const GltfSceneGraph>> LoadSceneGraph(const std::string& path,
                                                                     const ImportOptions& options,
                                                                     std::vector<std::string>& warnings);

// Returns the content of a .json, .txtpb or .binpb file, as chosen by `path`. LoadScene() reads it back unchanged.
absl::StatusOr<std::string> SerializeScene(const v1::Scene& scene, const std::string& path);

// Puts "line N: " before the message, and adds a hint if a decimal comma may have made a list too long. For a missing
// field, the line is that of the nearest enclosing object. An error about the whole scene gets no line.
std::string WithLine(const SceneText& scene, const v1::FieldError& error, const std::string& message);

}  // namespace tumble::client
