#pragma once

#include <array>
#include <span>

#include "client/io/common/free_rotation.h"

namespace tumble::client {

// The motion of an active body from one sample to the next. It turns about one point, which moves on a parabola, or a
// cubic under drag: the centre of mass, or else the pivot of a body that swings or tips over. The samples around the
// interval tell which, and give the acceleration. Where they show an impact, the point moves in a straight line, which
// cannot overshoot.
class Flight {
 public:
  struct Interval {
    std::span<const Affine> path;   // The body's placement at each sample of the bake.
    std::span<const double> times;  // Of those samples, on the scene's clock.
    int sample;                     // The first of the two. Time must pass between them, and the scale must not change.
    Vec3 gravity;                   // The body's own.
    double substeps;                // How many the solver took in the interval.
    bool is_locked;                 // Whether it may turn only about some axes.
  };

  Flight(const Interval& interval, const MassProperties& mass, const FreeRotation::Spins& spins);

  Affine At(double fraction) const;

  // An upper bound, in metres, on how far the origin strays from a straight line. The rotation must be even.
  double MaxStray() const;

  const FreeRotation& rotation() const { return rotation_; }

 private:
  FreeRotation rotation_;
  Affine start_;
  Vec3 pivot_;  // At the start.
  Vec3 travel_;
  std::array<Vec3, 2> bends_{};  // The pivot's acceleration at each end, times the square of the interval.
};

// The rotation in world space that takes one placement to another of the same scale.
inline Quat RotationBetween(const Affine& from, const Affine& to) {
  return RotationOf(to.linear) * Conjugate(RotationOf(from.linear));
}

}  // namespace tumble::client
