#pragma once

#include <span>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/joint/joints.h"
#include "solver/dynamics/journal.h"
#include "solver/dynamics/step_context.h"
#include "solver/geometry/key_track.h"
#include "solver/geometry/placement.h"

namespace tumble {

class AwakeSet;
class ContactUpdater;
class ImpactSolver;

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
  KeyedBodies(const StepContext& context, Bodies& bodies, BroadPhase& pairs, Joints& joints, Journal& journal,
              std::vector<KeyedBody> keyed)
      : context_(context),
        bodies_(bodies),
        pairs_(pairs),
        joints_(joints),
        journal_(journal),
        keyed_(std::move(keyed)) {}

  std::span<const KeyedBody> all() const { return keyed_; }

  // Makes active the bodies whose release falls in the coming substep. Returns whether there are any.
  bool ReleaseDue(ContactUpdater& updater, AwakeSet& awake_set, ImpactSolver& impacts);

  // Aims at the poses of `time`, the end of the coming substep. Returns the bodies that move.
  std::span<const int> Aim(double time, ContactUpdater& updater);

  // Puts the bodies exactly where they were aimed.
  void Arrive();

 private:
  void CountTwist(int body);

  const StepContext& context_;
  Bodies& bodies_;
  BroadPhase& pairs_;
  Joints& joints_;
  Journal& journal_;
  std::vector<KeyedBody> keyed_;  // In order of body. Includes those already released.
  std::vector<int> moving_;
  std::vector<Pose> targets_;  // Of `moving_`.
};

}  // namespace tumble
