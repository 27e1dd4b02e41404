// A placement is a body's 4x4 matrix as the user gives it. It may scale, mirror and shear, and its origin need not be
// the centre of mass. This file splits a placement into a collider and a rigid pose, and puts it back together.
#pragma once

#include <array>
#include <optional>

#include "solver/geometry/collider.h"
#include "solver/math/quat.h"
#include "tumble/scene.h"

namespace tumble {

inline constexpr double kMinHalfThickness = 1e-4;  // Metres. Half the thickness that flat bounds and hulls are given.

inline Vec3 ToVec3(const Vector& v) { return {v[0], v[1], v[2]}; }
inline Vector AsVector(Vec3 v) { return {v.x + 0.0, v.y + 0.0, v.z + 0.0}; }  // Adding 0 turns -0 into 0.
inline Vec3 ToVec3OrZero(const std::optional<Vector>& v) { return ToVec3(v.value_or(Vector{})); }
inline Mat3 ToMat3(const Tensor& t) {
  return {{Vec3{t[0], t[1], t[2]}, Vec3{t[3], t[4], t[5]}, Vec3{t[6], t[7], t[8]}}};
}
inline Vec3 Origin(const Matrix& m) { return {m[12], m[13], m[14]}; }
inline Mat3 Linear(const Matrix& m) {
  return {{Vec3{m[0], m[1], m[2]}, Vec3{m[4], m[5], m[6]}, Vec3{m[8], m[9], m[10]}}};
}

inline Quat UnitQuat(const Quaternion& q) { return Normalized(Quat{{q[0], q[1], q[2]}, q[3]}); }

// Overwrites all but the last row. Never writes -0, so that equal placements have equal bytes.
void SetPlacement(const Mat3& linear, Vec3 origin, Matrix& matrix);

// The rigid part of a placement: the centre of mass and the orientation of the principal axes, in world space.
struct Pose {
  Vec3 position;
  Quat orientation;
};

// Which of the placement's axes become the collider's X, Y and Z.
using AxisOrder = std::array<int, 3>;

// Orthonormalises `linear`: X lies along column order[0], and the XY plane contains column order[1].
Mat3 RigidAxes(const Mat3& linear, const AxisOrder& order);

// The origin and the rotation of a placement. A mirrored one counts as mirrored along X.
Pose RigidPartOf(const Mat3& linear, Vec3 origin);

// A collider, and how it relates to the placement that it was fitted to.
struct Fitting {
  Collider collider;
  AxisOrder order;
  Vec3 centre;                   // The centre of mass, in the placement's local space.
  bool exact;                    // False for a sheared box or a stretched sphere, which need a compound shape instead.
  Quat principal = kNoRotation;  // The principal axes, in the collider's frame.
};

// `shape` must be a box, a sphere or bounds.
Fitting FitShape(const Shape& shape, const Mat3& linear);

Pose PoseOf(const Fitting& fitting, const Matrix& placement);

// Applies the rigid motion from `start` to `now` to `placement`, and writes the result to `moved`.
void MovePlacement(const Matrix& placement, const Pose& start, const Pose& now, Matrix& moved);

}  // namespace tumble
