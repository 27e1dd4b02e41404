#include "server/jobs/scheduler.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <utility>

#include "server/jobs/errors.h"

namespace tumble::server {
namespace {

constexpr auto kTimeToPause = std::chrono::seconds(3);

// A run that must give way gets this long to reach a frame's end, or the checkpoint interval if that is longer.
constexpr double kSecondsToGiveWay = 10;

// Less than any body takes. A run that needs more than was thought is queued again with what it has learnt.
constexpr std::int64_t kBytesPerBody = 1024;

// How many bakes that lack memory are passed over in search of a smaller one.
constexpr int kLookahead = 100;

int ThreadsOf(const Bake& bake, int share) {
  int threads = 1;
  for (const auto& [number, job] : bake.jobs) {
    if (!job->ended) threads = std::max(threads, job->record.threads == 0 ? share : job->record.threads);
  }
  return std::min(threads, share);
}

}  // namespace

bool Scheduler::Capacity::Take(std::int64_t bytes) {
  if (workers <= 0 || bytes > memory) return false;
  --workers;
  memory -= bytes;
  return true;
}

Scheduler::Rank Scheduler::RankOf(const Bake& bake) {
  Rank rank = {bake.deaths > 0 && bake.run == nullptr, INT64_MAX, bake.setbacks > 0 && bake.run == nullptr, INT64_MAX};
  for (const auto& [number, job] : bake.jobs) {
    if (job->ended) continue;
    rank.negated_priority = std::min(rank.negated_priority, -std::int64_t{job->record.priority});
    rank.job = std::min(rank.job, number);
  }
  return rank;
}

std::int64_t Scheduler::MemoryOf(const Bake& bake) const {
  const std::int64_t peak = bake.run != nullptr ? bake.run->memory().peak() : 0;
  return std::min(memory_.share(), std::max({bake.memory, peak, bake.record.body_count * kBytesPerBody}));
}

absl::Status Scheduler::CheckRoom() const {
  const auto running = std::ranges::count_if(running_, [](const auto& entry) { return entry.second->Wanted(); });
  if (running + queued() < options_.workers + options_.limits.queue_length) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat("the server is full, with ", running, " running and ", queued(),
                                                   " queued (--queue); try again later"));
}

std::vector<std::shared_ptr<Bake>> Scheduler::QueuedBakes() const {
  std::vector<std::shared_ptr<Bake>> bakes;
  bakes.reserve(queue_.size());
  for (const auto& [rank, bake] : queue_) bakes.push_back(bake);
  return bakes;
}

std::int64_t Scheduler::RunningBytes() const {
  std::int64_t bytes = 0;
  for (const auto& [number, bake] : running_) bytes += bake->listed ? bake->RunBytes() : 0;
  return bytes;
}

double Scheduler::OldestQueuedSeconds() const {
  return created_at_.empty() ? 0 : static_cast<double>(Now() - created_at_.begin()->second) / 1000;
}

void Scheduler::Reconsider(const std::shared_ptr<Bake>& bake, HeldScene scene) {
  if (!bake->Wanted()) {
    bake->repairing = false;
    bake->setback = absl::OkStatus();
    bake->retry_at = {};
    bake->kept_feed = nullptr;
    if (bake->run != nullptr) bake->run->Stop();
  }
  Requeue(bake);
  Dispatch(bake.get(), std::move(scene));
}

void Scheduler::Requeue(const std::shared_ptr<Bake>& bake) {
  if (const auto old = ranks_.extract(bake->record.number)) {
    queue_.erase(old.mapped());
    created_at_.erase(old.mapped().job);
  }
  table_.Reindex(*bake);
  if (bake->run != nullptr || !bake->Wanted()) return;
  const Rank rank = RankOf(*bake);
  queue_.emplace(rank, bake);
  ranks_.emplace(bake->record.number, rank);
  created_at_.emplace(rank.job, bake->jobs.at(rank.job)->record.created_at);
}

void Scheduler::Resume() {
  for (const auto& [number, bake] : table_.bakes()) {
    if (bake->Wanted()) Requeue(bake);
  }
  Dispatch();
}

void Scheduler::EndRun(const std::shared_ptr<Bake>& bake) {
  bake->memory = std::max(bake->memory, bake->run->memory().peak());
  bake->run = nullptr;
  bake->preempted_at.reset();
  running_.erase(bake->record.number);
  run_ended_.notify_all();
  Reconsider(bake);
}

void Scheduler::Tick() {
  const double limit = options_.limits.solve_seconds;
  for (const auto& [number, bake] : running_) {
    if (limit == 0 || bake->run->wall_seconds() <= limit) continue;
    bake->StopAtLimit(absl::OutOfRangeError(absl::StrCat("the bake passed this server's limit of ", limit,
                                                         " s (--max-solve-time) after ", bake->run->frames(), " of ",
                                                         bake->record.frame_count, " frames")));
  }
  Dispatch();
}

void Scheduler::Stop(std::unique_lock<std::mutex>& state) {
  stopping_ = true;
  const auto all_ended = [this] { return running_.empty(); };
  if (table_.folder().durable()) {
    for (const auto& [number, bake] : running_) bake->run->SetPausing(true);
    run_ended_.wait_for(state, kTimeToPause, all_ended);
  }
  for (const auto& [number, bake] : running_) {
    bake->run->Stop();
    bake->ShareFeed()->SetBack(ShuttingDownError());
  }
  for (const auto& [rank, bake] : queue_) bake->ShareFeed()->SetBack(ShuttingDownError());
  run_ended_.wait(state, all_ended);
}

void Scheduler::Dispatch(const Bake* owner, HeldScene scene) {
  if (stopping_) return;
  Capacity unused = {options_.workers - static_cast<int>(running_.size()), memory_.limit()};
  for (const auto& [number, bake] : running_) unused.memory -= MemoryOf(*bake);
  for (const std::shared_ptr<Bake>& bake : Choose()) {
    if (!unused.Take(MemoryOf(*bake))) continue;  // Until another has given way.
    HeldScene held = bake.get() == owner ? std::exchange(scene, {}) : HeldScene();
    if (held.memory == nullptr) held.memory = std::make_unique<MemoryAccount>(memory_);
    start_(bake, std::move(held));
    running_.emplace(bake->record.number, bake);
    Requeue(bake);
  }
  for (const auto& [number, bake] : running_) {
    bake->run->SetThreads(ThreadsOf(*bake, std::max(1, options_.threads / static_cast<int>(running_.size()))));
  }
}

// Goes down the line of running and queued bakes together. Returns the queued ones that fit, and tells the running ones
// that do not. Only one suspect runs at a time, so that the next death shows which is to blame.
std::vector<std::shared_ptr<Bake>> Scheduler::Choose() {
  std::map<Rank, Bake*> runs;
  bool has_suspect = false;
  for (const auto& [number, bake] : running_) {
    has_suspect = has_suspect || bake->deaths > 0;
    if (bake->Wanted()) runs.emplace(RankOf(*bake), bake.get());
  }
  Capacity left = {options_.workers, memory_.limit()};
  auto run = runs.begin();
  const auto keep_runs_before = [&](const Rank& rank) {
    for (; run != runs.end() && run->first < rank; ++run)
      SetPreempted(*run->second, !left.Take(MemoryOf(*run->second)));
  };
  std::vector<std::shared_ptr<Bake>> chosen;
  const Clock::time_point now = Clock::now();
  int passed_over = 0;
  for (const auto& [rank, bake] : queue_) {
    keep_runs_before(rank);
    if (left.workers == 0 || passed_over == kLookahead || (rank.suspect && has_suspect)) break;
    if (bake->retry_at > now) continue;
    if (left.Take(MemoryOf(*bake))) {
      chosen.push_back(bake);
      has_suspect = has_suspect || rank.suspect;
    } else {
      ++passed_over;
    }
  }
  keep_runs_before({.suspect = true});
  return chosen;
}

void Scheduler::SetPreempted(Bake& bake, bool preempted) const {
  bake.run->SetPausing(preempted);
  if (!preempted) return bake.preempted_at.reset();
  if (!bake.preempted_at) bake.preempted_at = Clock::now();
  const std::chrono::duration<double> patience(std::max(kSecondsToGiveWay, options_.checkpoint_seconds));
  if (Clock::now() - *bake.preempted_at > patience) bake.run->Stop();
}

}  // namespace tumble::server
