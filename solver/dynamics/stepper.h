#pragma once

#include <functional>
#include <stop_token>
#include <vector>

#include "solver/dynamics/balance.h"
#include "solver/dynamics/body/keyed_bodies.h"
#include "solver/dynamics/contact/contact_updater.h"
#include "solver/dynamics/force/forces.h"
#include "solver/dynamics/impact/impact_solver.h"
#include "solver/dynamics/integrator.h"
#include "solver/dynamics/island/islands.h"
#include "solver/dynamics/island/partitioner.h"
#include "solver/dynamics/pass_through.h"
#include "solver/dynamics/weld/joint_schedule.h"
#include "solver/dynamics/weld/welder.h"
#include "solver/dynamics/world.h"

namespace tumble {

// What a scene does to its bodies over time.
struct Script {
  std::vector<KeyedBody> keyed;
  std::vector<Influence> influences;
  std::vector<TimedImpulse> impulses;
  std::vector<TimedTarget> targets;
  std::vector<GravityKey> gravity_keys;
};

// Owns the stages, and runs them in order: start reading at Substep(). The stages hold only what can be derived again
// from the World and the Script, so a checkpoint leaves them out. After a Fault, the world must not be stepped again.
//
// A stage that runs again for one island's sake, as for its fine steps or its split, must leave all other islands as
// they are. Otherwise bodies that never meet would change each other's bits.
class Stepper {
 public:
  Stepper(World& world, Script script);

  // Builds the first contacts. Any overlap among them is removed later, by Depenetrate().
  Fault Start(const std::stop_token& stop);

  // Call after Start(). Returns the bonds that will fail under their own weight.
  std::vector<WeldBreaker::WeakBond> CheckOwnWeight() { return breaker_.CheckOwnWeight(); }

  // Call after reading a checkpoint into the world, before the first StepFrame().
  void Resume() {
    awake_set_.Reset();
    awake_set_.TakeWoken();
    mechanisms_.Invalidate();
    ListMoved();
  }

  // Advances the world by one frame. The times are the scene's, in seconds. It calls `between` between any two
  // substeps.
  Fault StepFrame(double start_time, double end_time, const std::function<void()>& between,
                  const std::stop_token& stop);

  std::span<const int> Awake() { return awake_set_.Awake(); }

  // The scene's simulated bodies that the last frame may have moved, in ascending order. Their state is up to date.
  std::span<const int> Moved() { return clusters_.capacity() > 0 ? moved_ : Awake(); }
  std::span<const KeyedBody> Keyed() const { return keyed_.all(); }
  std::span<const TimedTarget> Targets() const { return steering_.targets(); }
  ImpactLog& impact_log() { return impacts_.log(); }

 private:
  Fault Substep(int index, Interval frame, Interval substep, const std::stop_token& stop);
  void UpdateJoints(bool tick);
  void ReturnDue(double time);
  bool ReleaseDue();
  Fault ApplyImpulses(const std::stop_token& stop);
  void ChargeFractures();
  Fault BeginSteps(int min_rate, std::span<const int> keyed, const std::stop_token& stop);
  Fault StepIslands(std::span<const int> keyed, const std::stop_token& stop);
  bool CatchUp();
  int& ClockOf(int rate) { return clocks_[std::countr_zero(static_cast<unsigned>(rate))]; }
  void ListMoved();
  void WakeJoinedTo(int body);
  void UpdateMechanisms();
  void SplitClusters();
  Fault SplitAndUpdateContacts(const std::stop_token& stop);
  void UpdateMembers();
  Fault UpdateContacts(const std::stop_token& stop);
  Fault UpdateContactsOfStruck(std::span<const int> bodies, const std::stop_token& stop);
  Fault ResolveImpacts(int rate, const std::stop_token& stop);

  World& world_;
  StepContext& context_ = world_.context;
  Bodies& bodies_ = world_.bodies;
  ContactStore& contacts_ = world_.contacts;
  Joints& joints_ = world_.joints;
  Clusters& clusters_ = world_.clusters;

  AwakeSet awake_set_{context_, bodies_, contacts_, joints_, world_.journal};
  Mechanisms mechanisms_{context_, bodies_, joints_, contacts_};
  ContactUpdater updater_;
  Partitioner partitioner_{context_, bodies_, contacts_, awake_set_};
  Islands islands_{context_, bodies_, contacts_, joints_, awake_set_};
  Welder welder_{context_, bodies_, world_.pairs, contacts_, joints_, clusters_, world_.journal, awake_set_, updater_};
  WeldBreaker breaker_{context_, bodies_, world_.pairs, contacts_, joints_, clusters_};
  JointSchedule schedule_{context_, bodies_, joints_, clusters_, awake_set_, updater_, breaker_};
  ImpactSolver impacts_{context_, bodies_, world_.pairs, contacts_, mechanisms_, clusters_, breaker_};
  Balance balance_{context_, bodies_, contacts_, mechanisms_};
  Integrator integrator_{context_, bodies_, world_.pairs, contacts_, joints_, mechanisms_, awake_set_};
  PassThroughWatch watch_{context_, bodies_, world_.pairs, joints_, clusters_, world_.journal};
  KeyedBodies keyed_;
  Forces forces_;
  Steering steering_;
  // For each rate, how far into the substep its bodies are, in the finest possible steps.
  std::array<int, std::bit_width(unsigned{kMaxRate})> clocks_{};
  std::vector<int> conveyors_;
  std::vector<int> moved_;
  std::vector<int> pieces_;  // What the last SplitClusters() left, in ascending order.
};

// Asserts that the contacts, pairs, colours, joints and awake set agree with each other. Call between substeps.
void ValidateWorld(const World& world, const AwakeSet& awake_set);

}  // namespace tumble
