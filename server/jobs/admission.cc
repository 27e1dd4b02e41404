// How the JobManager turns a submission into a job.
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <sys/random.h>

#include <utility>

#include "proto/common/route.h"
#include "proto/common/try.h"
#include "server/compile/bake_key.h"
#include "server/compile/check_limits.h"
#include "server/jobs/describe.h"
#include "server/jobs/job_manager.h"
#include "tumble/simulation.h"
#include "tumble/text.h"

namespace tumble::server {
namespace {

absl::StatusOr<std::string> RandomDigits() {
  std::string bytes(16, '\0');
  if (getrandom(bytes.data(), bytes.size(), 0) != std::ssize(bytes)) return absl::InternalError("no random numbers");
  return absl::BytesToHexString(bytes);
}

BakeRecord RecordOf(const Scene& scene) {
  return {.scene_digest = SceneDigest(scene),
          .revision = SolverRevision(),
          .body_count = OutputCount(scene),
          .frame_count = FrameCount(scene.settings),
          .first_frame = scene.settings.first_frame};
}

// Whether a further job would add to the queue.
bool NeedsRun(const Bake* bake) {
  return bake == nullptr || (bake->record.state == BakeState::kUnfinished && !bake->Wanted());
}

}  // namespace

absl::StatusOr<v1::Job> JobManager::Submit(Submission submission) {
  Lock lock(mutex_, std::defer_lock);
  TUMBLE_TRY_ASSIGN(const std::shared_ptr<Job> job, Admit(submission, false, lock));
  scheduler_.Reconsider(job->bake, std::move(submission.scene));
  return DescribeJob(*job, options_.limits);
}

absl::StatusOr<std::unique_ptr<Reading>> JobManager::SubmitAttached(Submission submission, std::function<void()> wake) {
  std::unique_ptr<Reading> reading;  // If it must go, then after the lock.
  Lock lock(mutex_, std::defer_lock);
  TUMBLE_TRY_ASSIGN(const std::shared_ptr<Job> job, Admit(submission, true, lock));
  reading = std::make_unique<Reading>(*this, job, true, std::move(wake));
  scheduler_.Reconsider(job->bake, std::move(submission.scene));
  return reading;
}

absl::StatusOr<std::shared_ptr<Job>> JobManager::Admit(Submission& submission, bool attached, Lock& lock) {
  const BakeRecord record = RecordOf(submission.scene);
  TUMBLE_TRY_ASSIGN(std::string digits, RandomDigits());
  submission.job.id = MakeJobId(std::move(digits), options_.server_name, submission.route);
  std::shared_ptr<Bake> draft;
  std::shared_ptr<Bake> bake;
  lock.lock();
  // Writing a scene takes a while, so it is done without the lock, and all is checked again after.
  while (true) {
    if (closed_) return ShuttingDownError();
    TUMBLE_TRY_ASSIGN(std::shared_ptr<Job> repeated, FindRepeated(submission, record.scene_digest));
    if (repeated != nullptr) return repeated;
    if (NeedsRun(table_->FindReusable(record.scene_digest).get())) TUMBLE_TRY(CheckRoom());
    bake = table_->FindReusable(record.scene_digest);  // Making room may have evicted it.
    if (bake == nullptr) bake = draft;
    if (bake != nullptr) break;
    draft = table_->DraftBake(record);
    lock.unlock();
    const absl::Status created = draft->folder.Create(submission.message);
    lock.lock();
    table_->NoteFailure(created);
    TUMBLE_TRY(created);
  }
  TUMBLE_TRY(Mend(bake, submission));
  submission.job.cached = !NeedsRun(bake.get());
  TUMBLE_TRY_ASSIGN(std::shared_ptr<Job> job, table_->AddJob(submission.job, attached, bake));
  metrics_.Add(Count::kJobsAccepted);
  if (job->record.cached) metrics_.Add(Count::kJobsCached);
  Log(LogLevel::kInfo, job->record.cached ? "accepted, and shares a bake" : "accepted",
      {{"job", job->record.id},
       {"bake", std::to_string(bake->record.number)},
       {"label", job->record.label},
       {"peer", submission.peer}});
  return job;
}

absl::StatusOr<std::shared_ptr<Job>> JobManager::FindRepeated(const Submission& submission,
                                                              const std::string& scene_digest) {
  std::shared_ptr<Job> job = table_->FindRequest(submission.job.request_id);
  if (job == nullptr) return job;
  if (job->bake->record.scene_digest != scene_digest) {
    return absl::AlreadyExistsError(absl::StrCat("request_id ", Quote(submission.job.request_id), " belongs to job ",
                                                 job->record.id,
                                                 ", which has another scene; use a new one, or delete that job"));
  }
  TUMBLE_TRY(Mend(job->bake, submission));
  return job;
}

absl::Status JobManager::CheckRoom() {
  TUMBLE_TRY(scheduler_.CheckRoom());
  if (IsOverQuota(*table_, limits())) MakeRoom(Urgency::kNewBake);
  if (!IsOverQuota(*table_, limits())) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("bakes that are queued, being solved or being read fill the server's disk quota of ",
                   limits().quota_bytes, " bytes (--quota); try again later"));
}

absl::Status JobManager::Mend(const std::shared_ptr<Bake>& bake, const Submission& submission) {
  if (!bake->NeedsScene()) return absl::OkStatus();
  TUMBLE_TRY(bake->folder.Create(submission.message));
  bake->scene_damaged = false;
  if (absl::IsDataLoss(bake->record.failure) && bake->record.revision == SolverRevision()) {
    scheduler_.Repair(bake, absl::DataLossError("its lost scene was submitted again"));
  }
  return absl::OkStatus();
}

}  // namespace tumble::server
