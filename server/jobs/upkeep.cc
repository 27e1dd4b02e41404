// What the JobManager does unasked: it keeps the store in order, drives the scheduler, and tells how the server fares.
#include <absl/strings/str_cat.h>

#include <utility>

#include "server/jobs/errors.h"
#include "server/jobs/job_manager.h"

namespace tumble::server {
namespace {

constexpr auto kUpkeepInterval = std::chrono::milliseconds(200);
constexpr auto kLongestDiskWait = std::chrono::seconds(10);

}  // namespace

void JobManager::Start(std::function<void(bool)> on_health) {
  on_health_ = std::move(on_health);
  {
    const std::scoped_lock lock(locks_.state);
    scheduler_.Resume();
  }
  Watch();
  watcher_ = std::thread([this] { Repeat([this] { Watch(); }); });
  housekeeper_ = std::thread([this] {
    Repeat([this] {
      ChangeLock lock(locks_);
      disk_.Maintain(lock);
    });
  });
}

void JobManager::Stop() {
  {
    std::unique_lock lock(locks_.state);
    closed_ = stopped_ = true;
    stopping_.notify_all();
    scheduler_.Stop(lock);
  }
  for (std::thread* thread : {&watcher_, &housekeeper_}) {
    if (thread->joinable()) thread->join();
  }
}

void JobManager::Repeat(const std::function<void()>& work) {
  std::unique_lock lock(locks_.state);
  while (!stopping_.wait_for(lock, kUpkeepInterval, [this] { return stopped_; })) {
    lock.unlock();
    Guarded(work).IgnoreError();  // What is left undone is done the next time.
    lock.lock();
  }
}

void JobManager::Watch() {
  std::unique_lock lock(locks_.state);
  scheduler_.Tick();
  const std::string trouble = Trouble();
  const auto set = [this](Gauge gauge, auto value) { metrics_.Set(gauge, static_cast<double>(value)); };
  set(Gauge::kServing, trouble.empty());
  set(Gauge::kBakesRunning, scheduler_.running().size());
  set(Gauge::kBakesQueued, scheduler_.queued());
  set(Gauge::kOldestQueuedSeconds, scheduler_.OldestQueuedSeconds());
  set(Gauge::kJobs, table_->jobs().size());
  set(Gauge::kStoredBytes, table_->bytes());
  set(Gauge::kQuotaBytes, disk_.QuotaOrZero());
  set(Gauge::kDiskFreeBytes, disk_.free_bytes().value_or(0));
  set(Gauge::kMemoryBytes, memory_.held());
  set(Gauge::kMemoryBudgetBytes, options_.limits.memory_bytes);
  if (closed_) return;
  lock.unlock();

  const std::optional<bool> before = std::exchange(serving_, trouble.empty());
  if (before == serving_) return;
  if (!trouble.empty()) {
    Log(LogLevel::kError, "not serving: " + trouble);
  } else if (before) {
    Log(LogLevel::kInfo, "serving again");
  }
  on_health_(trouble.empty());
}

// Empty if the server can take and finish work.
std::string JobManager::Trouble() const {
  if (closed_) return "it is draining";
  if (locks_.on_disk_since && Clock::now() - *locks_.on_disk_since > kLongestDiskWait) {
    return absl::StrCat("the disk has not answered for over ", kLongestDiskWait.count(), " s");
  }
  if (const absl::Status fault = disk_.fault(); !fault.ok()) return std::string(fault.message());
  // What no job claims is evicted for the next bake.
  absl::Status room = table_->unclaimed().empty() ? disk_.CheckRoom(0, scheduler_.RunningBytes()) : absl::OkStatus();
  room.Update(disk_.CheckJobCount());
  room.Update(scheduler_.CheckRoom());
  return std::string(room.message());
}

}  // namespace tumble::server
