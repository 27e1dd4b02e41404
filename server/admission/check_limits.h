// Checks scenes against the server's limits. A failure is kInvalidArgument, and names the limit and its flag.
#pragma once

#include <absl/status/statusor.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/zero_copy_stream.h>

#include "server/admission/limits.h"
#include "server/memory/budget.h"
#include "tumble/scene.h"

namespace tumble::server {

// Counts the contents of a serialised request without parsing it into a message, because two bytes on the wire can take
// a thousand in memory. A malformed request may pass, and is then refused by the parser.
absl::Status CheckRequestLimits(google::protobuf::io::ZeroCopyInputStream& bytes, std::int64_t size,
                                const google::protobuf::Descriptor& type, const Limits& limits);

// Checks the limits that CheckRequestLimits() cannot. The scene must be valid.
absl::Status CheckSceneLimits(const Scene& scene, const Limits& limits);

// Cuts the pieces of a scene that has passed CheckSceneLimits(), and checks them and the bonds against the limits. It
// fails as MemoryAccount::CheckRefusal() does if they could not fit in memory.
absl::StatusOr<Scene> ExpandWithinLimits(Scene scene, const Limits& limits, MemoryAccount& memory,
                                         const std::stop_token& stop);

// The number of matrices in each frame: one for each body and each bone. A fracture counts the pieces that it asks for.
std::int64_t OutputCount(const Scene& scene);

}  // namespace tumble::server
