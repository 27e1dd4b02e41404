#pragma once

#include <absl/status/status.h>

#include <stop_token>

#include "client/io/common/formats.h"

namespace tumble::client {

// Replaces the fractured bodies of the input's scene with their pieces, as the server does, and cuts their meshes for
// rendering. A body that is in the glTF or USD source gets its meshes from there, and any other its own shape.
absl::Status CutPieces(BakeInput& input, const std::stop_token& stop);

}  // namespace tumble::client
