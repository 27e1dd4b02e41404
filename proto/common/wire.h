// What the server and its clients agree on beyond the .proto files.
#pragma once

#include <cstdint>

namespace tumble {

// gRPC itself refuses more, with the status of a full server.
inline constexpr std::int64_t kLargestRequest = std::int64_t{1} << 30U;

// In a stream's initial metadata, once the server has taken the call on.
inline constexpr const char* kAcceptedKey = "tumble-accepted";

// In a stream's trailing metadata. No other call of ours ends with CANCELLED.
// A status without it comes from the network or a proxy, whatever its code.
inline constexpr const char* kEndedKey = "tumble-ended";

// The whole message of an UNAUTHENTICATED call. gRPC refuses these calls itself, and can attach no details to them.
inline constexpr const char* kNeedsToken = "this server needs a bearer token";
inline constexpr const char* kNeedsCertificate = "this server needs a client certificate";

}  // namespace tumble
