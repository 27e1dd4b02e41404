#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "solver/dynamics/impact/impact_log.h"
#include "solver/dynamics/impact/mechanism_impact.h"
#include "solver/dynamics/weld/weld_breaker.h"
#include "solver/math/union_find.h"

namespace tumble {

// Resolves impacts as velocity changes before the contact pass, whose damped springs cannot bounce. It works in
// *propagation passes*: the contacts that close fast are solved together by Gauss-Seidel, and any that close as a
// result are solved in the next pass. So an impact travels along a row of bodies, as in Newton's cradle.
//
// Owns the ImpactLog, and each body's ImpactCorrection. Reads the pairs and the contact rows. Writes the bodies'
// velocities and displacements, and empties ContactStore::impact_candidates. Its impulses are never warm-started.
class ImpactSolver {
 public:
  ImpactSolver(const StepContext& context, Bodies& bodies, const BroadPhase& pairs, ContactStore& contacts,
               const Mechanisms& mechanisms, const Clusters& clusters, WeldBreaker& breaker);

  // Call before each Resolve() of a step, with `round` counted from 0. It leaves to the next step the candidates whose
  // bodies have had all their rounds, and returns whether there are others.
  bool BeginRound(int round);

  // Gives the pieces of a cluster that `round` has split as many rounds again as other bodies have.
  void ExtendRounds(std::span<const int> bodies, int round);

  // Resolves the impact candidates. Changes velocities only, and returns the struck bodies, in any order.
  // An impact that splits a cluster is not solved, and stays a candidate.
  std::span<const int> Resolve();

  // Changes an awake body's velocity `seconds` into the substep. Call in order of time, before Resolve().
  // Returns the bodies of its mechanism, if it has one, since they change too.
  std::span<const int> ApplyDeltaVelocity(int body, Velocity delta_v, double seconds);

  // Moves a just-released body by `path` in the first `seconds` of the substep, and at its velocity after that.
  void FollowPath(int body, const Displacement& path, double seconds);

  // Takes the energy that a weld's fracture cost out of the motion of its two pieces against each other. A weld with an
  // impact time takes the impulse that broke it instead.
  void ChargeFracture(const JointTraits& weld, double energy);

  // Takes energy out of a body's motion along a unit direction, as far as it has any.
  void ChargeStriker(int body, Vec3 direction, double energy);

  // Adds a body's ImpactCorrection to its displacement now, because it is about to be split.
  void ApplyCorrection(int body);

  // Call before a step's first Resolve(). It sets aside the candidates of the islands that have another rate.
  void BeginStep(int rate, bool has_other_rates);

  // Call after its last. It adds the ImpactCorrection of each body that has this rate to its displacement.
  void EndStep(int rate);

  ImpactLog& log() { return log_; }

 private:
  // An impact of the current pass.
  struct Entry {
    ContactKey key;
    int contact;
    std::array<int, 2> bodies;  // kNone for a passive one, and the representative for one in a mechanism.
    int partition;              // The partition that detected it.
    int index;                  // Its index in that partition's Work::found.
    bool blocks;                // Whether it drives a body against a passive, much heavier or jointed one.
    int pass = 0;               // Counts from 1 in each Resolve().
    int group = kNone;          // Set by ForEachGroup().
  };

  // The state of one body in the current substep.
  struct ImpactState {
    ImpactCorrection correction;
    double rotation_travel = 0;  // How far the correction's rotation moves the surface, at most.
    Vec3 drive{};           // The direction in which a heavy or fast body drives it, directly or through others. Or 0.
    std::int64_t pass = 0;  // The last pass that struck the body.
    std::int64_t propagated_in = 0;  // The last pass after which its contacts were checked for new impacts.
    std::int64_t round = 0;          // The last call of Resolve() that struck it.
    int extra_rounds = 0;            // See ExtendRounds().
    int changed_at = 0;              // When its velocity last changed, on the clock of SolvePass().
    bool corrected = false;          // Whether it is listed in `corrected_`.
    bool must_propagate = false;
  };

  struct Work {
    std::vector<Impact> found;
    std::vector<Impact*> pass;  // The impacts to solve, in order. They share no active body with another partition's.
    std::vector<int> pass_bodies;  // The bodies whose contacts are checked for the next pass.
    std::vector<int> pairs;
  };

  void FindCandidates(int partition, std::span<const int> struck, bool skip_duplicates);
  void DetectImpacts(int partition);
  void DetectImpact(int partition, int index);
  bool DistributePass();
  void EqualisePairTimes(std::span<const Entry> entries);
  void GroupByBodies(std::span<const Entry> entries);
  int GroupOf(const Entry& entry) { return groups_.Root(std::max(entry.bodies[0], entry.bodies[1])); }
  void PostponeSplitting(std::vector<Entry>& entries);
  bool HasMechanism(const Entry& entry) const;
  template <class Visit>
  void ForEachGroup(std::span<Entry> entries, const Visit& visit);
  void SolveCoupled(std::span<const Entry> entries);
  void ResolveSimultaneousImpacts(int pass);
  bool SimultaneousImpactSplits(double heaviest, double speed);
  bool CrushJam(double heaviest, double speed);
  void ResolveSimultaneousImpact(std::span<const Entry> entries);
  void SupportUntilImpact(int partition, const Impact& impact);
  void SolvePass(std::span<Impact* const> pass);
  void RecordJump(int partition, const Jump& jump, double time, bool must_propagate);
  void RecordPass(int partition, bool may_stop_early);
  void CountTumble(int body, int struck);
  void UpdateMotionBounds(int body);
  void RecordDeltaVelocity(int partition, int body, const Velocity& delta_v, double time);
  void Log(int partition, const Impact& impact, std::int64_t order);
  Impact& ImpactOf(const Entry& entry) { return work_[entry.partition].found[entry.index]; }

  const StepContext& context_;
  Bodies& bodies_;
  const BroadPhase& pairs_;
  ContactStore& contacts_;
  const Mechanisms& mechanisms_;
  const Clusters& clusters_;
  WeldBreaker& breaker_;
  std::vector<int> postponed_;  // Contacts whose impacts wait for a cluster to be split.
  std::vector<int> waiting_;    // Candidates that wait for the step of their own island.
  std::vector<int> extended_;   // The bodies that have extra rounds.
  MechanismImpact mechanism_impact_{bodies_, mechanisms_};
  std::vector<ImpactState> states_;
  PerPartition<Work> work_;
  PartitionLists<Entry> entries_;
  PartitionLists<int> struck_;     // The bodies that the current Resolve() has struck.
  PartitionLists<int> corrected_;  // The bodies that have an ImpactCorrection.
  UnionFind groups_;
  bool any_concave_;  // Whether a pair may have more than one contact.
  std::vector<Impact*> by_pair_;
  std::vector<Entry> coupled_entries_;  // The impacts of the pass that are connected to a mechanism.
  std::vector<Impact*> coupled_;
  std::vector<Entry> history_;  // The impacts of the current Resolve(), to find contacts that are struck repeatedly.
  std::vector<Impact> simultaneous_impacts_;
  ImpactLog log_{context_, bodies_, clusters_};
  std::int64_t passes_ = 0;
  std::int64_t rounds_ = 0;
};

// Sorts the entries, and calls visit(those of one group) for each group that GroupByBodies() has found.
template <class Visit>
void ImpactSolver::ForEachGroup(std::span<Entry> entries, const Visit& visit) {
  for (Entry& entry : entries) entry.group = GroupOf(entry);
  std::ranges::sort(entries, {}, [](const Entry& entry) { return std::tuple(entry.group, entry.key, entry.pass); });
  for (auto first = entries.begin(); first != entries.end();) {
    const auto in_other_group = [&](const Entry& entry) { return entry.group != first->group; };
    const auto last = std::find_if(first, entries.end(), in_other_group);
    visit(std::span(first, last));
    first = last;
  }
}

}  // namespace tumble
