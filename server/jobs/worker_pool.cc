#include "server/jobs/worker_pool.h"

#include <system_error>
#include <utility>

namespace tumble::server {

WorkerPool::WorkerPool(int max_threads) : max_threads_(max_threads) { threads_.emplace_back(&WorkerPool::Work, this); }

WorkerPool::~WorkerPool() {
  {
    const MutexLock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }
  for (std::thread& thread : threads_) thread.join();
}

void WorkerPool::Post(std::function<void()> task) {
  const MutexLock lock(mutex_);
  if (!closed_ && std::ssize(queue_) >= idle_threads_ && std::ssize(threads_) < max_threads_) {
    try {
      threads_.emplace_back(&WorkerPool::Work, this);
    } catch (const std::system_error&) {
      max_threads_ = static_cast<int>(threads_.size());  // The system allows no more threads.
    }
  }
  queue_.push_back(std::move(task));
  changed_.notify_one();
}

void WorkerPool::Work() {
  const MutexLock lock(mutex_);
  while (true) {
    ++idle_threads_;
    while (!closed_ && queue_.empty()) changed_.wait(mutex_);
    --idle_threads_;
    if (queue_.empty()) return;
    std::function<void()> task = std::move(queue_.front());
    queue_.pop_front();
    const MutexUnlock unlocked(mutex_);
    task();
    task = nullptr;  // Destroying what the task has captured may be slow, so it happens without the lock.
  }
}

}  // namespace tumble::server
