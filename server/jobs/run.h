#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "proto/common/checksum.h"
#include "server/jobs/feed.h"
#include "server/observe/metrics.h"
#include "server/store/bake_folder.h"
#include "server/store/extras.h"
#include "server/store/frame_writer.h"
#include "tumble/simulation.h"

namespace tumble::server {

using Clock = std::chrono::steady_clock;

struct RunPlan {
  BakeRecord bake;
  BakeFolder folder;
  std::shared_ptr<Feed> feed;
  std::optional<Scene> scene;  // Absent: read it from the folder.
  double checkpoint_seconds;
  std::int64_t most_bytes;                        // 0 is no limit.
  std::function<void(int frames)> on_resume;      // After a checkpoint was taken up.
  std::function<void(int frames)> on_checkpoint;  // After one is on the disk.
};

// One worker's turn at a bake: from its checkpoint, or its first frame, into its frame files.
class Run {
 public:
  Run(RunPlan plan, Metrics& metrics);

  // Call once. When it returns OK or kAborted, the frames and the outline are on the disk. Fails with the statuses of
  // the solver and the store, kOutOfRange past `most_bytes`, or kCancelled once stopped. May throw std::bad_alloc.
  absl::Status Solve();

  // These may be called on any thread.
  void Stop() { stop_.request_stop(); }  // Within a substep.
  void Pause() { pausing_ = true; }      // Stops at the next frame, with a checkpoint.
  void SetThreads(int threads) { threads_ = threads; }
  int frames() const { return frames_; }
  double solve_seconds() const { return solve_seconds_; }
  double wall_seconds() const;  // With the solve time of earlier runs.

  // Once Solve() has returned OK.
  const std::shared_ptr<const v1::Summary>& summary() const { return outline_.summary; }

 private:
  struct Ends {
    FrameEnd frames;
    FrameEnd extras;
  };

  struct Writers {
    FrameWriter frames;
    std::optional<ExtrasWriter> extras;  // If the scene records any.
  };

  absl::StatusOr<Simulation> Begin(Ends& ends);
  std::optional<Simulation> Resume(const Scene& scene, Ends& ends);
  absl::StatusOr<Writers> OpenWriters(const Ends& ends) const;
  absl::Status Advance(Simulation& simulation, Writers& writers);
  absl::Status Append(const Simulation& simulation, Writers& writers);
  absl::Status Publish(const Simulation& simulation, Writers& writers);
  absl::Status Sync(Writers& writers) const;
  absl::Status Checkpoint(const Simulation& simulation, Writers& writers) const;
  void AddSolveTime(Clock::time_point start);

  RunPlan plan_;
  Metrics& metrics_;
  const Clock::time_point start_ = Clock::now();
  std::stop_source stop_;
  std::atomic<bool> pausing_ = false;
  std::atomic<int> threads_ = 1;
  std::atomic<int> frames_;
  std::atomic<double> solve_seconds_;

  int generation_ = 0;
  Checksum checksum_;
  std::vector<v1::Break> draft_breaks_;
  Outline outline_;
};

}  // namespace tumble::server
