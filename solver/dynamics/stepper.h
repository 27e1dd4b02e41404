#pragma once

#include <stop_token>
#include <vector>

#include "solver/dynamics/contact_updater.h"
#include "solver/dynamics/forces.h"
#include "solver/dynamics/impacts.h"
#include "solver/dynamics/impulses.h"
#include "solver/dynamics/integrator.h"
#include "solver/dynamics/islands.h"
#include "solver/dynamics/keyed_bodies.h"
#include "solver/dynamics/roster.h"
#include "solver/dynamics/world.h"
#include "solver/dynamics/zoning.h"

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
    roster_.Reset();
    roster_.TakeWoken();
  }

  // Steps from `start_time` to `end_time`.
  Fault StepFrame(double start_time, double end_time, const std::stop_token& stop);

  // The active bodies that the last frame may have moved.
  std::span<const int> Awake() { return roster_.Awake(); }
  std::span<const KeyedBody> Keyed() const { return keyed_.all(); }
  ImpactLog& impact_log() { return impacts_.log(); }

 private:
  Fault Substep(int index, double end_time, const std::stop_token& stop);
  void WakeJoinedTo(int body);
  Fault Look(const std::stop_token& stop);
  Fault LookAtStruck(std::span<const int> bodies, const std::stop_token& stop);
  Fault ResolveImpacts(const std::stop_token& stop);

  World& world_;
  Roster roster_{world_};
  ContactUpdater updater_{world_, roster_};
  Zoning zoning_{world_, roster_};
  Islands islands_{world_, roster_};
  Impacts impacts_{world_};
  Integrator integrator_{world_, roster_};
  KeyedBodies keyed_;
  Forces forces_;
  Impulses impulses_;
};

}  // namespace tumble
