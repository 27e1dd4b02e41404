// Finds bodies that go through each other, for the report. The motion never depends on it.
//
// A contact that is deep or fast gets a *probe* in each of its bodies, half a thickness behind the contact point. The
// probe is followed from step to step. The bodies have passed through if it enters the other body and then leaves by
// the far side, or goes so deep that its own body is buried there.
#pragma once

#include <set>
#include <span>
#include <utility>
#include <vector>

#include "solver/dynamics/journal.h"
#include "solver/dynamics/weld/clusters.h"

namespace tumble {

// Appends a probe, unless `body` is not one that has material to put it in. `arm` leads from its centre of mass to the
// contact point, and `outwards` is its normal there.
void AddProbe(const Bodies& bodies, int body, int other, Vec3 arm, Vec3 outwards, std::vector<Probe>& probes);

// Reads the bodies' poses and colliders. Writes the journal's probes and passages.
class PassThroughWatch {
 public:
  PassThroughWatch(const StepContext& context, const Bodies& bodies, const BroadPhase& pairs, const Joints& joints,
                   const Clusters& clusters, Journal& journal)
      : context_(context), bodies_(bodies), pairs_(pairs), joints_(joints), clusters_(clusters), journal_(journal) {}

  // Keyed and anchored bodies have no contacts with each other, so this looks for their overlaps instead.
  void ProbeAnchored(std::span<const int> keyed);

  // Follows the probes of the bodies that have just ended a step, which are those of at least `min_rate`.
  void Update(int min_rate);

  // Drops the probes of the carriers, whose frames change when clusters merge or split.
  void ForgetCarriers();

 private:
  enum class Verdict : std::uint8_t { kWatch, kDrop, kPassed };

  void TakeNewProbes();
  Verdict Follow(Probe& probe, double seconds) const;
  void Record(const Probe& probe);

  const StepContext& context_;
  const Bodies& bodies_;
  const BroadPhase& pairs_;
  const Joints& joints_;
  const Clusters& clusters_;
  Journal& journal_;
  std::set<std::pair<int, int>> recorded_;  // The pairs among the journal's first so many passages.
};

}  // namespace tumble
