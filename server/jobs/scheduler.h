#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>

#include "server/jobs/job.h"
#include "server/jobs/worker_pool.h"
#include "tumble/scene.h"

namespace tumble::server {

struct SchedulerOptions {
  int workers = 1;        // Jobs that run at once.
  int threads = 1;        // Solver threads, shared out evenly among the running jobs. Each has at least one.
  int queue_length = 64;  // Jobs that may wait for a worker.
  std::filesystem::path temp_folder;
};

// Admits jobs, and shares the workers and threads among them. Thread-safe.
class Scheduler {
 public:
  explicit Scheduler(SchedulerOptions options);

  // `most_threads` of 0 is no limit. Fails with kResourceExhausted if the queue is full, or kUnavailable once closed.
  absl::StatusOr<std::shared_ptr<Job>> Submit(Scene scene, unsigned most_threads);

  // Stops a job, queued or running, that nobody waits for any more.
  void Cancel(Job& job);

  void Close() { pool_.Close(); }
  void AbandonAll() { pool_.AbandonAll(); }

 private:
  const SchedulerOptions options_;
  std::atomic<std::uint64_t> jobs_ = 0;
  WorkerPool pool_;
};

}  // namespace tumble::server
