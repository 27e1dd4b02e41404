#include "server/jobs/job_manager.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "proto/common/field_error.h"
#include "proto/common/try.h"
#include "server/jobs/describe.h"
#include "server/jobs/errors.h"
#include "tumble/simulation.h"

namespace tumble::server {
namespace {

constexpr unsigned kUsualPage = 100;
constexpr unsigned kLargestPage = 1000;

}  // namespace

JobManager::JobManager(std::unique_ptr<JobTable> table, JobOptions options, Metrics& metrics)
    : options_(std::move(options)),
      metrics_(metrics),
      memory_(options_.limits.memory_bytes),
      table_(std::move(table)),
      disk_(options_.limits, *table_, metrics),
      scheduler_(options_, *table_, memory_, std::bind_front(&Supervisor::Start, &supervisor_)),
      supervisor_(options_, locks_, *table_, disk_, scheduler_, metrics) {}

absl::StatusOr<std::unique_ptr<JobManager>> JobManager::Open(std::unique_ptr<DataFolder> folder,
                                                             const JobOptions& options, Metrics& metrics) {
  TUMBLE_TRY_ASSIGN(std::unique_ptr<JobTable> table, JobTable::Open(std::move(folder), options.server_name));
  std::unique_ptr<JobManager> manager(new JobManager(std::move(table), options, metrics));
  ChangeLock lock(manager->locks_);
  for (const auto& [number, bake] : manager->table_->bakes()) {
    if (bake->deaths > 0 && bake->Wanted()) manager->supervisor_.NoteDeath(lock, *bake);
  }
  manager->disk_.Maintain(lock);
  return manager;
}

JobManager::~JobManager() {
  Stop();
  ChangeLock lock(locks_);
  table_->Flush(lock).IgnoreError();
}

absl::StatusOr<std::unique_ptr<Reading>> JobManager::Read(const std::string& id, std::function<void()> wake) {
  const std::scoped_lock lock(locks_.state);
  if (closed_) return ShuttingDownError();
  TUMBLE_TRY_ASSIGN(std::shared_ptr<Job> job, table_->FindJob(id));
  return std::make_unique<Reading>(*this, std::move(job), false, std::move(wake));
}

absl::StatusOr<v1::Job> JobManager::Get(const std::string& id) {
  const std::scoped_lock lock(locks_.state);
  TUMBLE_TRY_ASSIGN(const std::shared_ptr<Job> job, table_->FindJob(id));
  return DescribeJob(*job, options_.limits);
}

absl::StatusOr<v1::ListJobsResponse> JobManager::List(const v1::ListJobsRequest& request) {
  std::int64_t before = INT64_MAX;  // A token is the number of the last job that was listed.
  if (!request.page_token().empty() && !absl::SimpleAtoi(request.page_token(), &before)) {
    return WithFieldError(absl::InvalidArgumentError("page_token: is not a next_page_token of this call"), "page_token",
                          FieldReason::kInvalidValue);
  }
  const auto size =
      static_cast<int>(request.page_size() == 0 ? kUsualPage : std::min(request.page_size(), kLargestPage));
  v1::ListJobsResponse page;
  const std::scoped_lock lock(locks_.state);
  for (auto entry = std::reverse_iterator(table_->jobs().lower_bound(before)); entry != table_->jobs().rend();
       ++entry) {
    const Job& job = *entry->second;
    if (request.state() != v1::JOB_STATE_UNSPECIFIED && request.state() != StateOf(job)) continue;
    if (page.jobs_size() == size) {
      page.set_next_page_token(absl::StrCat(before));
      break;
    }
    *page.add_jobs() = DescribeJob(job, options_.limits);
    before = entry->first;
  }
  return page;
}

absl::StatusOr<v1::Job> JobManager::Cancel(const std::string& id) {
  ChangeLock lock(locks_);
  TUMBLE_TRY_ASSIGN(const std::shared_ptr<Job> job, table_->FindJob(id));
  if (!job->ended && job->bake->record.state == BakeState::kUnfinished) {
    TUMBLE_TRY(table_->EndJob(lock, *job, absl::CancelledError("the job was cancelled")));
    Log(LogLevel::kInfo, "cancelled", {{"job", id}});
    scheduler_.Reconsider(job->bake);
  }
  return DescribeJob(*job, options_.limits);
}

absl::Status JobManager::Delete(const std::string& id) {
  ChangeLock lock(locks_);
  TUMBLE_TRY_ASSIGN(const std::shared_ptr<Job> job, table_->FindJob(id));
  const std::string cause = "was deleted at " + NowAsText();
  TUMBLE_TRY(job->bake->jobs.size() == 1 ? table_->RemoveBakes(lock, {job->bake}, cause)
                                         : table_->RemoveJob(lock, *job, cause));
  Log(LogLevel::kInfo, "deleted", {{"job", id}});
  scheduler_.Reconsider(job->bake);
  return absl::OkStatus();
}

bool JobManager::IsStored(const std::string& scene_digest) {
  const std::scoped_lock lock(locks_.state);
  const std::shared_ptr<Bake> bake = table_->FindReusable(scene_digest);
  return bake != nullptr && bake->record.state == BakeState::kSucceeded;
}

v1::ServerInfo JobManager::Describe() {
  v1::ServerInfo info;
  info.set_name(options_.server_name);
  info.set_version(TUMBLE_VERSION);
  info.set_solver_revision(SolverRevision());
  info.set_vector_target(VectorTarget());
  info.set_workers(options_.workers);
  info.set_threads(options_.threads);
  const std::scoped_lock lock(locks_.state);
  info.set_durable(table_->folder().durable());
  *info.mutable_limits() = DescribeLimits(options_.limits, disk_.QuotaOrZero());
  info.set_trouble(Trouble());
  info.set_running_bakes(scheduler_.running().size());
  info.set_queued_bakes(scheduler_.queued());
  info.set_stored_bytes(table_->bytes());
  return info;
}

void JobManager::Close() {
  const std::scoped_lock lock(locks_.state);
  closed_ = true;
}

void JobManager::Release(Job& job, bool owned) {
  const std::scoped_lock lock(locks_.state);
  --job.bake->readers;
  table_->Touch(*job.bake);
  if (!owned || !job.bake->jobs.contains(job.record.number)) return;
  if (!job.ended && job.bake->Wanted()) Log(LogLevel::kInfo, "ended with its call", {{"job", job.record.id}});
  table_->RemoveAttachedJob(job);
  scheduler_.Reconsider(job.bake);
}

absl::Status JobManager::ReportDamage(const std::shared_ptr<Bake>& bake, int generation, const absl::Status& damage) {
  const ChangeLock lock(locks_);
  const FeedState state = bake->ShareFeed()->Look();
  // The files may have been taken away on purpose.
  if (state.generation != generation || !bake->listed || (!state.failure.ok() && bake->record.frames == 0)) {
    return absl::OkStatus();
  }
  if (bake->record.revision != SolverRevision()) {
    bake->Tell(LogLevel::kError, std::string(damage.message()));
    return absl::DataLossError(absl::StrCat(damage.message(), ", and only solver revision ", bake->record.revision,
                                            " could solve it again; submit the scene as a new job"));
  }
  supervisor_.Repair(bake, damage);
  return absl::OkStatus();
}

absl::Status JobManager::ReportSceneDamage(Bake& bake, const absl::Status& damage) {
  const std::scoped_lock lock(locks_.state);
  bake.scene_damaged = true;
  bake.Tell(LogLevel::kError, std::string(damage.message()));
  return absl::DataLossError(absl::StrCat(damage.message(), "; submit the scene again"));
}

}  // namespace tumble::server
