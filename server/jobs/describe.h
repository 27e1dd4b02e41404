// What the job table knows, as messages.
#pragma once

#include <cstdint>

#include "server/admission/limits.h"
#include "server/jobs/bake.h"
#include "tumble/v1/job.pb.h"
#include "tumble/v1/server_info.pb.h"

namespace tumble::server {

v1::Job DescribeJob(const Job& job, const Limits& limits);
v1::Limits DescribeLimits(const Limits& limits, std::int64_t quota_bytes);  // The quota may follow the disk.
v1::JobState StateOf(const Job& job);

}  // namespace tumble::server
