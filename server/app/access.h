#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>

#include "proto/common/address.h"
#include "server/observe/metrics.h"

namespace grpc {
class ServerCredentials;
}

namespace tumble::server {

// The strings are paths of files. Each may be empty.
struct AccessOptions {
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string token_file;
  bool allow_insecure = false;
};

// Returns credentials that authenticate every call except health checks. Fails with kInvalidArgument if a file is
// invalid, or if the address is not loopback and the options neither secure it nor allow it to be insecure.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(const AccessOptions& options,
                                                                         const Address& address, Metrics& metrics);

// Returns credentials without TLS that refuse every call except health checks.
std::shared_ptr<grpc::ServerCredentials> MakeHealthCredentials(Metrics& metrics);

}  // namespace tumble::server
