#pragma once

#include <span>

#include "solver/dynamics/contact/contact_updater.h"
#include "solver/dynamics/joint/mechanisms.h"
#include "solver/dynamics/weld/weld_breaker.h"

namespace tumble {

// Changes joints at the start of a substep: as the scene's timeline says, and for the bonds that a Mechanism solves.
//
// Writes the joints. Wakes their bodies, requests their contact updates, and tells the WeldBreaker of their clusters.
class JointSchedule {
 public:
  JointSchedule(const StepContext& context, const Bodies& bodies, Joints& joints, Clusters& clusters,
                AwakeSet& awake_set, ContactUpdater& updater, WeldBreaker& breaker)
      : context_(context),
        bodies_(bodies),
        joints_(joints),
        clusters_(clusters),
        awake_set_(awake_set),
        updater_(updater),
        breaker_(breaker) {}

  // Starts, changes and ends the joints that are due. Returns those that have started.
  std::vector<int> ApplyDue();

  // Parts the bonds that have bent too far. A mechanism knows only one limit for a force and one for a torque, so each
  // other bond gets those that hold for the direction of its last load.
  void UpdateBonds(const Mechanisms& mechanisms);

 private:
  bool Start(const JointEvent& event);
  void Attach(std::span<const int> started);
  void Wake(int joint);

  const StepContext& context_;
  const Bodies& bodies_;
  Joints& joints_;
  Clusters& clusters_;
  AwakeSet& awake_set_;
  ContactUpdater& updater_;
  WeldBreaker& breaker_;
};

}  // namespace tumble
