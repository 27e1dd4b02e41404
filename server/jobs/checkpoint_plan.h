// Decides where a bake takes checkpoints for later edits, and which of them it keeps within a budget. The size of the
// frame log stands for the cost of solving: both grow with the number of moving bodies, and the size is the same in
// every run.
#pragma once

#include "server/admission/bake_key.h"
#include "server/store/kept_checkpoints.h"

namespace tumble::server {

struct CheckpointPlace {
  int sample;
  bool major;  // Whether to take it even if little has moved since the last, when it saves next to no time.
};

// What a bake is expected to come to.
struct BakeForecast {
  int last_sample = 0;
  std::int64_t log_bytes = 0;  // The final size of its frame log.
  std::int64_t budget = 0;     // Bytes for all its kept checkpoints.
  std::vector<int> events;     // See FindEvents().
};

// Returns the last whole frame, as a sample, before each scripted event that follows a pause. The next note is likely
// to change one of those events.
std::vector<int> FindEvents(const Settings& settings, const History& history);

// Returns the samples at which a checkpoint may be worth taking, in order. They are closer together towards the end.
std::vector<CheckpointPlace> PlanCheckpoints(const Settings& settings, const std::vector<int>& events);

// Returns those of the candidates that speed up an edit the most, and fit the budget. A delta comes with its base.
KeptCheckpoints ChooseCheckpoints(const KeptCheckpoints& candidates, const BakeForecast& forecast);

}  // namespace tumble::server
