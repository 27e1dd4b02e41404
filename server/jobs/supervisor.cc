#include "server/jobs/supervisor.h"

#include <absl/strings/str_cat.h>

#include "proto/common/try.h"
#include "server/jobs/errors.h"
#include "server/jobs/transitions.h"

namespace tumble::server {

void Supervisor::StartRun(const std::shared_ptr<Attempt>& attempt, LoadedScene scene) {
  const Bake& bake = attempt->claimed();
  // Streams read a repair's frames only once it has ended, and those of a farm once they are in the object store.
  const bool live = !bake.repairing && !backend_.store->shared();
  const std::shared_ptr<ProgressPublisher> publisher =
      live ? subscriptions_.Retain(bake) : std::make_shared<ProgressPublisher>();
  std::unique_ptr<Workspace> workspace = backend_.store->OpenWorkspace(bake, publisher);
  const auto execution = std::make_shared<Execution>(Execution{*attempt, bake.crashes});
  RunPlan plan = Plan(*execution, *workspace);
  plan.publisher = publisher;
  plan.loaded = std::move(scene);
  attempt->Equip(std::move(workspace), std::make_unique<Run>(std::move(plan), metrics_));
  workers_.Post([this, attempt, execution] {
    Execute(*execution);
    CatchExceptions([&] { scheduler_.End(attempt); }).IgnoreError();
  });
}

RunPlan Supervisor::Plan(Execution& execution, Workspace& workspace) {
  Attempt& attempt = execution.attempt;
  const Bake& bake = attempt.claimed();
  RunPlan plan = {.bake = bake,
                  .folder = workspace.folder(),
                  .repair = bake.repairing,
                  .checkpoint_seconds = options_.checkpoint_seconds,
                  .kept_percent = options_.kept_percent,
                  .reused_frames = bake.reused_frames};
  if (plan.repair) {
    plan.bake.frames = 0;
    plan.bake.solve_seconds = 0;
  }
  plan.find_reusable = [this, &attempt, &bake](const History& history, int last_sample) {
    const auto find = [&](const Queries& queries) { return FindReusable(queries, bake, history, last_sample); };
    return WaitOutOutage(attempt.run().stop_token(), [&] { return backend_.catalog->Read(find); })
        .value_or(std::vector<ReusableBake>());
  };
  plan.borrow = [&attempt, &workspace](const ReusableBake& other) {
    return workspace.Borrow(other.bake.number, other.checkpoint, attempt.run().stop_token());
  };
  plan.on_write = std::bind_front(&Supervisor::RecordOutputSize, this, std::ref(execution));
  plan.on_resume = [this, &workspace, &bake](int frames, LogSize frame_log, LogSize recording_log) {
    workspace.Resumed(frame_log, recording_log);
    backend_.catalog->LogEvent(bake.number, LogLevel::kInfo, absl::StrCat("resumed after ", frames, " frames"));
    metrics_.bakes_resumed.Increment();
  };
  plan.on_reuse = [this, &bake](int frames, std::int64_t other) {
    backend_.catalog->LogEvent(bake.number, LogLevel::kInfo,
                               absl::StrCat("reused ", frames, " frames of bake ", other));
    metrics_.frames_reused.Increment(frames);
  };
  plan.on_checkpoint = [&execution, &workspace](int frames, bool advanced) {
    const Run& run = execution.attempt.run();
    if (advanced) execution.crashes = 0;
    workspace.Record({.checkpoint = {{frames, run.reused_frames(), run.solve_seconds(), advanced}}});
  };
  plan.on_keep = [&execution, &workspace](const KeptCheckpoints& kept) {
    if (std::exchange(execution.kept, kept) != kept) workspace.Record({.kept = kept});
  };
  return plan;
}

// Runs on a worker. If storing the outcome runs out of memory, the Scheduler finds the bake held and requeues it.
void Supervisor::Execute(Execution& execution) {
  absl::Status status = CatchExceptions([&] { return Begin(execution); });
  if (status.ok()) status = execution.attempt.run().Solve();
  CatchExceptions([&] { RecordOutcome(execution, std::move(status)); }).IgnoreError();
}

absl::Status Supervisor::Begin(Execution& execution) {
  Attempt& attempt = execution.attempt;
  const std::stop_token stop = attempt.run().stop_token();
  if (stop.stop_requested()) return absl::CancelledError();
  if (execution.crashes >= kMaxCrashes) return TooManyCrashesError();
  if (attempt.claimed().RunBytes() == 0) TUMBLE_TRY(evictor_.CheckDiskNotFull());
  const auto begin = [&](Transaction& change, Bake& bake) {
    bake.crashes = execution.crashes + 1;  // A crash cannot be recorded afterwards, so the outcome takes this back.
    if (bake.phase == Phase::kClaimed) bake.phase = Phase::kRunning;
    change.LogEvent(bake, LogLevel::kInfo,
                    absl::StrCat("started: ", bake.body_count, " bodies, ", bake.frame_count, " frames"));
    return absl::OkStatus();
  };
  TUMBLE_TRY(WaitOutOutage(stop, [&] { return backend_.catalog->ChangeHeld(attempt.lease(), begin); }));
  metrics_.bakes_started.Increment();
  return attempt.workspace().Prepare(stop);
}

// Enforces the quota while a run writes: whenever the output has grown by a small part of it, and every few seconds.
absl::Status Supervisor::RecordOutputSize(Execution& execution, std::int64_t bytes) {
  constexpr std::int64_t kMaxUncheckedBytes = std::int64_t{64} << 20U;
  constexpr auto kMaxUncheckedTime = std::chrono::seconds(5);
  Attempt& attempt = execution.attempt;
  attempt.SetOutputBytes(bytes);
  const Clock::time_point now = execution.last_write_at = Clock::now();
  const bool due = bytes - execution.checked_bytes > std::min(disk_.quota() / 1024, kMaxUncheckedBytes) ||
                   now - execution.checked_at > kMaxUncheckedTime;
  if (!due || disk_.quota() == INT64_MAX || !backend_.catalog->outage().ok()) return absl::OkStatus();
  execution.checked_at = now;
  execution.checked_bytes = bytes;
  absl::Status status = ReportProgress(attempt);
  if (status.ok()) status = evictor_.EnforceQuota(attempt.claimed().account);
  return status.ok() || IsOutage(status) ? attempt.limit_error() : status;
}

absl::Status Supervisor::ReportProgress(const Attempt& attempt) const {
  return backend_.catalog->ChangeHeld(attempt.lease(), [&attempt](Transaction&, Bake& bake) {
    attempt.AddProgress(bake);
    return absl::OkStatus();
  });
}

}  // namespace tumble::server
