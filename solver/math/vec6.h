// Spatial vectors and matrices: three linear components, then three angular ones.
#pragma once

#include <array>

#include "solver/math/vec3.h"

namespace tumble {

// Held as three pairs, which every 64-bit CPU computes in one instruction each, and so with the same bits.
struct Vec6 {
  using Pair = double __attribute__((vector_size(2 * sizeof(double))));

  Vec6() = default;
  Vec6(Pair first, Pair second, Pair third) : pairs{first, second, third} {}
  Vec6(Vec3 linear, Vec3 angular)
      : pairs{Pair{linear.x, linear.y}, Pair{linear.z, angular.x}, Pair{angular.y, angular.z}} {}

  double operator[](int i) const { return pairs[i / 2][i % 2]; }
  void Set(int i, double value) { pairs[i / 2][i % 2] = value; }
  Vec3 linear() const { return {pairs[0][0], pairs[0][1], pairs[1][0]}; }
  Vec3 angular() const { return {pairs[1][1], pairs[2][0], pairs[2][1]}; }

  Pair pairs[3];  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the attribute.
};

inline Vec6 operator+(const Vec6& a, const Vec6& b) {
  return {a.pairs[0] + b.pairs[0], a.pairs[1] + b.pairs[1], a.pairs[2] + b.pairs[2]};
}
inline Vec6 operator-(const Vec6& a, const Vec6& b) {
  return {a.pairs[0] - b.pairs[0], a.pairs[1] - b.pairs[1], a.pairs[2] - b.pairs[2]};
}
inline Vec6 operator*(const Vec6& a, double f) { return {a.pairs[0] * f, a.pairs[1] * f, a.pairs[2] * f}; }
inline Vec6 Scale(const Vec6& a, const Vec6& b) {
  return {a.pairs[0] * b.pairs[0], a.pairs[1] * b.pairs[1], a.pairs[2] * b.pairs[2]};
}
inline Vec6& operator+=(Vec6& a, const Vec6& b) { return a = a + b; }
inline Vec6& operator-=(Vec6& a, const Vec6& b) { return a = a - b; }

inline double Dot(const Vec6& a, const Vec6& b) {
  const Vec6::Pair sum = a.pairs[0] * b.pairs[0] + a.pairs[1] * b.pairs[1] + a.pairs[2] * b.pairs[2];
  return sum[0] + sum[1];
}

using Mat6 = std::array<Vec6, 6>;  // Columns.

inline Vec6 operator*(const Mat6& m, const Vec6& v) {
  return (m[0] * v[0] + m[1] * v[1]) + (m[2] * v[2] + m[3] * v[3]) + (m[4] * v[4] + m[5] * v[5]);
}

inline Vec6 TransposeTimes(const Mat6& m, const Vec6& v) {
  return {Vec3{Dot(m[0], v), Dot(m[1], v), Dot(m[2], v)}, Vec3{Dot(m[3], v), Dot(m[4], v), Dot(m[5], v)}};
}

// m += a bᵀ
inline void AddOuter(const Vec6& a, const Vec6& b, Mat6& m) {
#pragma GCC unroll 6
  for (int i = 0; i < 6; ++i) m[i] += a * b[i];
}

}  // namespace tumble
