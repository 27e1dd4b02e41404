#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "server/jobs/worker_pool.h"
#include "server/store/frame_log.h"
#include "tumble/scene.h"
#include "tumble/simulation.h"

namespace tumble::server {

enum class JobState : std::uint8_t { kQueued, kRunning, kSucceeded, kFailed };

struct JobProgress {
  JobState state = JobState::kQueued;
  int frames = 0;        // In the log. Once above 0, the job's warnings and log may be read.
  int breaks = 0;        // In those frames.
  absl::Status failure;  // If kFailed.

  bool finished() const { return state == JobState::kSucceeded || state == JobState::kFailed; }
};

struct JobResult {
  Rest rest;
  std::int64_t steps = 0;
  double solve_seconds = 0;
  std::string checksum;
};

absl::Status ShuttingDownError();
absl::Status OutOfMemoryError();

// One bake: a worker solves it into a frame log, and a reader follows its progress. Thread-safe.
class Job final : public Task {
 public:
  // `threads` is asked before each frame.
  Job(std::uint64_t number, Scene scene, std::filesystem::path temp_folder, std::function<int()> threads);

  void Run() override;
  void Abandon() override { Cancel(ShuttingDownError()); }

  // Fails the job with `reason` at once, unless it has finished. Its worker is free within a substep.
  void Cancel(absl::Status reason);

  // `listener` is called after each change of progress, on whichever thread made it, with no lock held.
  void SetListener(std::function<void()> listener);

  JobProgress progress() const;

  const Settings& settings() const { return settings_; }
  const std::vector<std::string>& ids() const { return ids_; }
  const std::vector<std::string>& joint_ids() const { return joint_ids_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  const Break& BreakAt(int index) const { return breaks_[index]; }  // Below the count in its progress.
  FrameLog& log() { return *log_; }
  const JobResult& result() const { return result_; }  // Once it has succeeded.

 private:
  absl::Status Solve();
  void Finish(absl::Status status);

  // Returns false, and changes nothing, if the job has finished.
  bool Publish(const std::function<void(JobProgress&)>& change);

  const std::uint64_t number_;
  const Settings settings_;
  const std::filesystem::path temp_folder_;
  const std::function<int()> threads_;
  std::vector<std::string> ids_;
  std::vector<std::string> joint_ids_;
  std::stop_source stop_;

  // The worker's, until progress says otherwise.
  Scene scene_;
  std::vector<std::string> warnings_;
  std::unique_ptr<FrameLog> log_;
  std::vector<Break> breaks_;  // With room for every joint, so that it never moves.
  JobResult result_;

  mutable std::mutex mutex_;
  JobProgress progress_;
  std::function<void()> listener_;
};

}  // namespace tumble::server
