#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "server/compile/limits.h"
#include "server/jobs/job_table.h"
#include "server/observe/metrics.h"

namespace tumble::server {

enum class Urgency : std::uint8_t {
  kRoutine,   // The quota spares the bake that was used last, which may have just finished.
  kNewBake,   // It does not.
  kDiskFull,  // As kRoutine, but bakes without a job go too.
};

bool IsOverQuota(const JobTable& table, const Limits& limits);

// Removes the bakes that have expired or are of no use, and then the least recently used until the rest fit. Never one
// that is queued, being solved or being read. Their files go when the result does.
std::vector<std::shared_ptr<Bake>> Evict(JobTable& table, const Limits& limits, Urgency urgency, Metrics& metrics);

}  // namespace tumble::server
