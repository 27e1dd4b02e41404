#include "solver/parallel/thread_pool.h"

#include <algorithm>
#include <bit>

namespace tumble {
namespace {

constexpr int kSpinsBeforeYield = 400;
constexpr int kSpinsBeforeSleep = 2400;  // About a millisecond: longer than the serial work between two loops.

void Spin(int spins) {
  if (spins >= kSpinsBeforeYield) return std::this_thread::yield();
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

}  // namespace

template <class Work>
void ThreadPool::CatchFailure(const Work& work) {
  try {
    work();
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    failure_ = std::current_exception();
  }
}

void ThreadPool::Resize(int threads) {
  TUMBLE_ASSERT(unfinished_.load() == 0);
  threads = std::clamp(threads, 1, kMaxThreads);
  if (threads == size_) return;
  StopWorkers();
  size_ = threads;
  for (int thread = 1; thread < threads; ++thread) {
    workers_.emplace_back([this, thread, start = thread_start_] {
      if (start) start();
      RunWorker(thread);
    });
  }
}

void ThreadPool::Run(const Loop& loop) {
  TUMBLE_ASSERT(unfinished_.load() == 0);
  loop_ = loop;
  const std::uint64_t blocks = (loop.count + loop.grain - 1) / loop.grain;
  unfinished_.store(static_cast<int>(blocks), std::memory_order_relaxed);
  for (int thread = 0; thread < size_; ++thread) {
    const std::uint64_t begin = blocks * thread / size_;
    const std::uint64_t end = blocks * (thread + 1) / size_;
    queues_[thread].blocks.store(end << 32U | begin, std::memory_order_release);
  }
  WakeWorkers();
  RunBlocks(0);
  for (int spins = 0; unfinished_.load(std::memory_order_acquire) > 0; spins = std::min(spins + 1, kSpinsBeforeYield)) {
    Spin(spins);
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

// Runs this thread's blocks, then steals from the other threads. A late worker may claim a block of the next loop. That
// is safe, because it reads loop_ only after a claim succeeds.
void ThreadPool::RunBlocks(int thread) {
  int finished = 0;
  for (int offset = 0; offset < size_; ++offset) {
    std::atomic<std::uint64_t>& queue = queues_[(thread + offset) % size_].blocks;
    std::uint64_t blocks = queue.load(std::memory_order_relaxed);
    while (static_cast<std::uint32_t>(blocks) < blocks >> 32U) {
      if (!queue.compare_exchange_weak(blocks, blocks + 1, std::memory_order_acquire, std::memory_order_relaxed))
        continue;
      const int begin = static_cast<int>(static_cast<std::uint32_t>(blocks++)) * loop_.grain;
      TUMBLE_ASSERT(begin < loop_.count);
      CatchFailure([&] { loop_.call(loop_.context, begin, std::min(begin + loop_.grain, loop_.count), thread); });
      ++finished;
    }
  }
  if (finished > 0) unfinished_.fetch_sub(finished, std::memory_order_release);
}

void ThreadPool::RunStages(const Stages& stages) {
  const std::int64_t first = std::exchange(stages_run_, stages_run_ + stages.count);
  For(stages.tasks, 1, [&](int begin, int end, int) {
    for (int task = begin; task < end; ++task) {
      Claims claims = {task};
      Reach(stages, first, task, stages.count, claims);
    }
  });
}

// Returns once a task has finished so many stages. This thread adopts any task whose next stage is still unclaimed
// after a short spin, until that task's own thread is back. It holds no claim while it waits.
void ThreadPool::Reach(const Stages& stages, std::int64_t first, int task, int finished, Claims& claims) {
  TaskProgress& progress = tasks_[task];
  const std::uint64_t bit = 1ULL << task;
  for (int spins = 0;;) {
    const int stage = static_cast<int>(std::max(progress.finished.load(std::memory_order_acquire), first) - first);
    if (stage >= finished) return;
    if (task != claims.home && (claims.adopted & bit) == 0 && spins < kSpinsBeforeYield) {
      Spin(spins++);
      continue;
    }
    for (std::uint64_t others = stages.waits_for(stages.waits_context, task, stage) & ~bit; others != 0;
         others &= others - 1)
      Reach(stages, first, std::countr_zero(others), stage, claims);
    const std::int64_t ticket = first + stage + 1;
    std::int64_t claimed = progress.claimed.load(std::memory_order_relaxed);
    if (claimed >= ticket || !progress.claimed.compare_exchange_strong(claimed, ticket)) {
      claims.adopted &= ~bit;
      Spin(spins);
      spins = std::min(spins + 1, kSpinsBeforeYield);
      continue;
    }
    claims.adopted |= bit;
    CatchFailure([&] { stages.call(stages.context, task, stage); });
    progress.finished.store(ticket, std::memory_order_release);
  }
}

void ThreadPool::RunWorker(int thread) {
  while (true) {
    const std::uint64_t seen = loop_number_.load();
    if (stopping_.load()) return;
    RunBlocks(thread);
    int spins = 0;
    while (spins < kSpinsBeforeSleep && loop_number_.load(std::memory_order_relaxed) == seen) Spin(spins++);
    if (spins < kSpinsBeforeSleep) continue;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, [&] { return loop_number_.load() != seen; });
    --sleepers_;
  }
}

void ThreadPool::WakeWorkers() {
  ++loop_number_;
  if (sleepers_.load() == 0) return;
  const std::scoped_lock lock(mutex_);
  wake_.notify_all();
}

void ThreadPool::StopWorkers() {
  stopping_ = true;
  WakeWorkers();
  workers_.clear();  // Joins them.
  stopping_ = false;
}

}  // namespace tumble
