// Builds and measures the rigs of the tests.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "solver/geometry/placement.h"
#include "tests/support/bake.h"
#include "tests/support/shapes.h"

namespace tumble::test {

inline Scene SceneWithRig(Rig rig, double seconds, std::vector<Body> bodies = {}) {
  Scene scene = WithoutGround(std::move(bodies), seconds);
  rig.id = "rig";
  scene.rigs = {std::move(rig)};
  return scene;
}

// Bone 0 is a root at `from`. Bones 1 to `bones` run on from the same point, each by `step`. Their matrices have no
// rotation, so each ends at `step` in its own space.
inline Rig Strand(int bones, Vec3 from, Vec3 step, std::optional<double> radius = {}) {
  Rig rig = {.bones = {{.id = "0", .matrix = ComposeMatrix(ToVector(from))}}};
  for (int i = 1; i <= bones; ++i) {
    rig.bones.push_back({.id = std::to_string(i),
                         .parent = std::to_string(i - 1),
                         .matrix = ComposeMatrix(ToVector(from + step * (i - 1))),
                         .tip = ToVector(step),
                         .radius = radius});
  }
  return rig;
}

// Keys for each 1/600 s.
inline std::vector<Key> KeysAlong(double seconds, const std::function<Vec3(double)>& path) {
  std::vector<Key> keys;
  for (int i = 0; i <= seconds * 600; ++i) keys.push_back({i / 600.0, ComposeMatrix(ToVector(path(i / 600.0)))});
  return keys;
}

// Has forks, scale, shear and mirrors, keys that change lengths, a rigid bone among the others and one of no length.
inline Rig RandomTree(Random& random) {
  Rig rig = {.gravity_scale = 1, .spring_range = Range{20, 2000}, .damper_range = Range{0, 10}};
  Vec3 position{};
  for (int i = 0; i < 24; ++i) {
    if (i != 2) position = random.InCube(0.3);
    Bone& bone = rig.bones.emplace_back(Bone{.id = std::to_string(i), .rigid = i == 9});
    bone.matrix = Distorted(position, random.Rotation());
    if (i > 0) bone.parent = std::to_string(i < 4 ? i - 1 : (i + 1) * 2 / 3);
    for (int key = 0; key < 6 && i % 7 == 0; ++key) {
      const Vec3 at = random.InCube(0.5);
      bone.keys.push_back({0.213 * key, key == 0 ? bone.matrix : Distorted(at, random.Rotation())});
    }
  }
  return rig;
}

// The largest relative error, over all frames, in the distance from a bone of the first rig to its parent. Each bone's
// id must be its index.
inline double LengthError(Scene scene, const Bake& bake) {
  std::vector<Bone>& bones = scene.rigs[0].bones;
  for (Bone& bone : bones) bone.rigid = true;
  const Bake rigid(scene);
  const int first = static_cast<int>(scene.bodies.size());
  return bake.Max([&](int frame) {
    double error = 0;
    for (int bone = 0; bone < std::ssize(bones); ++bone) {
      if (!bones[bone].parent) continue;
      const auto length_in = [&](const Bake& of) {
        return Length(of.Position(frame, first + bone) - of.Position(frame, first + std::stoi(*bones[bone].parent)));
      };
      error = std::max(error, std::abs(length_in(bake) - length_in(rigid)) / std::max(length_in(rigid), 1e-3));
    }
    return error;
  });
}

}  // namespace tumble::test
