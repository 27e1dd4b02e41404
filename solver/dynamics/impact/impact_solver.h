#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/contact/contact_store.h"
#include "solver/dynamics/impact/impact.h"
#include "solver/dynamics/impact/impact_log.h"
#include "solver/dynamics/impact/simultaneous_impact.h"
#include "solver/dynamics/step_context.h"
#include "solver/math/union_find.h"

namespace tumble {

// Bounces fast contacts by Newton's law, each at its own moment within the substep. Points that strike together are
// solved together, and what they knock into strikes in the next wave, so a blow passes down a row as in a cradle.
// These impulses are never carried into the next substep.
class ImpactSolver {
 public:
  ImpactSolver(const StepContext& context, Bodies& bodies, const BroadPhase& pairs, ContactStore& contacts);

  // Resolves `contacts.impact_candidates` and empties it. Changes velocities only, and returns the bodies that were
  // struck, in any order.
  std::span<const int> Resolve();

  // Changes an awake body's velocity `seconds` into the substep, as an impact would. Call in order of time, before
  // Resolve().
  void ApplyKick(int body, Velocity kick, double seconds);

  // Has a body that was just released go by `path` in the first `seconds` of the substep, and by its velocity after.
  void FollowPath(int body, const Displacement& path, double seconds);

  // The new velocities will act for the whole substep. This takes back the part before each impact.
  void ShiftStruckBodies();

  ImpactLog& log() { return log_; }

 private:
  // An impact of the present wave.
  struct Entry {
    int contact;
    std::array<int, 2> bodies;  // kNone for a passive one.
    int partition;              // That found it...
    int place;                  // ...and where in its list.
  };

  struct ImpactState {
    ImpactCorrection correction;
    double rotation_travel = 0;      // How far the turn of the blow's shift moves the body's surface, at most.
    std::int64_t pass = 0;           // The last in which the body was struck...
    std::int64_t propagated_in = 0;  // ...and the last whose blow is followed further.
    std::int64_t round = 0;          // The last call of Resolve() that struck it.
    int changed_at = 0;              // When in this wave its velocity last changed by more than a tolerance.
    bool shifted = false;
    bool must_propagate = false;
  };

  struct Work {
    std::vector<Impact> found;
    std::vector<Impact*> pass;     // To solve, in order. They share no active body with another zone's.
    std::vector<int> pass_bodies;  // Of those.
    std::vector<int> pairs;
  };

  void FindCandidates(std::span<const int> struck, bool once, std::vector<int>& pairs,
                      std::vector<int>& candidates) const;
  void ConsiderClosing(int partition);
  void Consider(int partition, int contact);
  bool DistributePass();
  void ShareTimes(std::span<const Entry> entries);
  void Group(std::span<const Entry> entries);
  int GroupOf(const Entry& entry) { return groups_.Root(std::max(entry.bodies[0], entry.bodies[1])); }
  void ResolveSimultaneousImpacts();
  void ResolveSimultaneousImpact(std::span<Entry> entries);
  void SolvePass(std::span<Impact* const> pass);
  void RecordPass(int partition, bool may_stop_early);
  void NoteStruck(int body);
  void RecordKick(int partition, int body, const Velocity& kick, double time);
  void Log(int partition, const Impact& impact, bool is_simultaneous);
  Impact& ImpactOf(const Entry& entry) { return work_[entry.partition].found[entry.place]; }

  const StepContext& context_;
  Bodies& bodies_;
  const BroadPhase& pairs_;
  ContactStore& contacts_;
  std::vector<ImpactState> states_;
  PerPartition<Work> work_;
  PartitionLists<Entry> entries_;
  PartitionLists<int> struck_;
  PartitionLists<int> shifted_;
  UnionFind groups_;
  bool any_concave_;
  std::vector<Impact*> paired_;
  std::vector<Entry> recent_;  // Of the last few waves.
  std::vector<Impact> simultaneous_impacts_;
  SimultaneousImpact simultaneous_;
  ImpactLog log_{context_, bodies_};
  std::int64_t passes_ = 0;
  std::int64_t rounds_ = 0;
};

}  // namespace tumble
