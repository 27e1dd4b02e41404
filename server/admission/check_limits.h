// Each of these fails with kInvalidArgument, naming the limit and the flag that sets it.
#pragma once

#include <absl/status/status.h>

#include <cstdint>

#include "server/admission/limits.h"
#include "tumble/scene.h"

namespace google::protobuf {
class Descriptor;
namespace io {
class ZeroCopyInputStream;
}
}  // namespace google::protobuf

namespace tumble::server {

// Counts what a request of `type` holds without building it, for two bytes on the wire can take a thousand in memory.
// Leaves a malformed request to the parser.
absl::Status CheckRequestLimits(google::protobuf::io::ZeroCopyInputStream& bytes, std::int64_t size,
                                const google::protobuf::Descriptor& type, const Limits& limits);

// The rest, for a valid scene.
absl::Status CheckSceneLimits(const Scene& scene, const Limits& limits);

// Bodies and bones.
int OutputCount(const Scene& scene);

}  // namespace tumble::server
