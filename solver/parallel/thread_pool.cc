#include "solver/parallel/thread_pool.h"

#include <algorithm>
#include <utility>

namespace tumble {
namespace {

constexpr int kSpinsBeforeYield = 100;
constexpr int kSpinsBeforeSleep = 2000;  // About a millisecond: longer than the serial work between two loops.

void Spin(int spins) {
  if (spins >= kSpinsBeforeYield) {
    std::this_thread::yield();
    return;
  }
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

}  // namespace

void ThreadPool::Resize(int threads) {
  threads = std::clamp(threads, 1, kMaxThreads);
  if (threads == size_) return;
  StopHelpers();
  size_ = threads;
  for (int thread = 1; thread < threads; ++thread) helpers_.emplace_back([this, thread] { Help(thread); });
}

void ThreadPool::Run(const Loop& loop) {
  loop_ = loop;
  const std::uint64_t blocks = (loop.count + loop.grain - 1) / loop.grain;
  unfinished_.store(static_cast<int>(blocks), std::memory_order_relaxed);
  for (int thread = 0; thread < size_; ++thread) {
    const std::uint64_t begin = blocks * thread / size_;
    const std::uint64_t end = blocks * (thread + 1) / size_;
    shares_[thread].blocks.store(end << 32U | begin, std::memory_order_release);
  }
  Announce();
  RunBlocks(0);
  for (int spins = 0; unfinished_.load(std::memory_order_acquire) > 0; spins = std::min(spins + 1, kSpinsBeforeYield)) {
    Spin(spins);
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

// A late helper may claim a block of the next loop. That is safe: it reads loop_ only after a claim succeeds.
void ThreadPool::RunBlocks(int thread) {
  int finished = 0;
  for (int offset = 0; offset < size_; ++offset) {
    std::atomic<std::uint64_t>& share = shares_[(thread + offset) % size_].blocks;
    std::uint64_t blocks = share.load(std::memory_order_relaxed);
    while (static_cast<std::uint32_t>(blocks) < blocks >> 32U) {
      if (!share.compare_exchange_weak(blocks, blocks + 1, std::memory_order_acquire, std::memory_order_relaxed)) {
        continue;
      }
      RunBlock(static_cast<int>(static_cast<std::uint32_t>(blocks++)), thread);
      ++finished;
    }
  }
  if (finished > 0) unfinished_.fetch_sub(finished, std::memory_order_release);
}

void ThreadPool::RunBlock(int block, int thread) {
  const int begin = block * loop_.grain;
  try {
    loop_.call(loop_.context, begin, std::min(begin + loop_.grain, loop_.count), thread);
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
  }
}

void ThreadPool::Help(int thread) {
  while (true) {
    const std::uint64_t seen = loop_number_.load();
    if (stopping_.load()) return;
    RunBlocks(thread);
    AwaitLoopAfter(seen);
  }
}

void ThreadPool::AwaitLoopAfter(std::uint64_t seen) {
  for (int spins = 0; spins < kSpinsBeforeSleep; ++spins) {
    if (loop_number_.load(std::memory_order_relaxed) != seen) return;
    Spin(spins);
  }
  std::unique_lock lock(mutex_);
  ++sleepers_;
  wake_.wait(lock, [&] { return loop_number_.load() != seen; });
  --sleepers_;
}

void ThreadPool::Announce() {
  ++loop_number_;
  if (sleepers_.load() == 0) return;
  const std::lock_guard lock(mutex_);
  wake_.notify_all();
}

void ThreadPool::StopHelpers() {
  stopping_ = true;
  Announce();
  for (std::thread& helper : helpers_) helper.join();
  helpers_.clear();
  stopping_ = false;
}

}  // namespace tumble
