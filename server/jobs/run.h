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
#include "server/jobs/bake.h"
#include "server/jobs/feed.h"
#include "server/memory/budget.h"
#include "server/observe/metrics.h"
#include "server/store/bake_folder.h"
#include "server/store/extras.h"
#include "server/store/frame_writer.h"
#include "tumble/simulation.h"

namespace tumble::server {

// A scene in memory, and the account that it is charged to.
struct HeldScene {
  std::unique_ptr<MemoryAccount> memory;
  std::optional<Scene> scene;  // Absent: read it from the bake's folder.
};

// That of a stored bake.
absl::StatusOr<Scene> ReadScene(const BakeFolder& folder);

// The functions are called on the run's thread, outside its memory account.
struct RunPlan {
  BakeRecord bake;
  BakeFolder folder;
  bool repair;  // Whether it writes beside the bake's files.
  std::shared_ptr<Feed> feed;
  HeldScene held;
  double checkpoint_seconds;
  std::function<absl::Status(std::int64_t bytes)> on_write;      // With the size of its files. A failure ends the run.
  std::function<void(int frames)> on_resume;                     // After a checkpoint was taken up.
  std::function<void(int frames, bool advanced)> on_checkpoint;  // After one is on the disk.
};

// One worker's turn at a bake: from its checkpoint, or its first frame, into its frame files.
class Run {
 public:
  Run(RunPlan plan, Metrics& metrics);

  // Call once. When it returns OK or kAborted, the frames and the outline are on the disk. Fails with the statuses of
  // the solver and the store, with OutOfMemoryError(), or with kCancelled once stopped.
  absl::Status Solve();

  // These may be called on any thread.
  void Stop() { stop_.request_stop(); }                  // Within a substep.
  void SetPausing(bool pausing) { pausing_ = pausing; }  // To stop at the next frame, with a checkpoint.
  bool stopped() const { return stop_.stop_requested(); }
  bool repairs() const { return plan_.repair; }
  const MemoryAccount& memory() const { return *plan_.held.memory; }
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

  absl::Status SolveAndStore();
  absl::StatusOr<Simulation> Begin(Ends& ends);
  absl::StatusOr<Simulation> Resume(const Scene& scene, Ends& ends);
  absl::StatusOr<Writers> OpenWriters(const Ends& ends) const;
  absl::Status Advance(Simulation& simulation, Writers& writers);
  absl::Status Append(const Simulation& simulation, Writers& writers);
  absl::Status Publish(const Simulation& simulation, Writers& writers);
  absl::Status Sync(Writers& writers) const;
  absl::Status Checkpoint(const Simulation& simulation, Writers& writers);
  void AddSolveTime(Clock::time_point start);

  RunPlan plan_;
  const BakeFolder output_;
  Metrics& metrics_;
  const Clock::time_point start_ = Clock::now();
  std::stop_source stop_;
  std::atomic<bool> pausing_ = false;
  std::atomic<int> threads_ = 1;
  std::atomic<int> frames_;
  std::atomic<double> solve_seconds_;

  int generation_ = 0;
  int resumed_frames_ = 1;  // The first frame takes no solving.
  std::int64_t checkpoint_bytes_ = 0;
  Checksum checksum_;
  std::vector<v1::Break> draft_breaks_;
  Outline outline_;
};

}  // namespace tumble::server
