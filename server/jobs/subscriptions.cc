#include "server/jobs/subscriptions.h"

#include "proto/common/try.h"

namespace tumble::server {
namespace {

constexpr Milliseconds kReadAnnouncement = 10'000;  // It is renewed when half of it is left.

// Updates the ending of each job, also of those that no longer exist.
absl::Status ReadEndings(const Queries& queries, std::map<std::int64_t, Job>& jobs) {
  std::vector<std::int64_t> numbers;
  numbers.reserve(jobs.size());
  for (const auto& [number, job] : jobs) numbers.push_back(number);
  TUMBLE_TRY_ASSIGN(const std::vector<Job> stored, queries.JobsNumbered(numbers));
  std::set<std::int64_t> missing(numbers.begin(), numbers.end());
  for (const Job& job : stored) {
    jobs[job.number].ending = job.ending;
    missing.erase(job.number);
  }
  for (const std::int64_t number : missing) {
    Job& job = jobs[number];
    TUMBLE_TRY_ASSIGN(const std::optional<Tombstone> tombstone, queries.FindTombstone(job.id));
    const bool call_ended = !tombstone && job.attached();
    job.ending = call_ended ? CallEndedError() : JobRemovedError(job.id, tombstone ? tombstone->cause : "was removed");
  }
  return absl::OkStatus();
}

}  // namespace

Subscriptions::Handle Subscriptions::Add(const JobAndBake& rows, bool reads, std::function<void()> wake) {
  Handle added;
  {
    const MutexLock lock(mutex_);
    const std::shared_ptr<ProgressPublisher> publisher = PublisherOf(rows.bake);
    const auto subscription = publisher->Subscribe(wake);
    added = subscribers_.insert(subscribers_.end(), {rows.job, reads, std::move(wake), publisher, subscription});
    if (reads) {
      ++bakes_[rows.bake.number].readers;
      used_[rows.bake.number] = catalog_.Now();
    }
  }
  // The rows may have changed since they were read. If this fails, the next poll makes up for it.
  Refresh({rows.bake.number}, {{rows.job.number, rows.job}}).IgnoreError();
  return added;
}

void Subscriptions::Remove(Handle subscriber) {
  const MutexLock lock(mutex_);
  subscriber->publisher->Unsubscribe(subscriber->subscription);
  if (subscriber->reads) {
    --bakes_[subscriber->job.bake].readers;
    used_[subscriber->job.bake] = catalog_.Now();
  }
  subscribers_.erase(subscriber);
}

absl::Status Subscriptions::EndingOf(Handle subscriber) const {
  const MutexLock lock(mutex_);
  return subscriber->job.ending;
}

void Subscriptions::WakeAtNextPoll(Handle subscriber) {
  const MutexLock lock(mutex_);
  subscriber->stalled = true;
}

std::shared_ptr<ProgressPublisher> Subscriptions::PublisherOf(const Bake& bake) {
  Followed& followed = bakes_[bake.number];
  std::shared_ptr<ProgressPublisher> publisher = followed.publisher.lock();
  if (publisher == nullptr) followed.publisher = publisher = std::make_shared<ProgressPublisher>();
  publisher->Follow(bake);
  return publisher;
}

std::shared_ptr<ProgressPublisher> Subscriptions::Retain(const Bake& bake) {
  const MutexLock lock(mutex_);
  return bakes_[bake.number].retained = PublisherOf(bake);
}

// `bake` is null if it no longer exists.
void Subscriptions::Follow(std::int64_t number, const Bake* bake) {
  const auto followed = bakes_.find(number);
  const std::shared_ptr<ProgressPublisher> publisher =
      followed == bakes_.end() ? nullptr : followed->second.publisher.lock();
  if (publisher == nullptr) return;
  if (bake != nullptr) publisher->Follow(*bake);
  if (bake == nullptr || !publisher->bake().IsPending()) followed->second.retained = nullptr;
}

// A job that was cancelled can still be removed, but nothing else changes how it ended.
void Subscriptions::End(const Job& job) {
  if (job.ending.ok()) return;
  for (Subscriber& subscriber : subscribers_) {
    absl::Status& ending = subscriber.job.ending;
    if (subscriber.job.number != job.number || (!ending.ok() && !absl::IsNotFound(job.ending))) continue;
    if (std::exchange(ending, job.ending) != job.ending) subscriber.wake();
  }
}

void Subscriptions::Apply(const Delta& delta) {
  const MutexLock lock(mutex_);
  for (const Job& job : delta.ended_jobs) End(job);
  for (const Job& job : delta.removed_jobs) End(job);
  for (const auto& [number, change] : delta.bakes) Follow(number, change.removed ? nullptr : &change.after);
}

absl::Status Subscriptions::Poll() {
  std::vector<std::int64_t> bakes;
  std::map<std::int64_t, Job> jobs;
  {
    const MutexLock lock(mutex_);
    std::erase_if(bakes_, [](const auto& entry) { return entry.second.publisher.expired(); });
    for (const auto& [number, followed] : bakes_) bakes.push_back(number);
    for (Subscriber& subscriber : subscribers_) {
      jobs.try_emplace(subscriber.job.number, subscriber.job);
      if (std::exchange(subscriber.stalled, false)) subscriber.wake();
    }
  }
  return bakes.empty() ? absl::OkStatus() : Refresh(bakes, std::move(jobs));
}

// The jobs are read last and applied first, so that no stream sees a state that its bake reached after its job ended.
absl::Status Subscriptions::Refresh(const std::vector<std::int64_t>& bakes, std::map<std::int64_t, Job> jobs) {
  std::vector<Bake> rows;
  TUMBLE_TRY(catalog_.Read([&](const Queries& queries) -> absl::Status {
    TUMBLE_TRY_ASSIGN(rows, queries.BakesNumbered(bakes));
    return ReadEndings(queries, jobs);
  }));
  std::map<std::int64_t, const Bake*> found;
  for (const Bake& bake : rows) found[bake.number] = &bake;
  const MutexLock lock(mutex_);
  for (const auto& [number, job] : jobs) End(job);
  for (const std::int64_t number : bakes) Follow(number, found[number]);
  return absl::OkStatus();
}

void Subscriptions::WakeAll() {
  const MutexLock lock(mutex_);
  for (const Subscriber& subscriber : subscribers_) subscriber.wake();
}

void Subscriptions::InterruptAll(const absl::Status& cause) {
  const MutexLock lock(mutex_);
  for (const auto& [number, followed] : bakes_) {
    if (const std::shared_ptr<ProgressPublisher> publisher = followed.publisher.lock()) publisher->Interrupt(cause);
  }
}

absl::Status Subscriptions::RecordUse(bool announce) {
  std::map<std::int64_t, Milliseconds> used;
  std::set<std::int64_t> announced;
  {
    const MutexLock lock(mutex_);
    used = used_;
    const Milliseconds now = catalog_.Now();
    for (const auto& [number, followed] : bakes_) {
      if (!announce || followed.readers == 0) continue;
      if (followed.publisher.lock()->bake().read_until >= now + kReadAnnouncement / 2) continue;
      used[number] = now;
      announced.insert(number);
    }
  }
  if (used.empty()) return absl::OkStatus();
  TUMBLE_TRY(catalog_.Change([&](Transaction& change) -> absl::Status {
    for (const auto& [number, time] : used) {
      TUMBLE_TRY_ASSIGN(Bake* const bake, change.Lock(number));
      if (bake == nullptr) continue;
      bake->used_at = std::max(bake->used_at, time);
      if (announced.contains(number)) bake->read_until = change.now() + kReadAnnouncement;
    }
    return absl::OkStatus();
  }));
  const MutexLock lock(mutex_);
  std::erase_if(used_, [&used](const auto& use) { return used.contains(use.first) && use.second <= used[use.first]; });
  return absl::OkStatus();
}

bool Subscriptions::IsInUse(std::int64_t bake) const {
  const MutexLock lock(mutex_);
  const auto followed = bakes_.find(bake);
  return used_.contains(bake) || (followed != bakes_.end() && followed->second.readers > 0);
}

}  // namespace tumble::server
