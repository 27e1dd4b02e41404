#pragma once

#include <absl/status/status.h>
#include <grpcpp/support/server_callback.h>

#include <functional>
#include <memory>

#include "server/jobs/scheduler.h"
#include "tumble/v1/bake_service.pb.h"

namespace tumble::server {

using BakeReactor = grpc::ServerWriteReactor<v1::BakeResponse>;

// Streams a job with one write in flight, so a reader holds one message in memory and no thread. The job is cancelled
// with the call. `on_done` runs when gRPC is finished with the call, and the reactor then frees itself.
BakeReactor* StreamJob(Scheduler& scheduler, const std::shared_ptr<Job>& job, v1::MatrixEncoding encoding,
                       std::function<void()> on_done);

// Ends the call with `failure`.
BakeReactor* Refuse(const absl::Status& failure);

}  // namespace tumble::server
