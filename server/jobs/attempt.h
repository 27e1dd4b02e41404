#pragma once

#include "server/jobs/bake_store.h"
#include "server/jobs/run.h"

namespace tumble::server {

// This server's work on a bake, from its claim to the end of its lease. Thread-safe.
class Attempt {
 public:
  enum class Pause : std::uint8_t { kNone, kPreempted, kLeaving };

  explicit Attempt(Bake claimed) : claimed_(std::move(claimed)), bake_(claimed_) {}

  // Call once, when it gets a worker. run() and workspace() are valid from then on.
  void Equip(std::unique_ptr<Workspace> workspace, std::unique_ptr<Run> run) ABSL_LOCKS_EXCLUDED(mutex_);
  Run& run() const ABSL_LOCKS_EXCLUDED(mutex_);
  Workspace& workspace() const ABSL_LOCKS_EXCLUDED(mutex_);

  // Takes in a version of the bake's row, and stops or pauses the run if that says so.
  void Follow(const Bake& bake) ABSL_LOCKS_EXCLUDED(mutex_);
  Bake Latest() const ABSL_LOCKS_EXCLUDED(mutex_);                 // The latest row, with the run's progress.
  void AddProgress(Bake& bake) const ABSL_LOCKS_EXCLUDED(mutex_);  // Does nothing unless the row has this lease.
  std::int64_t MemoryNeeded() const ABSL_LOCKS_EXCLUDED(mutex_);
  void SetOutputBytes(std::int64_t bytes) { output_bytes_ = bytes; }
  void ShareThreads(int share) ABSL_LOCKS_EXCLUDED(mutex_);

  // Stops the run without a checkpoint. The first `limit_error` that is not OK makes the bake fail.
  void Stop(const absl::Status& limit_error = absl::OkStatus()) ABSL_LOCKS_EXCLUDED(mutex_);

  // Stops the run at the end of its frame, with a checkpoint.
  void RequestPause(Pause reason) ABSL_LOCKS_EXCLUDED(mutex_);

  // Stops a run that has solved for longer than `solve_seconds`, unless that is 0, or has taken too long to pause.
  void CheckTimes(double solve_seconds, double pause_seconds) ABSL_LOCKS_EXCLUDED(mutex_);

  void Abandon() { abandon_.request_stop(); }  // Makes it give up storing its outcome during an outage.
  std::stop_token abandoned() const { return abandon_.get_token(); }

  bool IsEnding() const ABSL_LOCKS_EXCLUDED(mutex_);  // Whether it was told to stop or to pause.
  Pause pause() const ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status limit_error() const ABSL_LOCKS_EXCLUDED(mutex_);
  const Bake& claimed() const { return claimed_; }  // The row as it was at the claim.
  Lease lease() const { return claimed_.lease(); }

 private:
  void PauseLocked(Pause reason) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void StopLocked(const absl::Status& limit_error) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Bake claimed_;
  std::stop_source abandon_;
  std::atomic<std::int64_t> output_bytes_ = -1;  // Until the run first reports it.
  mutable Mutex mutex_;
  Bake bake_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<Workspace> workspace_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<Run> run_ ABSL_GUARDED_BY(mutex_);
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status limit_error_ ABSL_GUARDED_BY(mutex_);
  Pause pause_ ABSL_GUARDED_BY(mutex_) = Pause::kNone;
  Clock::time_point paused_at_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tumble::server
