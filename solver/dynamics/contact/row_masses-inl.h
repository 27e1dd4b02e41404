// How much impulse each of a row's constraints takes for a unit of speed.
#if defined(TUMBLE_DYNAMICS_CONTACT_ROW_MASSES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TUMBLE_DYNAMICS_CONTACT_ROW_MASSES_INL_H_
#undef TUMBLE_DYNAMICS_CONTACT_ROW_MASSES_INL_H_
#else
#define TUMBLE_DYNAMICS_CONTACT_ROW_MASSES_INL_H_
#endif

#include <hwy/highway.h>

#include "solver/dynamics/contact/contact_row.h"
#include "solver/math/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {

using RowLanes = ContactRowOf<Lanes>;

// The two bodies' inverse masses, as their locks leave them.
struct LinearMobility {
  Lanes along_normal;
  Lanes along_tangents;         // The largest along any.
  std::array<Lanes, 2> across;  // Along each tangent, for a push along the normal.
  Lanes least;                  // See LeastInverseMass().
};

// Of a symmetric 2 by 2 matrix.
HWY_INLINE Lanes LargerEigenvalue(Lanes first, Lanes second, Lanes coupling_squared) {
  const Lanes half_difference = (first - second) * Splat(0.5);
  return Fma(first + second, Splat(0.5), hn::Sqrt(Fma(half_difference, half_difference, coupling_squared)));
}

// The world form of the tensor that is diagonal in the body's own frame.
HWY_INLINE Symmetric3Of<Lanes> RotateDiagonal(const QuatLanes& orientation, const Vec3Lanes& diagonal) {
  const auto& [x, y, z] = orientation.v;
  const Lanes w = orientation.w;
  const Vec3Lanes twice = orientation.v + orientation.v;
  const Vec3Lanes first = {Fnma(twice.y, y, Fnma(twice.z, z, Splat(1))), Fma(twice.x, y, twice.z * w),
                           Fnma(twice.y, w, twice.x * z)};
  const Vec3Lanes third = {Fma(twice.x, z, twice.y * w), Fnma(twice.x, w, twice.y * z),
                           Fnma(twice.x, x, Fnma(twice.y, y, Splat(1)))};
  // As differences from the middle moment, which keeps that of a ball exact.
  const Vec3Lanes p = first * (diagonal.x - diagonal.y);
  const Vec3Lanes q = third * (diagonal.z - diagonal.y);
  const auto entry = [&](int i, int j) HWY_ATTR { return Fma(p[i], first[j], q[i] * third[j]); };
  return {entry(0, 0) + diagonal.y, entry(0, 1), entry(0, 2),
          entry(1, 1) + diagonal.y, entry(1, 2), entry(2, 2) + diagonal.y};
}

// What a unit impulse on one axis of the row does to the two bodies' spin.
struct Lever {
  HWY_INLINE Lever(const RowLanes& row, const Vec3Lanes& on_a, const Vec3Lanes& on_b)
      : a(on_a), b(on_b), turn_a(row.a.inverse_inertia * a), turn_b(row.b.inverse_inertia * b) {}

  static HWY_INLINE Lever Push(const RowLanes& row, const Vec3Lanes& direction) {
    return {row, Cross(row.a.arm, direction), Cross(row.b.arm, direction)};
  }
  static HWY_INLINE Lever Turn(const RowLanes& row, const Vec3Lanes& axis) { return {row, axis, axis}; }

  HWY_INLINE Lanes On(const Lever& other) const { return Dot(turn_a, other.a) + Dot(turn_b, other.b); }

  Vec3Lanes a;
  Vec3Lanes b;
  Vec3Lanes turn_a;
  Vec3Lanes turn_b;
};

// Friction's three axes share a mass, so it is the least that any mix of them has. Returns the lanes in which some
// point yields by more than the least.
template <int kPoints>
HWY_INLINE LaneMask SetRowMasses(const Mat3Lanes& axes, const LinearMobility& linear, Lanes count, RowLanes& row) {
  const Lever push = Lever::Push(row, axes[0]);
  const Lever x = Lever::Push(row, axes[1]);
  const Lever y = Lever::Push(row, axes[2]);
  row.response = {linear.along_normal + push.On(push), Zero(), Zero(), Zero(), Zero(), Zero()};
  row.slip_per_tilt = {ZeroVector(), ZeroVector()};  // A guided scene stores these even for one point.
  row.twist_per_push = Zero();
  row.slide_per_push = {linear.across[0] + push.On(x), linear.across[1] + push.On(y)};
  Lanes slip_per_impulse = linear.along_tangents + LargerEigenvalue(x.On(x), y.On(y), x.On(y) * x.On(y));
  if constexpr (kPoints > 1) {
    const Lever twist = Lever::Turn(row, axes[0] * row.twist_radius);
    const Lanes coupling_squared = Fma(twist.On(x), twist.On(x), twist.On(y) * twist.On(y));
    slip_per_impulse = LargerEigenvalue(slip_per_impulse, twist.On(twist), coupling_squared);
    row.twist_per_push = push.On(twist);

    const Lever tilt_x = Lever::Turn(row, axes[1]);
    const Lever tilt_y = Lever::Turn(row, axes[2]);
    row.response = {row.response.xx,   push.On(tilt_x),   push.On(tilt_y),
                    tilt_x.On(tilt_x), tilt_x.On(tilt_y), tilt_y.On(tilt_y)};
    row.slip_per_tilt = {Vec3Lanes{tilt_x.On(x), tilt_x.On(y), tilt_x.On(twist)},
                         Vec3Lanes{tilt_y.On(x), tilt_y.On(y), tilt_y.On(twist)}};
  }
  row.friction.inverse_mass = slip_per_impulse;
  row.friction.mass = Splat(1) / slip_per_impulse;

  LaneMask movable = NoLanes();
  for (int i = 0; i < kPoints; ++i) {
    RowPointOf<Lanes>& point = row.points[i];
    const Vec3Lanes unit = {Splat(1), point.about_tangent, point.about_bitangent};
    const Lanes inverse_mass = kPoints == 1 ? row.response.xx : Dot(unit, row.response * unit);
    point.mass = hn::IfThenElseZero(count > Splat(i), Splat(1) / hn::Max(inverse_mass, linear.least));
    movable = hn::Or(movable, inverse_mass > linear.least);
  }
  return movable;
}

// Likewise, by Gershgorin's bound.
HWY_INLINE void SetRollingMass(RowLanes& row) {
  const Symmetric3Of<Lanes>& a = row.a.inverse_inertia;
  const Symmetric3Of<Lanes>& b = row.b.inverse_inertia;
  const auto [xy, xz, yz] = Abs(Vec3Lanes{a.xy + b.xy, a.xz + b.xz, a.yz + b.yz});
  const Lanes inverse_mass = hn::Max(hn::Max(a.xx + b.xx + xy + xz, a.yy + b.yy + xy + yz), a.zz + b.zz + xz + yz);
  row.rolling.mass =
      hn::IfThenElseZero(hn::And(row.rolling.lever > Zero(), inverse_mass > Zero()), Splat(1) / inverse_mass);
}

}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
