#pragma once

#include <stop_token>

#include "proto/common/checksum.h"
#include "server/base/stall_timer.h"
#include "server/jobs/checkpoint_keeper.h"
#include "server/jobs/progress_publisher.h"
#include "server/jobs/reuse.h"
#include "server/memory/budget.h"
#include "server/observe/metrics.h"
#include "server/store/frame_log.h"
#include "server/store/recording_log.h"
#include "tumble/simulation.h"

namespace tumble::server {

// A scene in memory, and the account that its memory is charged to.
struct LoadedScene {
  std::unique_ptr<MemoryAccount> memory;
  std::optional<Scene> scene;  // If this is empty, the run reads the scene from the bake's folder.
};

absl::StatusOr<Scene> ReadStoredScene(const BakeFolder& folder);

// The inputs of a run. The callbacks are called on the run's thread, and their allocations are not charged to it.
struct RunPlan {
  BakeRecord bake;
  BakeFolder folder;
  bool repair;  // Whether the run writes to the repair folder.
  std::shared_ptr<ProgressPublisher> publisher;
  LoadedScene loaded;
  double checkpoint_seconds;
  int kept_percent;   // See JobOptions.
  int reused_frames;  // How many of the frames before its own checkpoint count as reused.
  std::function<std::vector<ReusableBake>(const History&, int last_sample)> find_reusable;  // The best first.
  std::function<absl::StatusOr<BakeFolder>(const ReusableBake&)> borrow;  // Gives a folder with its files.

  std::function<absl::Status(std::int64_t bytes)> on_write;      // Gets the size of the output. A failure ends the run.
  std::function<void(int frames, LogSize, LogSize)> on_resume;   // Gets the sizes of the two logs up to the checkpoint.
  std::function<void(int frames, bool advanced)> on_checkpoint;  // `advanced` is false if this run has solved no frame.
  std::function<void(int frames, std::int64_t bake)> on_reuse;   // Called after frames of another bake are copied.
  std::function<void(const KeptCheckpoints&)> on_keep;  // Gets the kept checkpoints, when they may have changed.
};

// Solves a bake on one worker, from a checkpoint or its first frame, until it finishes or is stopped. It writes the
// bake's files and publishes its progress, and reads no shared state.
class Run {
 public:
  Run(RunPlan plan, Metrics& metrics);

  // Call once. If it returns OK or kAborted (diverged), the frames and the metadata are on disk. Otherwise it returns
  // an error of the solver or the store, OutOfMemoryError(), or kCancelled if it was stopped or paused.
  absl::Status Solve();

  // Any thread may call these.
  void Stop() { stop_.request_stop(); }                 // Stops within a substep, without a checkpoint.
  void Pause() { pausing_ = true; }                     // Stops at the end of the frame, with a checkpoint.
  void SetThreads(int threads) { threads_ = threads; }  // Takes effect at the next frame.
  bool stopped() const { return stop_.stop_requested(); }
  std::stop_token stop_token() const { return stop_.get_token(); }
  bool is_repair() const { return plan_.repair; }
  const MemoryAccount& memory() const { return *plan_.loaded.memory; }
  int frames() const { return frames_; }
  double solve_seconds() const { return solve_seconds_; }
  double wall_seconds() const;  // The time that it has worked, plus the solve time of earlier runs.

  int reused_frames() const { return reused_frames_; }  // Only for the run's own thread.

  // Valid once Solve() has returned OK.
  const std::shared_ptr<const v1::Summary>& summary() const { return metadata_.summary; }

 private:
  struct Writers {
    FrameWriter frames;
    std::optional<LogWriter> recording;  // Only if the scene records velocities or impacts.

    std::int64_t RecordingBytes() const { return recording ? recording->size().total() : 0; }
  };

  // Runs `work`, which may wait for an outage to end, outside the run's time and its memory account.
  template <class Work>
  auto Aside(const Work& work) {
    const Clock::duration worked = Clock::now() - start_.exchange(Clock::time_point::max());
    auto result = Uncharged(work);
    start_ = Clock::now() - worked;
    return result;
  }

  // Defined in run_start.cc.
  absl::StatusOr<Simulation> Start();
  absl::StatusOr<Simulation> RestoreOrCreate(const Scene& scene, const History& history);
  absl::Status StartOver();
  absl::StatusOr<Simulation> Resume(const Scene& scene);
  absl::StatusOr<Simulation> Reuse(const Scene& scene, const ReusableBake& other);
  absl::StatusOr<LogSize> CopyRecording(RecordingReader& from, int samples) const;
  absl::Status AddStoredBlock(std::span<const Matrix> matrices);

  absl::Status SolveAndStore();
  absl::StatusOr<Writers> OpenWriters() const;
  absl::Status SolveFrames(Simulation& simulation, Writers& writers);
  absl::Status AppendFrame(const Simulation& simulation, Writers& writers);
  absl::Status Publish(const Simulation& simulation, Writers& writers);
  absl::Status PublishAndSync(const Simulation& simulation, Writers& writers);
  absl::Status WriteCheckpoint(const Simulation& simulation, Writers& writers);
  absl::Status TryOptional(const std::function<absl::Status()>& work) const;
  CheckpointKeeper::Written MeasureWritten(LogSize frames, std::int64_t recording_bytes) const;
  void KeepCheckpoint(const Simulation& simulation, Writers& writers);
  void TrimKeptCheckpoints(Writers& writers);
  void AddSolveTime(Clock::time_point start);

  RunPlan plan_;
  const BakeFolder output_;
  Metrics& metrics_;
  std::atomic<Clock::time_point> start_ = Clock::time_point::max();  // The maximum while its clock is stopped.
  std::stop_source stop_;
  std::atomic<bool> pausing_ = false;
  std::atomic<int> threads_ = 1;
  std::atomic<int> frames_;
  std::atomic<double> solve_seconds_;

  // Only the run's own thread uses the rest.
  int generation_ = 0;      // The publisher's generation that this run's frames belong to.
  int resumed_frames_ = 1;  // Frames that this run did not have to solve. The first frame never needs solving.
  int reused_frames_ = 0;   // As in the summary.
  LogSize kept_frames_;     // The size of the frame log up to the restored checkpoint.
  LogSize kept_recording_;  // The size of the recording log up to the restored checkpoint.
  std::int64_t checkpoint_bytes_ = 0;
  std::optional<CheckpointKeeper> keeper_;  // Empty if the run keeps no checkpoints.
  Checksum checksum_;
  std::vector<v1::Break> break_templates_;  // By joint index.
  Settings clock_;                          // See ClockOf().
  BakeMetadata metadata_;
};

}  // namespace tumble::server
