// What a simulation tells, as the messages of a stream.
#pragma once

#include <string>
#include <vector>

#include "server/store/outline.h"
#include "server/store/records.h"
#include "tumble/simulation.h"

namespace tumble::server {

// With every id.
v1::Header DescribeStart(const Scene& scene, const Simulation& simulation, const BakeRecord& bake);

// For each joint, all of its break but when.
std::vector<v1::Break> DraftBreaks(const Scene& scene);

// The parts of the current frame; see extras.h.
std::vector<v1::FrameChunk> DescribeExtras(const v1::Record& record, const Simulation& simulation);

// Takes in that the bake has succeeded with this summary. The caller sets its frames.
void MarkSucceeded(const v1::Summary& summary, BakeRecord& bake);

// With the whole report, but without the fields that belong to one stream. `so_far` has the header and every break.
v1::Summary DescribeEnd(const Outline& so_far, const Simulation& simulation);

}  // namespace tumble::server
