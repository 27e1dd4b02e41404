#include "server/jobs/transitions.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "proto/common/try.h"
#include "server/admission/check_limits.h"
#include "tumble/simulation.h"

namespace tumble::server {

BakeRecord NewBakeRecord(std::string scene_digest, const Scene& expanded) {
  return {.scene_digest = std::move(scene_digest),
          .revision = SolverRevision(),
          .body_count = static_cast<int>(OutputCount(expanded)),
          .frame_count = FrameCount(expanded.settings),
          .first_frame = expanded.settings.first_frame};
}

absl::Status TooManyCrashesError() {
  return absl::InternalError(
      absl::StrCat("the server crashed or ran out of memory in ", kMaxCrashes,
                   " attempts at this bake, with no progress in between; give the server more memory, or lower "
                   "--max-memory to what it really has, and then submit the scene again"));
}

absl::Status CheckPin(const JobRecord& job, int revision) {
  if (job.pinned_revision == 0 || job.pinned_revision == revision) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("the scene is pinned to solver revision ", job.pinned_revision,
                                                    ", but the server changed to revision ", revision,
                                                    " before the bake finished"));
}

void Milestone::Add(const Milestone& later) {
  if (later.kept) kept = later.kept;
  if (!later.checkpoint) return;
  const bool advanced = later.checkpoint->advanced || (checkpoint && checkpoint->advanced);
  checkpoint = later.checkpoint;
  checkpoint->advanced = advanced;
}

void Milestone::Apply(Transaction& change, Bake& bake) const {
  if (kept) change.SetKept(bake, *kept);
  if (!checkpoint) return;
  if (checkpoint->advanced) {
    bake.crashes = 1;  // This run's own.
    bake.suspect = false;
    bake.retries = 0;
  }
  if (bake.HasResult()) return;
  bake.frames = checkpoint->frames;
  bake.reused_frames = checkpoint->reused_frames;
  bake.solve_seconds = checkpoint->solve_seconds;
}

absl::Status FinishBake(Transaction& change, Bake& bake, const absl::Status& failure, BakeStore& store,
                        Metrics& metrics) {
  TUMBLE_ASSERT(failure.ok() == (bake.state == BakeState::kSucceeded));
  if (failure.ok()) {
    change.LogEvent(bake, LogLevel::kInfo,
                    absl::StrFormat("baked in %.3f s: %s, checksum %s", bake.solve_seconds,
                                    bake.settled_frame ? "settled" : "not settled", bake.checksum));
  } else {
    change.LogEvent(bake, LogLevel::kWarn, "failed: " + failure.ToString(absl::StatusToStringMode::kWithNoExtraData));
    bake.state = BakeState::kFailed;
    bake.failure = failure;
  }
  const bool has_frames = bake.HasResult() && bake.frames > 0;
  if (!has_frames) bake.Rewind();
  TUMBLE_TRY(store.Discard(change, bake, has_frames ? BakeFiles::kCheckpoint : BakeFiles::kOutput));
  bake.crashes = bake.retries = 0;
  bake.suspect = false;
  bake.used_at = change.now();
  bake.Release();
  change.OnCommit([&counter = failure.ok() ? metrics.bakes_succeeded : metrics.bakes_failed] { counter.Increment(); });
  return absl::OkStatus();
}

void StartRepair(Transaction& change, Bake& bake, absl::string_view reason, Metrics& metrics) {
  if (bake.repairing) return;
  change.LogEvent(bake, LogLevel::kError, absl::StrCat("solving the bake again: ", reason));
  change.OnCommit([&metrics] { metrics.bakes_repaired.Increment(); });
  if (bake.HasResult()) {
    bake.repairing = true;
    return;
  }
  bake.Rewind();
  bake.run_damaged = bake.IsHeld();
  bake.state = BakeState::kUnfinished;
  bake.failure = absl::OkStatus();
  bake.solve_seconds = 0;
}

absl::Status RemoveBakes(Backend& backend, const std::string& cause, ChooseBakes choose) {
  const auto remove = [&](bool output_first) {
    return backend.catalog->Change([&](Transaction& change) -> absl::Status {
      TUMBLE_TRY_ASSIGN(const std::vector<Bake*> bakes, choose(change));
      for (Bake* bake : bakes) {
        if (output_first) TUMBLE_TRY(backend.store->Discard(change, *bake, BakeFiles::kOutput));
        TUMBLE_TRY(backend.store->Discard(change, *bake, BakeFiles::kAll));
        TUMBLE_TRY(change.Remove(*bake, cause));
      }
      return absl::OkStatus();
    });
  };
  const absl::Status status = remove(false);
  return IsDiskFull(status) ? remove(true) : status;  // The commit needs space, or a full disk could never be cleared.
}

absl::Status RemoveAttachedJob(Catalog& catalog, const std::string& id) {
  return catalog.Change([&id](Transaction& change) -> absl::Status {
    TUMBLE_TRY_ASSIGN(const std::vector<Bake*> bakes,
                      change.LockAll("number = (SELECT bake FROM jobs WHERE id = $1)", {id}));
    TUMBLE_TRY_ASSIGN(const std::vector<Job> jobs, change.Jobs("id = $1", {id}));
    if (bakes.empty() || jobs.empty()) return absl::OkStatus();
    if (jobs[0].ending.ok() && bakes[0]->IsPending()) {
      change.OnCommit([&id] { Log(LogLevel::kInfo, "cancelled, because its Bake call has ended", {{"job", id}}); });
    }
    bakes[0]->used_at = change.now();
    return change.RemoveJob(*bakes[0], jobs[0], "");
  });
}

}  // namespace tumble::server
