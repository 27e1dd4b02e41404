#pragma once

#include <stop_token>
#include <vector>

#include "solver/dynamics/body/keyed_bodies.h"
#include "solver/dynamics/contact/contact_updater.h"
#include "solver/dynamics/force/forces.h"
#include "solver/dynamics/force/impulses.h"
#include "solver/dynamics/impact/impact_solver.h"
#include "solver/dynamics/integrator.h"
#include "solver/dynamics/island/awake_set.h"
#include "solver/dynamics/island/islands.h"
#include "solver/dynamics/island/partitioner.h"
#include "solver/dynamics/world.h"

namespace tumble {

// What a scene does to its bodies over time.
struct Script {
  std::vector<KeyedBody> keyed;
  std::vector<Influence> influences;
  std::vector<TimedImpulse> impulses;
};

// Runs the stages of a frame in order. Holds only what can be derived from the world again.
class Stepper {
 public:
  Stepper(World& world, Script script);

  // Finds the first contacts. Overlap among them is forgiven, to be parted gently.
  Fault Start(const std::stop_token& stop);

  // Call after the world's state was replaced, which must be before the first step.
  void Resume() {
    awake_set_.Reset();
    awake_set_.TakeWoken();
  }

  // Steps from `start_time` to `end_time`.
  Fault StepFrame(double start_time, double end_time, const std::stop_token& stop);

  // The active bodies that the last frame may have moved.
  std::span<const int> Awake() { return awake_set_.Awake(); }
  std::span<const KeyedBody> Keyed() const { return keyed_.all(); }
  ImpactLog& impact_log() { return impacts_.log(); }

 private:
  Fault Substep(int index, double end_time, const std::stop_token& stop);
  void WakeJoinedTo(int body);
  Fault UpdateContacts(const std::stop_token& stop);
  Fault UpdateContactsOfStruck(std::span<const int> bodies, const std::stop_token& stop);
  Fault ResolveImpacts(const std::stop_token& stop);

  // The parts of the world.
  StepContext& context_;
  Bodies& bodies_;
  BroadPhase& pairs_;
  ContactStore& contacts_;
  Joints& joints_;
  Journal& journal_;

  // The stages.
  AwakeSet awake_set_{context_, bodies_, contacts_, joints_, journal_};
  ContactUpdater updater_;
  Partitioner partitioner_{context_, bodies_, contacts_, awake_set_};
  Islands islands_{context_, bodies_, contacts_, joints_, awake_set_};
  ImpactSolver impacts_{context_, bodies_, pairs_, contacts_};
  Integrator integrator_{context_, bodies_, pairs_, contacts_, joints_, awake_set_};
  KeyedBodies keyed_;
  Forces forces_;
  Impulses impulses_;
};

}  // namespace tumble
