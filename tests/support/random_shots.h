// Small shots of many kinds, drawn at random, for properties that must hold for any scene.
#pragma once

#include <string>

#include "tests/support/scenes.h"

namespace tumble::test {

inline constexpr int kShotKinds = 13;

// Adds one shot to the scene, within about 10 m of `at` on the ground. Its ids begin with `name`. Its fields are
// limited to a layer of that name, or to its surroundings. It is busy for about a second.
void AddRandomShot(int kind, const std::string& name, Vec3 at, Random& random, Scene& scene);

inline int Below(int end, Random& random) { return static_cast<int>(random.Uniform(0, end)); }

}  // namespace tumble::test
