// Adds keys between the samples of a bake, so that it plays correctly while a camera's shutter is open.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "client/io/common/baked_masses.h"
#include "client/io/common/tracks.h"

namespace tumble::client {

// What a node's keys are relative to, as the file will play it.
struct ParentSpace {
  std::function<Affine(double sample)> at;  // Null for the world.
  std::vector<double> keys;                 // Where its speed may jump, in samples and in order.
  bool moves = false;
};

// Rebuilds each body's motion between the samples: its keys if it follows any, or else its Flight. Where a player's
// straight line and shortest arc would stray from that, it adds keys. Bones get none.
class KeyFitter {
 public:
  // `scene` must need no expansion. Both must outlive this.
  KeyFitter(const Scene& scene, const Recording& recording);

  // Returns a key at each sample, and those that are needed between them, in world space.
  Path Fit(int body) { return Fit(body, recording_.PathOf(body), {}); }

  // The same relative to a parent. `local` has the body's placement there at each sample.
  Path Fit(int body, std::span<const Affine> local, const ParentSpace& parent);

  BakedMasses& masses() { return masses_; }

 private:
  class BodyMotion;

  const Scene& scene_;
  const Recording& recording_;
  BakedMasses masses_;
};

}  // namespace tumble::client
