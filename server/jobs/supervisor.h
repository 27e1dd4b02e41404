#pragma once

#include <absl/status/status.h>

#include <memory>

#include "server/jobs/disk_space.h"
#include "server/jobs/job_options.h"
#include "server/jobs/job_table.h"
#include "server/jobs/scheduler.h"
#include "server/jobs/worker_pool.h"
#include "server/observe/metrics.h"

namespace tumble::server {

// Sees each run through on a worker, and records how it ends. Call it with the state locked, but for its destructor.
class Supervisor {
 public:
  Supervisor(const JobOptions& options, Locks& locks, JobTable& table, DiskSpace& disk, Scheduler& scheduler,
             Metrics& metrics);

  // As Scheduler::Start.
  void Start(const std::shared_ptr<Bake>& bake, HeldScene scene);

  // For a bake that was running when the last server died. It fails if that has happened too often.
  void NoteDeath(ChangeLock& lock, Bake& bake);

  // Solves a bake's damaged frames again: beside them if it has a result, and else from its last sound checkpoint.
  void Repair(const std::shared_ptr<Bake>& bake, const absl::Status& damage);

 private:
  // These are called on the worker, and take the locks.
  void Work(const std::shared_ptr<Bake>& bake, Run& run);
  absl::Status Begin(Bake& bake);
  absl::Status NoteWrite(Bake& bake, std::int64_t bytes);
  void NoteCheckpoint(Bake& bake, int frames, bool advanced);

  bool FailOneForRoom(ChangeLock& lock, const std::string& shortage, bool disk);
  absl::Status Diagnose(ChangeLock& lock, Bake& bake, absl::Status status);
  void Conclude(ChangeLock& lock, Bake& bake, absl::Status status);
  void ConcludeRepair(ChangeLock& lock, Bake& bake, absl::Status status);
  void Finish(ChangeLock& lock, Bake& bake, BakeRecord record, std::shared_ptr<const v1::Summary> summary);
  void PutOff(Bake& bake, const absl::Status& cause);

  const JobOptions& options_;
  Locks& locks_;
  JobTable& table_;
  DiskSpace& disk_;
  Scheduler& scheduler_;
  Metrics& metrics_;
  WorkerPool workers_;
};

}  // namespace tumble::server
