#include "server/jobs/checkpoint_plan.h"

#include <gtest/gtest.h>

namespace tumble::server {
namespace {

// A candidate of 100 bytes at each place of a bake of 1,000 frames, whose log grows evenly.
KeptCheckpoints EvenCandidates(const std::vector<int>& events = {}) {
  KeptCheckpoints candidates;
  for (const CheckpointPlace& place : PlanCheckpoints({.fps = 1, .to_time = 999}, events)) {
    candidates.push_back({place.sample, place.sample, place.sample + 1, "", 100});
  }
  return candidates;
}

int LatestBefore(const KeptCheckpoints& list, int sample) {
  int latest = 0;
  for (const KeptCheckpoint& kept : list) latest = kept.sample < sample ? kept.sample : latest;
  return latest;
}

TEST(CheckpointPlan, ServesALateEditAtAnyBudgetThatHoldsOneCheckpoint) {
  for (int budget = 0; budget < 2000; budget += 50) {
    const KeptCheckpoints chosen = ChooseCheckpoints(EvenCandidates(), {999, 1000, budget});
    EXPECT_EQ(TotalBytes(chosen), std::min(budget / 100 * 100, 1600));
    EXPECT_EQ(LatestBefore(chosen, 900) > 850, budget >= 100) << budget;
    EXPECT_EQ(LatestBefore(chosen, 1000) == 999, budget >= 200) << budget;
  }
}

TEST(CheckpointPlan, PrefersTheFrameBeforeAnEvent) {
  const std::vector<int> events = FindEvents({.fps = 1, .to_time = 999}, {{0, "a"}, {701, "b"}, {703, "c"}});
  EXPECT_EQ(events, std::vector{700});
  EXPECT_EQ(LatestBefore(ChooseCheckpoints(EvenCandidates(events), {999, 1000, 200, events}), 701), 700);
}

TEST(CheckpointPlan, KeepsADeltaOnlyWithItsBase) {
  const KeptCheckpoints candidates = {{100, 100, 900, "", 500}, {800, 100, 950, "", 10}, {900, 200, 990, "", 10}};
  EXPECT_TRUE(ChooseCheckpoints(candidates, {999, 1000, 499}).empty());
  EXPECT_EQ(ChooseCheckpoints(candidates, {999, 1000, 999}), KeptCheckpoints(candidates.begin(), candidates.end() - 1));
}

}  // namespace
}  // namespace tumble::server
