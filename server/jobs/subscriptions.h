#pragma once

#include <set>

#include "server/catalog/catalog.h"
#include "server/jobs/progress_publisher.h"

namespace tumble::server {

// Keeps this server's streams up to date with the catalog: at once with its own changes, and by polling with those of
// other servers. Thread-safe.
class Subscriptions {
 public:
  struct Subscriber {
    Job job;
    bool reads;  // Whether it reads the bake's files, which is a use of the bake.
    std::function<void()> wake;
    std::shared_ptr<ProgressPublisher> publisher;
    ProgressPublisher::Subscription subscription;
    bool stalled = false;
  };
  using Handle = std::list<Subscriber>::iterator;

  explicit Subscriptions(Catalog& catalog) : catalog_(catalog) {}

  // `wake` is called whenever the job or its bake may have changed, and never once Remove() has returned.
  Handle Add(const JobAndBake& rows, bool reads, std::function<void()> wake) ABSL_LOCKS_EXCLUDED(mutex_);
  void Remove(Handle subscriber) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status EndingOf(Handle subscriber) const ABSL_LOCKS_EXCLUDED(mutex_);  // OK until its job has ended.
  void WakeAtNextPoll(Handle subscriber) ABSL_LOCKS_EXCLUDED(mutex_);

  // Returns the bake's publisher, and keeps it while the bake is pending, so that its frames stay readable between
  // runs.
  std::shared_ptr<ProgressPublisher> Retain(const Bake& bake) ABSL_LOCKS_EXCLUDED(mutex_);

  void Apply(const Delta& delta) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status Poll() ABSL_LOCKS_EXCLUDED(mutex_);
  void WakeAll() ABSL_LOCKS_EXCLUDED(mutex_);
  void InterruptAll(const absl::Status& cause) ABSL_LOCKS_EXCLUDED(mutex_);

  // Restarts the retention time of the bakes that have been read since the last call. With `announce`, it also tells
  // other servers which are being read.
  absl::Status RecordUse(bool announce) ABSL_LOCKS_EXCLUDED(mutex_);
  bool IsInUse(std::int64_t bake) const ABSL_LOCKS_EXCLUDED(mutex_);  // It is being read, or that is not yet recorded.

 private:
  struct Followed {
    std::weak_ptr<ProgressPublisher> publisher;
    std::shared_ptr<ProgressPublisher> retained;
    int readers = 0;
  };

  std::shared_ptr<ProgressPublisher> PublisherOf(const Bake& bake) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Follow(std::int64_t number, const Bake* bake) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void End(const Job& job) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Refresh(const std::vector<std::int64_t>& bakes, std::map<std::int64_t, Job> jobs)
      ABSL_LOCKS_EXCLUDED(mutex_);

  Catalog& catalog_;
  mutable Mutex mutex_;
  std::list<Subscriber> subscribers_ ABSL_GUARDED_BY(mutex_);
  std::map<std::int64_t, Followed> bakes_ ABSL_GUARDED_BY(mutex_);
  std::map<std::int64_t, Milliseconds> used_
      ABSL_GUARDED_BY(mutex_);  // When each was last used, until that is recorded.
};

}  // namespace tumble::server
