// Converts the server's jobs and limits to their protobuf messages.
#pragma once

#include "server/admission/limits.h"
#include "server/jobs/bake.h"

namespace tumble::server {

v1::JobState StateOf(const Job& job) REQUIRES_STATE;
v1::Job DescribeJob(const Job& job, const Limits& limits) REQUIRES_STATE;
v1::Limits DescribeLimits(const Limits& limits, std::int64_t quota_bytes);  // `quota_bytes` is the quota in effect.

}  // namespace tumble::server
