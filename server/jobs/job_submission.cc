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
bool NeedsRun(const Bake* bake) REQUIRES_STATE {
  return bake == nullptr || (bake->record.state == BakeState::kUnfinished && !bake->IsPending());
}

}  // namespace

absl::StatusOr<v1::Job> JobManager::Submit(Submission submission) {
  v1::Job message;
  const auto describe = [&](const std::shared_ptr<Job>& job) {
    locks_.state.AssertHeld();
    message = DescribeJob(*job, limits());
  };
  TUMBLE_TRY(Accept(std::move(submission), false, describe));
  return message;
}

absl::StatusOr<std::unique_ptr<StreamCursor>> JobManager::SubmitAttached(Submission submission,
                                                                         std::function<void()> wake) {
  std::unique_ptr<StreamCursor> cursor;
  const auto open = [&](const auto& job) {
    cursor = std::make_unique<StreamCursor>(*this, job, true, std::move(wake));
  };
  TUMBLE_TRY(Accept(std::move(submission), true, open));
  return cursor;
}

// Calls `on_accepted` with both locks held. If there is no bake to share, it writes the scene to a new bake's folder.
// That can take seconds, so it is done without the locks, and all checks are repeated afterwards.
absl::Status JobManager::Accept(Submission submission, bool attached,
                                const std::function<void(const std::shared_ptr<Job>&)>& on_accepted) {
  const BakeRecord record = NewBakeRecord(submission.scene_digest, *submission.loaded.scene);
  TUMBLE_TRY_ASSIGN(submission.job.id, NewJobId(options_.server_name, submission.route));
  std::shared_ptr<Bake> new_bake;
  bool new_bake_used = false;
  const absl::Cleanup discard = [&] {
    if (new_bake != nullptr && !new_bake_used) new_bake->folder.DiscardAll();
  };
  while (true) {
    const absl::Status written = new_bake ? new_bake->folder.Create(submission.serialized_scene) : absl::OkStatus();
    const DiskUsage usage = new_bake ? new_bake->folder.Measure() : DiskUsage();
    const ChangeLock lock(locks_);
    if (new_bake != nullptr) table_.SetUsage(*new_bake, usage);
    if (IsDiskFull(written) && disk_.EvictDownTo(0)) continue;
    disk_.RecordDiskError(written);
    TUMBLE_TRY(disk_.WithAdvice(written));
    TUMBLE_TRY_ASSIGN(const std::shared_ptr<Job> job, TryAccept(submission, attached, record.scene_digest, new_bake));
    if (job == nullptr) {
      TUMBLE_ASSERT(new_bake == nullptr);
      new_bake = table_.NewBake(record);
      // A run that waited reads the scene again, which takes as much. Mesh keys can make that most of its memory.
      new_bake->memory_needed = submission.loaded.memory->peak();
      continue;
    }
    new_bake_used = job->bake == new_bake;
    {
      const MemoryScope scope(submission.loaded.memory.get());  // Returns the memory to the account that paid for it.
      std::string().swap(submission.serialized_scene);
    }
    scheduler_.Reschedule(job->bake, std::move(submission.loaded));
    on_accepted(job);
    return absl::OkStatus();
  }
}

// Returns null if there is no bake to share and `new_bake` is null.
absl::StatusOr<std::shared_ptr<Job>> JobManager::TryAccept(Submission& submission, bool attached,
                                                           const std::string& scene_digest,
                                                           const std::shared_ptr<Bake>& new_bake) {
  if (draining_) return ShuttingDownError();
  if (std::shared_ptr<Job> repeated = table_.FindByRequestId(submission.job.request_id)) {
    if (repeated->bake->record.scene_digest != scene_digest) {
      return absl::AlreadyExistsError(
          absl::StrCat("request_id ", Quote(submission.job.request_id), " belongs to job ", repeated->record.id,
                       ", which has a different scene; use a new request id, or delete that job"));
    }
    TUMBLE_TRY(RestoreScene(repeated->bake, submission));
    return repeated;
  }
  TUMBLE_TRY(disk_.CheckJobCount());
  if (NeedsRun(table_.FindReusableBake(scene_digest).get())) {
    TUMBLE_TRY(scheduler_.CheckQueueLength());
    TUMBLE_TRY(disk_.MakeSpace(new_bake == nullptr ? 0 : new_bake->usage.scene));
  }
  std::shared_ptr<Bake> bake = table_.FindReusableBake(scene_digest);  // MakeSpace() may have evicted it.
  if (bake == nullptr) bake = new_bake;
  if (bake == nullptr) return std::shared_ptr<Job>();
  TUMBLE_TRY(RestoreScene(bake, submission));
  submission.job.cached = !NeedsRun(bake.get());
  if (!submission.job.cached) bake->reused_frames = bake->record.frames;
  absl::StatusOr<std::shared_ptr<Job>> job = table_.AddJob(submission.job, attached, bake);
  disk_.RecordDiskError(job.status());
  TUMBLE_TRY(disk_.WithAdvice(job.status()));
  metrics_.jobs_accepted.Increment();
  if (submission.job.cached) metrics_.jobs_cached.Increment();
  Log(LogLevel::kInfo, submission.job.cached ? "accepted, and shares an existing bake" : "accepted",
      {{"job", submission.job.id},
       {"bake", std::to_string(bake->record.number)},
       {"label", submission.job.label},
       {"peer", submission.peer}});
  return job;
}

}  // namespace tumble::server
