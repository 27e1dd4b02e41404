#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "solver/dynamics/impact/impact.h"
#include "solver/dynamics/weld/member_loads.h"
#include "solver/dynamics/weld/weld_network.h"
#include "solver/dynamics/weld/weld_strength.h"

namespace tumble {

// Decides which merged welds break. The most overloaded go first, and the rest are solved again, until the cluster
// holds or falls apart. It then waits in TakeSplitting() for the Welder.
//
// A steady load breaks a weld once it has been too high for tuning::kYieldTime; see weld_breaker.cc. An impact has no
// force until something gives way, so that comes from the cluster's stiffness, and not from the substep; see strike.h.
//
// Owns a WeldNetwork for each breakable cluster. Writes the welds' states and breaks, and each ClusterState.
class WeldBreaker {
 public:
  // A bond that cannot bear the weight of its cluster.
  struct WeakBond {
    int joint;
    double overload;
  };

  struct Push {
    int member;
    Vec6 impulse;        // With its angular impulse about the member's centre.
    double seconds = 0;  // How long it lasts.
  };

  // What a body still has to pay for the cracks that it has started.
  struct Debt {
    int body;
    Vec3 direction;  // In which it struck.
    double energy;
  };

  WeldBreaker(const StepContext& context, const Bodies& bodies, const BroadPhase& pairs, const ContactStore& contacts,
              Joints& joints, Clusters& clusters)
      : context_(context),
        bodies_(bodies),
        pairs_(pairs),
        joints_(joints),
        clusters_(clusters),
        loads_(context, bodies, pairs, contacts, joints, clusters) {}

  // Call before the first substep. Returns the most overloaded bond of each cluster that has one.
  std::vector<WeakBond> CheckOwnWeight();

  // Checks the loads of the substep that has just been integrated. On other substeps than a `tick`, it looks only at
  // clusters that are overloaded, or that a joint has jerked.
  void CheckSteadyLoads(Forces& forces, bool tick);

  // Call after the scene has weakened, broken or ended welds of a cluster.
  void Reconsider(int index);

  // How deep a fresh fragment's corners may crumble in place of this impact, in body thicknesses. Without that, it
  // could not leave its hole, and would wedge whole rows of members apart. Any piece crumbles if it is squeezed out too
  // fast.
  double CrumbleDepth(const Impact& impact);

  // Each of these three is called before the event takes effect.

  // The impacts that are about to be solved together. At least `min_mass` kilograms drive them.
  void CheckImpacts(std::span<const Impact* const> impacts, double min_mass);
  // Pushes that begin together.
  void CheckPushes(std::vector<Push> pushes);
  // Keyed bodies have no contacts with anchored members, but nothing can stop them.
  void CheckKeyed(std::span<const int> moving);

  // Whether a body is a carrier or a member of a cluster that waits to be split.
  bool IsSplitting(int body) const {
    return std::ranges::find(splitting_, clusters_.IndexOf(body)) != splitting_.end();
  }
  bool AnySplitting() const { return !splitting_.empty(); }
  std::vector<int> TakeSplitting() { return std::exchange(splitting_, {}); }

  // The velocities with which anchored members were giving way as cracks ran through them. Those that come loose keep
  // them.
  std::map<int, Velocity> TakeDeflecting() { return std::exchange(deflecting_, {}); }

  // The welds that impacts have broken since the last call. The pieces still owe their fracture energy.
  std::vector<int> TakeFractured() { return std::exchange(fractured_, {}); }

  std::vector<Debt> TakeDebts() { return std::exchange(debts_, {}); }

 private:
  // The loads are in `loads_`, and add up to 1 N.
  struct Blow {
    double momentum;        // Of what strikes, relative to the cluster, in N·s.
    double mass;            // Of what strikes. 0 for a bare impulse.
    double energy;          // The most that it can spend on breaking welds, in joules.
    double compliance = 0;  // Of what strikes, in m/N.
    double radius = 0;      // How far from its point of contact it can press, in metres. 0 if it has none.
    double duration = 0;    // Of a force, in seconds.
  };

  // In joules.
  struct Cost {
    double total = 0;
    double owed = 0;  // The part that is not taken from the pieces; see TakeFractured().
  };

  // What one body has done to a cluster in this substep, in joules.
  struct Delivery {
    double energy = 0;
    double checked = 0;  // `energy` at the last check.
  };

  struct CachedNetwork {
    std::int64_t serial = kNone;  // As the cluster's when it was made.
    std::unique_ptr<WeldNetwork> network;
  };

  bool IsBreakable(int index) const { return index != kNone && clusters_[index].is_breakable; }
  bool CanBreak(int index) const {
    return IsBreakable(index) && std::ranges::find(splitting_, index) == splitting_.end();
  }
  int StepsBetweenChecks(const Cluster& cluster) const;
  double CapacityOf(int index);
  bool SplitIfApart(int index);
  static std::vector<int> FindWorst(std::span<const double> overloads, int round);
  void Break(int weld, const Vec6& load, double overload);

  WeldNetwork& NetworkOf(int index);
  double SolveSteadyLoads(int index, std::unique_ptr<WeldNetwork>& supported, std::vector<double>& overloads);
  void RecordSteadyLoads(int index, const WeldNetwork& network, std::span<const double> overloads);
  void CheckSteadyLoads(int index, Forces& forces);

  class Strike;
  Cost Deliver(int index, const Blow& blow);
  void CheckHits(int index, int striker, std::span<const std::pair<const Impact*, int>> hits, double min_mass);
  void DeliverPulse(int index, double scale, double seconds);
  void CheckJerk(int index);
  void CheckKeyedAgainst(int keyed, int member);

  const StepContext& context_;
  const Bodies& bodies_;
  const BroadPhase& pairs_;
  Joints& joints_;
  Clusters& clusters_;
  MemberLoads loads_;
  std::vector<CachedNetwork> networks_;  // Ordered as the clusters.
  std::vector<int> splitting_;
  std::vector<int> fractured_;
  std::vector<Debt> debts_;
  std::map<int, Velocity> deflecting_;                 // By member.
  std::map<std::pair<int, int>, Delivery> delivered_;  // By cluster, and the body that strikes it.
  std::map<int, double> spent_;  // What each body has spent on breaking welds in this substep, in joules.
};

}  // namespace tumble
