// Placements, in the solver's own arithmetic: a scene that is read from a file is then the same on every machine.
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

// `placement`, as seen from `space`.
inline Affine Within(const Affine& space, const Affine& placement) {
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

// Whether a scene would refuse it, for a scale of 0.
inline bool IsFlat(const Mat3& linear) {
  const Vec3 lengths = ColumnLengths(linear);
  return Smallest(lengths) < kShortestLength ||
         std::abs(Determinant(linear)) < 1e-9 * lengths.x * lengths.y * lengths.z;
}

// Whether no column differs by more than this share of its length.
inline bool AreAlike(const Mat3& a, const Mat3& b, double share) {
  return Largest(ColumnLengths(a + b * -1) - ColumnLengths(a) * share) <= 0;
}

// The rotation that keeps X, and the plane of X and Y.
inline Quat RotationOf(const Mat3& linear) { return ToQuat(RigidAxes(linear, {0, 1, 2})); }

// Of the two quaternions of a rotation, the one that is nearer to `last`.
inline Quat Nearest(const Quat& q, const Quat& last) {
  return Dot(q.v, last.v) + q.w * last.w < 0 ? Quat{-q.v, -q.w} : q;
}

// Scaled, then turned, then moved.
struct Trs {
  Vec3 translation = {};
  Quat rotation = kNoRotation;
  Vec3 scale = {1, 1, 1};
};

inline Affine ToAffine(const Trs& trs) { return {ToMatrix(trs.rotation) * Diagonal(trs.scale), trs.translation}; }

// Leaves out any shear. It is as near to `last` as can be, in the signs of its scale and of its quaternion.
inline Trs ToTrs(const Affine& placement, const Trs& last = {}) {
  if (IsFlat(placement.linear)) return {placement.origin, last.rotation, ColumnLengths(placement.linear)};
  Vec3 signs = {SignOf(last.scale.x), SignOf(last.scale.y), SignOf(last.scale.z)};
  if (IsMirrored(placement.linear * Diagonal(signs))) signs.x = -signs.x;
  return {placement.origin, Nearest(RotationOf(placement.linear * Diagonal(signs)), last.rotation),
          Scale(ColumnLengths(placement.linear), signs)};
}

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
