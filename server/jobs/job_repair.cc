// The part of JobManager that responds to damaged files.
#include <absl/strings/str_cat.h>

#include "proto/common/try.h"
#include "server/jobs/job_manager.h"

namespace tumble::server {

// Starts a repair of damage that a cursor found in `generation`. Fails if this server cannot repair the bake.
absl::Status JobManager::ReportDamage(ProgressPublisher& publisher, int generation, const absl::Status& damage) {
  return catalog_.Change([&](Transaction& change) -> absl::Status {
    change.MayDefer();
    TUMBLE_TRY_ASSIGN(Bake* const bake, change.Lock(publisher.bake().number));
    if (bake == nullptr) return absl::OkStatus();
    // It is not damage if a server has replaced or deleted the files since the cursor polled.
    publisher.Follow(*bake);
    if (publisher.Snapshot().generation != generation || (!bake->failure.ok() && bake->frames == 0))
      return absl::OkStatus();
    if (bake->HasResult() && bake->revision != SolverRevision()) {
      change.PrepareEvent(bake->number, LogLevel::kError, std::string(damage.message()))();
      return absl::DataLossError(absl::StrCat(damage.message(), ", and only solver revision ", bake->revision,
                                              " could repair it; submit the scene as a new job"));
    }
    StartRepair(change, *bake, damage.message(), metrics_);
    return absl::OkStatus();
  });
}

// Returns the error that ends the stream.
absl::Status JobManager::ReportSceneDamage(const Job& job, const absl::Status& damage) {
  backend_.store->DropCopies(job.bake);
  TUMBLE_TRY(catalog_.Change([&](Transaction& change) -> absl::Status {
    TUMBLE_TRY_ASSIGN(Bake* const bake, change.Lock(job.bake));
    if (bake == nullptr) return JobRemovedError(job.id, "was removed");
    bake->scene_damaged = true;
    change.LogEvent(*bake, LogLevel::kError, std::string(damage.message()));
    return absl::OkStatus();
  }));
  return absl::DataLossError(absl::StrCat(damage.message(), "; submit the scene again"));
}

}  // namespace tumble::server
