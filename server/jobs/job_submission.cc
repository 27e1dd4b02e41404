// The part of JobManager that turns a submission into a job.
#include <absl/strings/str_cat.h>

#include "proto/common/try.h"
#include "server/jobs/errors.h"
#include "server/jobs/job_manager.h"
#include "server/jobs/job_messages.h"
#include "tumble/text.h"

namespace tumble::server {
namespace {

// Whether a new job would add a bake to the queue. `bake` is the one that it would share, if there is one.
bool NeedsRun(const Bake* bake) {
  return bake == nullptr || (bake->state == BakeState::kUnfinished && !bake->IsPending());
}

// Returns the job that an earlier call made, if this call repeats that one.
absl::StatusOr<std::optional<Job>> FindRepeated(const Queries& queries, const Job& job,
                                                const std::string& scene_digest) {
  TUMBLE_TRY_ASSIGN(std::vector<JobAndBake> found, queries.JobsAndBakes("id = $1", {job.id}));
  if (found.empty() && !job.request_id.empty()) {
    TUMBLE_TRY_ASSIGN(found, queries.JobsAndBakes("request_id = $1 AND request_id <> '' AND jobs.account = $2",
                                                  {job.request_id, job.account}));
  }
  if (found.empty()) return std::nullopt;
  if (found[0].bake.scene_digest == scene_digest) return found[0].job;
  return absl::AlreadyExistsError(
      absl::StrCat("request_id ", Quote(job.request_id), " belongs to job ", found[0].job.id,
                   ", which has a different scene; use a new request id, or delete that job"));
}

}  // namespace

// Storing a scene can take seconds, so it is done between two transactions, and the second repeats every check.
struct JobManager::Acceptance {
  // What one transaction decided. At most one of the first three is set.
  struct Decision {
    std::optional<JobAndBake> accepted;
    absl::Status refusal;
    std::optional<std::int64_t> needs_scene;  // The number of the bake that needs it stored, or 0 for a new one.
    bool short_of_space = false;              // Evicting might lift the refusal.
  };

  Submission& submission;
  Job job;
  Bake new_bake;
  std::unique_ptr<StagedScene> staged;
  Decision decision;
  bool added = false;  // Whether a try has added the job. The answer to its commit may have been lost.

  bool HasNewScene() const { return staged != nullptr && staged->bake == new_bake.number; }
  std::int64_t NewSceneBytes() const { return HasNewScene() ? staged->bytes : 0; }
};

absl::StatusOr<std::optional<Bake>> FindSharedBake(const Queries& queries, const std::string& account,
                                                   const std::string& scene_digest) {
  TUMBLE_TRY_ASSIGN(const std::vector<Bake> bakes, queries.Bakes("scene_digest = $1", {scene_digest}));
  std::optional<Bake> oldest;
  for (const Bake& bake : bakes) {
    const bool suits = bake.account == account && bake.revision == SolverRevision() && bake.IsReusable();
    if (suits && (!oldest || bake.number < oldest->number)) oldest = bake;
  }
  return oldest;
}

absl::StatusOr<v1::Job> JobManager::Submit(const Origin& origin, Submission submission) {
  TUMBLE_TRY_ASSIGN(JobAndBake rows, Accept(origin, std::move(submission), false));
  return Describe(std::move(rows));
}

JobManager::CursorOrError JobManager::SubmitAttached(const Origin& origin, Submission submission,
                                                     std::function<void()> wake) {
  submission.call_id.clear();  // Each Bake call has a job of its own.
  TUMBLE_TRY_ASSIGN(const JobAndBake rows, Accept(origin, std::move(submission), true));
  return std::make_unique<StreamCursor>(*this, rows, StreamCursor::Use::kOwn, std::move(wake));
}

absl::StatusOr<JobAndBake> JobManager::Accept(const Origin& origin, Submission submission, bool attached) {
  Acceptance acceptance = {submission,
                           {submission.job, attached ? membership_.number() : 0},
                           {NewBakeRecord(submission.scene_digest, *submission.loaded.scene)}};
  Job& job = acceptance.job;
  job.account = acceptance.new_bake.account = origin.caller.account;
  job.owner = origin.caller.name;
  job.id = submission.call_id.empty() ? RandomId() : Sha256Of(job.account + "\n" + submission.call_id).substr(0, 32);
  // A run that waited reads the scene again, which takes as much. Mesh keys can make that most of its memory.
  acceptance.new_bake.memory_needed = submission.loaded.memory->peak();
  while (!acceptance.decision.accepted) {
    const absl::Status status =
        WaitOutOutage(origin.stop, [&] { return TryAccept(origin, acceptance); }, origin.patient_until);
    if (attached && IsOutage(status)) EndAttachedJob(job.id);  // Its commit may have succeeded.
    TUMBLE_TRY(status);
  }
  {
    const MemoryScope scope(submission.loaded.memory.get());  // Returns the memory to the account that paid for it.
    std::string().swap(submission.serialized_scene);
  }
  const JobAndBake& accepted = *acceptance.decision.accepted;
  if (accepted.bake.phase == Phase::kQueued) scheduler_.Dispatch({accepted.bake.number, std::move(submission.loaded)});
  return accepted;
}

// Accepts the job, or else does what is needed for the next try.
absl::Status JobManager::TryAccept(const Origin& origin, Acceptance& acceptance) {
  if (RefusesWork()) return ShuttingDownError();
  const Acceptance::Decision& decision = acceptance.decision;
  absl::Status status = catalog_.Change([&](Transaction& change) { return Decide(change, origin, acceptance); });
  if (status.ok() && decision.needs_scene) {
    const bool replaces = *decision.needs_scene != 0;
    if (!replaces) {
      TUMBLE_TRY_ASSIGN(acceptance.new_bake.number, catalog_.NextNumber(Sequence::kBakes));
    }
    absl::StatusOr<std::unique_ptr<StagedScene>> staged =
        backend_.store->StageScene(replaces ? *decision.needs_scene : acceptance.new_bake.number,
                                   acceptance.submission.serialized_scene, replaces);
    status = staged.status();
    acceptance.staged = staged.ok() ? *std::move(staged) : nullptr;
    if (IsDiskFull(status) && evictor_.FreeDisk()) return absl::OkStatus();
  }
  disk_.RecordDiskError(status);
  TUMBLE_TRY(disk_.WithAdvice(status));
  if (decision.short_of_space && evictor_.MakeRoom(acceptance.job.account, acceptance.NewSceneBytes()))
    return absl::OkStatus();
  return decision.refusal;
}

absl::Status JobManager::Decide(Transaction& change, const Origin& origin, Acceptance& acceptance) {
  Acceptance::Decision& decision = acceptance.decision = {};
  Job job = acceptance.job;
  const std::string& digest = acceptance.new_bake.scene_digest;
  TUMBLE_TRY(change.LockAccount(job.account));
  TUMBLE_TRY_ASSIGN(const std::optional<Job> repeated, FindRepeated(change, job, digest));
  TUMBLE_TRY_ASSIGN(const std::optional<Bake> shared, FindSharedBake(change, job.account, digest));
  Bake* bake = nullptr;
  if (repeated || shared) {
    TUMBLE_TRY_ASSIGN(bake, change.Lock(repeated ? repeated->bake : shared->number));
    if (bake == nullptr || (!repeated && !bake->IsReusable()))
      return absl::OkStatus();  // It has just changed. Try again.
    TUMBLE_TRY_ASSIGN(const bool has_scene, RestoreScene(change, *bake, acceptance));
    if (!has_scene) return absl::OkStatus();
  }
  if (repeated) return AcceptOnCommit(change, origin, acceptance, *repeated, *bake);

  TUMBLE_TRY_ASSIGN(const Load load, change.ReadLoad());
  job.cached = !NeedsRun(bake);
  decision.refusal = disk_.CheckJobCount(load, job.account);
  if (!job.cached) decision.refusal.Update(scheduler_.CheckQueueLength(load, job.account));
  if (!job.cached && decision.refusal.ok()) {
    decision.refusal = disk_.CheckSpace(load, job.account, bake == nullptr ? acceptance.NewSceneBytes() : 0);
    decision.short_of_space = !decision.refusal.ok();
  }
  if (!decision.refusal.ok()) return absl::OkStatus();
  if (bake == nullptr && !acceptance.HasNewScene()) {
    decision.needs_scene = 0;
    return absl::OkStatus();
  }
  if (bake == nullptr) {
    TUMBLE_TRY(acceptance.staged->Commit(change));
    bake = &change.Add(acceptance.new_bake);
    bake->usage.scene = acceptance.staged->bytes;
    bake->EstimateMemory();
  }
  if (!job.cached) bake->reused_frames = bake->frames;
  bake->used_at = change.now();
  job.created_at = UtcNow();
  TUMBLE_TRY_ASSIGN(job, change.AddJob(*bake, std::move(job)));
  acceptance.added = true;
  return AcceptOnCommit(change, origin, acceptance, job, *bake);
}

absl::Status JobManager::AcceptOnCommit(Transaction& change, const Origin& origin, Acceptance& acceptance,
                                        const Job& job, const Bake& bake) {
  change.OnCommit([this, &origin, &acceptance, job, &bake] {
    acceptance.decision.accepted = {job, bake};
    if (!acceptance.added || job.id != acceptance.job.id) return;
    metrics_.jobs_accepted.Increment();
    if (job.cached) metrics_.jobs_cached.Increment();
    LogChange(origin, job.cached ? "accepted, and shares an existing bake" : "accepted", job);
  });
  return absl::OkStatus();
}

// If the bake's stored scene is damaged, replaces it with the submitted one, and restarts a bake that failed for that.
// Returns false if the scene must be staged first.
absl::StatusOr<bool> JobManager::RestoreScene(Transaction& change, Bake& bake, Acceptance& acceptance) {
  if (!bake.NeedsScene()) return true;
  if (acceptance.staged == nullptr || acceptance.staged->bake != bake.number) {
    acceptance.decision.needs_scene = bake.number;
    return false;
  }
  TUMBLE_TRY(acceptance.staged->Commit(change));
  bake.usage.scene = acceptance.staged->bytes;
  bake.scene_damaged = false;
  bake.repair_failure = absl::OkStatus();
  if (absl::IsDataLoss(bake.failure) && bake.revision == SolverRevision()) {
    StartRepair(change, bake, "its damaged scene was replaced by a new submission", metrics_);
  }
  return true;
}

}  // namespace tumble::server
