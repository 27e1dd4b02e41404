#include "server/jobs/worker_pool.h"

#include <gtest/gtest.h>

#include <atomic>
#include <memory>

namespace tumble::server {
namespace {

// Runs until it is released or abandoned.
class HeldTask final : public Task {
 public:
  void Run() override {
    Raise(started_);
    released_.wait(false);
  }
  void Abandon() override {
    abandoned_ = true;
    Release();
  }
  void Release() { Raise(released_); }
  void AwaitStart() const { started_.wait(false); }
  bool started() const { return started_; }
  bool abandoned() const { return abandoned_; }

 private:
  static void Raise(std::atomic<bool>& flag) {
    flag = true;
    flag.notify_all();
  }

  std::atomic<bool> started_ = false;
  std::atomic<bool> released_ = false;
  std::atomic<bool> abandoned_ = false;
};

class OneWorkerOneWaiting : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(pool->Submit(running), Admission::kAccepted);
    ASSERT_EQ(pool->Submit(waiting), Admission::kAccepted);
    running->AwaitStart();
  }

  std::unique_ptr<WorkerPool> pool = std::make_unique<WorkerPool>(1, 1);
  std::shared_ptr<HeldTask> running = std::make_shared<HeldTask>();
  std::shared_ptr<HeldTask> waiting = std::make_shared<HeldTask>();
  std::shared_ptr<HeldTask> late = std::make_shared<HeldTask>();
};

TEST_F(OneWorkerOneWaiting, IsFullUntilTheWaitingTaskIsWithdrawn) {
  EXPECT_EQ(pool->Submit(late), Admission::kQueueFull);
  pool->Withdraw(waiting.get());
  ASSERT_EQ(pool->Submit(late), Admission::kAccepted);
  running->Release();
  late->AwaitStart();
  EXPECT_FALSE(waiting->started());
}

TEST_F(OneWorkerOneWaiting, RunsWhatItAcceptedAfterClosing) {
  pool->Close();
  EXPECT_EQ(pool->Submit(late), Admission::kClosed);
  running->Release();
  waiting->AwaitStart();
  EXPECT_FALSE(waiting->abandoned());
}

TEST_F(OneWorkerOneWaiting, AbandonsBothWhenDestroyed) {
  pool.reset();
  EXPECT_TRUE(running->abandoned());
  EXPECT_TRUE(waiting->abandoned());
  EXPECT_FALSE(waiting->started());
}

}  // namespace
}  // namespace tumble::server
