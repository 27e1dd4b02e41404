// What each call does, from its request's bytes to its answer.
#pragma once

#include <absl/status/statusor.h>

#include <memory>

#include "server/rpc/reactors.h"

namespace tumble::server {

class JobManager;

namespace handlers {

using Opened = absl::StatusOr<std::unique_ptr<Source>>;

Opened Bake(JobManager& jobs, Call& call, Wake wake);
Opened StreamJob(JobManager& jobs, Call& call, Wake wake);
Opened GetScene(JobManager& jobs, Call& call, Wake wake);

absl::Status SubmitJob(JobManager& jobs, Call& call, grpc::ByteBuffer& response);
absl::Status GetJob(JobManager& jobs, Call& call, grpc::ByteBuffer& response);
absl::Status ListJobs(JobManager& jobs, Call& call, grpc::ByteBuffer& response);
absl::Status CancelJob(JobManager& jobs, Call& call, grpc::ByteBuffer& response);
absl::Status DeleteJob(JobManager& jobs, Call& call, grpc::ByteBuffer& response);
absl::Status ValidateScene(JobManager& jobs, Call& call, grpc::ByteBuffer& response);
absl::Status GetServerInfo(JobManager& jobs, Call& call, grpc::ByteBuffer& response);

}  // namespace handlers
}  // namespace tumble::server
