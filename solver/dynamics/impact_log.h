#pragma once

#include <cstdint>
#include <vector>

#include "solver/dynamics/impact.h"

namespace tumble {

// The blows between two bodies in one substep.
struct Hit {
  int a;  // Active. Of two that are, the lower.
  int b;
  std::int64_t wave;
  double at;  // Substeps since the first frame.
  Vec3 point;
  Vec3 impulse;  // On a.
  double load;   // The impulse along the normals.
  double speed;
};

// Collects impacts for whoever asks. Has no say in the motion.
class ImpactLog {
 public:
  explicit ImpactLog(const World& world) : world_(world) {}

  void Enable() { enabled_ = true; }
  bool enabled() const { return enabled_; }

  // Call once its kicks are in the velocities, and in `blows`, which are its bodies'. `factor` scales its impulses.
  void Add(int zone, std::int64_t wave, const Impact& impact, std::array<const Blow*, 2> blows, double factor);

  void EndSubstep();

  // Those since the last call, in order of time and then of body.
  std::vector<Hit> Take();

 private:
  const World& world_;
  bool enabled_ = false;
  ZoneLists<Hit> blows_;  // Of the present substep.
  std::vector<Hit> hits_;
};

}  // namespace tumble
