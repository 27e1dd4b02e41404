#include "server/jobs/job_manager.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "proto/common/try.h"
#include "server/jobs/describe.h"
#include "tumble/simulation.h"
#include "tumble/text.h"

namespace tumble::server {
namespace {

constexpr auto kHousekeepingInterval = std::chrono::milliseconds(200);
constexpr Milliseconds kUseLag = 60'000;  // Reads are not each worth a commit.
constexpr unsigned kUsualPage = 100;
constexpr unsigned kLargestPage = 1000;

}  // namespace

JobManager::JobManager(std::unique_ptr<JobTable> table, const JobOptions& options, Metrics& metrics)
    : options_(options), metrics_(metrics), table_(std::move(table)), scheduler_(options, *table_, mutex_, metrics) {}

absl::StatusOr<std::unique_ptr<JobManager>> JobManager::Open(std::unique_ptr<DataFolder> folder,
                                                             const JobOptions& options, Metrics& metrics) {
  TUMBLE_TRY_ASSIGN(std::unique_ptr<JobTable> table, JobTable::Open(std::move(folder)));
  return std::unique_ptr<JobManager>(new JobManager(std::move(table), options, metrics));
}

JobManager::~JobManager() {
  Stop();
  if (housekeeper_.joinable()) housekeeper_.join();
  const Lock lock(mutex_);
  table_->StoreUses(0).IgnoreError();
}

void JobManager::Start() {
  const Lock lock(mutex_);
  scheduler_.Resume();
  housekeeper_ = std::thread([this] { KeepHouse(); });
}

absl::StatusOr<std::unique_ptr<Reading>> JobManager::Read(const std::string& id, std::function<void()> wake) {
  const Lock lock(mutex_);
  if (closed_) return ShuttingDownError();
  TUMBLE_TRY_ASSIGN(std::shared_ptr<Job> job, Find(id));
  return std::make_unique<Reading>(*this, std::move(job), false, std::move(wake));
}

absl::StatusOr<v1::Job> JobManager::Get(const std::string& id) {
  const Lock lock(mutex_);
  TUMBLE_TRY_ASSIGN(const std::shared_ptr<Job> job, Find(id));
  return DescribeJob(*job, options_.limits);
}

absl::StatusOr<v1::ListJobsResponse> JobManager::List(const v1::ListJobsRequest& request) {
  std::int64_t before = INT64_MAX;  // A token is the number of the last job that was listed.
  if (!request.page_token().empty() && !absl::SimpleAtoi(request.page_token(), &before)) {
    return absl::InvalidArgumentError("page_token: is not a next_page_token of this call");
  }
  const auto size =
      static_cast<int>(request.page_size() == 0 ? kUsualPage : std::min(request.page_size(), kLargestPage));
  v1::ListJobsResponse page;
  const Lock lock(mutex_);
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
  const Lock lock(mutex_);
  TUMBLE_TRY_ASSIGN(const std::shared_ptr<Job> job, Find(id));
  if (!job->ended && job->bake->record.state == BakeState::kUnfinished) {
    job->bake->record.used_at = Now();
    TUMBLE_TRY(table_->EndJob(*job, absl::CancelledError("the job was cancelled")));
    Log(LogLevel::kInfo, "cancelled", {{"job", id}});
    scheduler_.Reconsider(job->bake);
  }
  return DescribeJob(*job, options_.limits);
}

absl::Status JobManager::Delete(const std::string& id) {
  std::shared_ptr<Job> job;  // Its bake's files go after the lock does.
  const Lock lock(mutex_);
  TUMBLE_TRY_ASSIGN(job, Find(id));
  TUMBLE_TRY(job->bake->jobs.size() == 1 ? table_->RemoveBake(*job->bake) : table_->RemoveJob(*job));
  Log(LogLevel::kInfo, "deleted", {{"job", id}});
  scheduler_.Reconsider(job->bake);
  return absl::OkStatus();
}

bool JobManager::IsStored(const std::string& scene_digest) {
  const Lock lock(mutex_);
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
  *info.mutable_limits() = DescribeLimits(options_.limits);
  const Lock lock(mutex_);
  info.set_durable(table_->folder().durable());
  info.set_running_bakes(scheduler_.running());
  info.set_queued_bakes(scheduler_.queued());
  info.set_stored_bytes(table_->bytes());
  return info;
}

void JobManager::Close() {
  const Lock lock(mutex_);
  closed_ = true;
}

void JobManager::Stop() {
  Lock lock(mutex_);
  closed_ = stopped_ = true;
  stopping_.notify_all();
  scheduler_.Stop(lock);
}

absl::StatusOr<std::shared_ptr<Job>> JobManager::Find(const std::string& id) const {
  if (std::shared_ptr<Job> job = table_->FindJob(id)) return job;
  return absl::NotFoundError(absl::StrCat(
      "there is no job ", Quote(id), "; it may have been deleted, have expired, or be on another server",
      table_->folder().durable() ? "" : ". This server has no --data-dir, so it forgets its jobs when it stops"));
}

void JobManager::KeepHouse() {
  Lock lock(mutex_);
  while (!stopping_.wait_for(lock, kHousekeepingInterval, [this] { return stopped_; })) {
    Guarded([this] { Tidy(); }).IgnoreError();  // What is left undone is done the next time.
    std::vector<std::shared_ptr<Bake>> evicted = std::exchange(evicted_, {});
    lock.unlock();
    evicted.clear();
    lock.lock();
  }
}

void JobManager::Tidy() {
  MakeRoom(table_->TakeDiskFull() ? Urgency::kDiskFull : Urgency::kRoutine);
  scheduler_.Tick();
  table_->StoreUses(kUseLag).IgnoreError();
  metrics_.Set(Gauge::kBakesRunning, scheduler_.running());
  metrics_.Set(Gauge::kBakesQueued, scheduler_.queued());
  metrics_.Set(Gauge::kJobs, static_cast<double>(table_->jobs().size()));
  metrics_.Set(Gauge::kStoredBytes, static_cast<double>(table_->bytes()));
}

void JobManager::MakeRoom(Urgency urgency) {
  std::ranges::move(Evict(*table_, options_.limits, urgency, metrics_), std::back_inserter(evicted_));
}

void JobManager::Release(Job& job, bool owned) {
  const Lock lock(mutex_);
  --job.bake->readers;
  job.bake->record.used_at = Now();
  if (!owned || !job.bake->jobs.contains(job.record.number)) return;
  if (!job.ended && job.bake->Wanted()) Log(LogLevel::kInfo, "ended with its call", {{"job", job.record.id}});
  job.End(absl::CancelledError("the job ended with its Bake call"));
  table_->RemoveJob(job).IgnoreError();  // An attached job is not in the catalog.
  scheduler_.Reconsider(job.bake);
}

absl::Status JobManager::ReportDamage(const std::shared_ptr<Bake>& bake, int generation, const absl::Status& damage) {
  const Lock lock(mutex_);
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
  scheduler_.Repair(bake, damage);
  return absl::OkStatus();
}

absl::Status JobManager::ReportSceneDamage(Bake& bake, const absl::Status& damage) {
  const Lock lock(mutex_);
  bake.scene_damaged = true;
  bake.Tell(LogLevel::kError, std::string(damage.message()));
  return absl::DataLossError(absl::StrCat(damage.message(), "; submit the scene again"));
}

}  // namespace tumble::server
