// Converts the server's jobs and limits to their protobuf messages.
#pragma once

#include "server/admission/limits.h"
#include "server/catalog/catalog.h"
#include "tumble/v1/bake_service.pb.h"

namespace tumble::server {

v1::JobState StateOf(const JobAndBake& rows);
const char* StateInSql();  // The same, over the tables `jobs` and `bakes`.

v1::Job DescribeJob(const JobAndBake& rows, Milliseconds retention, const Catalog& catalog);
v1::Limits DescribeLimits(const Limits& limits, std::int64_t quota_bytes,
                          Milliseconds retention);  // The last two are those in effect.

}  // namespace tumble::server
