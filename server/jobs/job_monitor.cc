// The part of JobManager that starts and stops the background threads, and monitors the server's health.
#include <absl/strings/str_cat.h>

#include "server/jobs/errors.h"
#include "server/jobs/job_manager.h"

namespace tumble::server {
namespace {

constexpr auto kBackgroundInterval = std::chrono::milliseconds(200);
constexpr auto kDiskTimeout = std::chrono::seconds(10);  // A slower disk operation fails the health check.

}  // namespace

void JobManager::Start(std::function<void(bool)> on_health) {
  on_health_ = std::move(on_health);
  {
    const MutexLock lock(locks_.state);
    scheduler_.QueuePendingBakes();
  }
  Monitor();
  monitor_thread_ = std::thread(&JobManager::RunPeriodically, this, [this] { Monitor(); });
  maintenance_thread_ = std::thread(&JobManager::RunPeriodically, this, [this] {
    const ChangeLock lock(locks_);
    disk_.Maintain();
  });
}

void JobManager::StartDraining() {
  const MutexLock lock(locks_.state);
  draining_ = true;
}

void JobManager::Stop() {
  {
    const MutexLock lock(locks_.state);
    draining_ = stopped_ = true;
    stop_requested_.notify_all();
    scheduler_.Stop(locks_.state);
  }
  if (monitor_thread_.joinable()) monitor_thread_.join();
  if (maintenance_thread_.joinable()) maintenance_thread_.join();
}

void JobManager::RunPeriodically(const std::function<void()>& work) {
  const MutexLock lock(locks_.state);
  while (!stop_requested_.wait_for(locks_.state, kBackgroundInterval, [this]() REQUIRES_STATE { return stopped_; })) {
    const MutexUnlock unlocked(locks_.state);
    CatchExceptions(work).IgnoreError();  // The next call does whatever this one left undone.
  }
}

// Drives the scheduler's timers, updates the gauges, and reports any change of health.
void JobManager::Monitor() {
  const MutexLock lock(locks_.state);
  scheduler_.Tick();
  const std::string problem = HealthProblem();
  metrics_.serving.Set(problem.empty() ? 1 : 0);
  metrics_.bakes_running.Set(scheduler_.running().size());
  metrics_.bakes_queued.Set(scheduler_.queue().size());
  metrics_.oldest_queued_job_seconds.Set(scheduler_.OldestQueuedSeconds());
  metrics_.jobs.Set(table_.jobs().size());
  metrics_.stored_bytes.Set(table_.stored_bytes());
  metrics_.quota_bytes.Set(disk_.QuotaOrZero());
  metrics_.disk_free_bytes.Set(disk_.free_bytes().value_or(0));
  metrics_.memory_bytes.Set(memory_.used());
  metrics_.memory_budget_bytes.Set(options_.limits.memory_bytes);
  if (draining_) return;

  const MutexUnlock unlocked(locks_.state);
  const std::optional<bool> before = std::exchange(serving_, problem.empty());
  if (before == serving_) return;
  if (!problem.empty()) {
    Log(LogLevel::kError, "not serving: " + problem);
  } else if (before) {
    Log(LogLevel::kInfo, "serving again");
  }
  on_health_(problem.empty());
}

// Returns why the server cannot accept and finish work, or an empty string if it can.
std::string JobManager::HealthProblem() const {
  if (draining_) return "the server is draining before it shuts down";
  if (locks_.disk_busy_since.load() < Clock::now() - kDiskTimeout) {
    return absl::StrCat("the disk has not responded for over ", kDiskTimeout.count(), " s");
  }
  absl::Status status = disk_.disk_error();
  if (table_.evictable().empty()) status.Update(disk_.CheckSpace(0));  // Otherwise a new bake can evict frames.
  status.Update(disk_.CheckJobCount());
  status.Update(scheduler_.CheckQueueLength());
  return std::string(status.message());
}

}  // namespace tumble::server
