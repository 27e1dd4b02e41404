// Converts what a Simulation reports to the messages of a stream.
#pragma once

#include <span>

#include "server/store/bake_folder.h"
#include "tumble/simulation.h"

namespace tumble::server {

// The header has every id, however many there are.
v1::Header MakeHeader(const Scene& scene, const Simulation& simulation, const BakeRecord& bake);

// Returns a Break for each joint, with only the ids set.
std::vector<v1::Break> MakeBreakTemplates(const Scene& scene);

// `joints` is the result of MakeBreakTemplates().
v1::Break MakeBreak(const Break& event, const v1::Header& header, std::span<const v1::Break> joints);

// Returns settings that give each sample of the bake its time, for SampleTime().
Settings ClockOf(const v1::Header& header);

// Returns the spins of the sample with that index, for each block of bodies.
std::vector<v1::Spins> MakeSpins(const Settings& clock, int sample, std::span<const BodyVelocity> velocities);

// Returns the velocities and impacts of one sample, in the parts that recording_log.h describes.
std::vector<v1::FrameChunk> MakeRecordingParts(const v1::Record& record, std::span<const BodyVelocity> velocities,
                                               std::span<const ImpactEvent> impacts);

// The summary has the whole report, but not the fields that differ between streams. `metadata` must have every break.
// `joints` is the result of MakeBreakTemplates(), which also names the joints that were forced open.
v1::Summary MakeSummary(const BakeMetadata& metadata, std::span<const v1::Break> joints, const Simulation& simulation);

// Copies a summary into the record of a bake that has succeeded. The caller must set `bake.frames`.
void MarkSucceeded(const v1::Summary& summary, BakeRecord& bake);

}  // namespace tumble::server
