#pragma once

#include <span>

#include <vector>

#include "solver/dynamics/force/influence.h"
#include "solver/dynamics/impact/impact_solver.h"
#include "solver/dynamics/island/awake_set.h"

namespace tumble {

// Applies the scene's forces, fields and impulses, and the bodies' own gravity, damping and speed limits. For each
// awake body it averages the loads over the substep, and solves for the UnconstrainedMotion that the Integrator uses.
//
// Owns the influences and the impulses. Reads the bodies' motion and properties. Writes Bodies::unconstrained and the
// journal, and wakes the bodies that it pushes.
class Forces {
 public:
  Forces(const StepContext& context, Bodies& bodies, const Clusters& clusters, Journal& journal, AwakeSet& awake_set,
         std::vector<Influence> influences, std::vector<TimedImpulse> impulses,
         std::vector<GravityKey> gravity_keys = {});

  // Finds the influences that act in the current substep, and wakes the bodies that one starts or stops pushing.
  // On a `tick`, it also wakes those on which a field or gravity has changed. Returns whether any body feels more than
  // plain gravity.
  bool BeginSubstep(bool tick = false);

  // Each computes the bodies' UnconstrainedMotion. Call again for a body whose velocity has changed since.
  void Integrate(std::span<const int> bodies);
  void IntegrateAwake();

  // Call when a body is released, returned to its keys or steered. Its loads are then found again.
  void Forget(int body);

  // Raises the speed limits of the bodies that `keyed` push to the speed of those, until RestoreSpeedLimits(). It acts
  // on islands of at least `min_rate`.
  void LiftSpeedLimits(int min_rate, std::span<const int> keyed, const ContactStore& contacts, const Joints& joints);
  void RestoreSpeedLimits();

  // How one of the scene's bodies would move in the current substep if it were free. A member's pose must be up to
  // date.
  UnconstrainedMotion MotionOf(int body);

  // Whether a force or a field acts on one of the scene's bodies in the current substep.
  bool Pushes(int body) const;

  // Shows the current substep's impulses on members of clusters to the breaker, and the short forces and fields that
  // begin in it. Call before ApplyImpulses(), and again with the sorted `pieces` of any cluster that it splits.
  void CheckImpulses(WeldBreaker& breaker, const std::vector<int>* pieces = nullptr) const;

  // Applies the current substep's impulses, each at its own moment. Wakes their bodies, and returns them in order.
  std::span<const int> ApplyImpulses(ImpactSolver& impacts);

  // Adds the work that forces and fields did in a step to the journal. Call after the bodies of this rate have moved.
  void EndStep(int rate);

 private:
  struct LoadSum;
  // The sum of a body's loads, which is kept for as long as it cannot change.
  struct KnownLoad {
    std::int64_t until = -1;        // The last such substep.
    std::int64_t holds_until = -1;  // The last for which debris may keep its motion.
    double max_held_speed = 0;      // Faster debris does not. In m/s.
    std::int64_t serial = 0;        // For a carrier, that of the cluster that it was found for.
    bool is_loaded = false;
    bool has_torque = false;
    SteadyLoad load;
  };

  void RecordWork(int rate);
  void RecordWorkOn(int body);
  Load LoadOn(int body, const Influence& influence, double seconds) const;
  void WakeTargets(const Influence& influence);
  void PlaceFields(bool tick);
  void UpdateGravity(bool tick);
  UnconstrainedMotion PlainMotion() const;
  Velocity FreeResponseTo(const TimedImpulse& timed) const;
  Vec6 AboutCarrier(int member, const Velocity& change) const;
  bool FeelsOnlyGravity(int carrier) const;
  UnconstrainedMotion MotionOfCarrier(int carrier);
  bool RememberCommonLoad(int carrier);
  UnconstrainedMotion LoadedMotion(int body, const Velocity& delta_v, const Velocity& mean_delta_v) const;
  LoadSum SumLoads(int body) const;
  void KeepAwakeIfDriven(int body, const LoadSum& sum);
  UnconstrainedMotion MotionUnder(int body, const LoadSum& sum);
  bool IsSimple(int body, const LoadSum& sum) const;
  bool IsHeld(int body);
  std::int64_t HoldEnd() const;
  void IntegrateKnown(int body, std::int64_t hold_end);
  bool IsKnown(int body) const;
  void IntegrateBody(int body);
  void Remember(int body, const LoadSum& sum);

  const StepContext& context_;
  Bodies& bodies_;
  const Clusters& clusters_;
  Journal& journal_;
  AwakeSet& awake_set_;
  std::vector<Influence> influences_;   // In order of `begin`.
  std::vector<TimedImpulse> impulses_;  // In order of `at`.
  std::vector<GravityKey> gravity_keys_;
  bool all_gravity_only_;
  std::vector<KnownLoad> known_;    // For each body.
  std::size_t started_ = 0;         // How many of `influences_` have begun.
  std::vector<Influence*> acting_;  // In order of body, then of `begin`.
  std::size_t global_count_ = 0;    // How many of `acting_` act on every body. They come first.
  std::vector<int> struck_;
  std::vector<int> lifted_;  // The bodies whose limits are raised.
};

}  // namespace tumble
