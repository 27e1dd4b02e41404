// Extra data for each body, kept only in scenes that need more than gravity and contacts (Bodies::has_properties()).
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "solver/dynamics/body/motion.h"
#include "solver/dynamics/tuning.h"
#include "solver/geometry/placement.h"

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

inline Vec6 ToVec6(const AllowedAxes& allowed_axes) { return {allowed_axes.position, allowed_axes.rotation}; }

// A body's own settings, combined with the world's.
struct MotionProperties {
  Vec3 gravity;            // m/s², after the body's gravity scale, and 0 along locked axes.
  double charge;           // Coulombs.
  double linear_damping;   // 1/s.
  double angular_damping;  // 1/s.
  double max_speed;        // m/s, or infinity.
  double max_spin;         // rad/s, or infinity.
  bool may_fall_slowly;    // Whether its gravity scale, damping or speed limit may make it fall slowly.
  bool gravity_only;       // Whether it feels exactly the world's gravity, with no damping and no limits.
  double gravity_scale;
  double simulated_from;   // When it is released or first woken, in substeps since the first frame.
  double keyed_speed = 0;  // The limits give way to keyed bodies that push it, which are this fast. In m/s.
  double keyed_spin = 0;   // rad/s.

  Velocity steering{};  // The acceleration that a target gives it in the current substep. See Steering.

  bool HasSpeedLimit() const { return std::isfinite(std::min(max_speed, max_spin)); }
  double SpeedLimit() const { return std::max(max_speed, keyed_speed); }
  double SpinLimit() const { return std::max(max_spin, keyed_spin); }
  Velocity Limited(const Velocity& velocity) const {
    return {ClampLength(velocity.linear, SpeedLimit()), ClampLength(velocity.angular, SpinLimit())};
  }
};

// Maps a point from the space of the body's placement, as the scene gives it, to the body's principal frame.
struct PlacementFrame {
  Mat3 linear;
  Vec3 origin;

  // The placement's unit axes and origin in world space, for a pose of the body. The axes keep any mirror.
  ColliderPose InWorld(const Pose& body) const {
    const Mat3 axes = ToMatrix(body.orientation);
    Mat3 own = RigidAxes(linear, {0, 1, 2});
    own[2] = own[2] * SignOf(Determinant(linear));
    return {axes * own, body.position + axes * origin};
  }
};

// The velocity change that impulses and impacts have given a body in the current substep.
struct VelocityJump {
  Velocity delta_v;
  double time;  // When the last of them came, in seconds since the start of the substep.
};

// How a body would move in the current substep if it touched nothing. What most loops read is in its first cache line.
struct alignas(64) UnconstrainedMotion {
  Velocity delta_v;  // Its velocity at the end minus its velocity at the start.
  // The last substep for which it stands, or -1 if the body feels only the world's gravity.
  std::int64_t loaded_until = -1;
  bool is_held = false;   // Whether that may be later than the one that it was found for. See tuning::kMaxHeldTravel.
  Velocity mean_delta_v;  // Its mean velocity minus its velocity at the start.
  Displacement start;     // Where it starts, after depenetration. Not set for a body that feels only gravity.
};

}  // namespace tumble
