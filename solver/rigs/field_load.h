#pragma once

#include <span>
#include <vector>

#include "solver/math/vec3.h"
#include "tumble/scene.h"

namespace tumble {

// The mean effect of the scene's fields on a point without charge, over one step: dv/dt = AccelerationAt(x) - drag() v.
class FieldLoad {
 public:
  FieldLoad() = default;

  // The step runs from `begin` to `end`, in seconds after `first_time`. A field counts for the part that it covers.
  FieldLoad(std::span<const Field> fields, double first_time, double begin, double end);

  Vec3 AccelerationAt(Vec3 position) const;  // m/s².
  double drag() const { return drag_; }      // 1/s.

 private:
  Vec3 wind_{};  // The acceleration of a point at rest.
  double drag_ = 0;
  std::vector<Radial> radials_;
};

}  // namespace tumble
