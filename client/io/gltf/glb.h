// The binary container of a .glb file: a header, a JSON chunk and an optional binary chunk.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <string_view>

namespace tumble::client {

struct GltfParts {
  std::string_view text;
  std::optional<std::string_view> binary;
};

bool IsGlb(std::string_view bytes);
absl::StatusOr<GltfParts> SplitGlb(std::string_view bytes);

// Returns the part of a .glb file that comes before its binary data. `binary_size` must be a multiple of 4.
absl::StatusOr<std::string> GlbPrefix(std::string text, std::size_t binary_size);

}  // namespace tumble::client
