#pragma once

#include <absl/cleanup/cleanup.h>

#include <chrono>

#include "server/jobs/mutex.h"

// Annotations for the classes that share the JobManager's locks. `&Locks::state` names that mutex in any Locks object.
#define GUARDED_BY_STATE ABSL_GUARDED_BY(&Locks::state)
#define REQUIRES_STATE ABSL_EXCLUSIVE_LOCKS_REQUIRED(&Locks::state)
#define REQUIRES_BOTH_LOCKS ABSL_EXCLUSIVE_LOCKS_REQUIRED(&Locks::changes, &Locks::state)
#define EXCLUDES_LOCKS ABSL_LOCKS_EXCLUDED(&Locks::changes, &Locks::state)

namespace tumble::server {

using Clock = std::chrono::steady_clock;

// The two locks over all jobs and bakes. The server's whole lock order is: changes, state, a ProgressPublisher's mutex,
// a stream reactor's mutex, a WorkerPool's mutex.
struct Locks {
  // Runs `work` with `state` released. Meanwhile cursors and attached jobs may end, cursors may open, and runs may
  // start. Any function that requires both locks may call this.
  template <class Work>
  auto UseDisk(const Work& work) ABSL_EXCLUSIVE_LOCKS_REQUIRED(changes, state) {
    const MutexUnlock unlocked(state);
    disk_busy_since = Clock::now();
    const absl::Cleanup done = [this] { disk_busy_since = Clock::time_point::max(); };
    return work();
  }

  Mutex changes;  // Held for the whole of a change to the catalog or the files, so that changes never overlap.
  Mutex state ABSL_ACQUIRED_AFTER(changes);  // Guards what is in memory. It is never held during disk access.
  std::atomic<Clock::time_point> disk_busy_since = Clock::time_point::max();  // The maximum outside UseDisk().
};

// Holds both locks until the end of the scope.
class ABSL_SCOPED_LOCKABLE ChangeLock {
 public:
  explicit ChangeLock(Locks& locks) ABSL_EXCLUSIVE_LOCK_FUNCTION(locks.changes, locks.state)
      : changes_(locks.changes), state_(locks.state) {}
  ~ChangeLock() ABSL_UNLOCK_FUNCTION() = default;

 private:
  MutexLock changes_;
  MutexLock state_;
};

}  // namespace tumble::server
