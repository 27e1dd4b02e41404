// The bytes of a .gltf or .glb file.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <string_view>

#include "client/io/gltf/json.h"

namespace tumble::client {

struct GltfParts {
  std::string_view text;
  std::optional<std::string_view> binary;
};

bool IsGlb(std::string_view bytes);
absl::StatusOr<GltfParts> SplitGlb(std::string_view bytes);
absl::StatusOr<Json> ParseGltfText(std::string_view text);

// All of a .glb file that comes before `binary_size` bytes of data, which must be a multiple of 4.
absl::StatusOr<std::string> GlbOpening(std::string text, std::size_t binary_size);

}  // namespace tumble::client
