#pragma once

#include "solver/math/mat3.h"

namespace tumble {

template <class T>
struct QuatOf {
  Vec3Of<T> v;
  T w;
};
using Quat = QuatOf<double>;

inline constexpr Quat kNoRotation = {{0, 0, 0}, 1};

inline Quat operator*(const Quat& a, const Quat& b) {
  return {b.v * a.w + a.v * b.w + Cross(a.v, b.v), a.w * b.w - Dot(a.v, b.v)};
}
inline Quat Conjugate(const Quat& q) { return {-q.v, q.w}; }
inline Quat Normalized(const Quat& q) {
  const double length = std::sqrt(Dot(q.v, q.v) + q.w * q.w);
  return {q.v / length, q.w / length};
}

inline Vec3 Rotate(const Quat& q, Vec3 a) {
  const Vec3 twice = Cross(q.v, a + a);
  return a + twice * q.w + Cross(q.v, twice);
}

inline Mat3 ToMatrix(const Quat& q) {
  const auto [x, y, z] = q.v;
  const double w = q.w;
  return {{Vec3{1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)},
           Vec3{2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)},
           Vec3{2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)}}};
}

// atan2(y, x) for x, y >= 0 that are not both 0.
double QuadrantAngle(double y, double x);

// `m` must be orthonormal and right-handed.
Quat ToQuat(const Mat3& m);

// The shortest rotation that takes one unit vector to another.
Quat ShortestArc(Vec3 from, Vec3 to);

// Returns the axis times the angle in radians. The angle is at most pi.
Vec3 ToRotationVector(const Quat& q);

// `rotation` is the axis times the angle in radians, which must be at most pi.
Quat FromRotationVector(Vec3 rotation);

// The same for any angle.
Quat FromAnyRotationVector(Vec3 rotation);

// Applies a world-space rotation vector to `orientation`. Its angle is clamped to pi.
Quat Rotated(const Quat& orientation, Vec3 rotation);

}  // namespace tumble
