#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "server/base/mutex.h"

namespace tumble::server {

// Runs tasks in the order in which they are posted, on threads that it starts as needed. Thread-safe.
class WorkerPool {
 public:
  explicit WorkerPool(int max_threads);
  ~WorkerPool();  // Waits for every task that was posted.

  // The task must not throw.
  void Post(std::function<void()> task) ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  void Work() ABSL_LOCKS_EXCLUDED(mutex_);

  Mutex mutex_;
  std::condition_variable_any changed_;
  int max_threads_ ABSL_GUARDED_BY(mutex_);
  std::deque<std::function<void()>> queue_ ABSL_GUARDED_BY(mutex_);
  int idle_threads_ ABSL_GUARDED_BY(mutex_) = 0;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::thread> threads_ ABSL_GUARDED_BY(mutex_);  // It does not change once the pool is closed.
};

}  // namespace tumble::server
