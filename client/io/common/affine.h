// Affine transforms for the file formats. They use the solver's own arithmetic, so that reading or writing a file gives
// the same bits on every machine.
#pragma once

#include <vector>

#include "solver/geometry/placement.h"

namespace tumble::client {

struct Affine {
  Mat3 linear = kUnitMatrix;
  Vec3 origin = {};
};

inline Vec3 operator*(const Affine& a, Vec3 point) { return a.linear * point + a.origin; }
inline Affine operator*(const Affine& a, const Affine& b) { return {a.linear * b.linear, a * b.origin}; }

// Returns `placement` relative to `space`, which is inverse(space) * placement.
inline Affine RelativeTo(const Affine& space, const Affine& placement) {
  const Mat3 inverse = Inverse(space.linear);
  return {inverse * placement.linear, inverse * (placement.origin - space.origin)};
}

inline Affine ToAffine(const Matrix& matrix) { return {Linear(matrix), Origin(matrix)}; }

inline Matrix MatrixOf(const Affine& placement) {
  Matrix matrix = kIdentity;
  SetPlacement(placement.linear, placement.origin, matrix);
  return matrix;
}

inline bool IsMirrored(const Mat3& linear) { return Determinant(linear) < 0; }

// Whether the matrix scales some direction to 0 or nearly 0. A scene does not accept such a matrix.
inline bool IsDegenerate(const Mat3& linear) {
  const Vec3 lengths = ColumnLengths(linear);
  return Smallest(lengths) < kShortestLength ||
         std::abs(Determinant(linear)) < 1e-9 * lengths.x * lengths.y * lengths.z;
}

// Whether each column of `b` is within `tolerance` of the same column of `a`, as a fraction of its length.
inline bool AreClose(const Mat3& a, const Mat3& b, double tolerance) {
  return Largest(ColumnLengths(a + b * -1) - ColumnLengths(a) * tolerance) <= 0;
}

// The same for the axes of two placements, whose origins must also be within `tolerance` metres.
inline bool AreNear(const Affine& a, const Affine& b, double tolerance) {
  return Length(a.origin - b.origin) <= tolerance && AreClose(a.linear, b.linear, tolerance);
}

// The rotation that has the same X direction and the same XY plane as `linear`.
inline Quat RotationOf(const Mat3& linear) { return ToQuat(RigidAxes(linear, {0, 1, 2})); }

// Returns q or -q, which are the same rotation: whichever is nearer to `last`.
inline Quat NearestSign(const Quat& q, const Quat& last) {
  return Dot(q.v, last.v) + q.w * last.w < 0 ? Quat{-q.v, -q.w} : q;
}

// Translation, rotation and scale. The scale is applied first, and the translation last.
struct Trs {
  Vec3 translation = {};
  Quat rotation = kNoRotation;
  Vec3 scale = {1, 1, 1};
};

inline Affine ToAffine(const Trs& trs) { return {ToMatrix(trs.rotation) * Diagonal(trs.scale), trs.translation}; }

// Decomposes a transform, and drops any shear. The signs of the scale and of the quaternion are chosen to match `last`,
// so that an animation does not flip between frames.
inline Trs ToTrs(const Affine& placement, const Trs& last = {}) {
  if (IsDegenerate(placement.linear)) return {placement.origin, last.rotation, ColumnLengths(placement.linear)};
  Vec3 signs = {SignOf(last.scale.x), SignOf(last.scale.y), SignOf(last.scale.z)};
  if (IsMirrored(placement.linear * Diagonal(signs))) signs.x = -signs.x;
  return {placement.origin, NearestSign(RotationOf(placement.linear * Diagonal(signs)), last.rotation),
          Scale(ColumnLengths(placement.linear), signs)};
}

// These three read a value from a flat list, starting at index `first`. A matrix is 4 by 4, column by column.
template <class Numbers>
Vec3 Vec3At(const Numbers& numbers, int first = 0) {
  return {numbers[first], numbers[first + 1], numbers[first + 2]};
}

template <class Numbers>
Quat QuatAt(const Numbers& numbers, int first = 0) {
  const Quat q = {Vec3At(numbers, first), numbers[first + 3]};
  return LengthSquared(q.v) + q.w * q.w > 0 ? Normalized(q) : kNoRotation;
}

template <class Numbers>
Affine AffineAt(const Numbers& numbers, int first = 0) {
  return {{{Vec3At(numbers, first), Vec3At(numbers, first + 4), Vec3At(numbers, first + 8)}},
          Vec3At(numbers, first + 12)};
}

inline std::vector<double> ListOf(Vec3 v) { return {v.x, v.y, v.z}; }
inline std::vector<double> ListOf(const Quat& q) { return {q.v.x, q.v.y, q.v.z, q.w}; }

}  // namespace tumble::client
