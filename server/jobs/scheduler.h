#pragma once

#include "server/jobs/job_options.h"
#include "server/jobs/job_table.h"
#include "server/jobs/run.h"

namespace tumble::server {

// Owns the queue, and decides which bakes run: the most urgent ones that fit the workers and the memory budget. It
// preempts a running bake that is no longer among them, and divides the solver threads among those that run.
class Scheduler {
 public:
  // A bake's place in the queue. The lowest rank runs first.
  struct Rank {
    bool crashed = false;  // The server crashed while the bake ran, so it waits behind all others.
    std::int64_t negated_priority = 0;
    bool retrying = false;  // It waits behind bakes of equal priority, or each retry would preempt one of them.
    std::int64_t job = 0;   // The number of its oldest job that has not ended.

    auto operator<=>(const Rank&) const = default;
  };
  using Queue = std::map<Rank, std::shared_ptr<Bake>>;

  // Called with the state lock held. It must set `bake->run`, and call EndRun() once the run has ended.
  using StartRun = std::function<void(const std::shared_ptr<Bake>& bake, LoadedScene scene)>;

  Scheduler(const JobOptions& options, JobTable& table, MemoryBudget& memory, StartRun start_run)
      : options_(options), table_(table), memory_(memory), start_run_(std::move(start_run)) {}

  // Fails with kResourceExhausted if the queue is full.
  absl::Status CheckQueueLength() const REQUIRES_STATE;

  // Queues, starts or stops the bake after a change to its state or its jobs. If the bake starts at once, its run takes
  // `scene` instead of reading the scene from disk.
  void Reschedule(const std::shared_ptr<Bake>& bake, LoadedScene scene = {}) REQUIRES_STATE;

  void QueuePendingBakes() REQUIRES_STATE;  // Call once, at start-up.
  void EndRun(const std::shared_ptr<Bake>& bake) REQUIRES_STATE;

  // Enforces the limit on solve time, and starts the bakes whose retry is due. Call it several times a second.
  void Tick() REQUIRES_STATE;

  // Ends all runs and starts no more. With a durable folder, they first get a few seconds to write a checkpoint.
  void Stop(Mutex& state) REQUIRES_STATE;  // Releases `state` while it waits.

  const JobTable::Bakes& running() const REQUIRES_STATE { return running_; }
  const Queue& queue() const REQUIRES_STATE { return queue_; }
  double OldestQueuedSeconds() const REQUIRES_STATE;  // 0 if the queue is empty.

 private:
  static Rank RankOf(const Bake& bake) REQUIRES_STATE;
  std::int64_t EstimateMemory(const Bake& bake) const REQUIRES_STATE;
  void UpdateQueue(const std::shared_ptr<Bake>& bake) REQUIRES_STATE;
  void Dispatch(const Bake* scene_owner = nullptr, LoadedScene scene = {}) REQUIRES_STATE;
  std::vector<std::shared_ptr<Bake>> SelectAndPreempt() REQUIRES_STATE;
  void SetPreempted(Bake& bake, bool preempted) const REQUIRES_STATE;

  const JobOptions& options_;
  JobTable& table_;
  MemoryBudget& memory_;
  const StartRun start_run_;
  Queue queue_ GUARDED_BY_STATE;
  std::unordered_map<std::int64_t, Rank> ranks_ GUARDED_BY_STATE;     // The keys of `queue_`, by bake number.
  std::map<std::int64_t, Milliseconds> created_at_ GUARDED_BY_STATE;  // When each queued Rank::job was accepted.
  JobTable::Bakes running_ GUARDED_BY_STATE;
  bool stopping_ GUARDED_BY_STATE = false;
  std::condition_variable_any run_ended_;
};

}  // namespace tumble::server
