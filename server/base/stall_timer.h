#pragma once

#include <chrono>
#include <set>

#include "server/base/mutex.h"

namespace tumble::server {

using Clock = std::chrono::steady_clock;

// Tells how long the oldest operation in progress has taken, so that another thread can report one that hangs.
class StallTimer {
 public:
  // Times one operation, until the end of the scope.
  class Scope {
   public:
    explicit Scope(StallTimer& timer) : timer_(timer) {
      const MutexLock lock(timer_.mutex_);
      start_ = timer_.starts_.insert(Clock::now());
    }
    Scope(const Scope&) = delete;
    ~Scope() {
      const MutexLock lock(timer_.mutex_);
      timer_.starts_.erase(start_);
    }

   private:
    StallTimer& timer_;
    std::multiset<Clock::time_point>::iterator start_;
  };

  Clock::duration Longest() const {
    const MutexLock lock(mutex_);
    return starts_.empty() ? Clock::duration() : Clock::now() - *starts_.begin();
  }

 private:
  mutable Mutex mutex_;
  std::multiset<Clock::time_point> starts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tumble::server
