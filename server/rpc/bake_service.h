#pragma once

#include <grpcpp/impl/service_type.h>

#include "server/jobs/job_manager.h"
#include "server/rpc/call.h"

namespace tumble::server {

// Returns the implementation of tumble.v1.BakeService, which must outlive the gRPC server that it is registered with.
// `sender_threads` is the number of threads that produce the messages of all streams.
std::unique_ptr<grpc::Service> MakeBakeService(JobManager& jobs, const Authenticator& authenticator,
                                               OpenCalls& open_calls, Metrics& metrics, int sender_threads);

}  // namespace tumble::server
