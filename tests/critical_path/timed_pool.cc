#include "tests/critical_path/timed_pool.h"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <vector>

#include "solver/parallel/thread_pool.h"

namespace tumble {
namespace {

// Calls run(block, thread) for each block, on the thread that would be free first, as work stealing does.
template <class Run>
void TimeBlocks(int blocks, int threads, const Run& run) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  std::vector<Clock::duration> busy(std::min(blocks, threads));
  Clock::time_point last = Clock::now();
  for (int block = 0; block < blocks; ++block) {
    const auto idlest = block < threads ? busy.begin() + block : std::ranges::min_element(busy);
    run(block, static_cast<int>(idlest - busy.begin()));
    const Clock::time_point now = Clock::now();
    *idlest += now - std::exchange(last, now);
  }
  LoopTimes& times = TimesOfLoops();
  times.span += std::chrono::duration<double>(std::ranges::max(busy)).count();
  times.work += std::chrono::duration<double>(Clock::now() - start).count();
  ++times.barriers;
}

}  // namespace

LoopTimes& TimesOfLoops() {
  static LoopTimes times;
  return times;
}

void ThreadPool::Resize(int threads) { size_ = std::clamp(threads, 1, kMaxThreads); }

void ThreadPool::Run(const Loop& loop) {
  TimeBlocks((loop.count + loop.grain - 1) / loop.grain, size_, [&](int block, int thread) {
    loop.call(loop.context, block * loop.grain, std::min((block + 1) * loop.grain, loop.count), thread);
  });
}

void ThreadPool::RunStages(const Stages& stages) {
  for (int stage = 0; stage < stages.count; ++stage)
    TimeBlocks(stages.tasks, size_, [&](int task, int) { stages.call(stages.context, task, stage); });
}

void ThreadPool::StopWorkers() { stopping_ = true; }

}  // namespace tumble
