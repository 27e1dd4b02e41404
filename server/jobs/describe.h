// What the solver and the job table know, as messages.
#pragma once

#include "server/compile/limits.h"
#include "server/jobs/bake.h"
#include "tumble/simulation.h"
#include "tumble/v1/bake_service.pb.h"

namespace tumble::server {

// With every id.
v1::Header DescribeStart(const Scene& scene, const Simulation& simulation, const BakeRecord& bake);

// But for the fields that belong to one stream.
v1::Summary DescribeEnd(const v1::Header& header, const Simulation& simulation);

v1::Job DescribeJob(const Job& job, const Limits& limits);
v1::Limits DescribeLimits(const Limits& limits);
v1::JobState StateOf(const Job& job);

}  // namespace tumble::server
