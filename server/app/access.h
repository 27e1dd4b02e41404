#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>

#include "proto/common/address.h"
#include "server/access/authenticator.h"
#include "server/observe/metrics.h"

namespace grpc {
class ServerCredentials;
}

namespace tumble::server {

// Returns credentials that authenticate every call except health checks. Fails with kInvalidArgument if the address
// is not loopback, and is neither secured nor allowed to be insecure. `authenticator` must outlive the server.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(const Authenticator& authenticator,
                                                                         bool allow_insecure, const Address& address,
                                                                         Metrics& metrics);

// Returns credentials without TLS that refuse every call except health checks.
std::shared_ptr<grpc::ServerCredentials> MakeHealthCredentials(Metrics& metrics);

}  // namespace tumble::server
