#include "tests/critical_path/timed_pool.h"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <vector>

#include "solver/parallel/thread_pool.h"

namespace tumble {
namespace {

using Clock = std::chrono::steady_clock;

void AddLoop(Clock::time_point start, Clock::duration span) {
  LoopTimes& times = TimesOfLoops();
  times.span += std::chrono::duration<double>(span).count();
  times.work += std::chrono::duration<double>(Clock::now() - start).count();
  ++times.barriers;
}

// Calls run(block, thread) for each block, on the thread that would be free first, as work stealing does.
template <class Run>
void TimeBlocks(int blocks, int threads, const Run& run) {
  const Clock::time_point start = Clock::now();
  std::vector<Clock::duration> busy(std::min(blocks, threads));
  Clock::time_point last = Clock::now();
  for (int block = 0; block < blocks; ++block) {
    const auto idlest = block < threads ? busy.begin() + block : std::ranges::min_element(busy);
    run(block, static_cast<int>(idlest - busy.begin()));
    const Clock::time_point now = Clock::now();
    *idlest += now - std::exchange(last, now);
  }
  AddLoop(start, std::ranges::max(busy));
}

}  // namespace

LoopTimes& TimesOfLoops() {
  static LoopTimes times;
  return times;
}

void ThreadPool::Resize(int threads) { size_ = std::clamp(threads, 1, kMaxThreads); }

// NOLINTNEXTLINE(readability-make-member-function-const): the real one is not.
void ThreadPool::Run(const Loop& loop) {
  TimeBlocks((loop.count + loop.grain - 1) / loop.grain, size_, [&](int block, int thread) {
    loop.call(loop.context, block * loop.grain, std::min((block + 1) * loop.grain, loop.count), thread);
  });
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): the real one is not.
void ThreadPool::RunStages(const Stages& stages) {
  const Clock::time_point start = Clock::now();
  std::array<Clock::duration, kMaxTasks> ends{};  // When each task has finished its stages so far.
  for (int stage = 0; stage < stages.count; ++stage) {
    const std::array<Clock::duration, kMaxTasks> before = ends;
    for (int task = 0; task < stages.tasks; ++task) {
      for (std::uint64_t others = stages.waits_for(stages.waits_context, task, stage); others != 0;
           others &= others - 1)
        ends[task] = std::max(ends[task], before[std::countr_zero(others)]);
      const Clock::time_point begun = Clock::now();
      stages.call(stages.context, task, stage);
      ends[task] += Clock::now() - begun;
    }
  }
  AddLoop(start, std::ranges::max(ends));
}

void ThreadPool::StopWorkers() { stopping_ = true; }

}  // namespace tumble
