// All that the contact pass needs of one manifold. Its points share a normal, so their rows of the Jacobian are sums of
// three: a push along the normal and a tilt about each tangent, all at the manifold's centre. That keeps the row
// small, and lets the points be solved one after another without touching the bodies in between.
// Impulses are XPBD's multipliers over the substep's length. A row of zeros does nothing.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "solver/collision/manifold.h"
#include "solver/dynamics/body/bodies.h"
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
  RollingOf<T> rolling;  // Only in a guided scene.
  // These four only for several points.
  T twist_radius;
  Symmetric3Of<T> response;  // Of push and tilts, to unit impulses on them.
  // What a unit of each does to the speeds of friction's axes. So the bodies need not be updated in between.
  std::array<Vec3Of<T>, 2> slip_per_tilt;
  T twist_per_push;

  T pushed;  // 1 if the last position pass pushed the bodies out fast.
  Vec3Of<T> normal;
  Vec3Of<T> tangent;  // The bitangent is normal × tangent.
  RowBodyOf<T> a;
  RowBodyOf<T> b;
  T sticky_gap;
  std::array<T, 2> slide_per_push;
  FrictionOf<T> friction;
  std::array<RowPointOf<T>, kMaxContactPoints> points;
};
using ContactRow = ContactRowOf<double>;
using RowBody = RowBodyOf<double>;
using RowPoint = RowPointOf<double>;

// Rows come in three classes, with room for so many points.
inline constexpr std::array<int, 3> kClassPoints = {1, 2, 4};
inline int ClassOf(int points) { return std::clamp(points, 1, 3) - 1; }

// The doubles of a ContactRow that are stored. The rest read as 0.
struct FieldRange {
  int begin = 0;
  int end = 0;

  static constexpr FieldRange For(int points, bool locks_or_rolling) {
    const std::size_t first = points == 1 ? offsetof(ContactRow, pushed) : offsetof(ContactRow, twist_radius);
    return {locks_or_rolling ? 0 : static_cast<int>(first / sizeof(double)),
            static_cast<int>((offsetof(ContactRow, points) + points * sizeof(RowPoint)) / sizeof(double))};
  }
};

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

// Where a row acts.
struct RowFrame {
  Mat3 axes;  // Normal, tangent and bitangent.
  Vec3 arm_a;
  Vec3 arm_b;

  // From the manifold's centre to the point.
  Vec3 OffsetOf(const RowPoint& point) const { return axes[2] * point.about_tangent - axes[1] * point.about_bitangent; }
  CachedPoint CachedPointOf(const RowPoint& point) const { return {arm_b + OffsetOf(point), point.impulse > 0}; }

  // For two Velocity or two Displacement.
  template <class LinearAndAngular>
  RelativeMotion Relative(const LinearAndAngular& a, const LinearAndAngular& b) const {
    const auto& [linear_a, angular_a] = a;
    const auto& [linear_b, angular_b] = b;
    return {TransposeTimes(axes, (linear_b - linear_a) + Cross(angular_b, arm_b) - Cross(angular_a, arm_a)),
            TransposeTimes(axes, angular_b - angular_a)};
  }
};

// A row where it is kept. In a batch it is spread over many cache lines, so it is read in parts.
struct RowView {
  double* fields = nullptr;  // Where the row's first field is, or would be.
  std::ptrdiff_t stride = 0;
  FieldRange range;

  static RowView Of(ContactRow& row) { return {reinterpret_cast<double*>(&row), 1, FieldRange::For(4, true)}; }

  Vec3 normal() const { return VectorAt(offsetof(ContactRow, normal)); }
  RowBody a() const { return BodyAt(offsetof(ContactRow, a)); }
  RowBody b() const { return BodyAt(offsetof(ContactRow, b)); }
  double friction() const { return At(offsetof(ContactRow, friction.coefficient)); }
  RowPoint point(int i) const {
    return {At(PointAt(i)), At(PointAt(i), 1), At(PointAt(i), 2), At(PointAt(i), 3), At(PointAt(i), 4)};
  }
  void SetGap(int i, double gap) const { At(PointAt(i) + offsetof(RowPoint, gap)) = gap; }

  RowFrame Frame() const {
    const auto tangent = VectorAt(offsetof(ContactRow, tangent));
    return {{{normal(), tangent, Cross(normal(), tangent)}}, a().arm, b().arm};
  }

  // Without a loop, whose length the CPU could not guess.
  bool IsLoaded(int points) const {
    const double* impulse = &At(PointAt(0) + offsetof(RowPoint, impulse));
    const std::ptrdiff_t next = stride * static_cast<std::ptrdiff_t>(sizeof(RowPoint) / sizeof(double));
    const std::ptrdiff_t last = next * (points - 1);
    return impulse[0] + impulse[std::min(next, last)] + impulse[std::min(2 * next, last)] + impulse[last] > 0;
  }

  // Asks the cache for the frame and the points.
  [[gnu::always_inline]] void Prefetch() const {
    for (int field = 0; field < 9; field += 2) __builtin_prefetch(&At(offsetof(ContactRow, normal), field));
    for (int field = 0; field < 3; field += 2) __builtin_prefetch(&At(offsetof(ContactRow, b), field));
    for (int field = PointAt(0) / sizeof(double); field < range.end; field += 2) __builtin_prefetch(&At(0, field));
  }

  // Copies the fields of `common`, which both must store.
  void CopyTo(const RowView& to, FieldRange common) const {
    const double* source = fields + common.begin * stride;
    double* target = to.fields + common.begin * to.stride;
    const auto [source_stride, target_stride] = std::pair(stride, to.stride);
#pragma GCC unroll 4
    for (int i = 0; i < common.end - common.begin; ++i) target[i * target_stride] = source[i * source_stride];
  }

 private:
  static std::size_t PointAt(int i) { return offsetof(ContactRow, points) + i * sizeof(RowPoint); }

  // The field that comes so many `after` the one at a byte offset in ContactRow.
  double& At(std::size_t offset, int after = 0) const {
    return fields[(static_cast<std::ptrdiff_t>(offset / sizeof(double)) + after) * stride];
  }
  Vec3 VectorAt(std::size_t offset) const { return {At(offset), At(offset, 1), At(offset, 2)}; }
  RowBody BodyAt(std::size_t offset) const {
    return {VectorAt(offset),
            At(offset, 3),
            {At(offset, 4), At(offset, 5), At(offset, 6), At(offset, 7), At(offset, 8), At(offset, 9)}};
  }
};

}  // namespace tumble
