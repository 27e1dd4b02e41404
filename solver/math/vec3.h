#pragma once

#include <algorithm>
#include <cmath>

#include "solver/math/assert.h"

namespace tumble {

// T is double, or a vector of doubles with one body or contact in each lane (see lanes-inl.h).
template <class T>
struct Vec3Of {
  T x, y, z;

  T& operator[](int axis) { return axis == 0 ? x : axis == 1 ? y : z; }
  const T& operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
};
using Vec3 = Vec3Of<double>;

inline Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
inline Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline Vec3 operator-(Vec3 a) { return {-a.x, -a.y, -a.z}; }
inline Vec3 operator*(Vec3 a, double factor) { return {a.x * factor, a.y * factor, a.z * factor}; }
inline Vec3 operator/(Vec3 a, double divisor) { return {a.x / divisor, a.y / divisor, a.z / divisor}; }
inline Vec3& operator+=(Vec3& a, Vec3 b) { return a = a + b; }
inline Vec3& operator-=(Vec3& a, Vec3 b) { return a = a - b; }

inline double Square(double x) { return x * x; }
inline double Dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline Vec3 Cross(Vec3 a, Vec3 b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
inline Vec3 Scale(Vec3 a, Vec3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
inline Vec3 Abs(Vec3 a) { return {std::abs(a.x), std::abs(a.y), std::abs(a.z)}; }
inline Vec3 Min(Vec3 a, Vec3 b) { return {std::min(a.x, b.x), std::min(a.y, b.y), std::min(a.z, b.z)}; }
inline Vec3 Max(Vec3 a, Vec3 b) { return {std::max(a.x, b.x), std::max(a.y, b.y), std::max(a.z, b.z)}; }
inline Vec3 Reciprocal(Vec3 a) { return {1 / a.x, 1 / a.y, 1 / a.z}; }
inline Vec3 Replicate(double x) { return {x, x, x}; }
inline double LengthSquared(Vec3 a) { return Dot(a, a); }
inline double Length(Vec3 a) { return std::sqrt(Dot(a, a)); }
inline Vec3 Normalized(Vec3 a) { return a / Length(a); }
inline double Smallest(Vec3 a) { return std::min({a.x, a.y, a.z}); }
inline double Largest(Vec3 a) { return std::max({a.x, a.y, a.z}); }
inline int LargestAxis(Vec3 a) { return a.x >= a.y && a.x >= a.z ? 0 : a.y >= a.z ? 1 : 2; }

inline Vec3 NormalizedOr(Vec3 a, Vec3 fallback) {
  const double length = Length(a);
  return length > 0 ? a / length : fallback;
}

inline Vec3 ClampLength(Vec3 a, double limit) { return LengthSquared(a) > limit * limit ? a * (limit / Length(a)) : a; }

// Returns 1 for both zeros, unlike std::copysign, because the sign of a zero may differ between vector widths.
inline double SignOf(double x) { return x < 0 ? -1 : 1; }

// Returns a unit vector that is perpendicular to the unit vector `a`.
inline Vec3 Perpendicular(Vec3 a) {
  const Vec3 across = std::abs(a.x) < 0.6 ? Vec3{1, 0, 0} - a * a.x : Vec3{0, 1, 0} - a * a.y;
  return across * (1 / Length(across));
}

}  // namespace tumble
