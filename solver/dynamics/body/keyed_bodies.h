#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "solver/dynamics/joint/joints.h"
#include "solver/dynamics/journal.h"
#include "solver/geometry/deforming_shape.h"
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
  std::unique_ptr<DeformingShape> deformer;  // Null unless its shape changes.
};

// `all` is in order of body, and must have this one.
inline const KeyedBody& FindKeyed(std::span<const KeyedBody> all, int body) {
  const auto keyed = std::ranges::lower_bound(all, body, {}, &KeyedBody::body);
  TUMBLE_ASSERT(keyed != all.end() && keyed->body == body);
  return *keyed;
}

// Moves the keyed (kinematic) bodies. In each substep, each gets the velocity that reaches its next pose, so that
// contacts and joints see it move. Owns the key tracks. Writes these bodies' motion and state, their joints' twist and
// the journal, and at a release or a return the body's traits, mass and broad-phase role.
class KeyedBodies {
 public:
  KeyedBodies(const StepContext& context, Bodies& bodies, BroadPhase& pairs, Joints& joints, Journal& journal,
              std::vector<KeyedBody> keyed)
      : context_(context),
        bodies_(bodies),
        pairs_(pairs),
        joints_(joints),
        journal_(journal),
        keyed_(std::move(keyed)) {
    TUMBLE_ASSERT(std::ranges::is_sorted(keyed_, {}, &KeyedBody::body));
  }

  std::span<const KeyedBody> all() const { return keyed_; }

  // Makes an active body that is in no cluster keyed again, and moves it to where its keys have it at `time`.
  void ReturnToKeys(const Return& event, double time, ContactUpdater& updater, AwakeSet& awake_set);

  // Lets the bodies whose birth falls in the current substep collide.
  void EmitDue(ContactUpdater& updater);

  // Activates the bodies whose release falls in the current substep. Returns whether there are any.
  bool ReleaseDue(ContactUpdater& updater, AwakeSet& awake_set, ImpactSolver& impacts);

  // Sets the velocities that reach the poses at the end of `substep`, which is a part of `frame`. Returns the bodies
  // that move or deform.
  std::span<const int> SetVelocities(Interval frame, Interval substep, ContactUpdater& updater);

  // Puts the moving bodies this fraction of the way to those poses, for a fine step.
  void MoveTo(double fraction);

  // Puts the moving bodies exactly at those poses. Call at the end of the substep.
  void MoveToTargets();

 private:
  void AccumulateTwist(int body);

  const StepContext& context_;
  Bodies& bodies_;
  BroadPhase& pairs_;
  Joints& joints_;
  Journal& journal_;
  std::vector<KeyedBody> keyed_;  // In order of body. Includes those already released.
  std::vector<int> moving_;
  std::vector<Pose> targets_;               // The pose that each of `moving_` is to reach.
  std::vector<BodyState> starts_;           // Its state at the start of the substep.
  std::vector<DeformingShape*> deforming_;  // The shapes among them that change.
};

}  // namespace tumble
