#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "solver/math/assert.h"

namespace tumble {

// A work-stealing pool for loops that last microseconds. It owns the worker threads. The calling thread works too, and
// waits only for blocks that a worker has begun, so a descheduled worker rarely delays it. Loops must not nest. If the
// work throws, the loop still finishes, and then rethrows the exception to its caller.
class ThreadPool {
 public:
  static constexpr int kMaxThreads = 256;
  static constexpr int kMaxTasks = 64;

  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() { StopWorkers(); }

  // `threads` includes the calling thread. No loop may be running.
  void Resize(int threads);
  int size() const { return size_; }

  // Sets a function that each worker calls when it starts. It does not affect workers that are already running.
  void SetThreadStart(std::function<void()> start) { thread_start_ = std::move(start); }

  // Calls work(begin, end, thread) on ranges that cover [0, count) and begin at multiples of `grain`.
  template <class Work>
  void For(int count, int grain, const Work& work) {
    TUMBLE_ASSERT(grain > 0);
    if (size_ == 1 || count <= grain) {
      if (count > 0) work(0, count, 0);
      return;
    }
    const auto call = [](const void* context, int begin, int end, int thread) {
      (*static_cast<const Work*>(context))(begin, end, thread);
    };
    Run({call, &work, count, grain});
  }

  // Takes each of up to 64 tasks through the stages, in order, by calling work(task, stage). There is no barrier for
  // all of them: a task waits only until those in the bit mask waits_for(task, stage) have finished all earlier stages.
  // A task stays on one thread unless that thread falls behind. Any thread may call `waits_for`, at any time.
  template <class WaitsFor, class Work>
  void ForEachStage(int tasks, int stages, const WaitsFor& waits_for, const Work& work) {
    TUMBLE_ASSERT(tasks >= 1 && tasks <= kMaxTasks);
    const auto waits = [](const void* context, int task, int stage) -> std::uint64_t {
      return (*static_cast<const WaitsFor*>(context))(task, stage);
    };
    const auto call = [](const void* context, int task, int stage) {
      (*static_cast<const Work*>(context))(task, stage);
    };
    RunStages({waits, &waits_for, call, &work, tasks, stages});
  }

 private:
  struct Loop {
    void (*call)(const void* context, int begin, int end, int thread);
    const void* context;
    int count;
    int grain;
  };

  struct Stages {
    std::uint64_t (*waits_for)(const void* context, int task, int stage);
    const void* waits_context;
    void (*call)(const void* context, int task, int stage);
    const void* context;
    int tasks;
    int count;
  };

  // How many stages a task has claimed and finished in the pool's lifetime. Other threads spin only on `finished`, so
  // `claimed` has its own cache line, which seldom leaves its core.
  struct TaskProgress {
    alignas(64) std::atomic<std::int64_t> claimed{0};
    alignas(64) std::atomic<std::int64_t> finished{0};
  };

  // The tasks whose stages a thread claims without waiting.
  struct Claims {
    int home;
    std::uint64_t adopted = 0;
  };

  // The unclaimed blocks of one thread, as `end << 32 | next`. A thread starts with the same range in each loop, so
  // that the data is still in its cache.
  struct alignas(64) BlockQueue {
    std::atomic<std::uint64_t> blocks{0};
  };

  void Run(const Loop& loop);
  void RunStages(const Stages& stages);
  void Reach(const Stages& stages, std::int64_t first, int task, int finished, Claims& claims);
  template <class Work>
  void CatchFailure(const Work& work);
  void RunBlocks(int thread);
  void RunWorker(int thread);
  void WakeWorkers();
  void StopWorkers();

  std::array<BlockQueue, kMaxThreads> queues_;
  std::array<TaskProgress, kMaxTasks> tasks_;
  alignas(64) std::int64_t stages_run_ = 0;
  alignas(64) std::atomic<int> unfinished_{0};             // Blocks of the current loop.
  alignas(64) std::atomic<std::uint64_t> loop_number_{0};  // Workers watch this for new work.
  Loop loop_{};
  int size_ = 1;
  std::atomic<int> sleepers_{0};
  std::atomic<bool> stopping_{false};
  std::mutex mutex_;
  std::condition_variable wake_;
  std::exception_ptr failure_;  // Guarded by mutex_ while a loop runs.
  std::function<void()> thread_start_;
  std::vector<std::jthread> workers_;
};

// Gathers the output of a parallel loop, in the order that a serial loop would give.
template <class T>
class Collector {
 public:
  // Calls find(index, found) for each index in [0, count), and appends all that was found to `all`.
  template <class Find>
  void Collect(ThreadPool& pool, int count, int grain, std::vector<T>& all, const Find& find) {
    const int blocks = (count + grain - 1) / grain;
    if (std::ssize(blocks_) < blocks) blocks_.resize(blocks);
    pool.For(count, grain, [&](int begin, int end, int) {
      TUMBLE_ASSERT(begin % grain == 0);
      std::vector<T>& found = begin == 0 ? all : blocks_[begin / grain].found;
      for (int index = begin; index < end; ++index) find(index, found);
    });
    for (int block = 1; block < blocks; ++block) {
      std::vector<T>& found = blocks_[block].found;
      all.insert(all.end(), found.begin(), found.end());
      found.clear();
    }
  }

 private:
  struct alignas(64) Block {
    std::vector<T> found;
  };
  std::vector<Block> blocks_;
};

}  // namespace tumble
