#pragma once

#include "client/io/gltf/export/gltf_builder.h"

namespace tumble::client {

// Adds one of the source's channels to the clip, so that each sample shows it at the time that the sample shows. Fails
// if its keys cannot be read as numbers to interpolate.
absl::Status AddRetimedChannel(const GltfDocument& document, const Json& channel, const Json& sampler,
                               const Recording& recording, BakedClip& clip);

}  // namespace tumble::client
