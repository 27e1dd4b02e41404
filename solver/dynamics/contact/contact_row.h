// A *row* holds all that the contact pass needs for one manifold. It has six axes, all at the manifold's centre:
// - *push* along the normal, and a *tilt* about each tangent. The points share the normal, so each point's Jacobian is
// a combination of these three. The points can then be solved in turn without updating the bodies in between.
// - a *slide* along each tangent, and *twist* about the normal. These three carry the friction.
// Impulses are in N·s: XPBD's Lagrange multipliers, divided by the divided substep. A row of zeros does nothing.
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
  Symmetric3Of<T> inverse_inertia;  // In world space, with locks applied.
};

template <class T>
struct RowPointOf {
  T gap;              // Metres, at zero displacement of both bodies. RelativeMotion::GapAt() gives the current gap.
  T impulse;          // Along the normal. Never negative.
  T mass;             // The effective mass along the normal, in kg.
  T about_tangent;    // The point's lever arm for a tilt about the tangent, in metres.
  T about_bitangent;  // Its lever arm for a tilt about the bitangent.
};

// Friction's axes are the two slides, and the twist times its radius. They share one mass and one limit, so no
// direction is favoured, and a body that both slides and spins is slowed less in each. Static friction is a spring,
// stretched by `anchor` plus the relative displacement. Slipping drags the anchor along.
template <class T>
struct FrictionOf {
  T coefficient;
  T mass;
  T inverse_mass;
  T slipping;  // 0 while it sticks, or else kUnanchored or kSliding.
  Vec3Of<T> impulse;
  Vec3Of<T> anchor;
};

inline constexpr double kUnanchored = 1;  // The contact pass must place the anchor, but static friction still applies.
inline constexpr double kSliding = 2;     // It also slipped under load. Only long rows tell this from kUnanchored.

// Rolling friction is a torque against the relative spin, of at most `lever` times the normal force.
template <class T>
struct RollingOf {
  T lever;            // Metres.
  T mass;             // The effective moment of inertia, in kg·m².
  Vec3Of<T> impulse;  // The angular impulse on b, in world space.
};

// The velocity or the displacement of b relative to a, at a manifold's centre, in the axes of its RowFrame.
template <class T>
struct RelativeMotionOf {
  Vec3Of<T> linear;
  Vec3Of<T> angular;
};

template <class T>
struct ContactRowOf {
  // These three are stored only if StepSettings::long_rows.
  RelativeMotionOf<T> surface_velocity;  // What a conveyor or a deforming surface adds to the bodies' own motion.
  RollingOf<T> rolling;
  T static_friction;  // The coefficient until it slides. Never less than friction's.

  // These five are needed only for two or more points. A "response" is the change of speed from a unit impulse.
  T twist_radius;                          // The load-weighted mean distance of the points from the centre.
  Symmetric3Of<T> response;                // The response of the push and the tilts to each other.
  std::array<Vec3Of<T>, 2> slip_per_tilt;  // The response of friction's axes to each tilt.
  T slide_stiffening;  // The slides' springs are this many times as stiff as friction's mass makes them.
  T twist_per_push;    // The response of the twist to the push.

  T pushed;           // 1 if the last position pass pushed the bodies apart fast, so that the relax pass must follow.
  Vec3Of<T> normal;   // From a to b.
  Vec3Of<T> tangent;  // The bitangent is normal × tangent.
  RowBodyOf<T> a;
  RowBodyOf<T> b;
  T closed_gap;                     // tuning::kClosedGap, in metres.
  T closing_speed;                  // A point that closes faster may be an impact, and bounces at twice this. In m/s.
  T relax_speed;                    // See tuning::kRelaxSpeed.
  T max_impulse;                    // Of each point. See MaxImpulse().
  std::array<T, 2> slide_per_push;  // The response of each slide to the push.
  FrictionOf<T> friction;
  std::array<RowPointOf<T>, kMaxContactPoints> points;
};
using ContactRow = ContactRowOf<double>;
using RowBody = RowBodyOf<double>;
using RowPoint = RowPointOf<double>;

// A row's *class* sets how many points it has space for. Only rows of one class share a batch.
inline constexpr std::array<int, 3> kClassPoints = {1, 2, 4};
inline int ClassOf(int points) { return std::clamp(points, 1, 3) - 1; }

// The range of a ContactRow's doubles that is stored. Fields outside it count as 0.
struct FieldRange {
  int begin = 0;
  int end = 0;

  static constexpr FieldRange For(int points, bool long_rows) {
    TUMBLE_ASSERT(points >= 1 && points <= kMaxContactPoints);
    const std::size_t first = points == 1 ? offsetof(ContactRow, pushed) : offsetof(ContactRow, twist_radius);
    return {long_rows ? 0 : static_cast<int>(first / sizeof(double)),
            static_cast<int>((offsetof(ContactRow, points) + points * sizeof(RowPoint)) / sizeof(double))};
  }
};

struct RelativeMotion : RelativeMotionOf<double> {
  RelativeMotion operator+(const RelativeMotion& other) const {
    return {{linear + other.linear, angular + other.angular}};
  }

  double AlongNormalAt(const RowPoint& point) const {
    return linear.x + angular.y * point.about_tangent + angular.z * point.about_bitangent;
  }

  // The point's current gap, if this is a displacement.
  double GapAt(const RowPoint& point) const { return point.gap + AlongNormalAt(point); }
};

// A row's axes and lever arms, in world space.
struct RowFrame {
  Mat3 axes;  // Normal, tangent and bitangent.
  Vec3 arm_a;
  Vec3 arm_b;

  // From the manifold's centre to the point.
  Vec3 OffsetOf(const RowPoint& point) const { return axes[2] * point.about_tangent - axes[1] * point.about_bitangent; }
  CachedPoint CachedPointOf(const RowPoint& point) const { return {arm_b + OffsetOf(point), point.impulse > 0}; }

  // Takes two Velocity or two Displacement.
  template <class LinearAndAngular>
  RelativeMotion Relative(const LinearAndAngular& a, const LinearAndAngular& b) const {
    const auto& [linear_a, angular_a] = a;
    const auto& [linear_b, angular_b] = b;
    return {{TransposeTimes(axes, (linear_b - linear_a) + Cross(angular_b, arm_b) - Cross(angular_a, arm_a)),
             TransposeTimes(axes, angular_b - angular_a)}};
  }
};

// Accesses a row in place. In a batch its fields are spread over many cache lines, so callers read only what they need.
struct RowView {
  double* fields = nullptr;   // Where the row's first field is, or would be.
  std::ptrdiff_t stride = 0;  // Doubles from one field to the next.
  FieldRange range;

  static RowView Of(ContactRow& row) { return {reinterpret_cast<double*>(&row), 1, FieldRange::For(4, true)}; }

  Vec3 normal() const { return VectorAt(offsetof(ContactRow, normal)); }
  RowBody a() const { return BodyAt(offsetof(ContactRow, a)); }
  RowBody b() const { return BodyAt(offsetof(ContactRow, b)); }
  double friction() const { return At(offsetof(ContactRow, friction.coefficient)); }
  double closing_speed() const { return At(offsetof(ContactRow, closing_speed)); }
  double max_impulse() const { return At(offsetof(ContactRow, max_impulse)); }
  bool slips() const { return At(offsetof(ContactRow, friction.slipping)) > 0; }
  RowPoint point(int i) const {
    return {At(PointAt(i)), At(PointAt(i), 1), At(PointAt(i), 2), At(PointAt(i), 3), At(PointAt(i), 4)};
  }
  void SetGap(int i, double gap) const { At(PointAt(i) + offsetof(RowPoint, gap)) = gap; }

  RowFrame Frame() const {
    const auto tangent = VectorAt(offsetof(ContactRow, tangent));
    return {{{normal(), tangent, Cross(normal(), tangent)}}, a().arm, b().arm};
  }

  // The impulse on b and the angular impulse about the manifold's centre, in the row's axes and without rolling's.
  RelativeMotion Impulses(int points) const {
    const Vec3 friction = VectorAt(offsetof(ContactRow, friction.impulse));
    RelativeMotion sum = {
        {{0, friction.x, friction.y}, {points > 1 ? friction.z * At(offsetof(ContactRow, twist_radius)) : 0}}};
    for (int i = 0; i < points; ++i) {
      const RowPoint at = point(i);
      sum.linear.x += at.impulse;
      sum.angular += Vec3{0, at.about_tangent, at.about_bitangent} * at.impulse;
    }
    return sum;
  }
  Vec3 rolling_impulse() const { return range.begin == 0 ? VectorAt(offsetof(ContactRow, rolling.impulse)) : Vec3{}; }

  RelativeMotion surface_velocity() const {
    if (range.begin > 0) return {};
    return {{VectorAt(offsetof(ContactRow, surface_velocity.linear)),
             VectorAt(offsetof(ContactRow, surface_velocity.angular))}};
  }

  // Moves the gaps and friction's anchor along with the surfaces, as the contact pass does.
  void MoveSurfaces(int points, double seconds) const {
    const RelativeMotion velocity = surface_velocity();
    for (int i = 0; i < points; ++i) SetGap(i, point(i).gap + velocity.AlongNormalAt(point(i)) * seconds);
    for (const int i : {0, 1}) At(offsetof(ContactRow, friction.anchor), i) += velocity.linear[i + 1] * seconds;
  }

  // Whether any point carries an impulse. A loop over `points` would cost a mispredicted branch.
  bool IsLoaded(int points) const {
    const double* impulse = &At(PointAt(0) + offsetof(RowPoint, impulse));
    const std::ptrdiff_t next = stride * static_cast<std::ptrdiff_t>(sizeof(RowPoint) / sizeof(double));
    const std::ptrdiff_t last = next * (points - 1);
    return impulse[0] + impulse[std::min(next, last)] + impulse[std::min(2 * next, last)] + impulse[last] > 0;
  }

  // Prefetches what Frame(), closing_speed() and point() read.
  [[gnu::always_inline]] void Prefetch() const {
    for (int field = 0; field < 9; field += 2) __builtin_prefetch(&At(offsetof(ContactRow, normal), field));
    for (int field = 0; field < 3; field += 2) __builtin_prefetch(&At(offsetof(ContactRow, b), field));
    __builtin_prefetch(&At(offsetof(ContactRow, closing_speed)));
    for (int field = PointAt(0) / sizeof(double); field < range.end; field += 2) __builtin_prefetch(&At(0, field));
  }

  // Copies the fields in `common`, which both rows must store.
  void CopyTo(const RowView& to, FieldRange common) const {
    TUMBLE_ASSERT(common.begin >= 0 && common.end * sizeof(double) <= sizeof(ContactRow));
    const double* source = fields + common.begin * stride;
    double* target = to.fields + common.begin * to.stride;
    const auto [source_stride, target_stride] = std::pair(stride, to.stride);
#pragma GCC unroll 4
    for (int i = 0; i < common.end - common.begin; ++i) target[i * target_stride] = source[i * source_stride];
  }

 private:
  static std::size_t PointAt(int i) { return offsetof(ContactRow, points) + i * sizeof(RowPoint); }

  // The double that is `after` fields past the one at the byte `offset` of a ContactRow.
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
