// The rotation of a free body over one step, in SIMD lanes.
#if defined(TUMBLE_DYNAMICS_BODY_ROTATION_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TUMBLE_DYNAMICS_BODY_ROTATION_INL_H_
#undef TUMBLE_DYNAMICS_BODY_ROTATION_INL_H_
#else
#define TUMBLE_DYNAMICS_BODY_ROTATION_INL_H_
#endif

#include <hwy/highway.h>

#include "solver/math/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {

// Rotates the body about its own X (0) or Z (2) axis. `momentum` is in the body's frame, and is rotated the other way,
// so that it stays fixed in the world.
template <int kAxis>
HWY_INLINE void Precess(Lanes angle_per_momentum, QuatLanes& orientation, Vec3Lanes& momentum) {
  constexpr int kNext = (kAxis + 1) % 3;
  constexpr int kLast = (kAxis + 2) % 3;
  const Lanes angle = momentum[kAxis] * angle_per_momentum;
  const auto [per_angle, half_cosine] = HalfAngle(angle * angle);
  const Lanes half_sine = angle * per_angle;
  const QuatLanes start = orientation;
  orientation.v[kAxis] = Fma(start.w, half_sine, start.v[kAxis] * half_cosine);
  orientation.v[kNext] = Fma(start.v[kLast], half_sine, start.v[kNext] * half_cosine);
  orientation.v[kLast] = Fnma(start.v[kNext], half_sine, start.v[kLast] * half_cosine);
  orientation.w = Fnma(start.v[kAxis], half_sine, start.w * half_cosine);
  const Lanes scale = Splat(2) * half_sine / Fma(half_sine, half_sine, half_cosine * half_cosine);
  const Lanes sine = scale * half_cosine;
  const Lanes cosine = Fnma(scale, half_sine, Splat(1));
  Lanes& first = momentum[kNext];
  Lanes& second = momentum[kLast];
  const Lanes new_first = Fma(sine, second, cosine * first);
  second = Fnma(sine, first, cosine * second);
  first = new_first;
}

// Integrates torque-free rotation by splitting (McLachlan, 1993). For the angular momentum L, the kinetic energy is
//   |L|² / 2Iy  +  (1/Ix - 1/Iy) Lx² / 2  +  (1/Iz - 1/Iy) Lz² / 2,
// and each term alone gives a plain rotation. So angular momentum is exact, energy does not drift, and no spin is too
// fast for a thin body. `rotation` is the mean angular velocity times the step. The result is not normalised.
HWY_INLINE QuatLanes RotateFreely(const QuatLanes& start, const Vec3Lanes& rotation, const Vec3Lanes& inertia,
                                  const Vec3Lanes& inverse) {
  Vec3Lanes momentum = Scale(Unrotate(start, rotation), inertia);
  QuatLanes orientation = start * ApproximateQuat(momentum * inverse.y);
  // A body that is symmetric about Z needs only one precession. One by 0 changes no bit.
  const Lanes about_z = inverse.z - inverse.y;
  const LaneMask has_three = inverse.x != inverse.y;
  const Lanes second_half = hn::IfThenElseZero(has_three, about_z * Splat(0.5));
  if (Any(about_z != Zero())) Precess<2>(about_z - second_half, orientation, momentum);
  if (Any(has_three)) Precess<0>(inverse.x - inverse.y, orientation, momentum);
  if (Any(second_half != Zero())) Precess<2>(second_half, orientation, momentum);
  return orientation;
}

HWY_INLINE LaneMask IsGyroscopic(const Vec3Lanes& inertia) {
  return hn::Or(inertia.x != inertia.y, inertia.y != inertia.z);
}

// The orientation after `rotation`, which is the mean angular velocity times the step. It is not normalised.
HWY_INLINE QuatLanes Turned(const QuatLanes& start, const Vec3Lanes& rotation, const Vec3Lanes& inertia,
                            const Vec3Lanes& inverse, LaneMask gyroscopic) {
  if (!Any(gyroscopic)) return ApproximateQuat(rotation) * start;
  const QuatLanes end = RotateFreely(start, rotation, inertia, inverse);
  return hn::AllTrue(Tag(), gyroscopic) ? end : Select(gyroscopic, end, ApproximateQuat(rotation) * start);
}

// The same, normalised, and with the gyroscopic effect for every body that has one.
HWY_INLINE QuatLanes Turned(const QuatLanes& start, const Vec3Lanes& rotation, const Vec3Lanes& inertia,
                            const Vec3Lanes& inverse) {
  return Normalized(Turned(start, rotation, inertia, inverse, IsGyroscopic(inertia)));
}

}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
