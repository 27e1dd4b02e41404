// The state of a rig's point masses, and the implicit formula that advances it.
#pragma once

#include "solver/math/vec3.h"

namespace tumble {

inline constexpr double kRigRate = 600;  // Steps a second, whatever the fps and substeps.
inline constexpr double kRigStep = 1 / kRigRate;

// A position is kept as an offset from the rigid pose, so that a point which nothing disturbs is exactly in that pose.
struct PointState {
  Vec3 target;  // Its place in the rigid pose.
  Vec3 offset;
  Vec3 velocity;

  Vec3 Position() const { return target + offset; }
};

// Whether a vector that changes at `rate` turns faster than `spin` rad/s.
inline bool TurnsFasterThan(Vec3 vector, Vec3 rate, double spin) {
  return LengthSquared(Cross(vector, rate)) > Square(spin * LengthSquared(vector));
}

// Rounds tiny values to 0. A decaying oscillation would otherwise reach denormal numbers, which are slow.
inline Vec3 FlushToZero(Vec3 value) { return Largest(Abs(value)) < 1e-100 ? Vec3{} : value; }

// A backward difference formula: next = Predict(before, now) + h() * (the rate of change at the end of the step).
// The second order (BDF2) is accurate for soft springs and stable for stiff ones. It extrapolates across an impact,
// though, and would bounce off it with more energy than it came with, so contacts use the first order (backward Euler).
class BackwardDifference {
 public:
  explicit BackwardDifference(bool first_order) : first_order_(first_order) {}

  // The effective step, in seconds.
  double h() const { return first_order_ ? kRigStep : 2 * kRigStep / 3; }

  Vec3 Predict(Vec3 before, Vec3 now) const { return first_order_ ? now : now + (now - before) / 3; }

  Vec3 RateAt(Vec3 before, Vec3 now, Vec3 next) const {
    return (first_order_ ? next - now : next - now - (now - before) / 3) / h();
  }

 private:
  bool first_order_;
};

}  // namespace tumble
