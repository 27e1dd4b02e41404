// The part of JobManager that responds to damaged files.
#include <absl/strings/str_cat.h>

#include "proto/common/try.h"
#include "server/jobs/job_manager.h"

namespace tumble::server {

// Starts a repair of damage that a cursor found in `generation`. Fails if this server cannot repair the bake.
absl::Status JobManager::ReportDamage(const std::shared_ptr<Bake>& bake, int generation, const absl::Status& damage) {
  const ChangeLock lock(locks_);
  const Progress progress = bake->Publisher()->Snapshot();
  // It is not damage if the server itself has replaced or deleted the files since the cursor polled.
  if (progress.generation != generation || !bake->in_table || (!progress.failure.ok() && bake->record.frames == 0)) {
    return absl::OkStatus();
  }
  if (bake->record.revision != SolverRevision()) {
    bake->LogEvent(LogLevel::kError, std::string(damage.message()));
    return absl::DataLossError(absl::StrCat(damage.message(), ", and only solver revision ", bake->record.revision,
                                            " could repair it; submit the scene as a new job"));
  }
  StartRepair(bake, damage.message());
  return absl::OkStatus();
}

absl::Status JobManager::ReportSceneDamage(Bake& bake, const absl::Status& damage) {
  const MutexLock lock(locks_.state);
  bake.scene_damaged = true;
  bake.LogEvent(LogLevel::kError, std::string(damage.message()));
  return absl::DataLossError(absl::StrCat(damage.message(), "; submit the scene again"));
}

// A bake with a result is solved again in its repair folder. Any other bake restarts in place.
void JobManager::StartRepair(const std::shared_ptr<Bake>& bake, absl::string_view reason) {
  if (bake->repairing) return;
  bake->LogEvent(LogLevel::kError, absl::StrCat("solving the bake again: ", reason));
  metrics_.bakes_repaired.Increment();
  if (bake->HasResult()) {
    bake->repairing = true;
  } else {  // The changed record reaches the catalog when the next run starts.
    bake->Publisher()->Rewind(0);
    bake->run_damaged = true;
    if (bake->run != nullptr) bake->run->Stop();
    bake->record.state = BakeState::kUnfinished;
    bake->record.failure = absl::OkStatus();
    bake->record.frames = 0;
    bake->record.solve_seconds = 0;
  }
  scheduler_.Reschedule(bake);
}

// If the bake's stored scene is damaged, replaces it with the submitted one, and restarts a bake that failed for that.
absl::Status JobManager::RestoreScene(const std::shared_ptr<Bake>& bake, const Submission& submission) {
  if (!bake->NeedsScene()) return absl::OkStatus();
  TUMBLE_TRY(locks_.UseDisk([&] { return bake->folder.Create(submission.serialized_scene); }));
  table_.MeasureUsage(*bake);
  bake->scene_damaged = false;
  bake->repair_failure = absl::OkStatus();
  if (absl::IsDataLoss(bake->record.failure) && bake->record.revision == SolverRevision()) {
    StartRepair(bake, "its damaged scene was replaced by a new submission");
  }
  return absl::OkStatus();
}

}  // namespace tumble::server
