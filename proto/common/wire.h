// What the server and its clients agree on beyond the .proto files.
#pragma once

#include <cstdint>

namespace tumble {

// In bytes. gRPC itself refuses a larger request with RESOURCE_EXHAUSTED, which looks like a full server.
inline constexpr std::int64_t kLargestRequest = std::int64_t{1} << 30U;

// Radians between two samples. Up to this, the shortest arc between their matrices is within a degree of free rotation.
// A stream carries the angular velocity of any body that turns further.
inline constexpr double kMaxPlainTurn = 0.3;

// The server puts this key in a stream's initial metadata once it has accepted the call.
inline constexpr const char* kAcceptedKey = "tumble-accepted";

// The server puts this key in every call's trailing metadata. A status without it came from the network or a proxy,
// whatever its code.
inline constexpr const char* kEndedKey = "tumble-ended";

// A client puts random text under this key in a SubmitJob's metadata, so that repeating the call makes no second job.
inline constexpr const char* kCallIdKey = "tumble-call-id";

// Clients compare UNAUTHENTICATED messages with these, because gRPC ends such calls itself and can attach no details.
inline constexpr const char* kNeedsToken = "this server needs a bearer token";
inline constexpr const char* kNeedsCertificate = "this server needs a client certificate";

}  // namespace tumble
