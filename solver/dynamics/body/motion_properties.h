// What a body has besides, in a *directed* scene: one in which more than gravity and contacts shapes the motion.
#pragma once

#include "solver/dynamics/body/motion.h"
#include "solver/math/mat3.h"

namespace tumble {

// For each world axis: 1 if it is free, 0 if it is locked.
template <class T>
struct AllowedAxesOf {
  Vec3Of<T> position;
  Vec3Of<T> rotation;
};
using AllowedAxes = AllowedAxesOf<double>;

inline Velocity Allowed(const AllowedAxes& allowed_axes, const Velocity& velocity) {
  return {Scale(velocity.linear, allowed_axes.position), Scale(velocity.angular, allowed_axes.rotation)};
}

// With the world's share included.
struct MotionProperties {
  Vec3 gravity;   // Less what its locks take.
  double charge;  // Coulombs.
  double linear_damping;
  double angular_damping;
  double max_speed;  // Infinite for no limit.
  double max_spin;
  bool slowed;       // Whether the above may make it fall more slowly than gravity would.
  bool plain;        // Whether it falls as any other, with no damping and no limits.
  double free_from;  // When it is released or first woken, in substeps since the first frame. Matters in that one only.

  Velocity Limited(const Velocity& velocity) const {
    return {ClampLength(velocity.linear, max_speed), ClampLength(velocity.angular, max_spin)};
  }
};

// The placement's own space, in the body's frame.
struct PlacementFrame {
  Mat3 linear;
  Vec3 origin;
};

// What impulses and impacts have added to a body's velocity in the present substep.
struct Kicks {
  Velocity sum;
  double time;  // Of the last, in seconds since the substep's start.
};

// What the present substep does to a body if it touches nothing.
struct UnconstrainedMotion {
  Velocity gain;
  Velocity mean_gain;  // Its mean velocity, less its first.
  Displacement start;  // Once overlap has been parted.
};

}  // namespace tumble
