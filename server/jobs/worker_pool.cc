#include "server/jobs/worker_pool.h"

#include <utility>

namespace tumble::server {

WorkerPool::WorkerPool(int workers, int queue_length) : capacity_(static_cast<std::size_t>(workers) + queue_length) {
  for (int i = 0; i < workers; ++i) workers_.emplace_back([this] { Work(); });
}

WorkerPool::~WorkerPool() {
  AbandonAll();
  for (std::thread& worker : workers_) worker.join();
}

Admission WorkerPool::Submit(std::shared_ptr<Task> task) {
  const std::lock_guard lock(mutex_);
  if (closed_) return Admission::kClosed;
  if (running_.size() + queue_.size() >= capacity_) return Admission::kQueueFull;
  queue_.push_back(std::move(task));
  changed_.notify_one();
  return Admission::kAccepted;
}

void WorkerPool::Withdraw(const Task* task) {
  const std::lock_guard lock(mutex_);
  std::erase_if(queue_, [task](const std::shared_ptr<Task>& queued) { return queued.get() == task; });
}

int WorkerPool::running() const {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(running_.size());
}

void WorkerPool::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

void WorkerPool::AbandonAll() {
  Close();
  std::deque<std::shared_ptr<Task>> tasks;
  {
    const std::lock_guard lock(mutex_);
    tasks.swap(queue_);
    tasks.insert(tasks.end(), running_.begin(), running_.end());
  }
  for (const std::shared_ptr<Task>& task : tasks) task->Abandon();
}

void WorkerPool::Work() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return closed_ || !queue_.empty(); });
    if (queue_.empty()) return;
    const std::shared_ptr<Task> task = running_.emplace_back(std::move(queue_.front()));
    queue_.pop_front();
    lock.unlock();
    task->Run();
    lock.lock();
    std::erase(running_, task);
    lock.unlock();  // The task may be destroyed next, and that can take a while.
  }
}

}  // namespace tumble::server
