#pragma once

#include <functional>

#include "server/app/access.h"
#include "server/jobs/job_options.h"

namespace grpc {
class Channel;
class Server;
class Service;
}  // namespace grpc

namespace tumble::server {

struct Backend;
class JobManager;
class OpenCalls;

struct ServerOptions {
  std::string listen;         // HOST:PORT, where port 0 picks a free one. If empty, only this process is served.
  std::string health_listen;  // HOST:PORT for health checks without TLS. May be empty.
  std::string data_dir;       // If empty, a temporary folder is used.
  JobOptions jobs;
  AccessOptions access;
  std::function<absl::StatusOr<Backend>()> open_farm;  // If this is set, it takes the place of the data folder.
};

// Owns the gRPC server, with the bake service, health checks and reflection. Destroying it ends every call.
class Server {
 public:
  // Fails with kInvalidArgument if the options are invalid, and with another code if it cannot listen or use the data
  // folder. `metrics` must outlive the server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options, Metrics& metrics);
  ~Server();

  // Reports NOT_SERVING, and hands over its bakes if it is in a farm, or else refuses new jobs and streams.
  void StartDraining();
  bool IsDrained() const;
  bool IsIdle() const;  // Whether it has no open call and no bake, and the queue is empty.

  void ReloadCredentials();

  std::shared_ptr<grpc::Channel> InProcessChannel();
  const std::string& address() const { return address_; }  // HOST:PORT, with the port that was actually bound.
  int open_calls() const;  // The number of streams and calls with a scene that have not ended.

 private:
  Server() = default;

  std::unique_ptr<Authenticator> authenticator_;
  std::shared_ptr<grpc::ServerCredentials> credentials_;  // gRPC refers to it for as long as it listens.
  std::unique_ptr<JobManager> jobs_;
  std::unique_ptr<OpenCalls> open_calls_;
  std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Server> grpc_server_;
  std::string address_;
};

// Fails with kInvalidArgument unless `text` is HOST:PORT.
absl::StatusOr<Address> ParseListenAddress(const std::string& text);

absl::Status CannotListen(const std::string& address);

}  // namespace tumble::server
