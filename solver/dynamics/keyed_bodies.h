#pragma once

#include <span>
#include <vector>

#include "solver/dynamics/contact_updater.h"
#include "solver/dynamics/world.h"
#include "solver/geometry/key_track.h"
#include "solver/geometry/placement.h"

namespace tumble {

struct KeyedBody {
  int body;
  KeyTrack track;
  Fitting fitting;
};

// Drives keyed bodies: for each substep, gives them the velocity that reaches their next pose.
class KeyedBodies {
 public:
  KeyedBodies(World& world, std::vector<KeyedBody> keyed) : world_(world), keyed_(std::move(keyed)) {}

  std::span<const KeyedBody> all() const { return keyed_; }

  // Aims at the poses of `time`, the end of the coming substep. Returns the bodies that move.
  std::span<const int> Aim(double time, ContactUpdater& updater);

  // Puts the bodies exactly where they were aimed.
  void Arrive();

 private:
  World& world_;
  std::vector<KeyedBody> keyed_;
  std::vector<int> moving_;
  std::vector<Pose> targets_;  // Of `moving_`.
};

}  // namespace tumble
