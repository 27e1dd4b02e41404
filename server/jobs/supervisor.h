#pragma once

#include "server/jobs/evictor.h"
#include "server/jobs/worker_pool.h"

namespace tumble::server {

// Owns the workers. It executes each Attempt that the Scheduler starts, and turns the way that its run ended into the
// bake's next state: succeeded, failed, repaired, or queued again.
class Supervisor {
 public:
  Supervisor(const JobOptions& options, Backend& backend, Subscriptions& subscriptions, DiskSpace& disk,
             Evictor& evictor, Scheduler& scheduler, Metrics& metrics)
      : options_(options),
        backend_(backend),
        subscriptions_(subscriptions),
        disk_(disk),
        evictor_(evictor),
        scheduler_(scheduler),
        metrics_(metrics) {}

  // Implements Scheduler::StartRun.
  void StartRun(const std::shared_ptr<Attempt>& attempt, LoadedScene scene);

 private:
  // What is known of an attempt on its worker's thread alone.
  struct Execution {
    Attempt& attempt;
    int crashes;                     // Those of earlier runs, since the bake last made progress.
    bool suspect = false;            // Whether this run counts as one more.
    bool waits = false;              // Whether the bake should wait a moment before it runs again.
    std::int64_t memory_needed = 0;  // If the run was refused memory.
    Clock::time_point last_write_at = Clock::now();
    Clock::time_point checked_at = Clock::now();  // When the quota was last enforced, and at what size.
    std::int64_t checked_bytes = 0;
    std::optional<KeptCheckpoints> kept;  // As last recorded.
  };

  RunPlan Plan(Execution& execution, Workspace& workspace);
  void Execute(Execution& execution);
  absl::Status Begin(Execution& execution);
  absl::Status RecordOutputSize(Execution& execution, std::int64_t bytes);
  absl::Status ReportProgress(const Attempt& attempt) const;

  // Defined in supervisor_outcome.cc.
  void RecordOutcome(Execution& execution, absl::Status status);
  bool LeaveToLargerDisk(const Attempt& attempt);
  absl::Status Classify(Execution& execution, absl::Status status);
  absl::Status Conclude(Attempt& attempt, absl::Status status);
  absl::Status ConcludeRepair(Attempt& attempt, absl::Status status);
  absl::Status Requeue(const Execution& execution, const absl::Status& cause);
  absl::Status ChangeHeld(const Attempt& attempt, absl::FunctionRef<absl::Status(Transaction&, Bake&)> work) const;

  const JobOptions& options_;
  Backend& backend_;
  Subscriptions& subscriptions_;
  DiskSpace& disk_;
  Evictor& evictor_;
  Scheduler& scheduler_;
  Metrics& metrics_;
  WorkerPool workers_{options_.workers};
};

}  // namespace tumble::server
