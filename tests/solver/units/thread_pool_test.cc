#include "solver/parallel/thread_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

namespace tumble {
namespace {

TEST(ThreadPool, RunsEachIndexOnceAtAnySize) {
  ThreadPool pool;
  for (const int threads : {2, 1, 7, 3}) {
    pool.Resize(threads);
    for (int count = 0; count < 1000; ++count) {
      std::vector<int> visits(count);
      pool.For(count, 1 + count % 9, [&](int begin, int end, int thread) {
        for (int i = begin; i < end; ++i) visits[i] += thread < threads ? 1 : 2;
      });
      ASSERT_EQ(std::ranges::count(visits, 1), count);
    }
  }
}

TEST(ThreadPool, FinishesAStageOfEveryTaskBeforeTheNextBegins) {
  ThreadPool pool;
  for (const int threads : {2, 1, 7, 3}) {
    pool.Resize(threads);
    for (int round = 0; round < 300; ++round) {
      const int tasks = 1 + round % threads;
      const int stages = 1 + round % 11;
      // Each cell is one more than the minimum of the previous row, so a stage that starts early leaves a low cell.
      std::vector<std::vector<int>> cells(stages + 1, std::vector<int>(tasks));
      pool.ForEachStage(tasks, stages,
                        [&](int task, int stage) { cells[stage + 1][task] += std::ranges::min(cells[stage]) + 1; });
      ASSERT_EQ(std::ranges::count(cells.back(), stages), tasks);
    }
  }
}

TEST(ThreadPool, CollectsInSerialOrder) {
  ThreadPool pool;
  pool.Resize(4);
  Collector<int> collector;
  for (int round = 0; round < 100; ++round) {
    std::vector<int> found;
    collector.Collect(pool, 3000, 7, found, [](int i, std::vector<int>& out) { out.insert(out.end(), i % 3, i); });
    ASSERT_EQ(found.size(), 3000);
    ASSERT_TRUE(std::ranges::is_sorted(found));
  }
}

TEST(ThreadPool, RethrowsToTheCallerAndStaysUsable) {
  ThreadPool pool;
  pool.Resize(3);
  EXPECT_THROW(pool.For(100, 1, [](int, int, int) { throw std::length_error("full"); }), std::length_error);
  EXPECT_THROW(pool.ForEachStage(3, 4, [](int, int) { throw std::length_error("full"); }), std::length_error);
  EXPECT_NO_THROW(pool.For(100, 1, [](int, int, int) {}));
}

}  // namespace
}  // namespace tumble
