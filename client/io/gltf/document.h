// Reads a .gltf or .glb file into memory: its JSON, and the binary data that the JSON refers to.
#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "solver/math/assert.h"

namespace tumble::client {

using Json = nlohmann::json;

inline constexpr const char* kPhysicsExtension = "KHR_physics_rigid_bodies";
inline constexpr const char* kShapesExtension = "KHR_implicit_shapes";
inline constexpr const char* kInstancingExtension = "EXT_mesh_gpu_instancing";
inline constexpr const char* kPointerExtension = "KHR_animation_pointer";
inline constexpr const char* kDracoExtension = "KHR_draco_mesh_compression";
inline constexpr std::array kMeshoptExtensions = {"EXT_meshopt_compression", "KHR_meshopt_compression"};
inline constexpr const char* kBakedMark = "tumbleBake";  // The key in `extras` that marks a clip added by Tumble.

// The values of an accessor's `componentType`.
enum ComponentType : std::uint16_t {
  kInt8 = 5120,
  kUint8 = 5121,
  kInt16 = 5122,
  kUint16 = 5123,
  kUint32 = 5125,
  kFloat32 = 5126,
};

// Returns an empty object if the member is absent. A loop over that does nothing, so it also serves as an empty list.
inline const Json& Member(const Json& object, const char* key) {
  static const Json* const empty = new Json(Json::object());
  const auto found = object.find(key);
  return found == object.end() ? *empty : *found;
}

inline const Json& Extension(const Json& object, const char* name) {
  return Member(Member(object, "extensions"), name);
}

// Checks that every member that Tumble reads has the right type, and that every index is in range. Code that reads the
// JSON relies on this, so to read another member, add a rule for it. Converts whole numbers such as 1.0 to integers.
absl::Status CheckGltf(Json& gltf);

// The same for textures and the finer points of materials. A bake does not need them, so a fault there must not stop
// it.
absl::Status CheckShading(Json& gltf);

// A glTF file that has passed CheckGltf(). Each instance is a node, and an animation pointer to a node's transform or
// weights is a plain channel.
struct GltfDocument {
  Json json;                         // Everything except the buffers' URIs, so that the file can be written again.
  std::vector<std::string> buffers;  // A placeholder buffer, as meshopt compression uses, is empty.
  std::map<int, std::filesystem::path> image_files;  // By image index, for the images that are separate local files.
  absl::Status shading;                              // The result of CheckShading().

  // These two are by index. Data that cannot be decoded is an error only if it is read.
  std::map<int, absl::StatusOr<std::string>> meshopt_views;
  std::map<int, absl::StatusOr<std::vector<double>>> draco_accessors;

  // The members of `json` as they were before its instances became nodes. Null if it has no instances, or its
  // animations now refer to them.
  Json instanced;

  // An element of a top-level list, such as "meshes".
  const Json& At(const char* list, int index) const {
    TUMBLE_ASSERT(index >= 0 && index < std::ssize(Member(json, list)));
    return json[list][index];
  }
};

// `content` is a whole .glb file, or the text of a .gltf file. Relative URIs are resolved against `folder`.
absl::StatusOr<GltfDocument> ReadGltfDocument(std::string_view content, const std::filesystem::path& folder,
                                              bool allow_outside_files);

// The content of a buffer view, which is decoded if meshopt has compressed it.
absl::StatusOr<std::string_view> ViewBytes(const GltfDocument& document, int index);

// Returns an accessor's elements as one flat list. Fails unless each element has `width` numbers, all of them finite.
absl::StatusOr<std::vector<double>> ReadAccessor(const GltfDocument& document, int index, int width);

// `type` is that of an accessor: "SCALAR", "VECn" or "MATn".
inline int NumbersPerElement(const std::string& type) {
  const int n = type == "SCALAR" ? 1 : type.back() - '0';
  return type.starts_with("MAT") ? n * n : n;
}

// The number of morph targets of a mesh. Some of its primitives may have none.
inline std::size_t CountMorphTargets(const Json& mesh) {
  for (const Json& primitive : mesh["primitives"]) {
    if (!Member(primitive, "targets").empty()) return primitive["targets"].size();
  }
  return 0;
}

struct Image {
  std::string bytes;
  std::string type;  // "png", "jpeg", "webp" or "ktx2".
};

// Reads an image from a buffer, a data URI or a local file. One in a buffer must have passed CheckShading().
absl::StatusOr<Image> ReadImage(const GltfDocument& document, int index);

// Reads a file that a URI names. Refuses a pipe or a device, since reading one might never end.
absl::StatusOr<std::string> ReadLinkedFile(const std::filesystem::path& path);

}  // namespace tumble::client
