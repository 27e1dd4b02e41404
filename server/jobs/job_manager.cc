#include "server/jobs/job_manager.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "proto/common/field_error.h"
#include "proto/common/try.h"
#include "server/jobs/errors.h"
#include "server/jobs/job_messages.h"

namespace tumble::server {
namespace {

constexpr unsigned kDefaultPageSize = 100;
constexpr unsigned kMaxPageSize = 1000;

}  // namespace

JobManager::JobManager(RecoveredStore store, JobOptions options, Metrics& metrics)
    : options_(std::move(options)),
      metrics_(metrics),
      memory_(options_.limits.memory_bytes),
      table_(locks_, std::move(store)),
      scheduler_(options_, table_, memory_, std::bind_front(&Supervisor::StartRun, &supervisor_)),
      disk_(options_.limits, locks_, table_, scheduler_, metrics),
      supervisor_(options_, locks_, table_, disk_, scheduler_, metrics) {}

absl::StatusOr<std::unique_ptr<JobManager>> JobManager::Open(std::unique_ptr<DataFolder> folder,
                                                             const JobOptions& options, Metrics& metrics) {
  TUMBLE_TRY_ASSIGN(RecoveredStore store, RecoverStore(std::move(folder), options.server_name));
  std::unique_ptr<JobManager> manager(new JobManager(std::move(store), options, metrics));
  const ChangeLock lock(manager->locks_);
  for (const auto& [number, bake] : manager->table_.bakes()) {
    if (bake->crashes > 0 && bake->IsPending()) manager->supervisor_.RecordCrash(*bake);
  }
  manager->disk_.Maintain();
  return manager;
}

JobManager::~JobManager() {
  Stop();
  const ChangeLock lock(locks_);
  table_.Flush().IgnoreError();
}

absl::StatusOr<v1::Job> JobManager::GetJob(const v1::GetJobRequest& request) {
  const MutexLock lock(locks_.state);
  TUMBLE_TRY_ASSIGN(const std::shared_ptr<Job> job, table_.FindJob(request.job_id()));
  return DescribeJob(*job, options_.limits);
}

absl::StatusOr<v1::ListJobsResponse> JobManager::ListJobs(const v1::ListJobsRequest& request) {
  std::int64_t before = INT64_MAX;  // A page token is the number of the last job on the previous page.
  if (!request.page_token().empty() && !absl::SimpleAtoi(request.page_token(), &before)) {
    return WithFieldError(absl::InvalidArgumentError("page_token: must be a next_page_token that ListJobs returned"),
                          "page_token", FieldReason::kInvalidValue);
  }
  const unsigned page_size = request.page_size() == 0 ? kDefaultPageSize : std::min(request.page_size(), kMaxPageSize);
  v1::ListJobsResponse page;
  const MutexLock lock(locks_.state);
  for (auto entry = std::reverse_iterator(table_.jobs().lower_bound(before)); entry != table_.jobs().rend(); ++entry) {
    const Job& job = *entry->second;
    if (request.state() != v1::JOB_STATE_UNSPECIFIED && request.state() != StateOf(job)) continue;
    if (std::cmp_equal(page.jobs_size(), page_size)) {
      page.set_next_page_token(absl::StrCat(before));
      break;
    }
    *page.add_jobs() = DescribeJob(job, options_.limits);
    before = entry->first;
  }
  return page;
}

absl::StatusOr<v1::Job> JobManager::CancelJob(const v1::CancelJobRequest& request) {
  const ChangeLock lock(locks_);
  TUMBLE_TRY_ASSIGN(const std::shared_ptr<Job> job, table_.FindJob(request.job_id()));
  if (!job->ended && job->bake->record.state == BakeState::kUnfinished) {
    TUMBLE_TRY(table_.EndJob(*job, absl::CancelledError("the job was cancelled")));
    Log(LogLevel::kInfo, "cancelled", {{"job", request.job_id()}});
    scheduler_.Reschedule(job->bake);
  }
  return DescribeJob(*job, options_.limits);
}

absl::StatusOr<v1::DeleteJobResponse> JobManager::DeleteJob(const v1::DeleteJobRequest& request) {
  const ChangeLock lock(locks_);
  TUMBLE_TRY_ASSIGN(const std::shared_ptr<Job> job, table_.FindJob(request.job_id()));
  const std::string cause = "was deleted at " + UtcNowAsText();
  TUMBLE_TRY(job->bake->jobs.size() == 1 ? table_.RemoveBakes({job->bake}, cause) : table_.RemoveJob(*job, cause));
  Log(LogLevel::kInfo, "deleted", {{"job", request.job_id()}});
  scheduler_.Reschedule(job->bake);
  return v1::DeleteJobResponse();
}

absl::StatusOr<v1::ServerInfo> JobManager::GetServerInfo(const v1::GetServerInfoRequest& /*request*/) {
  v1::ServerInfo info;
  info.set_name(options_.server_name);
  info.set_version(TUMBLE_VERSION);
  info.set_solver_revision(SolverRevision());
  info.set_vector_target(VectorTarget());
  info.set_workers(options_.workers);
  info.set_threads(options_.threads);
  info.set_durable(table_.folder().durable());
  const MutexLock lock(locks_.state);
  *info.mutable_limits() = DescribeLimits(options_.limits, disk_.QuotaOrZero());
  info.set_trouble(HealthProblem());
  info.set_running_bakes(scheduler_.running().size());
  info.set_queued_bakes(scheduler_.queue().size());
  info.set_stored_bytes(table_.stored_bytes());
  return info;
}

bool JobManager::HasSucceededBake(const std::string& scene_digest) {
  const MutexLock lock(locks_.state);
  const std::shared_ptr<Bake> bake = table_.FindReusableBake(scene_digest);
  return bake != nullptr && bake->record.state == BakeState::kSucceeded;
}

absl::StatusOr<std::unique_ptr<StreamCursor>> JobManager::OpenCursor(const std::string& job_id,
                                                                     std::function<void()> wake) {
  const MutexLock lock(locks_.state);
  if (draining_) return ShuttingDownError();
  TUMBLE_TRY_ASSIGN(std::shared_ptr<Job> job, table_.FindJob(job_id));
  return std::make_unique<StreamCursor>(*this, std::move(job), false, std::move(wake));
}

void JobManager::CloseCursor(Job& job, bool owns_job) {
  const MutexLock lock(locks_.state);
  TUMBLE_ASSERT(job.bake->cursors > 0 && (job.attached || !owns_job));
  --job.bake->cursors;
  table_.Touch(*job.bake);
  if (!owns_job || !job.bake->jobs.contains(job.record.number)) return;
  if (!job.ended && job.bake->IsPending()) {
    Log(LogLevel::kInfo, "cancelled, because its Bake call has ended", {{"job", job.record.id}});
  }
  table_.RemoveAttachedJob(job);
  scheduler_.Reschedule(job.bake);
}

}  // namespace tumble::server
