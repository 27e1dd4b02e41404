// The RPCs that take a scene or return a stream. Each parses its request, and calls the JobManager.
#pragma once

#include "server/jobs/job_manager.h"
#include "server/rpc/reactors.h"

namespace tumble::server::handlers {

SourceOrError Bake(JobManager& jobs, Call& call, Wake wake);
SourceOrError StreamJob(JobManager& jobs, Call& call, Wake wake);
SourceOrError WatchJob(JobManager& jobs, Call& call, Wake wake);
SourceOrError GetScene(JobManager& jobs, Call& call, Wake wake);
SourceOrError ExpandScene(JobManager& jobs, Call& call, Wake wake);
absl::Status SubmitJob(JobManager& jobs, Call& call, grpc::ByteBuffer& response);
absl::Status ValidateScene(JobManager& jobs, Call& call, grpc::ByteBuffer& response);

}  // namespace tumble::server::handlers
