#include "server/jobs/scheduler.h"

#include <absl/strings/str_cat.h>

#include "proto/common/try.h"

namespace tumble::server {
namespace {

// The time that runs get at shutdown to finish their frame and write a checkpoint.
constexpr auto kShutdownGrace = std::chrono::seconds(3);

// The time that a preempted run gets to finish its frame, unless the checkpoint interval is longer.
constexpr double kPreemptionGraceSeconds = 10;

// How often a server reports progress, learns what others ask of its bakes, and looks at the queue while it is full.
constexpr auto kSlowPollInterval = std::chrono::seconds(1);

// These pick an account's first queued bake, by the index `queue`.
constexpr const char* kClaimable =
    "phase = 1 AND revision = $1 AND ready_at <= $2 AND suspect <= $3 AND memory_needed <= $4";
constexpr const char* kFirstInQueue = " ORDER BY suspect, priority DESC, retrying, first_job LIMIT 1";

absl::StatusOr<std::vector<Bake>> ReadHeads(const Queries& queries, const Load& load, const Sql::Values& claimable) {
  const std::string condition =
      absl::StrCat("number IN (SELECT (SELECT number FROM bakes WHERE ", kClaimable, " AND account = waiting.name",
                   kFirstInQueue, ") FROM (SELECT DISTINCT account AS name FROM totals WHERE queued > 0) AS waiting)");
  TUMBLE_TRY_ASSIGN(std::vector<Bake> heads, queries.Bakes(condition, claimable));
  SortByTurn(heads, load);
  return heads;
}

}  // namespace

absl::Status Scheduler::CheckQueueLength(const Load& load, const std::string& account) const {
  const Limits& limits = options_.limits;
  const Totals& all = load.all;
  if (all.pending >= std::max(membership_.workers(), options_.workers) + limits.queue_length) {
    return absl::ResourceExhaustedError(absl::StrCat("the server is full, with ", all.pending - all.queued,
                                                     " running and ", all.queued,
                                                     " queued bakes (--queue); try again later"));
  }
  const std::int64_t own = load.Of(account).queued;
  if (account.empty() || own < limits.ShareOf(limits.queue_length, all.queued - own, account)) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(account, " has its whole share of the queue, with ", own,
                                                   " bakes (--queue and --owner-share); try again later"));
}

Scheduler::Attempts Scheduler::All() const {
  const MutexLock lock(mutex_);
  Attempts all = running_;
  all.insert(all.end(), waiting_.begin(), waiting_.end());
  return all;
}

int Scheduler::running() const {
  const MutexLock lock(mutex_);
  return static_cast<int>(running_.size());
}

Scheduler::Holdings Scheduler::Survey() const {
  Holdings held = {.free = {options_.workers, memory_.limit()}};
  for (const std::shared_ptr<Attempt>& attempt : All()) {
    Bake bake = attempt->Latest();
    held.has_suspect = held.has_suspect || bake.suspect;
    if (attempt->IsEnding()) continue;
    bake.memory_needed = WithinBudget(attempt->MemoryNeeded());
    held.free.Take(bake.memory_needed);
    held.attempts.push_back(attempt);
    held.bakes.push_back(std::move(bake));
  }
  return held;
}

Capacity Scheduler::Unused() const {
  const MutexLock lock(mutex_);
  Capacity unused = {options_.workers, memory_.limit()};
  for (const std::shared_ptr<Attempt>& attempt : running_) unused.Take(WithinBudget(attempt->MemoryNeeded()));
  return unused;
}

// The busier a server is, the longer it leaves a bake to the others. So bakes spread over a farm and get more threads
// each, and nothing is preempted while another server has a free worker.
Milliseconds Scheduler::ClaimDelay(Capacity free) const {
  const int busy = options_.workers - free.workers;
  return busy == 0 || !membership_.has_helpers() ? 0 : 300 + 700 * busy / options_.workers;
}

void Scheduler::Dispatch(SceneAtHand at_hand) {
  const MutexLock lock(dispatching_);
  // A claim can lose its bake to another server, so the number of tries is bounded.
  for (int tries = options_.workers + 2;; --tries) {
    StartClaimed(at_hand);
    if (tries == 0 || leaving_ || !claiming() || !ClaimNext().value_or(false)) return;
  }
}

// In a busy farm, workers become free all the time and even out the shares by themselves. So a server preempts only if
// it has wanted to for the same account since its previous look at the queue.
bool Scheduler::MayPreemptNow(const std::string& account) {
  if (!membership_.has_helpers()) return true;
  if (!wish_ || wish_->account != account) wish_ = {account, Clock::now()};
  return Clock::now() - wish_->since >= kSlowPollInterval;
}

// Returns whether it found a bake to claim. Only one suspect runs at a time, so that the next crash shows the culprit.
absl::StatusOr<bool> Scheduler::ClaimNext() {
  const Holdings held = Survey();
  const Milliseconds ready_by = catalog_.Now() - ClaimDelay(held.free);
  const auto claimable = [&](std::int64_t bytes) -> Sql::Values {
    return {SolverRevision(), ready_by, held.has_suspect ? 0 : 1, bytes >= memory_.account_limit() ? INT64_MAX : bytes};
  };
  Load load;
  std::optional<Bake> chosen;
  Attempts to_preempt;
  TUMBLE_TRY(catalog_.Read([&](const Queries& queries) -> absl::Status {
    TUMBLE_TRY_ASSIGN(load, queries.ReadLoad());
    if (load.all.queued == 0) return absl::OkStatus();
    TUMBLE_TRY_ASSIGN(std::vector<Bake> heads, ReadHeads(queries, load, claimable(INT64_MAX)));
    for (Bake& head : heads) {
      head.memory_needed = WithinBudget(head.memory_needed);
      const std::optional<std::vector<int>> indices = ChooseToPreempt(head, held.free, held.bakes, load);
      if (!indices) continue;
      for (const int index : *indices) to_preempt.push_back(held.attempts[index]);
      chosen = head;
      return absl::OkStatus();
    }
    if (heads.empty() || held.free.workers <= 0) return absl::OkStatus();
    TUMBLE_TRY_ASSIGN(heads,
                      ReadHeads(queries, load, claimable(held.free.memory)));  // A smaller one may fit meanwhile.
    if (!heads.empty()) chosen = heads[0];
    return absl::OkStatus();
  }));
  if (!to_preempt.empty() && !MayPreemptNow(chosen->account)) return false;
  if (to_preempt.empty()) wish_.reset();
  if (!chosen) return false;
  if (to_preempt.empty()) {  // If another server is claiming that bake, this takes the account's next.
    Sql::Values values = claimable(held.free.memory);
    values.emplace_back(chosen->account);
    TUMBLE_TRY(Claim(absl::StrCat(kClaimable, " AND account = $5", kFirstInQueue), values, {}));
  } else {
    TUMBLE_TRY(Claim("number = $1 AND version = $2", {chosen->number, chosen->version}, to_preempt));
  }
  return true;
}

absl::Status Scheduler::Claim(const std::string& condition, const Sql::Values& values, const Attempts& to_preempt) {
  const Capacity unused = Unused();
  return catalog_.Change([&](Transaction& change) -> absl::Status {
    TUMBLE_TRY_ASSIGN(const std::vector<Bake*> found, change.LockFree(condition, values));
    if (found.empty()) return absl::OkStatus();
    Bake& bake = *found[0];
    bake.phase =
        to_preempt.empty() && unused.Fits(WithinBudget(bake.memory_needed)) ? Phase::kRunning : Phase::kClaimed;
    bake.holder = membership_.number();
    bake.token = RandomNumber();
    bake.retry_cause = absl::OkStatus();
    bake.running_frames = bake.frames;
    bake.running_seconds = bake.solve_seconds;
    for (const std::shared_ptr<Attempt>& attempt : to_preempt) {
      TUMBLE_TRY_ASSIGN(Bake* const other, change.Lock(attempt->lease().bake));
      if (other != nullptr && other->token == attempt->lease().token) other->phase = Phase::kPausing;
    }
    change.OnCommit([this, &bake] {
      const MutexLock lock(mutex_);
      waiting_.push_back(std::make_shared<Attempt>(bake));
    });
    return absl::OkStatus();
  });
}

// Starts the claimed bakes for which a worker and memory are free, and gives back those that are no longer to start.
void Scheduler::StartClaimed(SceneAtHand& at_hand) {
  Attempts waiting;
  {
    const MutexLock lock(mutex_);
    waiting = waiting_;
  }
  for (const std::shared_ptr<Attempt>& attempt : waiting) {
    const bool starts = !attempt->IsEnding();
    if (starts && !Unused().Fits(WithinBudget(attempt->MemoryNeeded()))) continue;
    if (starts) {
      LoadedScene scene = attempt->lease().bake == at_hand.bake ? std::exchange(at_hand, {}).scene : LoadedScene();
      if (scene.memory == nullptr) scene.memory = std::make_unique<MemoryAccount>(memory_);
      start_run_(attempt, std::move(scene));  // Its End() waits for `dispatching_`, and so finds it listed.
    } else {
      GiveBack(attempt->lease()).IgnoreError();
    }
    const MutexLock lock(mutex_);
    std::erase(waiting_, attempt);
    if (starts) running_.push_back(attempt);
  }
  const MutexLock lock(mutex_);
  TUMBLE_ASSERT(std::ssize(running_) <= options_.workers);
  for (const std::shared_ptr<Attempt>& attempt : running_) {
    attempt->ShareThreads(options_.threads / static_cast<int>(running_.size()));
  }
}

absl::Status Scheduler::GiveBack(Lease lease) {
  return catalog_.ChangeHeld(lease, [](Transaction&, Bake& bake) {
    bake.Release();
    return absl::OkStatus();
  });
}

void Scheduler::End(const std::shared_ptr<Attempt>& attempt) {
  {
    const MutexLock dispatching(dispatching_);
    const MutexLock lock(mutex_);
    std::erase(running_, attempt);
    run_ended_.notify_all();
  }
  Dispatch();
}

void Scheduler::Apply(const Delta& delta) {
  if (delta.bakes.empty()) return;
  for (const std::shared_ptr<Attempt>& attempt : All()) {
    const auto change = delta.bakes.find(attempt->lease().bake);
    if (change == delta.bakes.end()) continue;
    if (change->second.removed) attempt->Stop();
    attempt->Follow(change->second.after);
  }
}

absl::Status Scheduler::Poll() {
  const bool slow = Clock::now() >= next_slow_poll_;
  if (slow) {
    next_slow_poll_ = Clock::now() + kSlowPollInterval;
    TUMBLE_TRY(Reconcile());
  }
  if (slow || Unused().workers > 0) Dispatch();
  return absl::OkStatus();
}

// Compares the attempts with the catalog, and reports their progress. A bake that is held without an attempt, as when
// the answer to its claim was lost, goes back to the queue.
absl::Status Scheduler::Reconcile() {
  const MutexLock lock(dispatching_);
  const Attempts attempts = All();
  return catalog_.Change([&](Transaction& change) -> absl::Status {
    TUMBLE_TRY_ASSIGN(std::vector<Bake*> held, change.LockAll("phase >= 2 AND holder = $1", {membership_.number()}));
    for (const std::shared_ptr<Attempt>& attempt : attempts) {
      const auto bake = std::ranges::find(held, attempt->lease().token, &Bake::token);
      if (bake == held.end()) {
        attempt->Stop();
        continue;
      }
      attempt->Follow(**bake);
      attempt->AddProgress(**bake);
      held.erase(bake);
    }
    for (Bake* bake : held) bake->Release();
    return absl::OkStatus();
  });
}

void Scheduler::AddProgress(Bake& bake) const {
  for (const std::shared_ptr<Attempt>& attempt : All()) {
    if (attempt->lease().bake != bake.number) continue;
    if (Bake latest = attempt->Latest(); latest.version > bake.version) bake = std::move(latest);
    attempt->AddProgress(bake);
  }
}

void Scheduler::CheckTimes() {
  for (const std::shared_ptr<Attempt>& attempt : All()) {
    attempt->CheckTimes(options_.limits.solve_seconds, std::max(kPreemptionGraceSeconds, options_.checkpoint_seconds));
  }
}

void Scheduler::HandOver() {
  const MutexLock lock(dispatching_);
  leaving_ = true;
  for (const std::shared_ptr<Attempt>& attempt : All()) attempt->RequestPause(Attempt::Pause::kLeaving);
  SceneAtHand none = {};
  StartClaimed(none);
}

void Scheduler::AbandonAll() {
  for (const std::shared_ptr<Attempt>& attempt : All()) {
    attempt->Stop();
    attempt->Abandon();
  }
}

void Scheduler::Stop(bool checkpoint) {
  HandOver();
  const auto all_ended = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return running_.empty(); };
  if (checkpoint) {
    const MutexLock lock(mutex_);
    run_ended_.wait_for(mutex_, kShutdownGrace, all_ended);
  }
  AbandonAll();
  const MutexLock lock(mutex_);
  run_ended_.wait(mutex_, all_ended);
}

}  // namespace tumble::server
