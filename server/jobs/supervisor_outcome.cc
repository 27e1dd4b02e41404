// The part of Supervisor that turns the end of a run into the bake's next state.
#include <absl/strings/str_cat.h>

#include "proto/common/try.h"
#include "server/jobs/errors.h"
#include "server/jobs/result_messages.h"
#include "server/jobs/supervisor.h"
#include "server/jobs/transitions.h"

namespace tumble::server {
namespace {

constexpr Milliseconds kFirstRetryDelay = 200;
constexpr int kMaxDelayDoublings = 6;

// kCancelled requeues a bake silently. The other two also say why. Any other status finishes it.
bool IsTemporary(const absl::Status& status) {
  return absl::IsCancelled(status) || absl::IsResourceExhausted(status) || absl::IsUnavailable(status);
}

const char* DescribeStop(Attempt::Pause pause, bool shared) {
  if (pause == Attempt::Pause::kPreempted) return "preempted by a more urgent bake";
  return pause == Attempt::Pause::kLeaving && shared ? "handed over to the other servers"
                                                     : "stopped before its last frame";
}

}  // namespace

absl::Status Supervisor::ChangeHeld(const Attempt& attempt,
                                    absl::FunctionRef<absl::Status(Transaction&, Bake&)> work) const {
  return WaitOutOutage(attempt.abandoned(), [&] { return backend_.catalog->ChangeHeld(attempt.lease(), work); });
}

void Supervisor::RecordOutcome(Execution& execution, absl::Status status) {
  Attempt& attempt = execution.attempt;
  const bool keep = status.ok() || absl::IsAborted(status) || (absl::IsCancelled(status) && attempt.limit_error().ok());
  if (const absl::Status closed = attempt.workspace().Close(keep, attempt.abandoned()); !closed.ok()) status = closed;
  status = Classify(execution, std::move(status));
  if (!IsTemporary(status)) {
    status = Conclude(attempt, status);
    if (status.ok()) return;
    disk_.RecordDiskError(status);
  }
  status = Requeue(execution, IsOutage(status) ? absl::CancelledError() : status);
  if (!IsLeaseLost(status)) return;
  if (absl::IsNotFound(status)) return attempt.workspace().CleanUpAfterRemoval();
  backend_.catalog->LogEvent(attempt.lease().bake, LogLevel::kWarn,
                             "lost its lease on a bake, because it was silent for too long (--lease)");
}

// Another server of the farm may have the space, so this one stands back for a while. Returns false if there is no
// other, or if the bake has got no further in several tries.
bool Supervisor::LeaveToLargerDisk(const Attempt& attempt) {
  constexpr int kMaxTries = 5;
  if (!scheduler_.has_helpers() || attempt.Latest().retries >= kMaxTries) return false;
  scheduler_.HoldOff(std::chrono::seconds(30));
  return true;
}

// Converts the status of a run to the status of its bake.
absl::Status Supervisor::Classify(Execution& execution, absl::Status status) {
  Attempt& attempt = execution.attempt;
  if (IsOutage(status) || IsLeaseLost(status)) status = absl::CancelledError();
  if (status == OutOfMemoryError()) {
    const MemoryAccount& memory = attempt.run().memory();
    absl::Status refusal = memory.CheckRefusal("the bake");
    if (refusal.ok()) {  // The system itself is out of memory, which counts as a crash.
      execution.suspect = true;
      return ++execution.crashes < kMaxCrashes ? status : TooManyCrashesError();
    }
    if (absl::IsOutOfRange(refusal)) return refusal;
    backend_.catalog->LogEvent(attempt.lease().bake, LogLevel::kInfo,
                               absl::StrCat("waiting for memory: ", refusal.message()));
    metrics_.bakes_requeued.Increment();
    execution.memory_needed = 2 * memory.peak();
    execution.waits = true;
    return absl::CancelledError();
  }
  if (IsDiskFull(status) && attempt.limit_error().ok()) {
    if (absl::IsOutOfRange(status)) return disk_.WithAdvice(status);
    const DiskUsage written = attempt.workspace().folder().Measure();
    attempt.SetOutputBytes(attempt.run().is_repair() ? written.repair
                                                     : std::max(written.output, attempt.Latest().usage.output));
    const bool freed = backend_.store->space_freed_at() > execution.last_write_at;  // Perhaps after the write failed.
    if (freed || evictor_.FreeDisk() ||
        (!LeaveToLargerDisk(attempt) && evictor_.FailBakeForDisk(status, attempt.claimed().holder))) {
      execution.waits = true;
      status = absl::CancelledError();
    }
  }
  if (status.ok() || absl::IsAborted(status)) return status;
  TUMBLE_TRY(attempt.limit_error());
  if (absl::IsUnavailable(status) || IsDiskFull(status)) disk_.RecordDiskError(status);
  return status;
}

// Stores the bake's final state. Fails only if it cannot.
absl::Status Supervisor::Conclude(Attempt& attempt, absl::Status status) {
  const Run& run = attempt.run();
  const std::string& earlier_checksum = attempt.claimed().checksum;
  if (status.ok() && !earlier_checksum.empty() && earlier_checksum != run.summary()->checksum()) {
    status = absl::InternalError("solving the bake again gave a different checksum");
  }
  if (absl::IsDataLoss(status))
    status = absl::DataLossError(absl::StrCat(status.message(), "; submit the scene again"));
  if (run.is_repair()) return ConcludeRepair(attempt, status);
  return ChangeHeld(attempt, [&](Transaction& change, Bake& bake) {
    if (bake.run_damaged) return absl::CancelledError();
    bake.frames = run.frames();
    bake.solve_seconds = run.solve_seconds();
    if (status.ok()) MarkSucceeded(*run.summary(), bake);
    return FinishBake(change, bake, status, *backend_.store, metrics_);
  });
}

// Even if the repair failed, the bake keeps its state and its undamaged frames.
absl::Status Supervisor::ConcludeRepair(Attempt& attempt, absl::Status status) {
  const bool scene_damaged = absl::IsDataLoss(status);
  if (status.code() == attempt.claimed().failure.code()) {  // The repair of a diverged bake must diverge too.
    status = attempt.workspace().SwapInRepair(attempt.abandoned());
    if (IsOutage(status) || absl::IsCancelled(status)) return status;
  } else if (status.ok()) {
    status = absl::InternalError("the bake diverged the first time, but not when it was solved again");
  }
  if (!status.ok()) status = absl::DataLossError(absl::StrCat("repairing the bake failed: ", status.message()));
  return ChangeHeld(attempt, [&](Transaction& change, Bake& bake) {
    change.MayDefer();
    change.LogEvent(bake, status.ok() ? LogLevel::kInfo : LogLevel::kError,
                    status.ok() ? "repaired" : std::string(status.message()));
    bake.crashes = status.ok() ? 0 : attempt.claimed().crashes;
    bake.suspect = bake.suspect && !status.ok();
    bake.scene_damaged = bake.scene_damaged || scene_damaged;
    bake.repairing = false;
    bake.repair_failure = status;
    ++bake.generation;
    bake.Release();
    return backend_.store->Discard(change, bake, BakeFiles::kRepair);
  });
}

// After an error, the delay until the next run doubles with each retry.
absl::Status Supervisor::Requeue(const Execution& execution, const absl::Status& cause) {
  const Attempt& attempt = execution.attempt;
  const bool shared = backend_.store->shared();
  return ChangeHeld(attempt, [&](Transaction& change, Bake& bake) {
    change.MayDefer();
    bake.crashes = execution.crashes;
    bake.suspect = bake.suspect || execution.suspect;
    bake.memory_needed = std::max(attempt.MemoryNeeded(), execution.memory_needed);
    if (execution.waits) bake.ready_at = change.now() + kFirstRetryDelay;
    if (absl::IsCancelled(cause)) {
      change.LogEvent(bake, LogLevel::kInfo, DescribeStop(attempt.pause(), shared));
      if (attempt.pause() == Attempt::Pause::kPreempted)
        change.OnCommit([this] { metrics_.bakes_preempted.Increment(); });
    } else {
      bake.retry_cause = disk_.WithAdvice(cause);
      bake.ready_at = change.now() + (kFirstRetryDelay << std::min(bake.retries++, kMaxDelayDoublings));
      if (!shared) ++bake.interruptions;  // In a farm the streams keep waiting, since another server can take over.
      change.LogEvent(bake, LogLevel::kError,
                      absl::StrCat("returned to the queue, and will be retried: ", cause.message()));
      change.OnCommit([this] { metrics_.bakes_requeued.Increment(); });
    }
    bake.Release();
    const bool repair_dropped = bake.HasResult() && !bake.repairing;
    return repair_dropped ? backend_.store->Discard(change, bake, BakeFiles::kRepair)
                          : backend_.store->Measure(change, bake);
  });
}

}  // namespace tumble::server
