#pragma once

#include "server/jobs/attempt.h"
#include "server/jobs/fair_share.h"
#include "server/jobs/membership.h"

namespace tumble::server {

// Claims bakes from the catalog's queue for this server's workers, in the order of fair_share.h, and as far as its
// memory budget allows. It preempts the running bakes that must make way, and divides the solver threads. Thread-safe.
class Scheduler {
 public:
  // Must have the attempt executed on another thread, which then calls End(). `scene` has at least its account.
  using StartRun = std::function<void(const std::shared_ptr<Attempt>& attempt, LoadedScene scene)>;

  // A scene that is still in memory from its submission. If its bake starts at once, the run need not read it again.
  struct SceneAtHand {
    std::int64_t bake;
    LoadedScene scene;
  };

  Scheduler(const JobOptions& options, Catalog& catalog, const Membership& membership, MemoryBudget& memory,
            StartRun start_run)
      : options_(options),
        catalog_(catalog),
        membership_(membership),
        memory_(memory),
        start_run_(std::move(start_run)) {}

  // Fails with kResourceExhausted if the queue, or the account's share of it, is full.
  absl::Status CheckQueueLength(const Load& load, const std::string& account) const;

  // Claims and starts all that it can. What an error leaves undone, the next Poll() does.
  void Dispatch(SceneAtHand at_hand = {}) ABSL_LOCKS_EXCLUDED(dispatching_, mutex_);
  void End(const std::shared_ptr<Attempt>& attempt) ABSL_LOCKS_EXCLUDED(dispatching_, mutex_);

  // Apply() takes in this server's own changes. Poll() takes in those of others, reports progress and dispatches. Only
  // one thread may call it, several times a second.
  void Apply(const Delta& delta) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status Poll() ABSL_LOCKS_EXCLUDED(dispatching_, mutex_);

  // Enforces the limits on time. It does not use the catalog. Call it several times a second.
  void CheckTimes() ABSL_LOCKS_EXCLUDED(mutex_);

  // Claims nothing for this long.
  void HoldOff(Clock::duration time) { claims_from_ = std::max(claims_from_.load(), Clock::now() + time); }
  bool claiming() const { return Clock::now() >= claims_from_.load(); }
  bool has_helpers() const { return membership_.has_helpers(); }

  // Stops every run, without waiting for an outage to end so that its work can be stored.
  void AbandonAll() ABSL_LOCKS_EXCLUDED(mutex_);

  // Claims no more, and pauses every run.
  void HandOver() ABSL_LOCKS_EXCLUDED(dispatching_, mutex_);

  // Ends all runs. With `checkpoint`, they first get a few seconds to write one.
  void Stop(bool checkpoint) ABSL_LOCKS_EXCLUDED(dispatching_, mutex_);

  // Brings a row up to date with the run that this server has of it, if any.
  void AddProgress(Bake& bake) const ABSL_LOCKS_EXCLUDED(mutex_);
  int running() const ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  using Attempts = std::vector<std::shared_ptr<Attempt>>;

  // What the attempts that are not ending hold, and what that leaves.
  struct Holdings {
    Attempts attempts;
    std::vector<Bake> bakes;  // Those of `attempts`.
    Capacity free;
    bool has_suspect = false;
  };

  struct WishToPreempt {
    std::string account;
    Clock::time_point since;
  };

  Attempts All() const ABSL_LOCKS_EXCLUDED(mutex_);
  Holdings Survey() const ABSL_LOCKS_EXCLUDED(mutex_);
  Capacity Unused() const ABSL_LOCKS_EXCLUDED(mutex_);
  std::int64_t WithinBudget(std::int64_t bytes) const { return std::min(bytes, memory_.account_limit()); }
  Milliseconds ClaimDelay(Capacity free) const;
  bool MayPreemptNow(const std::string& account) ABSL_EXCLUSIVE_LOCKS_REQUIRED(dispatching_);
  absl::StatusOr<bool> ClaimNext() ABSL_EXCLUSIVE_LOCKS_REQUIRED(dispatching_);
  absl::Status Claim(const std::string& condition, const Sql::Values& values, const Attempts& to_preempt)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(dispatching_);
  void StartClaimed(SceneAtHand& at_hand) ABSL_EXCLUSIVE_LOCKS_REQUIRED(dispatching_);
  absl::Status GiveBack(Lease lease);
  absl::Status Reconcile() ABSL_LOCKS_EXCLUDED(dispatching_, mutex_);

  const JobOptions& options_;
  Catalog& catalog_;
  const Membership& membership_;
  MemoryBudget& memory_;
  const StartRun start_run_;
  std::atomic<Clock::time_point> claims_from_;
  Clock::time_point next_slow_poll_;

  Mutex dispatching_;  // Held from the decision to claim a bake until its attempt is listed.
  std::optional<WishToPreempt> wish_ ABSL_GUARDED_BY(dispatching_);
  bool leaving_ ABSL_GUARDED_BY(dispatching_) = false;
  mutable Mutex mutex_ ABSL_ACQUIRED_AFTER(dispatching_);  // Never held while the catalog is used.
  Attempts waiting_ ABSL_GUARDED_BY(mutex_);               // Claimed, but without a worker as yet.
  Attempts running_ ABSL_GUARDED_BY(mutex_);
  std::condition_variable_any run_ended_;
};

}  // namespace tumble::server
