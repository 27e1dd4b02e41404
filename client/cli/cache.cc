#include "client/cli/cache.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <vector>

#include "client/cli/common.h"
#include "proto/common/try.h"

namespace tumble::client {

Cache::Cache(Client client, std::int64_t max_bytes) : client_(std::move(client)), max_bytes_(max_bytes) {
  // Those in the queue go first, or they would start in place of the running ones.
  for (const v1::JobState state : {v1::JOB_STATE_QUEUED, v1::JOB_STATE_RUNNING}) {
    const absl::StatusOr<JobList> list = NewestJobs(client_, state, 0);
    if (!list.ok()) continue;
    for (const v1::Job& job : list->jobs) client_.CancelJob(job.id()).IgnoreError();
  }
}

absl::StatusOr<BakeOutcome> Cache::Bake(const v1::SubmitJobRequest& request, BakeReceiver& receiver,
                                        const std::stop_token& stop) {
  TUMBLE_TRY_ASSIGN(const v1::Job job, client_.SubmitJob(request, stop));
  Hold(job.id());
  v1::StreamJobRequest stream;
  stream.set_job_id(job.id());
  absl::StatusOr<BakeOutcome> outcome = client_.StreamJob(stream, receiver, stop);
  if (IsToBlame(outcome.status())) {
    client_.DeleteJob(job.id()).IgnoreError();
  } else if (!outcome.ok()) {
    client_.CancelJob(job.id()).IgnoreError();
  }
  const std::scoped_lock lock(mutex_);
  if (const absl::Status trimmed = Trim(); !trimmed.ok()) {
    Warn(absl::StrCat("the cache could not be kept within --cache-size: ", trimmed.message()));
  }
  held_.erase(job.id());
  return outcome;
}

void Cache::Hold(const std::string& job) {
  const std::scoped_lock lock(mutex_);
  held_.insert(job);
}

bool Cache::IsToBlame(const absl::Status& failure) {
  return absl::IsUnavailable(failure) || absl::IsResourceExhausted(failure) || absl::IsOutOfRange(failure) ||
         absl::IsDataLoss(failure) || absl::IsInternal(failure) || absl::IsNotFound(failure);
}

absl::Status Cache::Trim() {
  TUMBLE_TRY_ASSIGN(v1::ServerInfo info, client_.GetServerInfo());
  if (std::cmp_less_equal(info.stored_bytes(), max_bytes_)) return absl::OkStatus();
  TUMBLE_TRY_ASSIGN(JobList list, NewestJobs(client_, v1::JOB_STATE_UNSPECIFIED, 0));
  std::set<std::string> held_bakes;
  for (const v1::Job& job : list.jobs) {
    if (held_.contains(job.id())) held_bakes.insert(job.bake_key());
  }
  // Only a job that has ended can expire, and it does so a fixed time after the last use of its bake.
  std::erase_if(list.jobs,
                [&](const v1::Job& job) { return !job.has_expire_time() || held_bakes.contains(job.bake_key()); });
  std::ranges::sort(list.jobs, {}, [](const v1::Job& job) {
    return std::pair(job.expire_time().seconds(), job.expire_time().nanos());
  });
  for (const v1::Job& job : list.jobs) {
    // It frees a tenth more, so that a batch does not list all jobs after each task.
    if (std::cmp_less_equal(info.stored_bytes(), max_bytes_ - max_bytes_ / 10)) break;
    TUMBLE_TRY(client_.DeleteJob(job.id()));
    TUMBLE_TRY_ASSIGN(info, client_.GetServerInfo());
  }
  return absl::OkStatus();
}

}  // namespace tumble::client
