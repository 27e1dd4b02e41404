#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "solver/dynamics/impact/impact.h"
#include "solver/dynamics/weld/member_loads.h"
#include "solver/dynamics/weld/weld_network.h"

namespace tumble {

// Decides which merged welds break. The most overloaded go first, and the rest are solved again, until the cluster
// holds or falls apart. It then waits in TakeSplitting() for the Welder.
//
// A steady load breaks a weld once it has been too high for tuning::kYieldTime. An impact has no force until something
// gives way, so it is judged by its energy, which does not depend on the substep. It knocks out the members that it
// strikes if they get more energy than their welds can take. Otherwise it bends the whole cluster, as far as its energy
// reaches (the energy method of Cox, 1849).
//
// Owns a WeldNetwork for each breakable cluster. Writes the welds' states and breaks, and each ClusterState.
class WeldBreaker {
 public:
  WeldBreaker(const StepContext& context, const Bodies& bodies, const BroadPhase& pairs, const ContactStore& contacts,
              Joints& joints, Clusters& clusters)
      : context_(context),
        bodies_(bodies),
        pairs_(pairs),
        joints_(joints),
        clusters_(clusters),
        loads_(context, bodies, pairs, contacts, joints, clusters) {}

  // Checks the loads of the substep that has just been integrated. On other substeps than a `tick`, it looks only at
  // clusters that are overloaded, or that a joint has jerked.
  void CheckSteadyLoads(Forces& forces, bool tick);

  // Whether a fresh fragment strikes a cluster hard enough for its corners to crumble. Without that, it could not turn
  // in the hole that it left, and would wedge whole rows of members apart.
  bool Crumbles(const Impact& impact) const;

  // Each of these three is called before the event takes effect.

  // The impacts that are about to be solved together. At least `min_mass` kilograms drive them.
  void CheckImpacts(std::span<const Impact* const> impacts, double min_mass);
  // An impulse on a member, with its angular impulse about the member's centre.
  void CheckImpulse(int member, const Vec6& impulse);
  // Keyed bodies have no contacts with anchored members, but nothing can stop them.
  void CheckKeyed(std::span<const int> moving);

  // Whether a body is a carrier or a member of a cluster that waits to be split.
  bool IsSplitting(int body) const {
    return std::ranges::find(splitting_, clusters_.IndexOf(body)) != splitting_.end();
  }
  bool AnySplitting() const { return !splitting_.empty(); }
  std::vector<int> TakeSplitting() { return std::exchange(splitting_, {}); }

  // The welds that impacts have broken since the last call. The pieces still owe their fracture energy.
  std::vector<int> TakeFractured() { return std::exchange(fractured_, {}); }

 private:
  // The loads are in `loads_`, and add up to 1 N.
  struct Blow {
    double impulse;  // The momentum that must be stopped, in N·s.
    double mass;     // What carries it. 0 for a bare impulse.
  };

  bool CanBreak(int index) const;
  WeldNetwork& NetworkOf(int index);
  void Break(int weld, bool by_impact);
  bool BreakWorst(const Cluster& cluster, std::span<const double> overloads, int round, bool by_impact);
  bool KnockOut(const Cluster& cluster, const Blow& blow);
  void Strike(int index, const Blow& blow);
  void CheckJerk(int index);
  double SolveSteadyLoads(int index, std::vector<double>& overloads);
  void CheckSteadyLoads(int index, Forces& forces);
  void CheckKeyedAgainst(int keyed, int member);

  const StepContext& context_;
  const Bodies& bodies_;
  const BroadPhase& pairs_;
  Joints& joints_;
  Clusters& clusters_;
  MemberLoads loads_;
  std::vector<std::unique_ptr<WeldNetwork>> networks_;  // Ordered as the clusters. Built when first needed.
  std::vector<int> splitting_;
  std::vector<int> fractured_;
  // For a cluster and a body that strikes it: the energy of their impacts in this substep, and at the last check.
  std::map<std::pair<int, int>, std::pair<double, double>> delivered_;
};

}  // namespace tumble
