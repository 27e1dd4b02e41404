#include "server/jobs/fair_share.h"

#include <gmock/gmock.h>

#include "server/admission/limits.h"

namespace tumble::server {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Optional;

constexpr Capacity kNoWorker = {0, 1000};

Bake Queued(const std::string& account, int job, int priority = 0, int memory = 1) {
  Bake bake;
  bake.account = account;
  bake.demand = {.jobs = 1, .live_jobs = 1, .priority = priority, .first_job = job};
  bake.memory_needed = memory;
  bake.phase = Phase::kQueued;
  return bake;
}

Bake Running(const std::string& account, int job, int priority = 0, int memory = 1) {
  Bake bake = Queued(account, job, priority, memory);
  bake.phase = Phase::kRunning;
  return bake;
}

Load LoadOf(const std::vector<Bake>& running) {
  Load load;
  for (const Bake& bake : running) load.accounts[bake.account].Add(Totals::Of(bake));
  return load;
}

std::optional<std::vector<int>> Preempts(const Bake& head, const std::vector<Bake>& running,
                                         Capacity free = kNoWorker) {
  return ChooseToPreempt(head, free, running, LoadOf(running));
}

TEST(FairShare, FewestWorkersComeFirstThenPriorityThenTheLongestWait) {
  Load load = LoadOf({Running("busy", 1)});
  load.accounts["served"].claimed_at = 5;
  std::vector heads = {Queued("busy", 2, 9), Queued("served", 3), Queued("waited", 4), Queued("urgent", 5, 1)};
  SortByTurn(heads, load);
  std::vector<std::string> order(heads.size());
  std::ranges::transform(heads, order.begin(), &Bake::account);
  EXPECT_THAT(order, ElementsAre("urgent", "waited", "served", "busy"));
}

TEST(FairShare, NoPriorityKeepsAllWorkers) {
  EXPECT_THAT(Preempts(Queued("b", 3, -9), {Running("a", 1, 9), Running("a", 2, 9)}), Optional(ElementsAre(1)));
  EXPECT_EQ(Preempts(Queued("a", 2, 9), {Running("a", 1, 9), Running("b", 3, -9)}), std::nullopt);
}

TEST(FairShare, AgeCountsOnlyForMemoryAndAfterALostServer) {
  const std::vector running = {Running("a", 2, 0, 600)};
  Bake head = Queued("a", 1, 0, 500);
  EXPECT_EQ(Preempts(head, running), std::nullopt);
  EXPECT_THAT(Preempts(head, running, {1, 400}), Optional(ElementsAre(0)));
  EXPECT_THAT(Preempts(head, running, {1, 500}), Optional(IsEmpty()));
  head.crashes = 1;
  EXPECT_THAT(Preempts(head, running), Optional(ElementsAre(0)));
  head.suspect = true;
  EXPECT_EQ(Preempts(head, running), std::nullopt);
}

// Otherwise two bakes would take a worker from each other for ever.
TEST(FairShare, APreemptedBakeNeverPreemptsInTurn) {
  for (int pattern = 0; pattern < 6 * 6 * 6 * 6; ++pattern) {
    std::vector<Bake> running;
    for (int job = 0, rest = pattern; job < 4; ++job, rest /= 6) {
      running.push_back(Running(std::to_string(rest % 3), job, rest % 6 / 3));
    }
    Bake head = running.back();
    running.pop_back();
    head.phase = Phase::kQueued;
    const std::optional<std::vector<int>> chosen = Preempts(head, running);
    if (!chosen) continue;
    std::swap(head, running[chosen->at(0)]);
    std::swap(head.phase, running[chosen->at(0)].phase);
    EXPECT_EQ(Preempts(head, running), std::nullopt) << pattern;
  }
}

TEST(FairShare, EachOwnerLeavesSomeOfALimit) {
  const Limits limits;
  EXPECT_EQ(limits.ShareOf(1000, 0, "a"), 800);
  EXPECT_EQ(limits.ShareOf(1000, 800, "b"), 160);
  EXPECT_EQ(limits.ShareOf(1000, 1200, "c"), 1);
  EXPECT_EQ(limits.ShareOf(1000, 0, ""), 1000);
  EXPECT_EQ(limits.ShareOf(INT64_MAX, 5, "a"), INT64_MAX);
}

}  // namespace
}  // namespace tumble::server
