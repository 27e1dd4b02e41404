#include "solver/parallel/thread_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <stdexcept>
#include <thread>
#include <vector>

#include "solver/math/union_find.h"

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
      pool.ForEachStage(
          tasks, stages, [&](int, int) { return (1ULL << tasks) - 1; },
          [&](int task, int stage) { cells[stage + 1][task] += std::ranges::min(cells[stage]) + 1; });
      ASSERT_EQ(std::ranges::count(cells.back(), stages), tasks);
    }
  }
}

TEST(ThreadPool, ATaskWaitsForItsNeighboursInARing) {
  ThreadPool pool;
  for (const int threads : {2, 5}) {
    pool.Resize(threads);
    for (int round = 0; round < 100; ++round) {
      constexpr int kTasks = 5;
      constexpr int kStages = 9;
      const auto beside = [](int task) { return std::array{(task + 1) % kTasks, (task + kTasks - 1) % kTasks}; };
      std::vector<std::vector<int>> cells(kStages + 1, std::vector<int>(kTasks));
      pool.ForEachStage(
          kTasks, kStages, [&](int task, int) { return 1ULL << beside(task)[0] | 1ULL << beside(task)[1]; },
          [&](int task, int stage) {
            cells[stage + 1][task] += std::min(cells[stage][beside(task)[0]], cells[stage][beside(task)[1]]) + 1;
          });
      ASSERT_EQ(std::ranges::count(cells.back(), kStages), kTasks);
    }
  }
}

// With a barrier after each stage, this would never end.
TEST(ThreadPool, ATaskWithoutNeighboursRunsAheadOfTheOthers) {
  ThreadPool pool;
  pool.Resize(2);
  std::atomic<int> stages_of_second = 0;
  int seen_by_first = 0;
  pool.ForEachStage(
      2, 5, [](int, int) { return 0U; },
      [&](int task, int stage) {
        if (task == 1) ++stages_of_second;
        if (task == 1 || stage > 0) return;
        while (stages_of_second < 5) std::this_thread::yield();
        seen_by_first = stages_of_second;
      });
  EXPECT_EQ(seen_by_first, 5);
}

TEST(ThreadPool, ThreadsUniteSetsAtOnce) {
  constexpr int kCount = 30000;
  ThreadPool pool;
  pool.Resize(4);
  UnionFind sets(kCount);
  pool.For(kCount, 16, [&](int begin, int end, int) {
    for (int i = begin; i < end; ++i) sets.Unite(i * 7919 % kCount, (i * 7919 + 3) % kCount);
  });
  for (int i = 0; i < kCount; ++i) ASSERT_EQ(sets.Root(i), i % 3);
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
  EXPECT_THROW(pool.ForEachStage(
                   3, 4, [](int, int) { return 0b111U; }, [](int, int) { throw std::length_error("full"); }),
               std::length_error);
  EXPECT_NO_THROW(pool.For(100, 1, [](int, int, int) {}));
}

}  // namespace
}  // namespace tumble
