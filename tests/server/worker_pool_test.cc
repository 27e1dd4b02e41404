#include "server/jobs/worker_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <latch>
#include <thread>
#include <vector>

namespace tumble::server {
namespace {

TEST(WorkerPool, WithOneThreadRunsAllTasksInOrderBeforeItIsDestroyed) {
  std::vector<int> order;
  {
    WorkerPool pool(1);
    for (int i = 0; i < 1000; ++i) pool.Post([&order, i] { order.push_back(i); });
  }
  EXPECT_EQ(order.size(), 1000);
  EXPECT_TRUE(std::ranges::is_sorted(order));
}

TEST(WorkerPool, RunsAsManyAtOnceAsItHasThreadsAndNoMore) {
  constexpr int kThreads = 5;
  std::latch all_running(kThreads);
  std::atomic<int> running = 0;
  std::atomic<bool> too_many = false;
  {
    WorkerPool pool(kThreads);
    for (int i = 0; i < 100; ++i) {
      pool.Post([&, i] {
        if (++running > kThreads) too_many = true;
        if (i < kThreads) all_running.arrive_and_wait();
        --running;
      });
    }
  }
  EXPECT_FALSE(too_many);
}

TEST(WorkerPool, AcceptsTasksFromManyThreadsIncludingItsOwn) {
  std::atomic<int> runs = 0;
  {
    WorkerPool pool(3);
    std::vector<std::jthread> posters(4);
    for (std::jthread& poster : posters) {
      poster = std::jthread([&] {
        for (int i = 0; i < 500; ++i) pool.Post([&] { pool.Post([&runs] { ++runs; }); });
      });
    }
  }
  EXPECT_EQ(runs, 2000);
}

}  // namespace
}  // namespace tumble::server
