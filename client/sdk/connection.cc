#include "client/sdk/connection.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/channel_arguments.h>

#include <optional>
#include <vector>

#include "proto/common/address.h"
#include "proto/common/credential_files.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

// A server that freezes, or vanishes without closing the connection, is noticed after about twice this time.
constexpr int kKeepaliveMilliseconds = 15'000;

// gRPC's default backoff grows to two minutes, which is much longer than a server takes to restart.
constexpr int kFirstBackoffMilliseconds = 100;
constexpr int kMaxBackoffMilliseconds = 1000;

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> MakeTls(const ConnectOptions& options) {
  grpc::SslCredentialsOptions tls;
  if (!options.tls_ca.empty()) {
    TUMBLE_TRY_ASSIGN(tls.pem_root_certs, ReadCertificates("--tls-ca", options.tls_ca));
  }
  if (!options.tls_cert.empty() || !options.tls_key.empty()) {
    TUMBLE_TRY_ASSIGN(const Identity identity, ReadIdentity(options.tls_cert, options.tls_key));
    tls.pem_cert_chain = identity.certificates;
    tls.pem_private_key = identity.key;
  }
  return grpc::SslCredentials(tls);
}

grpc::ChannelArguments MakeArguments(const ConnectOptions& options, const Address& address) {
  grpc::ChannelArguments arguments;
  if (address.IsLoopback()) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);  // Bypasses http_proxy.
  if (!options.tls_name.empty()) arguments.SetSslTargetNameOverride(options.tls_name);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMilliseconds);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveMilliseconds);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kFirstBackoffMilliseconds);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kMaxBackoffMilliseconds);
  return arguments;
}

}  // namespace

absl::StatusOr<Connection> Connect(const ConnectOptions& options) {
  const std::optional<Address> address = ParseAddress(options.server);
  if (!address || address->port == 0) {
    return absl::InvalidArgumentError("\"" + options.server +
                                      "\" is not a server's address: give HOST:PORT, such as 127.0.0.1:50051");
  }
  Connection connection = {.retry_seconds = options.retry_seconds};
  connection.tls = options.tls || !(options.tls_ca + options.tls_cert + options.tls_key + options.tls_name).empty();
  if (!options.token_file.empty()) {
    if (!connection.tls && !address->IsLoopback() && !options.allow_insecure) {
      return absl::InvalidArgumentError("the token would travel to " + options.server +
                                        " in the clear; add --tls or --tls-ca, or else --allow-insecure");
    }
    TUMBLE_TRY_ASSIGN(const std::vector<CredentialLine> tokens, ReadTokens(options.token_file));
    connection.token = tokens.front().credential;
  }
  TUMBLE_TRY_ASSIGN(const std::shared_ptr<grpc::ChannelCredentials> credentials,
                    connection.tls ? MakeTls(options) : grpc::InsecureChannelCredentials());
  connection.channel = grpc::CreateCustomChannel(options.server, credentials, MakeArguments(options, *address));
  return connection;
}

}  // namespace tumble::client
