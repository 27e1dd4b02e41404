// Checks scenes against the server's limits. A failure is kInvalidArgument, and names the limit and its flag.
#pragma once

#include <absl/status/status.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/zero_copy_stream.h>

#include "server/admission/limits.h"
#include "tumble/scene.h"

namespace tumble::server {

// Counts the contents of a serialised request without parsing it into a message, because two bytes on the wire can take
// a thousand in memory. A malformed request may pass, and is then refused by the parser.
absl::Status CheckRequestLimits(google::protobuf::io::ZeroCopyInputStream& bytes, std::int64_t size,
                                const google::protobuf::Descriptor& type, const Limits& limits);

// Checks the limits that CheckRequestLimits() cannot. The scene must be valid.
absl::Status CheckSceneLimits(const Scene& scene, const Limits& limits);

// The number of matrices in each frame: one for each body and each bone.
int OutputCount(const Scene& scene);

}  // namespace tumble::server
