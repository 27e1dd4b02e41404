#include "solver/math/quat.h"

#include <numbers>

// The C library's sin, cos and atan differ in their last bit between CPUs, so this file uses its own series.
namespace tumble {
namespace {

// 1 - x²/(n(n+1)) (1 - x²/((n+2)(n+3)) (...)) from n = `first`: cos x for 1, and sin x / x for 2. Needs |x| <= pi/2.
double AlternatingSeries(double x_squared, int first) {
  double sum = 1;
  for (int n = first + 22; n >= first; n -= 2) sum = 1 - sum * x_squared / (n * (n + 1));
  return sum;
}

}  // namespace

// Halves the angle three times, then sums the Taylor series of the arctangent.
double QuadrantAngle(double y, double x) {
  constexpr int kHalvings = 3;
  for (int i = 0; i < kHalvings; ++i) x += std::sqrt(x * x + y * y);
  const double tangent = y / x;
  double sum = 0;
  for (int n = 25; n >= 1; n -= 2) sum = 1.0 / n - sum * tangent * tangent;
  return (1 << kHalvings) * tangent * sum;
}

Quat ToQuat(const Mat3& m) {
  const Vec3 diagonal = {m[0].x, m[1].y, m[2].z};
  const double trace = diagonal.x + diagonal.y + diagonal.z;
  if (trace > 0) return Normalized(Quat{{m[1].z - m[2].y, m[2].x - m[0].z, m[0].y - m[1].x}, 1 + trace});
  // Near a half turn w vanishes, so start from the largest component instead.
  const int i = LargestAxis(diagonal);
  const int j = (i + 1) % 3;
  const int k = (i + 2) % 3;
  Quat q{};
  q.v[i] = 1 + diagonal[i] - diagonal[j] - diagonal[k];
  q.v[j] = m[i][j] + m[j][i];
  q.v[k] = m[i][k] + m[k][i];
  q.w = m[j][k] - m[k][j];
  return Normalized(q);
}

Quat ShortestArc(Vec3 from, Vec3 to) {
  const Vec3 sum = from + to;
  const Vec3 halfway = LengthSquared(sum) > 1e-20 ? Normalized(sum) : Perpendicular(from);
  return Normalized(Quat{Cross(from, halfway), Dot(from, halfway)});
}

Vec3 ToRotationVector(const Quat& q) {
  const double sine = Length(q.v);
  if (sine == 0) return {};
  return q.v * (2 * SignOf(q.w) * QuadrantAngle(sine, std::abs(q.w)) / sine);
}

Quat FromRotationVector(Vec3 rotation) {
  const Vec3 half = rotation * 0.5;
  const double half_squared = LengthSquared(half);
  return {half * AlternatingSeries(half_squared, 2), AlternatingSeries(half_squared, 1)};
}

Quat FromAnyRotationVector(Vec3 rotation) {
  const double angle = Length(rotation);
  if (angle <= std::numbers::pi) return FromRotationVector(rotation);
  return FromRotationVector(rotation * (std::remainder(angle, 2 * std::numbers::pi) / angle));
}

Quat Rotated(const Quat& orientation, Vec3 rotation) {
  if (LengthSquared(rotation) == 0) return orientation;
  return Normalized(FromRotationVector(ClampLength(rotation, std::numbers::pi)) * orientation);
}

}  // namespace tumble
