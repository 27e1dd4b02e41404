#pragma once

#include <memory>
#include <vector>

#include "server/compile/limits.h"
#include "server/jobs/job_table.h"
#include "server/observe/metrics.h"

namespace tumble::server {

// Removes the bakes that have expired or are of no use, and then the least recently used until the rest fit. Never one
// that is queued, being solved or being read. Their files go when the result does.
std::vector<std::shared_ptr<Bake>> Evict(JobTable& table, const Limits& limits, Metrics& metrics);

}  // namespace tumble::server
