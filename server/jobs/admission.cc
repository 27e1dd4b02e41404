// How the JobManager turns a submission into a job.
#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include <utility>

#include "proto/common/try.h"
#include "server/jobs/describe.h"
#include "server/jobs/errors.h"
#include "server/jobs/job_manager.h"
#include "tumble/simulation.h"
#include "tumble/text.h"

namespace tumble::server {
namespace {

// Whether a further job would add to the queue.
bool NeedsRun(const Bake* bake) {
  return bake == nullptr || (bake->record.state == BakeState::kUnfinished && !bake->Wanted());
}

}  // namespace

absl::StatusOr<v1::Job> JobManager::Submit(Submission submission) {
  v1::Job message;
  TUMBLE_TRY(Admit(std::move(submission), false, [&](const auto& job) { message = DescribeJob(*job, limits()); }));
  return message;
}

absl::StatusOr<std::unique_ptr<Reading>> JobManager::SubmitAttached(Submission submission, std::function<void()> wake) {
  std::unique_ptr<Reading> reading;
  TUMBLE_TRY(Admit(std::move(submission), true,
                   [&](const auto& job) { reading = std::make_unique<Reading>(*this, job, true, std::move(wake)); }));
  return reading;
}

absl::Status JobManager::Admit(Submission submission, bool attached,
                               const std::function<void(const std::shared_ptr<Job>&)>& then) {
  const BakeRecord record = RecordOf(*submission.scene.scene);
  TUMBLE_TRY_ASSIGN(submission.job.id, NewJobId(options_.server_name, submission.route));
  std::shared_ptr<Bake> draft;
  bool draft_listed = false;
  const absl::Cleanup discard = [&] {
    if (draft != nullptr && !draft_listed) draft->folder.DiscardAll();
  };
  // Writing a scene takes a while, so it is done without the locks, and all is checked again after.
  for (absl::Status written;; written = draft->folder.Create(submission.message)) {
    if (draft != nullptr) draft->footprint = draft->folder.Measure();
    ChangeLock lock(locks_);
    if (IsDiskFull(written) && disk_.EvictDownTo(lock, 0)) continue;
    disk_.NoteWrite(written);
    TUMBLE_TRY(disk_.Explain(written));
    TUMBLE_TRY_ASSIGN(const std::shared_ptr<Job> job,
                      TryToAdmit(lock, submission, attached, record.scene_digest, draft));
    if (job == nullptr) {
      draft = table_->DraftBake(record);
      continue;
    }
    draft_listed = job->bake == draft;
    {
      const MemoryScope scope(submission.scene.memory.get());
      std::string().swap(submission.message);
    }
    scheduler_.Reconsider(job->bake, std::move(submission.scene));
    then(job);
    return absl::OkStatus();
  }
}

// Null if it takes a draft.
absl::StatusOr<std::shared_ptr<Job>> JobManager::TryToAdmit(ChangeLock& lock, Submission& submission, bool attached,
                                                            const std::string& scene_digest,
                                                            const std::shared_ptr<Bake>& draft) {
  if (closed_) return ShuttingDownError();
  if (std::shared_ptr<Job> repeated = table_->FindRequest(submission.job.request_id)) {
    if (repeated->bake->record.scene_digest != scene_digest) {
      return absl::AlreadyExistsError(absl::StrCat("request_id ", Quote(submission.job.request_id), " belongs to job ",
                                                   repeated->record.id,
                                                   ", which has another scene; use a new one, or delete that job"));
    }
    TUMBLE_TRY(Mend(lock, repeated->bake, submission));
    return repeated;
  }
  TUMBLE_TRY(disk_.CheckJobCount());
  if (NeedsRun(table_->FindReusable(scene_digest).get())) {
    TUMBLE_TRY(scheduler_.CheckRoom());
    TUMBLE_TRY(disk_.MakeRoom(lock, draft == nullptr ? 0 : draft->footprint.scene, scheduler_.RunningBytes()));
  }
  std::shared_ptr<Bake> bake = table_->FindReusable(scene_digest);  // Making room may have evicted it.
  if (bake == nullptr) bake = draft;
  if (bake == nullptr) return std::shared_ptr<Job>();
  TUMBLE_TRY(Mend(lock, bake, submission));
  submission.job.cached = !NeedsRun(bake.get());
  absl::StatusOr<std::shared_ptr<Job>> job = table_->AddJob(lock, submission.job, attached, bake);
  disk_.NoteWrite(job.status());
  TUMBLE_TRY(disk_.Explain(job.status()));
  metrics_.Add(Count::kJobsAccepted);
  if (submission.job.cached) metrics_.Add(Count::kJobsCached);
  Log(LogLevel::kInfo, submission.job.cached ? "accepted, and shares a bake" : "accepted",
      {{"job", submission.job.id},
       {"bake", std::to_string(bake->record.number)},
       {"label", submission.job.label},
       {"peer", submission.peer}});
  return job;
}

// Puts back a scene that was lost.
absl::Status JobManager::Mend(ChangeLock& lock, const std::shared_ptr<Bake>& bake, const Submission& submission) {
  if (!bake->NeedsScene()) return absl::OkStatus();
  TUMBLE_TRY(lock.OnDisk([&] { return bake->folder.Create(submission.message); }));
  table_->Measure(lock, *bake);
  bake->scene_damaged = false;
  bake->repair_failure = absl::OkStatus();
  if (absl::IsDataLoss(bake->record.failure) && bake->record.revision == SolverRevision()) {
    supervisor_.Repair(bake, absl::DataLossError("its lost scene was submitted again"));
  }
  return absl::OkStatus();
}

}  // namespace tumble::server
