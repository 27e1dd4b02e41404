#pragma once

#include <cstdint>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/impact/impact.h"
#include "solver/dynamics/step_context.h"

namespace tumble {

// The blows between two bodies in one substep.
struct ImpactRecord {
  int a;  // Active. Of two that are, the lower.
  int b;
  std::int64_t pass;
  double at;  // Substeps since the first frame.
  Vec3 point;
  Vec3 impulse;  // On a.
  double load;   // The impulse along the normals.
  double speed;
};

// Collects impacts for whoever asks. Has no say in the motion.
class ImpactLog {
 public:
  ImpactLog(const StepContext& context, const Bodies& bodies) : context_(context), bodies_(bodies) {}

  void Enable() { enabled_ = true; }
  bool enabled() const { return enabled_; }

  // Call once its kicks are in the velocities, and in `corrections`, which are its bodies'. `factor` scales its
  // impulses.
  void Add(int partition, std::int64_t pass, const Impact& impact, std::array<const ImpactCorrection*, 2> corrections,
           double factor);

  void EndSubstep();

  // Those since the last call, in order of time and then of body.
  std::vector<ImpactRecord> Take();

 private:
  const StepContext& context_;
  const Bodies& bodies_;
  bool enabled_ = false;
  PartitionLists<ImpactRecord> pending_;  // Of the present substep.
  std::vector<ImpactRecord> records_;
};

}  // namespace tumble
