// The part of JobManager that starts and stops the background threads, and monitors the server's health.
#include <absl/strings/str_cat.h>

#include "proto/common/try.h"
#include "server/jobs/errors.h"
#include "server/jobs/job_manager.h"

namespace tumble::server {
namespace {

constexpr Clock::duration kPollInterval = std::chrono::milliseconds(200);
constexpr Clock::duration kFarmInterval = std::chrono::seconds(1);  // For what all servers ask of one database.
constexpr auto kDiskTimeout = std::chrono::seconds(10);             // A slower disk operation fails the health check.

}  // namespace

// Each task has a thread of its own, so that a slow disk or store delays neither the lease nor the health check.
absl::Status JobManager::Start(std::function<void(Health)> on_health) {
  // A server that fails to start must not change the farm's settings.
  if (in_farm()) TUMBLE_TRY(disk_.StoreSettings());
  on_health_ = std::move(on_health);
  Monitor().IgnoreError();
  scheduler_.Dispatch();
  const auto often = [] { return kPollInterval; };
  const auto each_second = [] { return kFarmInterval; };
  // The more servers share the chores, the less often each needs to do them.
  const auto by_turns = [this] {
    return in_farm() ? kFarmInterval * std::clamp(membership_.servers() / 10, 1, 5) : kPollInterval;
  };
  RunPeriodically(often, [this] { return Monitor(); });
  RunPeriodically(often, [this] { return Poll(); });
  RunPeriodically(each_second, [this] { return membership_.Renew(); });
  RunPeriodically(by_turns, [this] { return Maintain(); });
  if (in_farm()) RunPeriodically(by_turns, [this] { return backend_.store->Maintain(); });
  return absl::OkStatus();
}

void JobManager::Stop() {
  draining_ = true;
  stop_.request_stop();
  scheduler_.Stop(backend_.durable());
  subscriptions_.InterruptAll(ShuttingDownError());
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
}

// The next call does whatever a failed one left undone. Outages and disk errors are reported as the server's health.
void JobManager::RunPeriodically(std::function<Clock::duration()> interval, std::function<absl::Status()> work) {
  threads_.emplace_back([interval = std::move(interval), work = std::move(work)](const std::stop_token& stop) {
    absl::Status previous;
    while (SleepFor(interval(), stop)) {
      const absl::Status status = CatchExceptions(work);
      if (std::exchange(previous, status) != status && absl::IsInternal(status))
        Log(LogLevel::kError, std::string(status.message()));
    }
  });
}

absl::Status JobManager::UpdateOverview() {
  Overview next;
  TUMBLE_TRY(catalog_.Read([&next](const Queries& queries) -> absl::Status {
    TUMBLE_TRY_ASSIGN(next.load, queries.ReadLoad());
    TUMBLE_TRY_ASSIGN(next.oldest_queued_at,
                      queries.sql().Number("SELECT min(first_job_at) FROM bakes WHERE phase = 1 AND first_job_at > 0"));
    TUMBLE_TRY_ASSIGN(const std::int64_t evictable,
                      queries.sql().Number("SELECT 1 FROM bakes WHERE evictable = 1 LIMIT 1"));
    next.can_evict = evictable != 0;
    return absl::OkStatus();
  }));
  const MutexLock lock(mutex_);
  overview_ = std::move(next);
  return absl::OkStatus();
}

absl::Status JobManager::Poll() {
  TUMBLE_TRY(subscriptions_.Poll());
  TUMBLE_TRY(subscriptions_.RecordUse(in_farm()));
  return scheduler_.Poll();
}

absl::Status JobManager::Maintain() {
  std::set<std::string> ended_calls;
  {
    const MutexLock lock(mutex_);
    ended_calls = ended_calls_;
  }
  for (const std::string& id : ended_calls) EndAttachedJob(id);
  absl::Status status = draining_ ? absl::OkStatus() : recovery_.Run();
  status.Update(evictor_.Maintain());
  status.Update(UpdateOverview());
  return status;
}

JobManager::Overview JobManager::overview() const {
  const MutexLock lock(mutex_);
  return overview_;
}

bool JobManager::IsIdle() const {
  return scheduler_.running() == 0 && catalog_.outage().ok() && overview().load.all.queued == 0;
}

// In a farm, a server that could not finish a bake claims none. If it has lacked the object store for as long as a
// lease while others have it, it gives them its bakes too, and returns true.
bool JobManager::LeaveWorkToOthers() {
  const bool has_store = backend_.store->outage().ok();
  if (has_store) had_store_at_ = Clock::now();
  if (!has_store || !disk_.disk_error().ok()) scheduler_.HoldOff(2 * kPollInterval);
  membership_.OfferWorkers(!draining_ && scheduler_.claiming());
  const bool cut_off =
      membership_.has_helpers() && Clock::now() - had_store_at_ > std::chrono::duration<double>(options_.lease_seconds);
  if (cut_off) scheduler_.AbandonAll();
  return cut_off;
}

// Drives the scheduler's timers, updates the gauges, and reports any change of health. It uses neither the disk nor the
// catalog, so that it can report one that hangs.
absl::Status JobManager::Monitor() {
  scheduler_.CheckTimes();
  const bool cut_off = in_farm() && LeaveWorkToOthers();
  const std::string problem = HealthProblem();
  const auto [load, oldest_queued_at, can_evict] = overview();
  metrics_.serving.Set(problem.empty() ? 1 : 0);
  metrics_.database_up.Set(catalog_.outage().ok() ? 1 : 0);
  metrics_.object_store_up.Set(backend_.store->outage().ok() ? 1 : 0);
  metrics_.servers.Set(membership_.servers());
  metrics_.workers.Set(options_.workers);
  metrics_.bakes_running.Set(scheduler_.running());
  metrics_.bakes_queued.Set(load.all.queued);
  metrics_.bakes_pending.Set(load.all.pending);
  metrics_.oldest_queued_job_seconds.Set(
      oldest_queued_at == 0 ? 0 : static_cast<double>(UtcNow() - oldest_queued_at) / 1000);
  metrics_.jobs.Set(load.all.jobs);
  metrics_.stored_bytes.Set(load.all.bytes);
  metrics_.quota_bytes.Set(disk_.QuotaOrZero());
  metrics_.disk_free_bytes.Set(disk_.free_bytes());
  metrics_.memory_bytes.Set(memory_.used());
  metrics_.memory_budget_bytes.Set(options_.limits.memory_bytes);
  if (draining_) return absl::OkStatus();

  const Health health = {.serving = problem.empty(), .alive = !cut_off};
  const std::optional<Health> before = std::exchange(health_, health);
  if (before == health) return absl::OkStatus();
  if (!health.serving) {
    Log(LogLevel::kError, (cut_off ? "leaving its bakes to the other servers: " : "not serving: ") + problem);
  } else if (before) {
    Log(LogLevel::kInfo, "serving again");
  }
  on_health_(health);
  return absl::OkStatus();
}

// Returns why the server cannot accept and finish work, or an empty string if it can.
std::string JobManager::HealthProblem() const {
  if (draining_) return "the server is draining before it shuts down";
  if (backend_.folder->stall_timer().Longest() > kDiskTimeout) {
    return absl::StrCat("the disk has not responded for over ", kDiskTimeout.count(), " s");
  }
  const Overview latest = overview();
  absl::Status status = catalog_.outage();
  status.Update(backend_.store->outage());
  status.Update(disk_.disk_error());
  if (!latest.can_evict) status.Update(disk_.CheckSpace(latest.load, "", 0));  // Otherwise a new bake can evict frames.
  status.Update(disk_.CheckJobCount(latest.load, ""));
  status.Update(scheduler_.CheckQueueLength(latest.load, ""));
  return std::string(status.message());
}

}  // namespace tumble::server
