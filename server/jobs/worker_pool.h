#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace tumble::server {

// Runs tasks in order of arrival, on threads that it starts as they are needed. Thread-safe.
class WorkerPool {
 public:
  explicit WorkerPool(int most_threads);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  // Waits for every task that was posted.
  ~WorkerPool();

  // The task must not throw.
  void Post(std::function<void()> task);

 private:
  void Work();

  int most_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> queue_;
  int idle_ = 0;
  bool closed_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace tumble::server
