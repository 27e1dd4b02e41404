#pragma once

#include <memory>

#include "server/observe/metrics.h"

namespace grpc {
class Service;
}

namespace tumble::server {

class JobManager;

// tumble.v1.BakeService. It must outlive the gRPC server that it is registered with.
class BakeService {
 public:
  // `senders` is the number of threads that make the streams' messages.
  BakeService(JobManager& jobs, int senders, Metrics& metrics);
  BakeService(const BakeService&) = delete;
  BakeService& operator=(const BakeService&) = delete;
  ~BakeService();

  static const char* Name();

  grpc::Service& service();

  // Streams, and calls with a scene, that have not ended.
  int open_calls() const;

 private:
  class Methods;
  std::unique_ptr<Methods> methods_;
};

}  // namespace tumble::server
