// A body's bits depend only on the bodies that it meets, and on the settings.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "tests/support/bake.h"
#include "tests/support/pinned_scenes.h"
#include "tests/support/property.h"
#include "tests/support/random_shots.h"

namespace tumble::test {
namespace {

// Spreads the items of `more` through `list`, and keeps the order of each.
template <class Item>
void Interleave(const std::vector<Item>& more, Random& random, std::vector<Item>& list) {
  int place = 0;
  for (std::size_t i = 0; i < more.size(); ++i) {
    const int room = static_cast<int>(list.size()) - place;
    place += std::min(room, Below(2 + 2 * room / static_cast<int>(more.size() - i), random));
    list.insert(list.begin() + place++, more[i]);
  }
}

Scene WithStrangers(Scene scene, Random& random) {
  for (int count = 2 + Below(3, random); count > 0; --count) {
    Scene other;
    AddRandomShot(Below(kShotKinds, random), "stranger" + std::to_string(count),
                  {-150.0 * count, 200 + random.Uniform(0, 50), 0}, random, other);
    // A body without layers is on all of them, and would feel these.
    std::erase_if(other.fields, [](const tumble::Field& field) { return !field.layers.empty(); });
    Interleave(other.bodies, random, scene.bodies);
    Interleave(other.forces, random, scene.forces);
    Interleave(other.impulses, random, scene.impulses);
    Interleave(other.fields, random, scene.fields);
    Interleave(other.joints, random, scene.joints);
    Interleave(other.rigs, random, scene.rigs);
    Interleave(other.glue, random, scene.glue);
    Interleave(other.weaken, random, scene.weaken);
    Interleave(other.targets, random, scene.targets);
  }
  return scene;
}

// Names the first body of `alone` that moves in another way among strangers, or returns "".
std::string FindChanged(const Scene& alone, Random& random) {
  const Scene crowded = WithStrangers(alone, random);
  std::map<std::string, std::size_t> places;
  for (const std::string& id : OutputIds(crowded)) places.emplace(id, places.size());
  const std::vector<std::string> ids = OutputIds(alone);
  const Bake expected(alone);
  const Bake actual(crowded);
  for (int frame = 0; frame < expected.frames(); ++frame) {
    for (std::size_t body = 0; body < ids.size(); ++body) {
      if (expected.Frame(frame)[body] != actual.Frame(frame)[places.at(ids[body])])
        return ids[body] + " in frame " + std::to_string(frame);
    }
  }
  return "";
}

RC_GTEST_PROP(Property, StrangersChangeNoBits, ()) {
  Random random(*rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>())));
  Scene scene = {.settings = {.to_time = 1.2, .freeze = {.frames = 3}, .seed = Below(2, random)}};
  const int kind = Below(kShotKinds, random);
  AddRandomShot(kind, "kind" + std::to_string(kind), {}, random, scene);
  if (Below(4, random) == 0) scene.forces.push_back({.force = Vector{0.3, 0.1, 0}, .start = 0.7});
  RC_ASSERT(FindChanged(scene, random) == "");
}

TEST(Strangers, ChangeNoBitsOfThePinnedScenes) {
  Random random(1);
  for (const auto make : {GravityOnlyScene, IntermittentScene, ScriptedScene, ShapedScene, JoinedScene, WeldedScene,
                          DestructionScene, ExtremeScene, DebrisScene})
    EXPECT_EQ(FindChanged(make(), random), "");
}

TEST(Strangers, ThatPassCloseByChangeNoBits) {
  Random random(2);
  Scene scene = Freezing(OnGround(Tower(8, 0.2, random), 2));
  const Bake alone(scene);
  scene.bodies.push_back(Ball({-3, 0.35, 1.2}, 0.1).Moving({15, 0, 0}).With(&Body::id, "near"));
  const Bake passed(scene);
  EXPECT_TRUE(std::equal(alone.Frame(-1).begin(), alone.Frame(-1).end(), passed.Frame(-1).begin()));
}

}  // namespace
}  // namespace tumble::test
