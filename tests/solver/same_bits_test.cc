#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <cfenv>
#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "tests/support/scenes.h"
#include "tests/support/take.h"

namespace tumble::test {
namespace {

using testing::HasSubstr;

// If this changes, raise SolverRevision() and pin the new checksum to the new number.
std::uint64_t PinnedChecksum() {
  const std::map<int, std::uint64_t> by_revision = {{1, 0xa4130bc416ae48e4}};
  return by_revision.at(SolverRevision());
}

TEST(SameBits, OnAnyNumberOfThreads) {
  for (const int threads : {1, 2, 5})
    EXPECT_EQ(Take(EverythingScene(), threads).Checksum(), PinnedChecksum()) << threads;
}

// Lets Highway see one of this CPU's targets only.
class ForcedTarget {
 public:
  explicit ForcedTarget(std::int64_t target) { hwy::SetSupportedTargetsForTest(target); }
  ForcedTarget(const ForcedTarget&) = delete;
  ForcedTarget& operator=(const ForcedTarget&) = delete;
  ~ForcedTarget() { hwy::SetSupportedTargetsForTest(0); }
};

TEST(SameBits, OnEveryVectorTarget) {
  std::set<std::string> tried;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    const ForcedTarget forced(target);
    ASSERT_STREQ(VectorTarget(), hwy::TargetName(target));
    tried.insert(VectorTarget());
    EXPECT_EQ(Take(EverythingScene(), 2).Checksum(), PinnedChecksum()) << VectorTarget();
  }
  EXPECT_GE(tried.size(), 2);
}

TEST(SameBits, WhateverTheHostsRoundingMode) {
  const Scene scene = EverythingScene();
  std::fesetround(FE_UPWARD);
  const Take take(scene, 2);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(take.Checksum(), PinnedChecksum());
}

std::vector<Matrix> Current(const Simulation& simulation) {
  return {simulation.Matrices().begin(), simulation.Matrices().end()};
}

TEST(Restore, GivesTheBitsOfAnUnbrokenRunFromEveryFrameOnAnyTarget) {
  const Scene scene = EverythingScene();
  const Take unbroken(scene);
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  std::string checkpoint = *Simulation::Create(scene)->Save();
  for (int frame = 1; frame < unbroken.frames(); ++frame) {
    const ForcedTarget forced(targets[frame % targets.size()]);
    Result<Simulation> simulation = Simulation::Restore(scene, checkpoint);
    ASSERT_TRUE(simulation.ok()) << simulation.status().message();
    ASSERT_EQ(simulation->FrameIndex(), frame - 1);
    ASSERT_TRUE(Current(*simulation) == unbroken.Frame(frame - 1)) << frame;
    simulation->SetThreads(1 + frame % 3);
    ASSERT_TRUE(simulation->StepFrame().ok());
    ASSERT_TRUE(Current(*simulation) == unbroken.Frame(frame)) << frame;
    checkpoint = *simulation->Save();
  }
  Result<Simulation> last = Simulation::Restore(scene, checkpoint);
  EXPECT_EQ(last->CheckRest().unsettled, unbroken.rest().unsettled);
  EXPECT_EQ(last->Warnings(), unbroken.warnings());
}

TEST(Restore, RefusesADamagedCheckpointOrAnotherScene) {
  Scene scene = OnGround({Cube({0, 0, 0.5}), Ball({0, 0, 2})}, 1);
  const std::string checkpoint = *Simulation::Create(scene)->Save();
  for (std::size_t i = 0; i < checkpoint.size(); ++i) {
    std::string flipped = checkpoint;
    flipped[i] ^= 1;
    ASSERT_EQ(Simulation::Restore(scene, flipped).status().code(), StatusCode::kBadCheckpoint);
    ASSERT_EQ(Simulation::Restore(scene, checkpoint.substr(0, i)).status().code(), StatusCode::kBadCheckpoint);
  }
  scene.settings.to_time = 9;
  EXPECT_TRUE(Simulation::Restore(scene, checkpoint).ok()) << "a longer bake may carry on";
  scene.bodies[1].friction = 0.4;
  EXPECT_THAT(Simulation::Restore(scene, checkpoint).status().message(), HasSubstr("another scene"));
}

}  // namespace
}  // namespace tumble::test
