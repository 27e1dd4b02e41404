#pragma once

#include <cstdint>
#include <vector>

#include "solver/dynamics/impact/impact.h"
#include "solver/dynamics/weld/clusters.h"

namespace tumble {

// The sum of the impacts between two bodies in one substep.
struct ImpactRecord {
  int a;  // Both are the scene's own bodies, in the order of Bodies::ComesFirst().
  int b;
  std::int64_t pass;  // Orders the impacts that are summed.
  double at;          // Substeps since the first frame.
  Vec3 point;         // In world space.
  Vec3 impulse;       // On a, in N·s.
  double load;        // The normal part of the impulse, which weights `point`.
  double speed;       // The highest closing speed, in m/s.
};

// Collects the impacts for Simulation::Impacts(), if enabled. Reads the bodies, and never affects the motion.
class ImpactLog {
 public:
  ImpactLog(const StepContext& context, const Bodies& bodies, const Clusters& clusters)
      : context_(context), bodies_(bodies), clusters_(clusters) {}

  void Enable() { enabled_ = true; }
  bool enabled() const { return enabled_; }

  // Call once the impact is included in its bodies' velocities and `corrections`.
  void Add(int partition, std::int64_t pass, const Impact& impact, std::array<const ImpactCorrection*, 2> corrections);

  void EndSubstep();

  // The records since the last call, in order of time and then of body.
  std::vector<ImpactRecord> Take();

 private:
  const StepContext& context_;
  const Bodies& bodies_;
  const Clusters& clusters_;
  bool enabled_ = false;
  PartitionLists<ImpactRecord> pending_;  // The current substep's impacts, not yet summed.
  std::vector<ImpactRecord> records_;
};

}  // namespace tumble
