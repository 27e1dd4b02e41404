#pragma once

#include "server/jobs/disk_space.h"
#include "server/jobs/worker_pool.h"

namespace tumble::server {

// Owns the workers. It executes each Run that the Scheduler starts, and turns the way that the run ended into the
// bake's next state: succeeded, failed, repaired, or queued again.
class Supervisor {
 public:
  Supervisor(const JobOptions& options, Locks& locks, JobTable& table, DiskSpace& disk, Scheduler& scheduler,
             Metrics& metrics)
      : options_(options), locks_(locks), table_(table), disk_(disk), scheduler_(scheduler), metrics_(metrics) {}

  // Implements Scheduler::StartRun.
  void StartRun(const std::shared_ptr<Bake>& bake, LoadedScene scene);

  // For a bake that was running when the previous server crashed. Fails the bake if that has happened too often.
  void RecordCrash(Bake& bake) REQUIRES_BOTH_LOCKS;

 private:
  void Execute(const std::shared_ptr<Bake>& bake, Run& run) EXCLUDES_LOCKS;
  absl::Status RecordStart(Bake& bake) EXCLUDES_LOCKS;
  absl::Status RecordOutputSize(Bake& bake, std::int64_t bytes) EXCLUDES_LOCKS;
  void RecordCheckpoint(Bake& bake, int frames, bool advanced) EXCLUDES_LOCKS;

  bool FailBakeForSpace(const std::string& shortage, bool disk_full) REQUIRES_BOTH_LOCKS;
  absl::Status ClassifyOutcome(Bake& bake, absl::Status status) REQUIRES_BOTH_LOCKS;
  void RecordOutcome(Bake& bake, absl::Status status) REQUIRES_BOTH_LOCKS;
  void FinishRepair(Bake& bake, absl::Status status) REQUIRES_BOTH_LOCKS;
  void Finish(Bake& bake, BakeRecord record, std::shared_ptr<const v1::Summary> summary = {}) REQUIRES_BOTH_LOCKS;
  void RetryLater(Bake& bake, const absl::Status& cause) REQUIRES_STATE;

  const JobOptions& options_;
  Locks& locks_;
  JobTable& table_;
  DiskSpace& disk_;
  Scheduler& scheduler_;
  Metrics& metrics_;
  WorkerPool workers_{options_.workers};
};

}  // namespace tumble::server
