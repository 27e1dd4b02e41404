#pragma once

#include "server/jobs/checkpoint_plan.h"
#include "server/store/bake_folder.h"
#include "tumble/simulation.h"

namespace tumble::server {

// Writes and deletes the checkpoints that one run keeps for later edits of its scene. Taking one costs as much as
// solving a frame or two, so it takes only those that it expects to keep. Not thread-safe.
class CheckpointKeeper {
 public:
  // How much a bake has written up to its current sample.
  struct Written {
    LogSize frames;
    std::int64_t other_bytes;  // Of all its other files but the checkpoints.
  };

  // The run starts at `sample`. The checkpoints may add `percent` to the size of the bake's other files.
  CheckpointKeeper(Path folder, const Settings& settings, History history, int percent, int sample, Written written);

  bool IsDue(int sample) const { return next_ < places_.size() && places_[next_].sample <= sample; }

  // Takes a checkpoint if it is worth its space. The frames must be flushed. After a failure, it can still be used.
  absl::Status Consider(const Simulation& simulation, Written written);

  // Deletes the checkpoints that a bake which ends at `sample` has no space for.
  void Trim(int sample, Written written);

  const KeptCheckpoints& kept() const { return kept_; }

 private:
  BakeForecast Forecast(int sample, Written written, int last_sample) const;
  bool IsWorthTaking(KeptCheckpoint candidate, const BakeForecast& forecast) const;
  absl::Status Take(const Simulation& simulation, KeptCheckpoint candidate, const BakeForecast& forecast);
  const KeptCheckpoint* LatestBase() const;
  void KeepOnly(KeptCheckpoints chosen);

  const Path folder_;
  const History history_;
  const int percent_;
  const int last_sample_;
  const std::vector<int> events_;
  const std::vector<CheckpointPlace> places_;
  std::size_t next_ = 0;  // The first place that has not been considered.
  int previous_sample_;   // Where it last considered one, or started.
  Written previous_;      // What was written by then.
  KeptCheckpoints kept_;
  std::int64_t base_bytes_ = 0;   // The size of the latest whole checkpoint, kept or not. 0 before the first.
  std::int64_t delta_bytes_ = 0;  // The size of the latest checkpoint if it was a delta, and otherwise 0.
};

}  // namespace tumble::server
