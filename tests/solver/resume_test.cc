// A checkpoint of one scene restores another that differs only later, with the bits of a fresh bake.
#include <gtest/gtest.h>

#include <map>

#include "solver/geometry/placement.h"
#include "tests/support/bake.h"
#include "tests/support/property.h"
#include "tests/support/random_shots.h"
#include "tumble/simulation.h"

namespace tumble::test {
namespace {

// The last sample up to which EncodeHistory() gives the same for both scenes, or -1.
int LastSharedSample(const Scene& a, const Scene& b) {
  const auto history_of = [](const Scene& scene) {
    std::map<int, std::string> history;
    EncodeHistory(*Expand(scene), [&](int sample, std::string_view bytes) { history[sample] += bytes; });
    history[SampleCount(scene.settings)] += "end";
    return history;
  };
  const std::map<int, std::string> first = history_of(a);
  const std::map<int, std::string> second = history_of(b);
  const auto [in_first, in_second] = std::ranges::mismatch(first, second);
  if (in_first == first.end()) return SampleCount(a.settings) - 1;
  return std::min({in_first->first, in_second->first, SampleCount(a.settings), SampleCount(b.settings)}) - 1;
}

// Changes the scene from `time` on, or a little later.
void EditFrom(double time, Random& random, Scene& scene) {
  std::vector<std::string> active;
  for (const Body& body : scene.bodies) {
    if (body.kind == Kind::kActive) active.push_back(body.id);
  }
  const std::string id = active[Below(static_cast<int>(active.size()), random)];
  const auto add_key = [&](std::vector<Key>& keys) {
    if (keys.empty() || keys.back().time >= time) return;
    keys.push_back({time, keys.back().matrix});
    keys.push_back({time + 0.2, keys.back().matrix});
    keys.back().matrix[13] += 0.4;
  };
  switch (Below(9, random)) {
    case 0:
      scene.impulses.insert(scene.impulses.begin(), {.body = id, .time = time, .impulse = ToVector(random.InCube(5))});
      break;
    case 1:
      scene.forces.insert(
          scene.forces.begin(),
          {.acceleration = ToVector(random.InCube(9)), .start = time, .duration = random.Uniform(0, 0.2)});
      break;
    case 2:
      scene.fields.push_back({.start = time, .turbulence = Turbulence{.strength = 20}});
      scene.fields.push_back({.wind = Wind{.velocity = {9, 0, 0}, .air_density = 1.2}, .start = time});
      break;
    case 3:
      for (Body& body : scene.bodies) add_key(body.keys);
      for (Rig& rig : scene.rigs) add_key(rig.bones[0].keys);
      break;
    case 4:
      for (Body& body : scene.bodies) {
        if (body.release_time > time && body.animated.empty()) body.release_time = time;
        if (!body.animated.empty() && body.animated[0].start > time) body.animated[0].start += 0.1;
      }
      break;
    case 5:
      scene.weaken.insert(scene.weaken.begin(), {.start = time, .factor = 0.1 * Below(2, random), .bodies = {"*"}});
      break;
    case 6:
      std::erase_if(scene.targets, [&](const Target& target) { return target.start > time; });
      if (scene.targets.empty())
        scene.targets.push_back({.body = id, .start = time, .time = time + 0.3, .position = {0, 1, 1}});
      break;
    case 7: {
      const int frame = static_cast<int>(time * 30) + 1;
      scene.settings.retime = {{frame, frame / 30.0}, {frame + 9, frame / 30.0 + random.Uniform(0, 0.5)}};
      break;
    }
    default:
      scene.settings.to_time += 0.3;
  }
}

RC_GTEST_PROP(Property, AResumedBakeEqualsAFreshOneAfterAnyLaterEdit, ()) {
  Random random(*rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>())));
  Scene before = {
      .settings = {
          .to_time = 1, .freeze = {.frames = 3}, .record = {.impacts = true}, .samples = 1 + 2 * Below(2, random)}};
  for (const int shot : {0, 1})
    AddRandomShot(Below(kShotKinds, random), "shot" + std::to_string(shot), {20.0 * shot, 0, 0}, random, before);
  Scene after = before;
  const double time = Below(2, random) == 0 ? (3 + Below(25, random)) / 30.0 : random.Uniform(0.1, 0.9);
  for (int edits = 1 + Below(2, random); edits > 0; --edits) EditFrom(time, random, after);
  const int shared = LastSharedSample(before, after);
  RC_ASSERT(SampleTime(before.settings, shared) >= time - 2.0 / 30);

  const int saved_at = shared - Below(std::min(shared, 3), random);
  Result<Simulation> old = Simulation::Create(before);
  Result<Simulation> fresh = Simulation::Create(after);
  RC_ASSERT(fresh.status().message() == "");
  while (old->FrameIndex() < saved_at) {
    RC_ASSERT(old->StepFrame().ok() && fresh->StepFrame().ok());
    RC_ASSERT(std::ranges::equal(old->Matrices(), fresh->Matrices()));
  }
  Result<Simulation> resumed = Simulation::Restore(after, *old->Save());
  RC_ASSERT(resumed.status().message() == "");
  while (!fresh->Done()) {
    RC_ASSERT(resumed->StepFrame().ok() && fresh->StepFrame().ok());
    RC_ASSERT(std::ranges::equal(resumed->Matrices(), fresh->Matrices()));
    RC_ASSERT(
        std::ranges::equal(resumed->Impacts(), fresh->Impacts(), {}, &ImpactEvent::impulse, &ImpactEvent::impulse));
    RC_ASSERT(std::ranges::equal(resumed->Velocities(), fresh->Velocities(), {}, &BodyVelocity::linear,
                                 &BodyVelocity::linear));
  }
  RC_ASSERT(resumed->Done());
  RC_ASSERT(std::ranges::equal(resumed->Breaks(), fresh->Breaks(), {}, &Break::position, &Break::position));
  RC_ASSERT(NumbersOf(resumed->MakeReport()) == NumbersOf(fresh->MakeReport()));
}

TEST(History, SharesTheOldLastFrameWhenKeysGoOnFromIt) {
  const Scene before = OnGround({Ball({}).KeyAt(0, {0, 0, 1}).KeyAt(1, {1, 0, 1})}, 1);
  const Scene after = OnGround({Ball({}).KeyAt(0, {0, 0, 1}).KeyAt(1, {1, 0, 1}).KeyAt(2, {1, 1, 1})}, 2);
  EXPECT_EQ(LastSharedSample(before, after), 30);
}

TEST(History, TellsAKeyThatChangesTheVelocityShownJustAfterTheLastOne) {
  const Scene before = OnGround({Ball({}).KeyAt(0, {0, 0, 1}).KeyAt(0.333, {1, 0, 1})}, 1);
  const Scene after = OnGround({Ball({}).KeyAt(0, {0, 0, 1}).KeyAt(0.333, {1, 0, 1}).KeyAt(1, {1, 0, 1})}, 1);
  EXPECT_EQ(LastSharedSample(before, after), 9);
}

TEST(History, TellsASteadyFieldFromOneThatIsKeyedLater) {
  Scene before = OnGround({Ball({})}, 1);
  before.fields = {{.keys = {{.time = 0.5}}, .uniform = Vector{1, 0, 0}}};
  Scene after = before;
  after.fields[0].keys.push_back({.time = 0.9, .factor = 2});
  EXPECT_EQ(LastSharedSample(before, after), -1);
}

TEST(EncodeScene, TellsAMassOfOneKilogramFromAMaterialsOwn) {
  const auto bytes_of = [](const Scene& scene) {
    std::string all;
    EncodeScene(scene, [&](std::string_view bytes) { all += bytes; });
    return all;
  };
  Scene glued = OnGround({Cube({})}, 1);
  glued.glue = {{.bodies = {"b0"}, .material = Preset::kWood}};
  for (Scene scene : {glued, OnGround({Cube({}).With(&Body::material, Preset::kWood)}, 1)}) {
    const std::string by_material = bytes_of(scene);
    scene.bodies[0].mass = 1;
    EXPECT_NE(bytes_of(scene), by_material);
  }
}

TEST(Restore, RefusesACheckpointFromAfterTheEdit) {
  Scene scene = OnGround({Ball({0, 0, 9})}, 1);
  Result<Simulation> simulation = Simulation::Create(scene);
  for (int frame = 0; frame < 15; ++frame) ASSERT_TRUE(simulation->StepFrame().ok());
  scene.impulses = {{.body = "b0", .time = 0.49, .impulse = Vector{1, 0, 0}}};
  EXPECT_EQ(Simulation::Restore(scene, *simulation->Save()).status().code(), StatusCode::kBadCheckpoint);
  scene.impulses[0].time = 0.51;
  EXPECT_TRUE(Simulation::Restore(scene, *simulation->Save()).ok());
}

}  // namespace
}  // namespace tumble::test
