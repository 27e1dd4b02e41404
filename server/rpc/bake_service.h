#pragma once

#include <atomic>

#include "server/jobs/scheduler.h"
#include "server/jobs/worker_pool.h"
#include "tumble/v1/bake_service.grpc.pb.h"

namespace tumble::server {

// Takes requests as bytes, and reads and checks them on threads of its own. A large scene would hold one of gRPC's few
// threads for seconds, and with it every stream and cancellation.
class BakeService final : public v1::BakeService::WithRawCallbackMethod_Bake<v1::BakeService::Service> {
 public:
  explicit BakeService(Scheduler& scheduler) : scheduler_(scheduler) {}

  using WithRawCallbackMethod_Bake::Bake;
  grpc::ServerWriteReactor<grpc::ByteBuffer>* Bake(grpc::CallbackServerContext* context,
                                                   const grpc::ByteBuffer* request) override;

  // Calls whose job is being checked, queued, running, or still being read.
  int open_streams() const { return open_streams_; }

 private:
  static constexpr int kIntakeThreads = 4;
  static constexpr int kIntakeQueue = 10'000;

  Scheduler& scheduler_;
  std::atomic<int> open_streams_ = 0;
  WorkerPool intake_{kIntakeThreads, kIntakeQueue};
};

}  // namespace tumble::server
