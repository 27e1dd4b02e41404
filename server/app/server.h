#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>

namespace grpc {
class Channel;
}

namespace tumble::server {

struct ServerOptions {
  std::string listen;  // HOST:PORT, where port 0 picks a free one. Empty serves this process only.
  int workers = 1;
  int threads = 1;
  int queue_length = 64;
};

// The bake service with its workers, health checks and reflection. Destroying it ends every call.
class Server {
 public:
  // Fails with kInvalidArgument for a bad address, or kUnavailable if it cannot listen there.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options);

  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // HOST:PORT, with the port that was really taken.
  const std::string& address() const;

  std::shared_ptr<grpc::Channel> InProcessChannel();

  // Reports NOT_SERVING and refuses new bakes. Those accepted go on.
  void StartDraining();

  // Bakes that are queued, running, or still being read.
  int open_streams() const;

 private:
  struct Parts;
  explicit Server(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace tumble::server
