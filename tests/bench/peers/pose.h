#pragma once

#include <array>
#include <cmath>

namespace tumble::bench {

using Vector = std::array<double, 3>;
using Quaternion = std::array<double, 4>;  // x, y, z, w.

inline Quaternion Conjugate(const Quaternion& q) { return {-q[0], -q[1], -q[2], q[3]}; }

inline Quaternion Normalized(const Quaternion& q) {
  const double length = std::sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]);
  return {q[0] / length, q[1] / length, q[2] / length, q[3] / length};
}

inline Quaternion Multiply(const Quaternion& a, const Quaternion& b) {
  return {a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1], a[3] * b[1] - a[0] * b[2] + a[1] * b[3] + a[2] * b[0],
          a[3] * b[2] + a[0] * b[1] - a[1] * b[0] + a[2] * b[3], a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2]};
}

inline Vector Rotate(const Quaternion& q, const Vector& v) {
  const Quaternion turned = Multiply(Multiply(q, {v[0], v[1], v[2], 0}), Conjugate(q));
  return {turned[0], turned[1], turned[2]};
}

struct Pose {
  Vector position = {0, 0, 0};
  Quaternion rotation = {0, 0, 0, 1};
};

inline Pose operator*(const Pose& a, const Pose& b) {
  const auto [x, y, z] = Rotate(a.rotation, b.position);
  return {{a.position[0] + x, a.position[1] + y, a.position[2] + z}, Multiply(a.rotation, b.rotation)};
}

inline Pose Inverse(const Pose& pose) {
  const auto [x, y, z] = pose.position;
  return {Rotate(Conjugate(pose.rotation), {-x, -y, -z}), Conjugate(pose.rotation)};
}

}  // namespace tumble::bench
