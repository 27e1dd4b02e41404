#pragma once

#include <atomic>

#include "server/jobs/scheduler.h"
#include "tumble/v1/bake_service.grpc.pb.h"

namespace tumble::server {

class BakeService final : public v1::BakeService::CallbackService {
 public:
  explicit BakeService(Scheduler& scheduler) : scheduler_(scheduler) {}

  grpc::ServerWriteReactor<v1::BakeResponse>* Bake(grpc::CallbackServerContext* context,
                                                   const v1::BakeRequest* request) override;

  // Calls whose job is queued, running, or still being read.
  int open_streams() const { return open_streams_; }

 private:
  absl::StatusOr<std::shared_ptr<Job>> Submit(const v1::BakeRequest& request);

  Scheduler& scheduler_;
  std::atomic<int> open_streams_ = 0;
};

}  // namespace tumble::server
