// Arithmetic with one body or contact in each SIMD lane. Highway includes this file once for each target.
// No operation here mixes lanes, so a lane's bits do not depend on the width or on its neighbours.
#if defined(TUMBLE_MATH_LANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TUMBLE_MATH_LANES_INL_H_
#undef TUMBLE_MATH_LANES_INL_H_
#else
#define TUMBLE_MATH_LANES_INL_H_
#endif

#include <hwy/highway.h>

#include <array>
#include <cmath>
#include <cstdint>

#include "solver/math/quat.h"
#include "solver/math/table.h"

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<double, kMaxLanes>;
using Lanes = hn::Vec<Tag>;
using LaneMask = hn::Mask<Tag>;
using Vec3Lanes = Vec3Of<Lanes>;
using Mat3Lanes = Mat3Of<Lanes>;
using QuatLanes = QuatOf<Lanes>;
inline constexpr int kWidth = hn::MaxLanes(Tag());

HWY_INLINE Lanes Splat(double x) { return hn::Set(Tag(), x); }
HWY_INLINE Lanes Zero() { return hn::Zero(Tag()); }
HWY_INLINE Vec3Lanes ZeroVector() { return {Zero(), Zero(), Zero()}; }
HWY_INLINE Vec3Lanes SplatVector(const Vec3& v) { return {Splat(v.x), Splat(v.y), Splat(v.z)}; }
HWY_INLINE LaneMask NoLanes() { return hn::FirstN(Tag(), 0); }
HWY_INLINE bool Any(LaneMask mask) { return !hn::AllFalse(Tag(), mask); }
HWY_INLINE Lanes OneIf(LaneMask mask) { return hn::IfThenElseZero(mask, Splat(1)); }
HWY_INLINE Lanes SignOf(Lanes x) { return hn::IfThenElse(x < Zero(), Splat(-1), Splat(1)); }

// Bit i of the result is set if lane i of the mask is.
HWY_INLINE unsigned BitsOf(LaneMask mask) {
  std::array<std::uint8_t, 8> bits{};
  hn::StoreMaskBits(Tag(), mask, bits.data());
  return bits[0];
}

// The lanes for which test(lane) holds.
template <class Test>
HWY_INLINE LaneMask LanesWhere(const Test& test) {
  std::array<std::uint8_t, 8> bits{};
#pragma GCC unroll 8
  for (int lane = 0; lane < kWidth; ++lane) bits[0] |= static_cast<unsigned>(test(lane)) << lane;
  return hn::LoadMaskBits(Tag(), bits.data());
}

// Fma is a * b + c, and Fnma is c - a * b. Both round once, even on targets that lack a fused multiply-add.
#if HWY_NATIVE_FMA
HWY_INLINE Lanes Fma(Lanes a, Lanes b, Lanes c) { return hn::MulAdd(a, b, c); }
HWY_INLINE Lanes Fnma(Lanes a, Lanes b, Lanes c) { return hn::NegMulAdd(a, b, c); }
#else
inline HWY_NOINLINE Lanes Fma(Lanes a, Lanes b, Lanes c) {
  std::array<std::array<double, kWidth>, 3> values{};
  hn::StoreU(a, Tag(), values[0].data());
  hn::StoreU(b, Tag(), values[1].data());
  hn::StoreU(c, Tag(), values[2].data());
  for (int i = 0; i < kWidth; ++i) values[2][i] = std::fma(values[0][i], values[1][i], values[2][i]);
  return hn::LoadU(Tag(), values[2].data());
}
HWY_INLINE Lanes Fnma(Lanes a, Lanes b, Lanes c) { return Fma(hn::Neg(a), b, c); }
#endif

HWY_INLINE Vec3Lanes operator+(const Vec3Lanes& a, const Vec3Lanes& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
HWY_INLINE Vec3Lanes operator-(const Vec3Lanes& a, const Vec3Lanes& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
HWY_INLINE Vec3Lanes operator-(const Vec3Lanes& a) { return {hn::Neg(a.x), hn::Neg(a.y), hn::Neg(a.z)}; }
HWY_INLINE Vec3Lanes Abs(const Vec3Lanes& a) { return {hn::Abs(a.x), hn::Abs(a.y), hn::Abs(a.z)}; }
HWY_INLINE Vec3Lanes operator*(const Vec3Lanes& a, Lanes f) { return {a.x * f, a.y * f, a.z * f}; }
HWY_INLINE Vec3Lanes Scale(const Vec3Lanes& a, const Vec3Lanes& b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
HWY_INLINE Vec3Lanes Max(const Vec3Lanes& a, const Vec3Lanes& b) {
  return {hn::Max(a.x, b.x), hn::Max(a.y, b.y), hn::Max(a.z, b.z)};
}
HWY_INLINE Vec3Lanes Min(const Vec3Lanes& a, const Vec3Lanes& b) {
  return {hn::Min(a.x, b.x), hn::Min(a.y, b.y), hn::Min(a.z, b.z)};
}
HWY_INLINE Lanes Largest(const Vec3Lanes& a) { return hn::Max(hn::Max(a.x, a.y), a.z); }
HWY_INLINE Lanes Dot(const Vec3Lanes& a, const Vec3Lanes& b) { return Fma(a.z, b.z, Fma(a.y, b.y, a.x * b.x)); }
HWY_INLINE Lanes Length(const Vec3Lanes& a) { return hn::Sqrt(Dot(a, a)); }

// sum + a * f
HWY_INLINE Vec3Lanes AddScaled(const Vec3Lanes& sum, const Vec3Lanes& a, Lanes f) {
  return {Fma(a.x, f, sum.x), Fma(a.y, f, sum.y), Fma(a.z, f, sum.z)};
}

// sum - a * f
HWY_INLINE Vec3Lanes SubScaled(const Vec3Lanes& sum, const Vec3Lanes& a, Lanes f) {
  return {Fnma(a.x, f, sum.x), Fnma(a.y, f, sum.y), Fnma(a.z, f, sum.z)};
}

HWY_INLINE Vec3Lanes Cross(const Vec3Lanes& a, const Vec3Lanes& b) {
  return {Fnma(a.z, b.y, a.y * b.z), Fnma(a.x, b.z, a.z * b.x), Fnma(a.y, b.x, a.x * b.y)};
}

// sum + a × b
HWY_INLINE Vec3Lanes AddCross(const Vec3Lanes& sum, const Vec3Lanes& a, const Vec3Lanes& b) {
  return {Fnma(a.z, b.y, Fma(a.y, b.z, sum.x)), Fnma(a.x, b.z, Fma(a.z, b.x, sum.y)),
          Fnma(a.y, b.x, Fma(a.x, b.y, sum.z))};
}

HWY_INLINE Vec3Lanes operator*(const Symmetric3Of<Lanes>& m, const Vec3Lanes& v) {
  return {Dot({m.xx, m.xy, m.xz}, v), Dot({m.xy, m.yy, m.yz}, v), Dot({m.xz, m.yz, m.zz}, v)};
}

HWY_INLINE Vec3Lanes operator*(const Mat3Lanes& m, const Vec3Lanes& v) {
  return AddScaled(AddScaled(m[0] * v.x, m[1], v.y), m[2], v.z);
}

HWY_INLINE Vec3Lanes TransposeTimes(const Mat3Lanes& m, const Vec3Lanes& v) {
  return {Dot(m[0], v), Dot(m[1], v), Dot(m[2], v)};
}

HWY_INLINE Vec3Lanes OrZero(LaneMask mask, const Vec3Lanes& a) {
  return {hn::IfThenElseZero(mask, a.x), hn::IfThenElseZero(mask, a.y), hn::IfThenElseZero(mask, a.z)};
}

HWY_INLINE Vec3Lanes Select(LaneMask mask, const Vec3Lanes& yes, const Vec3Lanes& no) {
  return {hn::IfThenElse(mask, yes.x, no.x), hn::IfThenElse(mask, yes.y, no.y), hn::IfThenElse(mask, yes.z, no.z)};
}

HWY_INLINE QuatLanes Select(LaneMask mask, const QuatLanes& yes, const QuatLanes& no) {
  return {Select(mask, yes.v, no.v), hn::IfThenElse(mask, yes.w, no.w)};
}

HWY_INLINE QuatLanes operator*(const QuatLanes& a, const QuatLanes& b) {
  return {AddCross(AddScaled(b.v * a.w, a.v, b.w), a.v, b.v), a.w * b.w - Dot(a.v, b.v)};
}

HWY_INLINE QuatLanes Normalized(const QuatLanes& q) {
  const Lanes factor = Splat(1) / hn::Sqrt(Fma(q.w, q.w, Dot(q.v, q.v)));
  return {q.v * factor, q.w * factor};
}

HWY_INLINE Vec3Lanes Rotate(const QuatLanes& q, const Vec3Lanes& a) {
  const Vec3Lanes twice = Cross(q.v, a + a);
  return AddCross(AddScaled(a, twice, q.w), q.v, twice);
}

HWY_INLINE Vec3Lanes Unrotate(const QuatLanes& q, const Vec3Lanes& a) { return Rotate({q.v, hn::Neg(q.w)}, a); }

// sin(angle / 2) / angle and cos(angle / 2), but for a common factor, by a Padé approximant of the tangent. The error
// is under 1e-10 rad for an angle of 1 rad. A far larger angle is inaccurate, but still gives a valid rotation.
HWY_INLINE std::array<Lanes, 2> HalfAngle(Lanes squared) {
  return {Fma(Fma(squared, Splat(0.5 / 945 / 16), Splat(-0.5 * 105 / 945 / 4)), squared, Splat(0.5)),
          Fma(Fma(squared, Splat(15.0 / 945 / 16), Splat(-420.0 / 945 / 4)), squared, Splat(1))};
}

// Converts a rotation vector to an unnormalised quaternion.
HWY_INLINE QuatLanes ApproximateQuat(const Vec3Lanes& rotation) {
  const auto [per_angle, half_cosine] = HalfAngle(Dot(rotation, rotation));
  return {rotation * per_angle, half_cosine};
}

HWY_INLINE Mat3Lanes ToMatrix(const QuatLanes& orientation) {
  const auto& [x, y, z] = orientation.v;
  const Lanes w = orientation.w;
  const Vec3Lanes twice = orientation.v + orientation.v;
  return {{Vec3Lanes{Fnma(twice.y, y, Fnma(twice.z, z, Splat(1))), Fma(twice.x, y, twice.z * w),
                     Fnma(twice.y, w, twice.x * z)},
           Vec3Lanes{Fnma(twice.z, w, twice.x * y), Fnma(twice.x, x, Fnma(twice.z, z, Splat(1))),
                     Fma(twice.y, z, twice.x * w)},
           Vec3Lanes{Fma(twice.x, z, twice.y * w), Fnma(twice.x, w, twice.y * z),
                     Fnma(twice.x, x, Fnma(twice.y, y, Splat(1)))}}};
}

// Rotates a tensor that is diagonal in the body's frame into world space.
HWY_INLINE Symmetric3Of<Lanes> RotateDiagonal(const QuatLanes& orientation, const Vec3Lanes& diagonal) {
  const Mat3Lanes axes = ToMatrix(orientation);
  const Vec3Lanes first = axes[0];
  const Vec3Lanes third = axes[2];
  // Working with differences from the middle moment keeps a sphere's tensor exact.
  const Vec3Lanes p = first * (diagonal.x - diagonal.y);
  const Vec3Lanes q = third * (diagonal.z - diagonal.y);
  const auto entry = [&](int i, int j) HWY_ATTR { return Fma(p[i], first[j], q[i] * third[j]); };
  return {entry(0, 0) + diagonal.y, entry(0, 1), entry(0, 2),
          entry(1, 1) + diagonal.y, entry(1, 2), entry(2, 2) + diagonal.y};
}

HWY_INLINE Lanes Within(Lanes x, Lanes low, Lanes high) { return hn::Min(hn::Max(x, low), high); }

}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
