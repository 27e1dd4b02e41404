// All that the contact pass needs of one manifold. Its points share a normal, so their rows of the Jacobian are sums of
// three: a push along the normal and a tilt about each tangent, all at the manifold's centre. That keeps the row
// small, and lets the points be solved one after another without touching the bodies in between.
// Impulses are XPBD's multipliers over the substep's length. A row of zeros does nothing.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "solver/collision/manifold.h"
#include "solver/dynamics/bodies.h"
#include "solver/math/mat3.h"

namespace tumble {

template <class T>
struct RowBodyOf {
  Vec3Of<T> arm;  // From the centre of mass to the manifold's centre.
  T inverse_mass;
  Symmetric3Of<T> inverse_inertia;
};

template <class T>
struct RowPointOf {
  T gap;  // When the bodies' relative displacement is zero.
  T impulse;
  T mass;
  T about_tangent;  // The torque of a unit impulse.
  T about_bitangent;
};

// Friction has three axes: the two tangents, and twist about the normal at a radius. They share one mass and one
// limit, so no direction is favoured, and a body that both slides and spins is slowed less in each.
// Static friction is a spring, stretched by `anchor` plus the relative displacement. Slipping drags the anchor along.
template <class T>
struct FrictionOf {
  T coefficient;
  T mass;
  T inverse_mass;
  T slipping;  // 0 or 1.
  Vec3Of<T> impulse;
  Vec3Of<T> anchor;
};

// Rolling friction is a torque against the relative spin, of at most `lever` times the load.
template <class T>
struct RollingOf {
  T lever;
  T mass;
  Vec3Of<T> impulse;  // On b, in world space.
};

template <class T>
struct ContactRowOf {
  T pushed;  // 1 if the last position pass pushed the bodies out fast.
  Vec3Of<T> normal;
  Vec3Of<T> tangent;  // The bitangent is normal × tangent.
  RowBodyOf<T> a;
  RowBodyOf<T> b;
  T sticky_gap;
  FrictionOf<T> friction;
  // From here on, a manifold of one point uses only that point's first three fields.
  T twist_radius;
  Symmetric3Of<T> response;  // Of push and tilts, to unit impulses on them.
  std::array<RowPointOf<T>, kMaxContactPoints> points;
  RollingOf<T> rolling;  // Stored only in a guided scene.
};
using ContactRow = ContactRowOf<double>;
using RowBody = RowBodyOf<double>;
using RowPoint = RowPointOf<double>;

inline constexpr int kPlainRowFields = offsetof(ContactRow, rolling) / sizeof(double);
inline constexpr int kGuidedRowFields = sizeof(ContactRow) / sizeof(double);

// The motion of b against a at a manifold's centre, along its normal, tangent and bitangent.
struct RelativeMotion {
  Vec3 linear;
  Vec3 angular;

  double AlongNormalAt(const RowPoint& point) const {
    return linear.x + angular.y * point.about_tangent + angular.z * point.about_bitangent;
  }

  // For a displacement.
  double GapAt(const RowPoint& point) const { return point.gap + AlongNormalAt(point); }
};

inline Mat3 AxesOf(const ContactRow& row) { return {{row.normal, row.tangent, Cross(row.normal, row.tangent)}}; }

// From the manifold's centre to the point.
inline Vec3 OffsetOf(const RowPoint& point, const Mat3& axes) {
  return axes[2] * point.about_tangent - axes[1] * point.about_bitangent;
}

inline double TotalLoad(const ContactRow& row) {
  double load = 0;
  for (const RowPoint& point : row.points) load += point.impulse;
  return load;
}

// One for each of the row's points.
inline void FindFootholds(const ContactRow& row, std::span<Foothold> footholds) {
  const Mat3 axes = AxesOf(row);
  for (std::size_t i = 0; i < footholds.size(); ++i) {
    footholds[i] = {row.b.arm + OffsetOf(row.points[i], axes), row.points[i].impulse > 0};
  }
}

// For two Velocity or two Displacement.
template <class LinearAndAngular>
RelativeMotion Relative(const ContactRow& row, const LinearAndAngular& a, const LinearAndAngular& b) {
  const auto& [linear_a, angular_a] = a;
  const auto& [linear_b, angular_b] = b;
  const Mat3 axes = AxesOf(row);
  return {TransposeTimes(axes, (linear_b - linear_a) + Cross(angular_b, row.b.arm) - Cross(angular_a, row.a.arm)),
          TransposeTimes(axes, angular_b - angular_a)};
}

// The change of velocity that an impulse and an angular impulse at the manifold's centre give a body, but for
// any lock on its position.
inline Velocity Kick(const RowBody& body, Vec3 impulse, Vec3 angular_impulse) {
  return {impulse * body.inverse_mass, body.inverse_inertia * (Cross(body.arm, impulse) + angular_impulse)};
}

}  // namespace tumble
