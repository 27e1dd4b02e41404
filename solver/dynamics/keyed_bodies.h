#pragma once

#include <span>
#include <vector>

#include "solver/dynamics/contact_updater.h"
#include "solver/dynamics/impacts.h"
#include "solver/dynamics/world.h"
#include "solver/geometry/key_track.h"
#include "solver/geometry/placement.h"

namespace tumble {

struct KeyedBody {
  int body;
  KeyTrack track;
  Fitting fitting;
  // For a body with a Release: its pose at that moment, and the velocity that it leaves with.
  Pose last_pose{};
  Velocity last_velocity{};
};

// Drives keyed bodies: for each substep, gives them the velocity that reaches their next pose.
class KeyedBodies {
 public:
  KeyedBodies(World& world, std::vector<KeyedBody> keyed) : world_(world), keyed_(std::move(keyed)) {}

  std::span<const KeyedBody> all() const { return keyed_; }

  // Makes active the bodies whose release falls in the coming substep. Returns whether there are any.
  bool HandOver(ContactUpdater& updater, Roster& roster, Impacts& impacts);

  // Aims at the poses of `time`, the end of the coming substep. Returns the bodies that move.
  std::span<const int> Aim(double time, ContactUpdater& updater);

  // Puts the bodies exactly where they were aimed.
  void Arrive();

 private:
  void CountTwist(int body);

  World& world_;
  std::vector<KeyedBody> keyed_;  // In order of body. Includes those already released.
  std::vector<int> moving_;
  std::vector<Pose> targets_;  // Of `moving_`.
};

}  // namespace tumble
