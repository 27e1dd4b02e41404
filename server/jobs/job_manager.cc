#include "server/jobs/job_manager.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "proto/common/field_error.h"
#include "proto/common/try.h"
#include "server/jobs/errors.h"
#include "server/jobs/job_messages.h"
#include "tumble/text.h"

namespace tumble::server {
namespace {

constexpr unsigned kDefaultPageSize = 100;
constexpr unsigned kMaxPageSize = 1000;

// Spares a list of unfinished jobs from reading all the older ones.
constexpr const char* kSinceOldestPending = R"( AND jobs.number >= (SELECT min(first_job) FROM (
  SELECT first_job FROM bakes WHERE phase = 1 UNION ALL SELECT first_job FROM bakes WHERE phase >= 2 AND live_jobs > 0
) AS pending))";

template <class Work>
auto ReadPatiently(Catalog& catalog, const Origin& origin, const Work& work) {
  return WaitOutOutage(origin.stop, [&] { return catalog.Read(work); }, origin.patient_until);
}

}  // namespace

JobManager::JobManager(Backend backend, const JobOptions& options, Metrics& metrics)
    : options_(options),
      metrics_(metrics),
      backend_(std::move(backend)),
      memory_(options_.limits.memory_bytes),
      membership_(catalog_, options_),
      subscriptions_(catalog_),
      scheduler_(options_, catalog_, membership_, memory_, std::bind_front(&Supervisor::StartRun, &supervisor_)),
      disk_(options_.limits, backend_),
      evictor_(backend_, disk_, subscriptions_, scheduler_, metrics),
      recovery_(backend_, membership_, metrics),
      supervisor_(options_, backend_, subscriptions_, disk_, evictor_, scheduler_, metrics) {
  catalog_.SetListener([this](const Delta& delta) {
    scheduler_.Apply(delta);
    subscriptions_.Apply(delta);
  });
}

absl::StatusOr<std::unique_ptr<JobManager>> JobManager::Open(Backend backend, const JobOptions& options,
                                                             Metrics& metrics) {
  std::unique_ptr<JobManager> manager(new JobManager(std::move(backend), options, metrics));
  TUMBLE_TRY(manager->membership_.Renew());
  if (manager->in_farm()) {
    TUMBLE_TRY(manager->disk_.LoadSettings());
  } else {
    TUMBLE_TRY(manager->disk_.StoreSettings());
    manager->Maintain().IgnoreError();  // The server starts even on a full disk, so that its jobs can be deleted.
    TUMBLE_TRY(manager->recovery_.CountEarlierCrashes());
  }
  TUMBLE_TRY(manager->UpdateOverview());
  return manager;
}

JobManager::~JobManager() {
  Stop();
  if (!catalog_.outage().ok()) return;  // Its lease runs out instead.
  subscriptions_.RecordUse(false).IgnoreError();
  membership_.Leave().IgnoreError();
  catalog_.Flush(true).IgnoreError();
}

// The error does not tell another account's job from one that never existed.
absl::StatusOr<JobAndBake> JobManager::FindJob(const Queries& queries, const Caller& caller,
                                               const std::string& id) const {
  TUMBLE_TRY_ASSIGN(std::vector<JobAndBake> found, queries.JobsAndBakes("id = $1", {id}));
  if (!found.empty() && caller.Sees(found[0].job.account)) return std::move(found[0]);
  TUMBLE_TRY_ASSIGN(const std::optional<Tombstone> tombstone, queries.FindTombstone(id));
  if (tombstone && caller.Sees(tombstone->account)) return JobRemovedError(id, tombstone->cause);
  return absl::NotFoundError(
      absl::StrCat("there is no job ", Quote(id), caller.SeesAll() ? "" : " of " + caller.account, "; it may ",
                   in_farm() ? "" : "be on another server, or ", "have been removed long ago",
                   backend_.durable() ? "" : ". This server has no --data-dir, so it forgets its jobs when it stops"));
}

absl::StatusOr<std::pair<Job, Bake*>> JobManager::LockJob(Transaction& change, const Caller& caller,
                                                          const std::string& id) const {
  TUMBLE_TRY_ASSIGN(JobAndBake rows, FindJob(change, caller, id));
  TUMBLE_TRY_ASSIGN(Bake* const bake, change.Lock(rows.bake.number));
  TUMBLE_TRY_ASSIGN(rows, FindJob(change, caller, id));  // It may have changed before the lock was granted.
  if (bake == nullptr) return JobRemovedError(id, "was removed");
  return std::pair(std::move(rows.job), bake);
}

v1::Job JobManager::Describe(JobAndBake rows) const {
  scheduler_.AddProgress(rows.bake);
  return DescribeJob(rows, disk_.retention(), catalog_);
}

void JobManager::LogChange(const Origin& origin, const std::string& message, const Job& job) {
  Log(LogLevel::kInfo, message,
      {{"job", job.id},
       {"bake", std::to_string(job.bake)},
       {"label", job.label},
       {"who", origin.caller.name},
       {"project", ProjectOf(job.account)},
       {"peer", origin.peer}});
}

absl::StatusOr<v1::Job> JobManager::GetJob(const Origin& origin, const v1::GetJobRequest& request) {
  const auto find = [&](const Queries& queries) { return FindJob(queries, origin.caller, request.job_id()); };
  TUMBLE_TRY_ASSIGN(JobAndBake rows, ReadPatiently(catalog_, origin, find));
  return Describe(std::move(rows));
}

absl::StatusOr<v1::ListJobsResponse> JobManager::ListJobs(const Origin& origin, const v1::ListJobsRequest& request) {
  std::int64_t before = INT64_MAX;  // A page token is the number of the last job on the previous page.
  if (!request.page_token().empty() && !absl::SimpleAtoi(request.page_token(), &before)) {
    return WithFieldError(absl::InvalidArgumentError("page_token: must be a next_page_token that ListJobs returned"),
                          "page_token", FieldReason::kInvalidValue);
  }
  const unsigned page_size = request.page_size() == 0 ? kDefaultPageSize : std::min(request.page_size(), kMaxPageSize);
  const bool unfinished = request.state() == v1::JOB_STATE_QUEUED || request.state() == v1::JOB_STATE_RUNNING;
  const std::string condition = absl::StrCat(
      "jobs.number < $1 AND $2 IN (0, ", StateInSql(), ")", origin.caller.SeesAll() ? "" : " AND jobs.account = $4",
      unfinished ? kSinceOldestPending : "", " ORDER BY jobs.number DESC LIMIT $3");
  Sql::Values values = {before, std::int64_t{request.state()}, std::int64_t{page_size} + 1};
  if (!origin.caller.SeesAll()) values.emplace_back(origin.caller.account);
  const auto list = [&](const Queries& queries) { return queries.JobsAndBakes(condition, values); };
  TUMBLE_TRY_ASSIGN(std::vector<JobAndBake> found, ReadPatiently(catalog_, origin, list));
  v1::ListJobsResponse page;
  if (found.size() > page_size) {
    found.pop_back();
    page.set_next_page_token(absl::StrCat(found.back().job.number));
  }
  for (JobAndBake& rows : found) *page.add_jobs() = Describe(std::move(rows));
  return page;
}

absl::StatusOr<v1::Job> JobManager::CancelJob(const Origin& origin, const v1::CancelJobRequest& request) {
  JobAndBake rows;
  bool cancelled = false;  // By this try, or by an earlier one whose answer was lost.
  const auto cancel = [&](Transaction& change) -> absl::Status {
    Bake* bake = nullptr;
    TUMBLE_TRY_ASSIGN(std::tie(rows.job, bake), LockJob(change, origin.caller, request.job_id()));
    change.OnCommit([&, bake] {
      if (cancelled && !rows.job.ending.ok()) LogChange(origin, "cancelled", rows.job);
      rows.bake = *bake;
    });
    if (!rows.job.ending.ok() || bake->state != BakeState::kUnfinished) return absl::OkStatus();
    rows.job.ending = absl::CancelledError("the job was cancelled");
    bake->used_at = change.now();
    cancelled = true;
    return change.EndJobs(*bake, {&rows.job, 1});
  };
  TUMBLE_TRY(WaitOutOutage(origin.stop, [&] { return catalog_.Change(cancel); }, origin.patient_until));
  return Describe(std::move(rows));
}

absl::StatusOr<v1::DeleteJobResponse> JobManager::DeleteJob(const Origin& origin, const v1::DeleteJobRequest& request) {
  const std::string cause = "was deleted at " + UtcNowAsText();
  std::optional<Job> job;
  const auto choose = [&](Transaction& change) -> absl::StatusOr<std::vector<Bake*>> {
    Bake* bake = nullptr;
    TUMBLE_TRY_ASSIGN(std::tie(job, bake), LockJob(change, origin.caller, request.job_id()));
    if (bake->demand.jobs == 1) return std::vector{bake};
    TUMBLE_TRY(change.RemoveJob(*bake, *job, cause));
    return std::vector<Bake*>();
  };
  const absl::Status status =
      WaitOutOutage(origin.stop, [&] { return RemoveBakes(backend_, cause, choose); }, origin.patient_until);
  // If the job was there at first, then a commit whose answer was lost has deleted it.
  if (!job || !absl::IsNotFound(status)) TUMBLE_TRY(status);
  LogChange(origin, "deleted", *job);
  return v1::DeleteJobResponse();
}

absl::StatusOr<v1::ServerInfo> JobManager::GetServerInfo(const Origin& origin,
                                                         const v1::GetServerInfoRequest& /*request*/) {
  const Caller& caller = origin.caller;
  v1::ServerInfo info;
  info.set_name(HostName());
  info.set_version(TUMBLE_VERSION);
  info.set_solver_revision(SolverRevision());
  info.set_vector_target(VectorTarget());
  info.set_workers(options_.workers);
  info.set_threads(options_.threads);
  info.set_durable(backend_.durable());
  info.set_farm(in_farm());
  info.set_owner(caller.name);
  info.set_role(std::string(kRoleNames[static_cast<int>(caller.role)]));
  info.set_project(caller.project);
  *info.mutable_limits() = DescribeLimits(options_.limits, disk_.QuotaOrZero(), disk_.retention());
  // This call must answer during an outage, since it is how people learn of one.
  Load load = overview().load;
  const auto refresh = [this](const Queries& queries) -> absl::StatusOr<Load> {
    TUMBLE_TRY(membership_.Count(queries.sql()));
    return queries.ReadLoad();
  };
  if (catalog_.outage().ok()) load = catalog_.Read(refresh).value_or(load);
  info.set_servers(membership_.servers());
  info.set_farm_workers(membership_.workers());
  const Totals totals = caller.SeesAll() ? load.all : load.Of(caller.account);
  info.set_running_bakes(totals.running);
  info.set_queued_bakes(totals.queued);
  info.set_stored_bytes(totals.bytes);
  const std::string problem = HealthProblem();
  info.set_trouble(caller.SeesAll() ? problem : problem.substr(0, problem.find(": ")));  // The details are for admins.
  return info;
}

absl::StatusOr<bool> JobManager::HasSucceededBake(const Origin& origin, const std::string& scene_digest) {
  const auto find = [&](const Queries& queries) {
    return FindSharedBake(queries, origin.caller.account, scene_digest);
  };
  TUMBLE_TRY_ASSIGN(const std::optional<Bake> bake, ReadPatiently(catalog_, origin, find));
  return bake && bake->state == BakeState::kSucceeded;
}

JobManager::CursorOrError JobManager::OpenCursor(const Origin& origin, const std::string& job_id, StreamCursor::Use use,
                                                 std::function<void()> wake) {
  if (use == StreamCursor::Use::kWatch ? stop_.stop_requested() : RefusesWork()) return ShuttingDownError();
  const auto find = [&](const Queries& queries) { return FindJob(queries, origin.caller, job_id); };
  TUMBLE_TRY_ASSIGN(const JobAndBake rows, ReadPatiently(catalog_, origin, find));
  return std::make_unique<StreamCursor>(*this, rows, use, std::move(wake));
}

void JobManager::EndAttachedJob(const std::string& id) {
  const bool removed = CatchExceptions([&] { return RemoveAttachedJob(catalog_, id); }).ok();
  const MutexLock lock(mutex_);
  if (removed) {
    ended_calls_.erase(id);
  } else {
    ended_calls_.insert(id);
  }
}

}  // namespace tumble::server
