#include "server/jobs/supervisor.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "proto/common/try.h"
#include "server/jobs/errors.h"
#include "server/jobs/result_messages.h"

namespace tumble::server {
namespace {

constexpr int kMaxCrashes = 3;  // Otherwise a bake that crashes the server would do so again after every restart.
constexpr auto kFirstRetryDelay = std::chrono::milliseconds(200);
constexpr int kMaxDelayDoublings = 6;

absl::Status TooManyCrashesError() {
  return absl::InternalError(
      absl::StrCat("the server crashed or ran out of memory in ", kMaxCrashes,
                   " attempts at this bake, with no progress in between; give the server more memory, or lower "
                   "--max-memory to what it really has, and then submit the scene again"));
}

BakeRecord AsFailed(BakeRecord record, const absl::Status& failure) {
  record.state = BakeState::kFailed;
  record.failure = failure;
  if (!absl::IsAborted(failure)) record.frames = 0;  // Only a diverged bake keeps its frames.
  return record;
}

}  // namespace

void Supervisor::StartRun(const std::shared_ptr<Bake>& bake, LoadedScene scene) {
  locks_.state.AssertHeld();
  TUMBLE_ASSERT(bake->run == nullptr);
  RunPlan plan = {bake->record,          bake->folder,       bake->repairing,
                  bake->Publisher(),     std::move(scene),   options_.checkpoint_seconds,
                  options_.kept_percent, bake->reused_frames};
  bake->kept_publisher = plan.publisher;
  if (plan.repair) {  // A repair publishes to nobody, because cursors keep reading the old files.
    plan.publisher = std::make_shared<ProgressPublisher>(Progress());
    plan.bake.frames = 0;
    plan.bake.solve_seconds = 0;
  }
  plan.on_write = std::bind_front(&Supervisor::RecordOutputSize, this, std::ref(*bake));
  plan.on_checkpoint = std::bind_front(&Supervisor::RecordCheckpoint, this, std::ref(*bake));
  plan.on_resume = [this, &bake = *bake](int frames) {
    const MutexLock lock(locks_.state);
    bake.LogEvent(LogLevel::kInfo, absl::StrCat("resumed after ", frames, " frames"));
    metrics_.bakes_resumed.Increment();
  };
  plan.find_reusable = [this, &bake = *bake](const History& history, int last_sample) {
    const MutexLock lock(locks_.state);
    return table_.FindSameStart(bake, history, last_sample);
  };
  plan.on_reuse = [this, &bake = *bake](int frames, std::int64_t other) {
    const MutexLock lock(locks_.state);
    bake.LogEvent(LogLevel::kInfo, absl::StrCat("reused ", frames, " frames of bake ", other));
    metrics_.frames_reused.Increment(frames);
  };
  plan.on_keep = [this, &bake = *bake](const KeptCheckpoints& checkpoints) {
    const MutexLock lock(locks_.state);
    table_.SetKeptCheckpoints(bake, checkpoints);
  };
  const auto run = std::make_shared<Run>(std::move(plan), metrics_);
  workers_.Post([this, bake, run] { Execute(bake, *run); });
  bake->run = run;
  bake->limit_error = bake->retry_cause = absl::OkStatus();
  bake->last_write_at = Clock::now();
  bake->run_damaged = false;
}

void Supervisor::RecordCrash(Bake& bake) {
  bake.LogEvent(LogLevel::kWarn, absl::StrCat("the server crashed or was killed while this bake was running (crash ",
                                              bake.crashes, "; the bake fails at ", kMaxCrashes, ")"));
  if (bake.crashes >= kMaxCrashes) Finish(bake, AsFailed(bake.record, TooManyCrashesError()));
}

// Runs on a worker. No lock is held while the run solves.
void Supervisor::Execute(const std::shared_ptr<Bake>& bake, Run& run) {
  absl::Status status = CatchExceptions([&] { return RecordStart(*bake); });
  if (status.ok()) status = run.Solve();
  const ChangeLock lock(locks_);
  TUMBLE_ASSERT(bake->run.get() == &run);
  if (bake->in_table) {
    // If this runs out of memory, the bake is still pending, and so it runs again.
    CatchExceptions([&] {
      locks_.changes.AssertHeld();
      locks_.state.AssertHeld();
      RecordOutcome(*bake, ClassifyOutcome(*bake, std::move(status)));
    }).IgnoreError();
  } else {
    locks_.UseDisk([&bake] { bake->folder.DiscardAll(); });  // The run may have written more after the deletion.
  }
  CatchExceptions([&] {
    locks_.state.AssertHeld();
    scheduler_.EndRun(bake);
  }).IgnoreError();
}

absl::Status Supervisor::RecordStart(Bake& bake) {
  const ChangeLock lock(locks_);
  if (bake.run->stopped()) return absl::CancelledError();
  if (bake.crashes >= kMaxCrashes) return TooManyCrashesError();
  if (bake.RunBytes() == 0) TUMBLE_TRY(disk_.CheckDiskNotFull());
  BakeRecord record = bake.record;
  record.crashes = bake.crashes + 1;  // A crash cannot be recorded afterwards, so RecordOutcome() takes this back.
  TUMBLE_TRY(table_.UpdateBake(bake, record));
  metrics_.bakes_started.Increment();
  bake.LogEvent(LogLevel::kInfo,
                absl::StrCat("started: ", record.body_count, " bodies, ", record.frame_count, " frames"));
  return absl::OkStatus();
}

// Enforces the quota while a run writes. Takes the changes lock only if the quota is exceeded.
absl::Status Supervisor::RecordOutputSize(Bake& bake, std::int64_t bytes) {
  {
    const MutexLock lock(locks_.state);
    DiskUsage usage = bake.usage;
    (bake.run->is_repair() ? usage.repair : usage.output) = bytes;
    table_.SetUsage(bake, usage);
    bake.last_write_at = Clock::now();
    if (!disk_.IsOverQuota()) return absl::OkStatus();
  }
  const ChangeLock lock(locks_);
  disk_.EvictDownTo(disk_.HighWaterMark());
  if (!disk_.IsOverQuota()) return absl::OkStatus();
  const std::string shortage = "the stored bakes have reached " + disk_.DescribeQuota();
  if (FailBakeForSpace(shortage, disk_.quota_follows_disk())) return bake.limit_error;  // OK if another bake failed.
  return absl::ResourceExhaustedError(shortage + "; " + disk_.Advice());
}

void Supervisor::RecordCheckpoint(Bake& bake, int frames, bool advanced) {
  const ChangeLock lock(locks_);
  TUMBLE_ASSERT(frames > 0 && frames == bake.run->frames());
  if (advanced) bake.crashes = bake.retries = 0;
  bake.record.crashes = bake.crashes + 1;
  if (!bake.run->is_repair()) {
    bake.record.frames = frames;
    bake.reused_frames = bake.run->reused_frames();
    bake.record.solve_seconds = bake.run->solve_seconds();
  }
  // If this commit fails, only the reported progress lags, because a run resumes from the checkpoint file itself.
  disk_.RecordDiskError(table_.UpdateBake(bake, bake.record));
}

// Fails one bake, which need not be the one that ran out of space. Returns whether space is about to be freed.
bool Supervisor::FailBakeForSpace(const std::string& shortage, bool disk_full) {
  const std::shared_ptr<Bake> bake = disk_.ChooseBakeToFail(disk_full);
  if (bake == nullptr) return false;
  if (bake->IsStopping()) return true;
  const absl::Status failure = disk_.OutOfSpaceError(*bake, shortage, disk_full);
  if (bake->run != nullptr) {
    bake->StopAtLimit(failure);
  } else {
    bake->retry_at = Clock::time_point::max();  // Otherwise it might start while Finish() deletes its files.
    Finish(*bake, AsFailed(bake->record, failure));
    scheduler_.Reschedule(bake);
  }
  return true;
}

// Converts the status of a run to the status of its bake. kCancelled requeues the bake silently. kResourceExhausted and
// kUnavailable requeue it too, but end the streams that wait for it. Any other status finishes the bake.
absl::Status Supervisor::ClassifyOutcome(Bake& bake, absl::Status status) {
  table_.MeasureUsage(bake);
  if (bake.run_damaged) return absl::CancelledError();
  if (status == OutOfMemoryError()) {
    const MemoryAccount& memory = bake.run->memory();
    absl::Status refusal = memory.CheckRefusal("the bake");
    // If the budget refused nothing, then the system itself is out of memory. That counts as a crash.
    if (refusal.ok()) return ++bake.crashes < kMaxCrashes ? status : TooManyCrashesError();
    if (absl::IsOutOfRange(refusal)) return refusal;
    bake.LogEvent(LogLevel::kInfo, absl::StrCat("waiting for memory: ", refusal.message()));
    metrics_.bakes_requeued.Increment();
    bake.memory_needed = 2 * memory.peak();
    bake.retry_at = Clock::now() + kFirstRetryDelay;
    return absl::CancelledError();
  }
  if (IsDiskFull(status) && bake.limit_error.ok()) {
    if (absl::IsOutOfRange(status)) return disk_.WithAdvice(status);
    const bool freed = table_.space_freed_at() > bake.last_write_at;  // This may have been after the write failed.
    if (freed || disk_.EvictDownTo(0) ||
        FailBakeForSpace(absl::StrCat("the disk is full (", status.message(), ")"), true)) {
      bake.retry_at = Clock::now() + kFirstRetryDelay;
      status = absl::CancelledError();
    }
  }
  if (status.ok() || absl::IsAborted(status)) return status;
  if (!bake.limit_error.ok()) return bake.limit_error;
  if (absl::IsUnavailable(status) || IsDiskFull(status)) disk_.RecordDiskError(status);
  return status;
}

void Supervisor::RecordOutcome(Bake& bake, absl::Status status) {
  const Run& run = *bake.run;
  TUMBLE_ASSERT(!status.ok() || run.summary() != nullptr);
  const bool crashes_changed = std::exchange(bake.record.crashes, bake.crashes) != bake.crashes;
  if (absl::IsCancelled(status) || absl::IsResourceExhausted(status) || absl::IsUnavailable(status)) {
    if (crashes_changed) disk_.RecordDiskError(table_.UpdateBake(bake, bake.record));
    if (run.is_repair() && !bake.repairing) table_.DiscardRepair(bake);
    if (!absl::IsCancelled(status)) return RetryLater(bake, status);
    if (!bake.preempted_at) return bake.LogEvent(LogLevel::kInfo, "stopped before its last frame");
    metrics_.bakes_preempted.Increment();
    return bake.LogEvent(LogLevel::kInfo, "preempted by a more urgent bake");
  }
  if (status.ok() && !bake.record.checksum.empty() && bake.record.checksum != run.summary()->checksum()) {
    status = absl::InternalError("solving the bake again gave a different checksum");
  }
  if (absl::IsDataLoss(status)) {
    bake.scene_damaged = true;
    status = absl::DataLossError(absl::StrCat(status.message(), "; submit the scene again"));
  }
  if (run.is_repair()) return FinishRepair(bake, status);
  BakeRecord record = bake.record;
  record.frames = run.frames();
  record.solve_seconds = run.solve_seconds();
  if (!status.ok()) return Finish(bake, AsFailed(record, status));
  MarkSucceeded(*run.summary(), record);
  Finish(bake, record, run.summary());
}

// Even if the repair failed, the bake keeps its state and its undamaged frames.
void Supervisor::FinishRepair(Bake& bake, absl::Status status) {
  TUMBLE_ASSERT(bake.HasResult());
  if (status.code() == bake.record.failure.code()) {  // The repair of a diverged bake must diverge too.
    status = locks_.UseDisk([&bake] { return bake.folder.SwapInRepair(); });
  } else if (status.ok()) {
    status = absl::InternalError("the bake diverged the first time, but not when it was solved again");
  }
  if (status.ok()) bake.record.crashes = bake.crashes = 0;
  table_.DiscardRepair(bake);
  disk_.RecordDiskError(table_.UpdateBake(bake, bake.record));
  bake.repairing = false;
  if (!status.ok()) status = absl::DataLossError(absl::StrCat("repairing the bake failed: ", status.message()));
  bake.repair_failure = status;
  bake.LogEvent(status.ok() ? LogLevel::kInfo : LogLevel::kError,
                status.ok() ? "repaired" : std::string(status.message()));
  bake.Publisher()->FinishRepair(status);
}

// Commits the bake's final record, and only then publishes the result to its streams.
void Supervisor::Finish(Bake& bake, BakeRecord record, std::shared_ptr<const v1::Summary> summary) {
  TUMBLE_ASSERT(record.state == (summary != nullptr ? BakeState::kSucceeded : BakeState::kFailed));
  const std::shared_ptr<ProgressPublisher> publisher = bake.Publisher();
  if (record.frames == 0) {  // The files are deleted first, because the commit may need their space.
    publisher->Rewind(0);
    table_.DiscardOutput(bake);
  }
  record.crashes = 0;
  table_.Touch(bake);
  if (const absl::Status status = table_.UpdateBake(bake, record); !status.ok()) {
    disk_.RecordDiskError(status);
    return RetryLater(bake, status);
  }
  bake.crashes = 0;
  bake.retry_cause = absl::OkStatus();
  if (record.failure.ok()) {
    bake.LogEvent(LogLevel::kInfo, absl::StrFormat("baked in %.3f s: %s, checksum %s", record.solve_seconds,
                                                   record.settled_frame ? "settled" : "not settled", record.checksum));
  } else {
    bake.LogEvent(LogLevel::kWarn, "failed: " + record.failure.ToString(absl::StatusToStringMode::kWithNoExtraData));
  }
  (record.failure.ok() ? metrics_.bakes_succeeded : metrics_.bakes_failed).Increment();
  publisher->Finish(std::move(summary), record.failure);
  locks_.UseDisk([&bake] { bake.folder.Discard(Blob::kCheckpoint); });
  table_.MeasureUsage(bake);
}

// Ends the streams that wait for the bake, and delays its next run. The delay doubles with each retry.
void Supervisor::RetryLater(Bake& bake, const absl::Status& cause) {
  bake.retry_cause = disk_.WithAdvice(cause);
  bake.retry_at = Clock::now() + kFirstRetryDelay * (1 << std::min(bake.retries++, kMaxDelayDoublings));
  bake.LogEvent(LogLevel::kError, absl::StrCat("returned to the queue, and will be retried: ", cause.message()));
  metrics_.bakes_requeued.Increment();
  bake.Publisher()->Interrupt(bake.retry_cause);
}

}  // namespace tumble::server
