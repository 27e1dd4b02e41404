#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cfenv>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <map>
#include <ostream>
#include <string>
#include <tuple>

#include "tests/support/bake.h"
#include "tests/support/pinned_scenes.h"
#include "tests/support/scenes.h"

namespace tumble::test {
namespace {

using testing::HasSubstr;

struct Pinned {
  const char* name;
  Scene (*scene)();
  std::map<int, std::uint64_t> by_revision;

  std::uint64_t Checksum() const { return by_revision.at(SolverRevision()); }
};

void PrintTo(const Pinned& pinned, std::ostream* out) { *out << pinned.name; }

// If a checksum changes, raise SolverRevision() and pin the new ones to the new number.
class SameBits : public testing::TestWithParam<Pinned> {};
INSTANTIATE_TEST_SUITE_P(, SameBits,
                         testing::Values(Pinned{"Undirected", GravityOnlyScene, {{5, 0xd917344990dbf31b}}},
                                         Pinned{"Intermittent", IntermittentScene, {{5, 0xc3f501edda462963}}},
                                         Pinned{"Directed", ScriptedScene, {{5, 0x08da31c3ec574a5f}}},
                                         Pinned{"Shaped", ShapedScene, {{5, 0x71bb595080c4a2b2}}},
                                         Pinned{"Joined", JoinedScene, {{5, 0x99310a219ef614d3}}},
                                         Pinned{"Welded", WeldedScene, {{5, 0xc90f14ab00d30c90}}},
                                         Pinned{"Destruction", DestructionScene, {{5, 0x7b66aa6d25af92fa}}},
                                         Pinned{"Crowded", CrowdedScene, {{5, 0x698e7a972cda7d49}}},
                                         Pinned{"Debris", DebrisScene, {{5, 0x81c5b6f01baaf170}}},
                                         Pinned{"Notes", NotesScene, {{5, 0xc8480d7a9e3870de}}},
                                         Pinned{"Emitter", EmitterScene, {{5, 0x9138e977e18b0a95}}},
                                         Pinned{"Extreme", ExtremeScene, {{5, 0xe9f3b0a561d06379}}}),
                         testing::PrintToStringParamName());

TEST_P(SameBits, OnAnyNumberOfThreads) {
  for (const int threads : {1, 2, 5}) {
    const std::uint64_t checksum = Bake(GetParam().scene(), threads).Checksum();
    std::printf("%-12s 0x%016" PRIx64 " on %s, threads: %d\n", GetParam().name, checksum, VectorTarget(), threads);
    EXPECT_EQ(checksum, GetParam().Checksum()) << threads;
  }
}

// Restricts Highway to one of this CPU's vector targets while it lives.
class ForcedTarget {
 public:
  explicit ForcedTarget(std::int64_t target) { hwy::SetSupportedTargetsForTest(target); }
  ForcedTarget(const ForcedTarget&) = delete;
  ForcedTarget& operator=(const ForcedTarget&) = delete;
  ~ForcedTarget() { hwy::SetSupportedTargetsForTest(0); }
};

TEST_P(SameBits, OnEveryVectorTarget) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    const ForcedTarget forced(target);
    ASSERT_STREQ(VectorTarget(), hwy::TargetName(target));
    EXPECT_EQ(Bake(GetParam().scene(), 2).Checksum(), GetParam().Checksum()) << VectorTarget();
  }
#ifdef __x86_64__
  EXPECT_GE(hwy::SupportedAndGeneratedTargets().size(), 2);
#endif
}

TEST_P(SameBits, WhateverTheHostsRoundingMode) {
  const Scene scene = GetParam().scene();
  std::fesetround(FE_UPWARD);
  const Bake bake(scene, 2);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(bake.Checksum(), GetParam().Checksum());
}

std::vector<Matrix> Current(const Simulation& simulation) {
  return {simulation.Matrices().begin(), simulation.Matrices().end()};
}

bool AreSame(const ImpactEvent& x, const ImpactEvent& y) {
  return std::tie(x.time, x.a, x.b, x.point, x.impulse, x.speed) ==
         std::tie(y.time, y.a, y.b, y.point, y.impulse, y.speed);
}

// Also checks that the velocities, impacts and report are the same, and that recording them changes no bits.
TEST_P(SameBits, AfterARestoreAtEveryFrameOnAnyTarget) {
  Scene scene = GetParam().scene();
  scene.settings.record = {.velocities = true, .impacts = true};
  const Bake unbroken(scene);
  EXPECT_EQ(unbroken.Checksum(), GetParam().Checksum());
  std::vector<ImpactEvent> impacts;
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
    ASSERT_TRUE(
        std::ranges::equal(simulation->Velocities(), unbroken.VelocitiesAt(frame),
                           [](const auto& a, const auto& b) { return a.linear == b.linear && a.angular == b.angular; }))
        << frame;
    impacts.insert(impacts.end(), simulation->Impacts().begin(), simulation->Impacts().end());
    checkpoint = *simulation->Save();
  }
  EXPECT_TRUE(std::ranges::equal(impacts, unbroken.impacts(), AreSame));
  EXPECT_FALSE(impacts.empty());
  Result<Simulation> last = Simulation::Restore(scene, checkpoint);
  EXPECT_EQ(last->CheckRest().unsettled, unbroken.rest().unsettled);
  const auto same = [](const Break& a, const Break& b) { return a.joint == b.joint && a.time == b.time; };
  EXPECT_TRUE(std::ranges::equal(last->Breaks(), unbroken.breaks(), same));
  const auto can_break = [](const Joint& joint) { return joint.break_force || joint.break_torque; };
  EXPECT_EQ(unbroken.breaks().empty(), scene.glue.empty() && std::ranges::none_of(scene.joints, can_break));
  EXPECT_EQ(last->Warnings(), unbroken.warnings());
  EXPECT_EQ(NumbersOf(last->MakeReport()), NumbersOf(unbroken.report()));
}

TEST_P(SameBits, InACheckpointFromAnyNumberOfThreads) {
  const auto checkpoint_on = [](int threads) {
    Result<Simulation> simulation = Simulation::Create(GetParam().scene());
    simulation->SetThreads(threads);
    for (int frame = 0; frame < 25; ++frame) EXPECT_TRUE(simulation->StepFrame().ok());
    return *simulation->Save();
  };
  EXPECT_TRUE(checkpoint_on(1) == checkpoint_on(4));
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
  EXPECT_TRUE(Simulation::Restore(scene, checkpoint).ok()) << "a longer bake may resume from it";
  std::vector<Scene> others(9, scene);
  others[0].bodies[1].friction = 0.4;
  others[1].bodies[1].collides_with = {"set"};
  others[2].forces = {{.torque = Vector{0, 0, 1}}};
  others[3].impulses = {{.body = "b0", .impulse = Vector{0, 0, 1}}};
  others[4].fields = {{.radial = Radial{.strength = 1}}};
  others[5].shapes["spare"] = Sphere{1};
  others[6].joints = {{.id = "pin", .a = "b0"}};
  others[7].rigs = {{.id = "rig", .bones = {{.id = "root"}}}};
  others[8].glue = {{.bodies = {"b0"}, .strength = 1, .ground = true}};
  for (const Scene& other : others) {
    EXPECT_THAT(Simulation::Restore(other, checkpoint).status().message(), HasSubstr("another scene"));
  }
}

}  // namespace
}  // namespace tumble::test
