#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace tumble::server {

class Task {
 public:
  virtual ~Task() = default;

  // Called once, on a worker. Must not throw.
  virtual void Run() = 0;

  // The pool is going away: end soon, or if Run() has not been called, it never will be. Called on any thread.
  virtual void Abandon() = 0;
};

enum class Admission : std::uint8_t { kAccepted, kQueueFull, kClosed };

// Runs tasks in order of arrival on a fixed number of threads, with a bounded queue. Thread-safe.
class WorkerPool {
 public:
  WorkerPool(int workers, int queue_length);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  Admission Submit(std::shared_ptr<Task> task);

  // Frees a task's place in the queue. Does nothing if it has started.
  void Withdraw(const Task* task);

  int running() const;

  // Refuses new tasks. Those accepted go on.
  void Close();

  // Closes the pool and abandons every task, queued or running.
  void AbandonAll();

 private:
  void Work();

  const std::size_t capacity_;  // Running and queued together.
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::shared_ptr<Task>> queue_;
  std::vector<std::shared_ptr<Task>> running_;
  bool closed_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace tumble::server
