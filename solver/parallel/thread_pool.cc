#include "solver/parallel/thread_pool.h"

#include <algorithm>
#include <bitset>
#include <utility>

namespace tumble {
namespace {

constexpr int kSpinsBeforeYield = 400;
constexpr int kSpinsBeforeSleep = 2400;  // About a millisecond: longer than the serial work between two loops.

void Spin(int spins) {
  if (spins >= kSpinsBeforeYield) {
    std::this_thread::yield();
    return;
  }
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

}  // namespace

void ThreadPool::Resize(int threads) {
  threads = std::clamp(threads, 1, kMaxThreads);
  if (threads == size_) return;
  StopHelpers();
  size_ = threads;
  for (int thread = 1; thread < threads; ++thread) {
    helpers_.emplace_back([this, thread, start = thread_start_] {
      if (start) start();
      Help(thread);
    });
  }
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
    NoteFailure();
  }
}

void ThreadPool::NoteFailure() {
  const std::scoped_lock lock(mutex_);
  failure_ = std::current_exception();
}

void ThreadPool::RunStages(const Stages& stages) {
  const std::int64_t first = std::exchange(stages_run_, stages_run_ + stages.count);
  For(stages.tracks, 1, [this, stages, first](int begin, int, int) { FollowStages(stages, first, begin); });
}

void ThreadPool::FollowStages(const Stages& stages, std::int64_t first, int home) {
  std::bitset<kMaxThreads> deserted;  // Tracks whose last stage this thread had to take over.
  for (int stage = 0; stage < stages.count; ++stage) {
    for (int offset = 0; offset < stages.tracks; ++offset) {
      const int track = (home + offset) % stages.tracks;
      bool taken = (track == home || deserted[track]) && TryStage(stages, first, track, stage);
      for (int spins = 1; tracks_[track].ended.load(std::memory_order_acquire) <= first + stage; ++spins) {
        if (spins == kSpinsBeforeYield) taken = TryStage(stages, first, track, stage);
        spins = std::min(spins, kSpinsBeforeYield);
        if (!taken) Spin(spins);
      }
      deserted[track] = taken;
    }
  }
}

bool ThreadPool::TryStage(const Stages& stages, std::int64_t first, int track, int stage) {
  const std::int64_t ticket = first + stage + 1;
  std::int64_t claimed = tracks_[track].claimed.load(std::memory_order_relaxed);
  if (claimed >= ticket || !tracks_[track].claimed.compare_exchange_strong(claimed, ticket)) return false;
  try {
    stages.call(stages.context, track, stage);
  } catch (...) {
    NoteFailure();
  }
  tracks_[track].ended.store(ticket, std::memory_order_release);
  return true;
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
  const std::scoped_lock lock(mutex_);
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
