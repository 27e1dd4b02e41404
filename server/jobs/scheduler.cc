#include "server/jobs/scheduler.h"

#include <absl/strings/str_cat.h>

#include "server/jobs/errors.h"

namespace tumble::server {
namespace {

// The time that runs get at shutdown to finish their frame and write a checkpoint.
constexpr auto kShutdownGrace = std::chrono::seconds(3);

// The time that a preempted run gets to finish its frame, unless the checkpoint interval is longer.
constexpr double kPreemptionGraceSeconds = 10;

// A lower bound, for the first estimate of a bake's memory. A run that needs more is requeued with a better estimate.
constexpr std::int64_t kMinBytesPerBody = 1024;
constexpr std::int64_t kCopiesOfScene = 3;  // While a stored scene is read: its bytes, its message and its structs.

// How many queued bakes that do not fit in memory are skipped in search of a smaller one.
constexpr int kMaxSkippedBakes = 100;

// Workers and bytes of memory that are not yet assigned.
struct Capacity {
  int workers;
  std::int64_t memory;

  bool TryReserve(std::int64_t bytes) {
    if (workers <= 0 || bytes > memory) return false;
    --workers;
    memory -= bytes;
    return true;
  }
};

// The most threads that any of the bake's jobs allows, up to its fair share.
int ThreadsFor(const Bake& bake, int share) REQUIRES_STATE {
  int threads = 1;
  for (const auto& [number, job] : bake.jobs) {
    if (!job->ended) threads = std::max(threads, job->record.threads == 0 ? share : job->record.threads);
  }
  return std::min(threads, share);
}

}  // namespace

Scheduler::Rank Scheduler::RankOf(const Bake& bake) {
  Rank rank = {bake.crashes > 0 && bake.run == nullptr, INT64_MAX, bake.retries > 0 && bake.run == nullptr, INT64_MAX};
  for (const auto& [number, job] : bake.jobs) {
    if (job->ended) continue;
    rank.negated_priority = std::min(rank.negated_priority, -std::int64_t{job->record.priority});
    rank.job = std::min(rank.job, number);
  }
  TUMBLE_ASSERT(bake.jobs.contains(rank.job));  // Only pending bakes have a rank.
  return rank;
}

std::int64_t Scheduler::EstimateMemory(const Bake& bake) const {
  const std::int64_t peak = bake.run != nullptr ? bake.run->memory().peak() : 0;
  // After a restart, only the size of the stored scene tells of large meshes and their keys.
  const std::int64_t least = std::max(bake.record.body_count * kMinBytesPerBody, bake.usage.scene * kCopiesOfScene);
  const std::int64_t estimate = std::max({bake.memory_needed, peak, least});
  return std::min(memory_.account_limit(), estimate);
}

absl::Status Scheduler::CheckQueueLength() const {
  int running = 0;
  for (const auto& [number, bake] : running_) running += bake->IsPending() ? 1 : 0;
  if (running + std::ssize(queue_) < options_.workers + options_.limits.queue_length) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat("the server is full, with ", running, " running and ", queue_.size(),
                                                   " queued bakes (--queue); try again later"));
}

double Scheduler::OldestQueuedSeconds() const {
  return created_at_.empty() ? 0 : static_cast<double>(UtcNow() - created_at_.begin()->second) / 1000;
}

void Scheduler::Reschedule(const std::shared_ptr<Bake>& bake, LoadedScene scene) {
  if (!bake->IsPending()) {
    bake->repairing = false;
    bake->retry_cause = absl::OkStatus();
    bake->retry_at = {};
    bake->kept_publisher = nullptr;
    if (bake->run != nullptr) bake->run->Stop();
  }
  UpdateQueue(bake);
  Dispatch(bake.get(), std::move(scene));
}

// Removes the bake from the queue, and inserts it at its current rank if it is pending and not running.
void Scheduler::UpdateQueue(const std::shared_ptr<Bake>& bake) {
  TUMBLE_ASSERT(ranks_.size() == queue_.size() && created_at_.size() == queue_.size());
  TUMBLE_ASSERT(running_.contains(bake->record.number) == (bake->run != nullptr));
  if (const auto old = ranks_.extract(bake->record.number)) {
    queue_.erase(old.mapped());
    created_at_.erase(old.mapped().job);
  }
  table_.Reindex(*bake);
  if (bake->run != nullptr || !bake->IsPending()) return;
  const Rank rank = RankOf(*bake);
  queue_.emplace(rank, bake);
  ranks_.emplace(bake->record.number, rank);
  created_at_.emplace(rank.job, bake->jobs.at(rank.job)->record.created_at);
}

void Scheduler::QueuePendingBakes() {
  for (const auto& [number, bake] : table_.bakes()) {
    if (bake->IsPending()) UpdateQueue(bake);
  }
  Dispatch();
}

void Scheduler::EndRun(const std::shared_ptr<Bake>& bake) {
  TUMBLE_ASSERT(bake->run != nullptr && !ranks_.contains(bake->record.number));
  bake->memory_needed = std::max(bake->memory_needed, bake->run->memory().peak());
  bake->run = nullptr;
  bake->preempted_at.reset();
  running_.erase(bake->record.number);
  run_ended_.notify_all();
  Reschedule(bake);
}

void Scheduler::Tick() {
  const double limit = options_.limits.solve_seconds;
  for (const auto& [number, bake] : running_) {
    if (limit == 0 || bake->run->wall_seconds() <= limit) continue;
    bake->StopAtLimit(absl::OutOfRangeError(absl::StrCat("the bake exceeded this server's time limit of ", limit,
                                                         " s (--max-solve-time) after ", bake->run->frames(), " of ",
                                                         bake->record.frame_count, " frames")));
  }
  Dispatch();
}

void Scheduler::Stop(Mutex& state) {
  stopping_ = true;
  const auto all_ended = [this]() REQUIRES_STATE { return running_.empty(); };
  if (table_.folder().durable()) {
    for (const auto& [number, bake] : running_) bake->run->SetPausing(true);
    run_ended_.wait_for(state, kShutdownGrace, all_ended);
  }
  for (const auto& [number, bake] : running_) {
    bake->run->Stop();
    bake->Publisher()->Interrupt(ShuttingDownError());
  }
  for (const auto& [rank, bake] : queue_) bake->Publisher()->Interrupt(ShuttingDownError());
  run_ended_.wait(state, all_ended);
}

// Starts the selected bakes for which a worker and memory are free. The others wait for a preempted run to end.
void Scheduler::Dispatch(const Bake* scene_owner, LoadedScene scene) {
  if (stopping_) return;
  Capacity unused = {options_.workers - static_cast<int>(running_.size()), memory_.limit()};
  for (const auto& [number, bake] : running_) unused.memory -= EstimateMemory(*bake);
  for (const std::shared_ptr<Bake>& bake : SelectAndPreempt()) {
    if (!unused.TryReserve(EstimateMemory(*bake))) continue;
    LoadedScene loaded = bake.get() == scene_owner ? std::exchange(scene, {}) : LoadedScene();
    if (loaded.memory == nullptr) loaded.memory = std::make_unique<MemoryAccount>(memory_);
    start_run_(bake, std::move(loaded));
    running_.emplace(bake->record.number, bake);
    UpdateQueue(bake);
  }
  TUMBLE_ASSERT(std::ssize(running_) <= options_.workers);
  for (const auto& [number, bake] : running_) {
    bake->run->SetThreads(ThreadsFor(*bake, std::max(1, options_.threads / static_cast<int>(running_.size()))));
  }
}

// Assigns workers and memory to the running and queued bakes together, in order of rank. Returns the queued bakes that
// fit, and preempts the running ones that do not. Only one bake that was running during a crash may run at a time, so
// that the next crash shows which one caused it.
std::vector<std::shared_ptr<Bake>> Scheduler::SelectAndPreempt() {
  std::map<Rank, Bake*> runs;
  bool has_crashed_bake = false;
  for (const auto& [number, bake] : running_) {
    has_crashed_bake = has_crashed_bake || bake->crashes > 0;
    if (bake->IsPending()) runs.emplace(RankOf(*bake), bake.get());
  }
  Capacity left = {options_.workers, memory_.limit()};
  auto run = runs.begin();
  const auto assign_runs_before = [&](const Rank& rank) REQUIRES_STATE {
    for (; run != runs.end() && run->first < rank; ++run) {
      SetPreempted(*run->second, !left.TryReserve(EstimateMemory(*run->second)));
    }
  };
  std::vector<std::shared_ptr<Bake>> selected;
  const Clock::time_point now = Clock::now();
  int skipped = 0;
  for (const auto& [rank, bake] : queue_) {
    assign_runs_before(rank);
    if (left.workers == 0 || skipped == kMaxSkippedBakes || (rank.crashed && has_crashed_bake)) break;
    if (bake->retry_at > now) continue;
    if (left.TryReserve(EstimateMemory(*bake))) {
      selected.push_back(bake);
      has_crashed_bake = has_crashed_bake || rank.crashed;
    } else {
      ++skipped;
    }
  }
  assign_runs_before({.crashed = true});  // This ranks after every running bake.
  return selected;
}

void Scheduler::SetPreempted(Bake& bake, bool preempted) const {
  bake.run->SetPausing(preempted);
  if (!preempted) return bake.preempted_at.reset();
  if (!bake.preempted_at) bake.preempted_at = Clock::now();
  const std::chrono::duration<double> grace(std::max(kPreemptionGraceSeconds, options_.checkpoint_seconds));
  if (Clock::now() - *bake.preempted_at > grace) bake.run->Stop();
}

}  // namespace tumble::server
