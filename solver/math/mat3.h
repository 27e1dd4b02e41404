#pragma once

#include <array>

#include "solver/math/vec3.h"

namespace tumble {

template <class T>
struct Mat3Of {
  std::array<Vec3Of<T>, 3> columns;

  Vec3Of<T>& operator[](int column) { return columns[column]; }
  const Vec3Of<T>& operator[](int column) const { return columns[column]; }
};
using Mat3 = Mat3Of<double>;

inline constexpr Mat3 kUnitMatrix = {{Vec3{1, 0, 0}, Vec3{0, 1, 0}, Vec3{0, 0, 1}}};

inline Vec3 operator*(const Mat3& m, Vec3 v) { return m[0] * v.x + m[1] * v.y + m[2] * v.z; }
inline Mat3 operator*(const Mat3& a, const Mat3& b) { return {{a * b[0], a * b[1], a * b[2]}}; }
inline Vec3 TransposeTimes(const Mat3& m, Vec3 v) { return {Dot(m[0], v), Dot(m[1], v), Dot(m[2], v)}; }
inline Mat3 TransposeTimes(const Mat3& a, const Mat3& b) {
  return {{TransposeTimes(a, b[0]), TransposeTimes(a, b[1]), TransposeTimes(a, b[2])}};
}
inline Mat3 Abs(const Mat3& m) { return {{Abs(m[0]), Abs(m[1]), Abs(m[2])}}; }
inline double Determinant(const Mat3& m) { return Dot(m[0], Cross(m[1], m[2])); }
inline Mat3 operator+(const Mat3& a, const Mat3& b) { return {{a[0] + b[0], a[1] + b[1], a[2] + b[2]}}; }
inline Mat3 operator*(const Mat3& m, double factor) { return {{m[0] * factor, m[1] * factor, m[2] * factor}}; }
inline Mat3 Transposed(const Mat3& m) {
  return {{Vec3{m[0].x, m[1].x, m[2].x}, Vec3{m[0].y, m[1].y, m[2].y}, Vec3{m[0].z, m[1].z, m[2].z}}};
}
inline Mat3 Diagonal(Vec3 d) { return {{Vec3{d.x, 0, 0}, Vec3{0, d.y, 0}, Vec3{0, 0, d.z}}}; }
inline Mat3 Outer(Vec3 a, Vec3 b) { return {{a * b.x, a * b.y, a * b.z}}; }

// The cofactor matrix. It transforms normals as `m` transforms points, up to length and sign.
inline Mat3 Cofactors(const Mat3& m) { return {{Cross(m[1], m[2]), Cross(m[2], m[0]), Cross(m[0], m[1])}}; }
inline Mat3 Inverse(const Mat3& m) { return Transposed(Cofactors(m)) * (1 / Determinant(m)); }
inline Vec3 ColumnLengths(const Mat3& m) { return {Length(m[0]), Length(m[1]), Length(m[2])}; }

template <class T>
struct Symmetric3Of {
  T xx, xy, xz, yy, yz, zz;
};
using Symmetric3 = Symmetric3Of<double>;

inline Vec3 operator*(const Symmetric3& m, Vec3 v) {
  return {m.xx * v.x + m.xy * v.y + m.xz * v.z, m.xy * v.x + m.yy * v.y + m.yz * v.z,
          m.xz * v.x + m.yz * v.y + m.zz * v.z};
}

// Returns axes * diag(diagonal) * transpose(axes), such as an inertia tensor in world space.
inline Symmetric3 RotateDiagonal(const Mat3& axes, Vec3 diagonal) {
  if (diagonal.x == diagonal.y && diagonal.y == diagonal.z) return {diagonal.x, 0, 0, diagonal.x, 0, diagonal.x};
  const Vec3 x = {axes[0].x, axes[1].x, axes[2].x};
  const Vec3 y = {axes[0].y, axes[1].y, axes[2].y};
  const Vec3 z = {axes[0].z, axes[1].z, axes[2].z};
  const Vec3 scaled_x = Scale(x, diagonal);
  const Vec3 scaled_y = Scale(y, diagonal);
  return {Dot(scaled_x, x), Dot(scaled_x, y), Dot(scaled_x, z),
          Dot(scaled_y, y), Dot(scaled_y, z), Dot(Scale(z, diagonal), z)};
}

}  // namespace tumble
