#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>

namespace grpc {
class Channel;
}

namespace tumble::client {

// A server's address, and the credentials for it. Setting any TLS option turns TLS on.
struct ConnectOptions {
  std::string server;  // HOST:PORT.
  bool tls = false;
  std::string tls_ca;  // PEM files. An empty CA trusts the system's authorities.
  std::string tls_cert;
  std::string tls_key;
  std::string tls_name;         // The name on the certificate, if it is not the host.
  std::string token_file;       // The first token in this file is sent.
  bool allow_insecure = false;  // Whether a token may leave this machine without TLS.
  double retry_seconds = 30;    // How long to keep reconnecting after a stream drops. 0 repeats no call.
};

struct Connection {
  std::shared_ptr<void> embedded_server;  // Keeps an in-process server alive. Declared first, to outlive the channel.
  std::shared_ptr<grpc::Channel> channel;
  std::string token;
  bool tls = false;
  double retry_seconds = 0;
};

// The channel connects on first use. Fails with kInvalidArgument for a bad address or file.
absl::StatusOr<Connection> Connect(const ConnectOptions& options);

}  // namespace tumble::client
