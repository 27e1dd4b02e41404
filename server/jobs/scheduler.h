#pragma once

#include <absl/status/status.h>

#include <compare>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

#include "server/jobs/job_options.h"
#include "server/jobs/job_table.h"
#include "server/jobs/run.h"
#include "server/memory/budget.h"

namespace tumble::server {

// Decides which bakes run: the first in line that fit the workers and the memory. One that is running and not among
// them is put aside at a checkpoint. Call it with the state locked.
class Scheduler {
 public:
  using Bakes = std::map<std::int64_t, std::shared_ptr<Bake>>;  // By number.

  // Gives the bake a run, and later calls EndRun().
  using Start = std::function<void(const std::shared_ptr<Bake>& bake, HeldScene scene)>;

  Scheduler(const JobOptions& options, JobTable& table, MemoryBudget& memory, Start start)
      : options_(options), table_(table), memory_(memory), start_(std::move(start)) {}

  // Fails with kResourceExhausted if no further bake may wait.
  absl::Status CheckRoom() const;

  // Queues, starts or stops the bake, as its state and its jobs now call for. `scene` saves reading it back.
  void Reconsider(const std::shared_ptr<Bake>& bake, HeldScene scene = {});

  // Takes up the table's unfinished bakes.
  void Resume();

  void EndRun(const std::shared_ptr<Bake>& bake);

  // Call several times a second: it enforces the solve time, and retries what was put off.
  void Tick();

  // Ends every run, with a checkpoint if the folder is durable and that takes little time. Starts no more.
  void Stop(std::unique_lock<std::mutex>& state);

  const Bakes& running() const { return running_; }
  int queued() const { return static_cast<int>(queue_.size()); }

  std::vector<std::shared_ptr<Bake>> QueuedBakes() const;

  // What the running bakes have written.
  std::int64_t RunningBytes() const;

  // 0 if none is queued.
  double OldestQueuedSeconds() const;

 private:
  // The least goes first.
  struct Rank {
    bool suspect = false;  // Whether the server died while it ran.
    std::int64_t negated_priority = 0;
    bool put_off = false;  // Or each retry would put an equal aside.
    std::int64_t job = 0;  // The number of its oldest.

    auto operator<=>(const Rank&) const = default;
  };

  struct Capacity {
    int workers;
    std::int64_t memory;

    bool Take(std::int64_t bytes);
  };

  static Rank RankOf(const Bake& bake);
  std::int64_t MemoryOf(const Bake& bake) const;
  void Requeue(const std::shared_ptr<Bake>& bake);
  void Dispatch(const Bake* owner = nullptr, HeldScene scene = {});
  std::vector<std::shared_ptr<Bake>> Choose();
  void SetPreempted(Bake& bake, bool preempted) const;

  const JobOptions& options_;
  JobTable& table_;
  MemoryBudget& memory_;
  const Start start_;
  std::map<Rank, std::shared_ptr<Bake>> queue_;
  std::unordered_map<std::int64_t, Rank> ranks_;     // Of the queued bakes, by number.
  std::map<std::int64_t, Milliseconds> created_at_;  // Of their oldest jobs, by number.
  Bakes running_;
  bool stopping_ = false;
  std::condition_variable run_ended_;
};

}  // namespace tumble::server
