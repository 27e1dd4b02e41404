#pragma once

#include <absl/status/statusor.h>
#include <tiny_gltf.h>

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "client/io/gltf/json.h"

namespace tumble::client {

// A glTF file that has passed CheckGltf().
struct GltfDocument {
  Json json;                         // All of it but the buffers' URIs, so that it can be written again.
  tinygltf::Model model;             // Its nodes, meshes, skins, animations and accessors.
  std::vector<std::string> buffers;  // One that the file has no data for is empty.
  std::map<int, std::filesystem::path> image_files;
};

// `content` is a whole .glb file, or the text of a .gltf file. Its URIs are taken from `folder`.
absl::StatusOr<GltfDocument> ReadGltfDocument(std::string_view content, const std::filesystem::path& folder,
                                              bool allow_outside_files);

// All of an accessor's elements, which must have `width` numbers each. They are finite.
absl::StatusOr<std::vector<double>> ReadAccessor(const GltfDocument& document, int index, int width);

}  // namespace tumble::client
